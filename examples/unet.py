"""Train a U-Net to remove noise from photographs, with autograd and fastconv alone.

pip install ".[examples]"
python examples/unet.py
"""

import argparse
import math
import time
from collections.abc import Iterator
from pathlib import Path

import autograd
import autograd.numpy as anp
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from skimage import data

from fastconv.compat.autograd import conv, conv_transpose

Array = NDArray[np.float32]
Parameters = dict[str, Array]
Statistics = dict[str, tuple[Array, Array]]

# Channels come first, since NumPy is quickest at normalising long runs of one channel.
FORMAT = "NCHW"
NOISE = 25 / 255
BATCH = 8
PATCH = 32
LEARNING_RATE = 4e-3


def initial_parameters(width: int, depth: int, random: np.random.Generator) -> Parameters:
    parameters = {}

    def add(name: str, inputs: int, outputs: int) -> None:
        parameters[name] = random.normal(0, (9 * inputs) ** -0.5, (outputs, inputs, 3, 3))
        parameters[f"{name}.gain"] = np.ones((outputs, 1, 1))
        parameters[f"{name}.shift"] = np.zeros((outputs, 1, 1))

    def add_block(name: str, channels: int) -> None:
        add(f"{name}.first", channels, channels)
        add(f"{name}.second", channels, channels)

    add("stem", 3, width)
    for level in range(depth):
        narrow, wide = width * 2**level, width * 2 ** (level + 1)
        add_block(f"encoder{level}", narrow)
        add(f"down{level}", narrow, wide)
        parameters[f"up{level}"] = random.normal(0, wide**-0.5, (wide, narrow, 2, 2))
        add_block(f"decoder{level}", narrow)
    add_block("bottom", width * 2**depth)
    parameters["head"] = random.normal(0, 0.01 * width**-0.5, (3, width, 1, 1))
    parameters["head.bias"] = np.zeros(3)
    return {name: value.astype(np.float32) for name, value in parameters.items()}


def denoise(parameters: Parameters, noisy: Array, statistics: Statistics) -> Array:
    """The network. Batch statistics that are not in `statistics` are measured and put there."""

    def layer(name: str, x: Array, stride: int = 1) -> Array:
        x = conv(x, parameters[name], stride=stride, padding=1, data_format=FORMAT)
        if name in statistics:
            mean, variance = statistics[name]
            x = x - mean
        else:
            mean = channel_mean(x)
            x = x - mean
            variance = channel_mean(x * x)
            statistics[name] = mean, variance
        scale = parameters[f"{name}.gain"] / anp.sqrt(variance + 1e-5)
        return x * scale + parameters[f"{name}.shift"]

    def block(name: str, x: Array) -> Array:
        return relu(x + layer(f"{name}.second", relu(layer(f"{name}.first", x))))

    def descend(level: int, x: Array) -> Array:
        if f"down{level}" not in parameters:
            return block("bottom", x)
        skip = block(f"encoder{level}", x)
        x = descend(level + 1, relu(layer(f"down{level}", skip, stride=2)))
        # Asking for the skip's shape lets pictures have odd sizes.
        options = {"stride": 2, "padding": "same", "output_shape": skip.shape}
        x = conv_transpose(x, parameters[f"up{level}"], data_format=FORMAT, **options)
        return block(f"decoder{level}", x + skip)

    features = descend(0, relu(layer("stem", noisy - 0.5)))
    return noisy + conv(features, parameters["head"], parameters["head.bias"], data_format=FORMAT)


# These two avoid anp.maximum and anp.mean, whose gradients turn float32 into float64.
def relu(x: Array) -> Array:
    return x * (x > 0)


