"""Classify a photograph with ResNet-18 in NumPy, then show which pixels decided it.

pip install ".[examples]"
python examples/resnet.py
"""

import argparse
import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from PIL import Image, ImageOps
from safetensors import SafetensorError
from safetensors.numpy import load_file
from skimage import data

import fastconv

Array = NDArray[np.float32]
Weights = dict[str, Array]
# Each stage returns its result, and a function from that result's gradient to its input's.
Traced = tuple[Array, Callable[[Array], Array]]

WEIGHTS_REPOSITORY = "timm/resnet18.a1_in1k"
NAMES_REPOSITORY = "microsoft/resnet-50"  # Its configuration names ImageNet's classes.
SIZE = 224
MEAN = np.array([0.485, 0.456, 0.406], np.float32)
DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)
NORMALIZATION = ("weight", "bias", "running_mean", "running_var")


def blocks() -> Iterator[tuple[str, int, int, int]]:
    """Each residual block's name, input channels, output channels and stride."""
    for stage, channels in enumerate([64, 128, 256, 512], 1):
        stride = 1 if stage == 1 else 2
        yield f"layer{stage}.0", channels // stride, channels, stride
        yield f"layer{stage}.1", channels, channels, 1


def convolutions() -> Iterator[tuple[str, str, tuple[int, ...], int]]:
    """Each convolution's name, that of its batch normalisation, its OIHW shape and its stride."""
    yield "conv1", "bn1", (64, 3, 7, 7), 2
    for name, inputs, outputs, stride in blocks():
        yield f"{name}.conv1", f"{name}.bn1", (outputs, inputs, 3, 3), stride
        yield f"{name}.conv2", f"{name}.bn2", (outputs, outputs, 3, 3), 1
        if stride > 1:
            yield f"{name}.downsample.0", f"{name}.downsample.1", (outputs, inputs, 1, 1), stride


def weight_shapes() -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {"fc.weight": (1000, 512), "fc.bias": (1000,)}
    for name, normalization, shape, _ in convolutions():
        shapes[f"{name}.weight"] = shape
        shapes |= {f"{normalization}.{part}": shape[:1] for part in NORMALIZATION}
    return shapes


def load_weights(path: Path | str) -> Weights:
    """Read a safetensors file with the names that timm and torchvision use."""
    try:
        stored = load_file(path)
    except (OSError, SafetensorError, TypeError) as error:
        raise ValueError(f"cannot read {path} as a safetensors file: {error}") from error
    shapes = weight_shapes()
    for name, shape in shapes.items():
        if name not in stored or stored[name].shape != shape:
            raise ValueError(f"{path} is not ResNet-18: it has no {name} of shape {shape}")
        if not np.isfinite(stored[name]).all() or ("var" in name and stored[name].min() < 0):
            raise ValueError(f"{path} is damaged: {name} has impossible values")
    # A deeper ResNet has all of the above too.
    if extra := [name for name in stored if name.endswith(".weight") and name not in shapes]:
        raise ValueError(f"{path} is not ResNet-18: it also has {min(extra)}")
    return {name: stored[name].astype(np.float32) for name in shapes}


