"""The U-Net and ResNet-18 examples against the same networks in PyTorch."""

import autograd
import numpy as np
import pytest
import torch
from examples import resnet, unet

from support import torch_networks
from support.resnet_weights import made_up_weights

CATS = range(281, 286)  # ImageNet's domestic ones


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-4), (np.float64, 1e-11)])
@pytest.mark.parametrize(("depth", "size"), [(0, (6, 6)), (2, (16, 16)), (2, (13, 10))])
def test_unet_gradients(depth, size, dtype, tolerance):
    random = np.random.default_rng(0)
    parameters = {
        name: (value + 0.1 * random.standard_normal(value.shape)).astype(dtype)
        for name, value in unet.initial_parameters(4, depth, random).items()
    }
    noisy, clean = random.random((2, 3, 3, *size)).astype(dtype)
    gradients = autograd.grad(unet.loss)(parameters, noisy, clean)
    expected = torch_networks.unet_gradients(parameters, noisy, clean, "channels_first")()
    assert gradients.keys() == expected.keys()
    for name, gradient in gradients.items():
        wanted = expected[name].numpy()
        assert np.abs(gradient - wanted).max() < tolerance * np.abs(wanted).max(), name


@pytest.fixture(scope="module")
def real_weights():
    try:
        path, _ = resnet.download()
    except ConnectionError as error:
        pytest.skip(str(error))
    return resnet.load_weights(path)


@pytest.fixture
def random_weights():
    return made_up_weights()


@pytest.fixture
def cat():
    return ((resnet.cat() - resnet.MEAN) / resnet.DEVIATION)[None]


@pytest.mark.parametrize("source", ["random_weights", "real_weights"])
def test_resnet_logits(source, cat, request):
    weights = request.getfixturevalue(source)
    network = torch_networks.resnet18(weights, "channels_first")
    expected = network(torch.from_numpy(cat).permute(0, 3, 1, 2)).numpy()
    logits, _ = resnet.ResNet18(weights)(cat)
    assert logits.dtype == np.float32
    np.testing.assert_allclose(logits, expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize("source", ["random_weights", "real_weights"])
def test_resnet_input_gradient(source, request):
    """In float64, where rounding moves no value across a ReLU's corner."""
    weights = {name: w.astype(np.float64) for name, w in request.getfixturevalue(source).items()}
    random = np.random.default_rng(0)
    x, dy = random.standard_normal((2, 64, 50, 3)), random.standard_normal((2, 1000))
    picture = torch.from_numpy(x).requires_grad_()
    logits = torch_networks.resnet18(weights, "channels_first")(picture.permute(0, 3, 1, 2))
    logits.backward(torch.from_numpy(dy))
    gradient = resnet.ResNet18(weights)(x)[1](dy)
    np.testing.assert_allclose(gradient, picture.grad.numpy(), rtol=0, atol=1e-10)


def test_resnet_sees_a_cat(real_weights, cat):
    assert resnet.ResNet18(real_weights)(cat)[0].argmax() in CATS