def channel_mean(x: Array) -> Array:
    return anp.sum(x, axis=(0, 2, 3), keepdims=True) / (math.prod(x.shape) // x.shape[1])


def loss(parameters: Parameters, noisy: Array, clean: Array) -> float:
    error = denoise(parameters, noisy, {}) - clean
    return anp.sum(error * error) / clean.size


def train(
    parameters: Parameters, photographs: list[Array], steps: int, random: np.random.Generator
) -> Iterator[float]:
    """Update `parameters` in place by Adam with a falling rate, yielding each step's loss."""
    means = {name: np.zeros_like(value) for name, value in parameters.items()}
    squares = {name: np.zeros_like(value) for name, value in parameters.items()}
    for step in range(1, steps + 1):
        clean = patches(photographs, BATCH, random)
        value, gradients = autograd.value_and_grad(loss)(parameters, noised(clean, random), clean)
        rate = LEARNING_RATE * (1 - (step - 1) / steps)
        rate *= math.sqrt(1 - 0.99**step) / (1 - 0.9**step)
        for name, gradient in gradients.items():
            means[name] += 0.1 * (gradient - means[name])
            squares[name] += 0.01 * (gradient**2 - squares[name])
            parameters[name] -= rate * means[name] / (np.sqrt(squares[name]) + 1e-9)
        yield float(value)


def patches(photographs: list[Array], count: int, random: np.random.Generator) -> Array:
    """Random crops. Their colours are shuffled, since a few photographs show too few."""
    crops = []
    for index in random.integers(len(photographs), size=count):
        top, left = random.integers(np.subtract(photographs[index].shape[1:], PATCH - 1))
        crop = photographs[index][random.permutation(3), top : top + PATCH, left : left + PATCH]
        crops.append(np.rot90(crop, random.integers(4), axes=(1, 2)))
    return np.stack(crops)


def noised(clean: Array, random: np.random.Generator) -> Array:
    return clean + NOISE * random.standard_normal(clean.shape, np.float32)


def planes(photograph: NDArray[np.uint8]) -> Array:
    return np.moveaxis(photograph, -1, 0).astype(np.float32, order="C") / 255


def psnr(picture: Array, truth: Array) -> float:
    return float(-10 * np.log10(np.mean((picture.clip(0, 1) - truth) ** 2)))


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a U-Net, then denoise a new photograph.")
    parser.add_argument("--width", type=int, default=16, help="channels at full size")
    parser.add_argument("--depth", type=int, default=2, choices=range(6), help="halvings")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--output", type=Path, default=Path("unet.png"))
    arguments = parser.parse_args()
    if min(arguments.width, arguments.steps) < 1:
        parser.error("--width and --steps must be at least 1")
    if arguments.output.suffix.lower() != ".png" or not arguments.output.parent.is_dir():
        parser.error(f"--output must be a .png in a folder that exists, got {arguments.output}")

    random = np.random.default_rng(0)
    sources = [data.astronaut(), data.coffee(), data.rocket(), data.immunohistochemistry()]
    photographs = [planes(source) for source in [*sources, data.stereo_motorcycle()[0]]]
    parameters = initial_parameters(arguments.width, arguments.depth, random)
    start, recent = time.perf_counter(), []
    for step, value in enumerate(train(parameters, photographs, arguments.steps, random), 1):
        recent.append(value)
        if step % 100 == 0 or step == arguments.steps:
            elapsed = time.perf_counter() - start
            print(f"step {step}/{arguments.steps}  loss {np.mean(recent):.5f}  {elapsed:.0f} s")
            recent.clear()

    # One large training batch fixes the statistics with which new pictures are normalised.
    statistics: Statistics = {}
    denoise(parameters, noised(patches(photographs, 32 * BATCH, random), random), statistics)
    clean = planes(data.chelsea())[None]
    noisy = noised(clean, random)
    restored = denoise(parameters, noisy, statistics)
    print(f"PSNR of the held-out photograph, noisy:    {psnr(noisy, clean):.1f} dB")
    print(f"PSNR of the held-out photograph, denoised: {psnr(restored, clean):.1f} dB")

    strip = np.moveaxis(np.concatenate([clean[0], noisy[0], restored[0]], axis=2), 0, -1)
    Image.fromarray(np.rint(255 * strip.clip(0, 1)).astype(np.uint8)).save(arguments.output)
    print(f"Saved {arguments.output}: original, noisy, denoised")


if __name__ == "__main__":
    main()
