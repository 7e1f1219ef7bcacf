"""Deblur a photograph by iterating with the blur and its adjoint, `conv_backprop_input`.

pip install ".[examples]"
python examples/deblur.py
"""

import argparse
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from skimage import data

import fastconv

Pixels = NDArray[np.float32]

CHANNELS = 3
RADIUS = 7
NOISE = 0.5 / 255


def camera_shake() -> Pixels:
    """A curved streak, as a depthwise filter. It is lopsided, so it is not its own adjoint."""
    t = np.linspace(-1, 1, 1000)
    edges = np.arange(-RADIUS, RADIUS + 2) - 0.5
    streak, _, _ = np.histogram2d(RADIUS * (t**2 + 0.5 * t - 0.6), RADIUS * t, bins=(edges, edges))
    return np.tile((streak / streak.sum())[:, :, None, None], CHANNELS).astype(np.float32)


def deblur(blurred: Pixels, blur: Pixels, iterations: int) -> Pixels:
    """Least squares with pixels kept in [0, 1], by projected gradient descent with momentum."""
    # The scene is larger than the picture: light from beyond the frame was smeared into it.
    scene = np.pad(blurred, [(0, 0), (RADIUS, RADIUS), (RADIUS, RADIUS), (0, 0)], mode="edge")
    ahead = scene
    for step in range(iterations):
        residual = fastconv.conv(ahead, blur, groups=CHANNELS) - blurred
        gradient = fastconv.conv_backprop_input(residual, blur, scene.shape, groups=CHANNELS)
        # The blur sums to 1, so its norm is at most 1 and a step of 1 is safe.
        previous, scene = scene, np.clip(ahead - gradient, 0, 1)
        ahead = scene + step / (step + 3) * (scene - previous)
    return framed(scene)


def framed(scene: Pixels) -> Pixels:
    return scene[:, RADIUS:-RADIUS, RADIUS:-RADIUS]


def psnr(picture: Pixels, truth: Pixels) -> float:
    return float(-10 * np.log10(np.mean((picture - truth) ** 2)))


def main() -> None:
    parser = argparse.ArgumentParser(description="Blur a photograph, then restore it.")
    parser.add_argument("--iterations", type=int, default=60)
    parser.add_argument("--output", type=Path, default=Path("deblur.png"))
    arguments = parser.parse_args()

    scene = data.astronaut()[None].astype(np.float32) / 255
    blur, truth = camera_shake(), framed(scene)
    blurred = fastconv.conv(scene, blur, groups=CHANNELS)
    blurred += NOISE * np.random.default_rng(0).standard_normal(blurred.shape, np.float32)

    start = time.perf_counter()
    restored = deblur(blurred, blur, arguments.iterations)
    print(f"{arguments.iterations} iterations in {time.perf_counter() - start:.2f} s")
    print(f"PSNR blurred:  {psnr(blurred, truth):.1f} dB")
    print(f"PSNR restored: {psnr(restored, truth):.1f} dB")

    strip = np.concatenate([truth[0], blurred[0], restored[0]], axis=1)
    Image.fromarray(np.rint(255 * strip.clip(0, 1)).astype(np.uint8)).save(arguments.output)
    print(f"Saved {arguments.output}: original, blurred, restored")


if __name__ == "__main__":
    main()