class Convolution:
    """A convolution with the batch normalisation that follows it folded in."""

    def __init__(self, weights: Weights, name: str, normalization: str, stride: int) -> None:
        gain, shift, mean, variance = (weights[f"{normalization}.{part}"] for part in NORMALIZATION)
        scale = gain / np.sqrt(variance + 1e-5)
        self.w = fastconv.PackedFilter(weights[f"{name}.weight"] * scale[:, None, None, None])
        self.bias = shift - mean * scale
        self.options = {"stride": stride, "padding": self.w.shape[-1] // 2, "filter_format": "OIHW"}

    def __call__(self, x: Array, activation: str | None = None) -> Traced:
        y = fastconv.conv(x, self.w, self.bias, activation=activation, **self.options)

        def backward(dy: Array) -> Array:
            dy = dy * (y > 0) if activation else dy
            return fastconv.conv_backprop_input(dy, self.w, x.shape, **self.options)

        return y, backward


def max_pool(x: Array) -> Traced:
    """Padding with zeros does no harm, since `x` comes from a ReLU."""
    windows = fastconv.im2col(x, 3, stride=2, padding=1)
    taps = windows.reshape(*windows.shape[:3], 9, -1)

    def backward(dy: Array) -> Array:
        chosen = taps.argmax(axis=3, keepdims=True) == np.arange(9)[:, None]
        columns = (chosen * dy[:, :, :, None]).reshape(windows.shape)
        return fastconv.col2im(columns, x.shape, 3, stride=2, padding=1)

    return taps.max(axis=3), backward


class ResNet18:
    """Takes normalised pictures, (N, H, W, 3), to logits."""

    def __init__(self, weights: Weights) -> None:
        self.layers = {
            name: Convolution(weights, name, normalization, stride)
            for name, normalization, _, stride in convolutions()
        }
        self.classifier = weights["fc.weight"], weights["fc.bias"]

    def __call__(self, x: Array) -> Traced:
        stages = [self.layers["conv1"](x, "relu")]
        stages.append(max_pool(stages[-1][0]))
        for name, *_ in blocks():
            stages.append(self.block(name, stages[-1][0]))
        features, (w, bias) = stages[-1][0], self.classifier

        def backward(dy: Array) -> Array:
            dy = (dy @ w)[:, None, None] / features[0, ..., 0].size
            for _, stage_backward in reversed(stages):
                dy = stage_backward(dy)
            return dy

        # A matrix product would wake BLAS's threads, which then spin on the convolutions' cores.
        return np.einsum("nc,oc->no", features.mean(axis=(1, 2)), w) + bias, backward

    def block(self, name: str, x: Array) -> Traced:
        hidden, first = self.layers[f"{name}.conv1"](x, "relu")
        y, second = self.layers[f"{name}.conv2"](hidden)
        projection = self.layers.get(f"{name}.downsample.0")
        skip, shortcut = projection(x) if projection else (x, lambda dy: dy)
        y += skip
        np.maximum(y, 0, out=y)

        def backward(dy: Array) -> Array:
            dy = dy * (y > 0)
            return first(second(dy)) + shortcut(dy)

        return y, backward


def saliency(network: ResNet18, x: Array, label: int, samples: int) -> Array:
    """A logit's squared gradient. It is speckled, so is averaged over noisy copies and blurred."""
    random, total = np.random.default_rng(0), np.zeros_like(x)
    for sample in range(1, samples + 1):
        logits, backward = network(x + 0.3 * random.standard_normal(x.shape, np.float32))
        wanted = np.zeros_like(logits)
        wanted[0, label] = 1
        total += np.square(backward(wanted))
        print(f"\rsaliency {sample}/{samples}", end="\n" if sample == samples else "", flush=True)
    box = np.full((5, 5, 3, 1), 1 / (25 * samples), np.float32)
    return fastconv.conv(total, box, padding="same")[0]


def cat() -> Array:
    square = ImageOps.fit(Image.fromarray(data.chelsea()), (SIZE, SIZE))
    return np.asarray(square, np.float32) / 255


def download() -> tuple[str, dict[str, str]]:
    """The path of the weights, and the classes' names by number."""
    print(f"Fetching {WEIGHTS_REPOSITORY}")
    try:
        configuration = Path(hf_hub_download(NAMES_REPOSITORY, "config.json"))
        path = hf_hub_download(WEIGHTS_REPOSITORY, "model.safetensors")
    except Exception as error:  # The client passes on those of whichever HTTP library it uses.
        raise ConnectionError(f"cannot reach huggingface.co ({error}): pass --weights") from error
    return path, json.loads(configuration.read_bytes())["id2label"]


def main() -> None:
    parser = argparse.ArgumentParser(description="Classify a cat and draw a saliency map.")
    parser.add_argument("--weights", type=Path, help=f"a safetensors file ({WEIGHTS_REPOSITORY})")
    parser.add_argument("--samples", type=int, default=16, help="noisy copies in the map")
    parser.add_argument("--output", type=Path, default=Path("resnet.png"))
    arguments = parser.parse_args()
    if arguments.samples < 1:
        parser.error("--samples must be at least 1")
    if arguments.output.suffix.lower() != ".png" or not arguments.output.parent.is_dir():
        parser.error(f"--output must be a .png in a folder that exists, got {arguments.output}")
    try:
        path, names = (arguments.weights, {}) if arguments.weights else download()
        network = ResNet18(load_weights(path))
    except (ConnectionError, ValueError) as error:
        parser.error(str(error))

    picture = cat()
    x = ((picture - MEAN) / DEVIATION)[None]
    logits = network(x)[0][0]
    odds = np.exp(logits - logits.max())
    for label in np.argsort(-logits)[:5]:
        print(f"{odds[label] / odds.sum():6.1%}  class {label}  {names.get(str(label), '')}")

    heat = saliency(network, x, int(logits.argmax()), arguments.samples)
    heat = (heat / (np.percentile(heat, 99.5) or 1)).clip(0, 1)
    glow = (3 * heat - np.arange(3)).clip(0, 1)  # From black through red and yellow to white.
    strip = np.concatenate([picture, glow, picture * np.sqrt(heat)], axis=1)
    Image.fromarray(np.rint(255 * strip).astype(np.uint8)).save(arguments.output)
    print(f"Saved {arguments.output}: photograph, saliency, photograph lit by its saliency")


if __name__ == "__main__":
    main()
