"""The U-Net and ResNet-18 examples."""

import re
import sys

import autograd
import numpy as np
import pytest
from examples import resnet, unet
from PIL import Image
from safetensors.numpy import save_file
from skimage import data

from support.resnet_weights import made_up_weights


def run(example, monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["example", *map(str, arguments)])
    example.main()


def test_unet_loss_falls():
    random = np.random.default_rng(0)
    photographs = [unet.planes(data.astronaut())]
    parameters = unet.initial_parameters(8, 1, random)
    losses = list(unet.train(parameters, photographs, 60, random))
    assert np.mean(losses[-10:]) < 0.7 * losses[0]


def test_unet_stays_in_float32_and_reuses_statistics():
    random, statistics = np.random.default_rng(0), {}
    parameters = unet.initial_parameters(4, 2, random)
    x = random.random((3, 3, 13, 10), np.float32)
    gradients = autograd.grad(unet.loss)(parameters, x, x)
    assert {gradient.dtype.name for gradient in gradients.values()} == {"float32"}
    together = unet.denoise(parameters, x, statistics)
    np.testing.assert_allclose(unet.denoise(parameters, x[:1], statistics), together[:1], atol=1e-6)


def test_unet_saves_a_picture(tmp_path, monkeypatch, capsys):
    run(unet, monkeypatch, "--width", 2, "--depth", 1, "--steps", 2, "--output", tmp_path / "a.png")
    assert "step 2/2" in capsys.readouterr().out
    with Image.open(tmp_path / "a.png") as picture:
        assert picture.size == (3 * 451, 300)


def test_resnet_saves_a_picture_from_a_local_file(tmp_path, monkeypatch, capsys):
    weights, x = made_up_weights(), (resnet.cat() - resnet.MEAN) / resnet.DEVIATION
    path, output = tmp_path / "weights.safetensors", tmp_path / "a.png"
    save_file(weights, path)
    run(resnet, monkeypatch, "--weights", path, "--samples", 1, "--output", output)
    best = resnet.ResNet18(weights)(x[None])[0].argmax()
    assert f"class {best} " in capsys.readouterr().out.splitlines()[0]
    with Image.open(output) as picture:
        assert picture.size == (3 * 224, 224)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fc.bias": None}, "has no fc.bias of shape (1000,)"),
        ({"fc.bias": np.zeros(10)}, "has no fc.bias of shape (1000,)"),
        ({"bn1.bias": np.full(64, np.nan)}, "bn1.bias has impossible values"),
        ({"bn1.running_var": np.full(64, -1.0)}, "bn1.running_var has impossible values"),
        ({"layer1.2.conv1.weight": np.zeros(1)}, "also has layer1.2.conv1.weight"),
    ],
)
def test_resnet_refuses_other_weights(change, message, tmp_path):
    weights = {**made_up_weights(), **change}
    path = tmp_path / "weights.safetensors"
    save_file({name: array for name, array in weights.items() if array is not None}, path)
    with pytest.raises(ValueError, match=re.escape(message)):
        resnet.load_weights(path)


@pytest.mark.parametrize(
    ("example", "arguments", "message"),
    [
        (resnet, ["--weights", __file__], "as a safetensors file"),
        (resnet, ["--weights", "missing.safetensors"], "cannot read missing.safetensors"),
        (resnet, ["--samples", 0], "at least 1"),
        (resnet, ["--output", "picture"], "must be a .png"),
        (unet, ["--width", 0], "at least 1"),
        (unet, ["--output", "missing/picture.png"], "a folder that exists"),
    ],
)
def test_bad_flags_are_explained(example, arguments, message, monkeypatch, capsys):
    with pytest.raises(SystemExit, match="2"):
        run(example, monkeypatch, *arguments)
    assert message in capsys.readouterr().err


def test_a_failed_download_is_explained(monkeypatch, capsys):
    def refuse(*arguments):
        raise OSError("no network")

    monkeypatch.setattr(resnet, "hf_hub_download", refuse)
    with pytest.raises(SystemExit, match="2"):
        run(resnet, monkeypatch)
    assert "(no network): pass --weights" in capsys.readouterr().err
