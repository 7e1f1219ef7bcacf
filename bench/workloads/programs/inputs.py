"""The input of each program, with about as many elements as a square of some side.

They are made with NumPy alone, so that they are the same with and without the switch.
"""

import pkgutil
from collections.abc import Callable

import numpy as np

from bench.harness.jobs import Array

Random = np.random.Generator


def _sample(name: str, side: int, zoom: int = 1) -> Array:
    """One of scikit-image's own photographs, enlarged and then mirrored to the size."""
    image = pkgutil.resolve_name(f"skimage.data:{name}")().repeat(zoom, 0).repeat(zoom, 1)
    pads = [(0, max(side - length, 0)) for length in image.shape[:2]] + [(0, 0)] * (image.ndim - 2)
    return np.pad(image, pads, "symmetric")[:side, :side]


def _blurred(image: Array, sigma: float) -> Array:
    frequencies = np.meshgrid(*map(np.fft.fftfreq, image.shape), indexing="ij", sparse=True)
    gains = np.exp(-2 * (np.pi * sigma) ** 2 * sum(each**2 for each in frequencies))
    return np.fft.ifftn(np.fft.fftn(image) * gains).real


def _spots(random: Random, shape: tuple[int, ...], share: float, sigma: float) -> Array:
    """Gaussian spots with peaks of 1."""
    return _blurred(random.random(shape) < share, sigma) * (2 * np.pi * sigma**2) ** (
        len(shape) / 2
    )


def _hills(random: Random, side: int, sigma: float) -> Array:
    hills = _blurred(random.standard_normal((side, side)), sigma)
    return hills / hills.std()


def _cells(random: Random, shape: tuple[int, ...], share: float, sigma: float) -> Array:
    glow = np.linspace(200, 600, shape[-1])
    return random.poisson(
        glow + 1500 * np.clip(4 * _spots(random, shape, share, sigma) - 1, 0, 1)
    ).astype(np.uint16)


def _sky(random: Random, side: int) -> Array:
    frame = random.normal(100, 5, (side, side)) + 80 * _spots(random, (side, side), 3e-4, 1.5)
    frame[random.random(frame.shape) < 0.005] = np.nan
    return frame


def _terrain(random: Random, side: int) -> Array:
    buildings = 8 * (_spots(random, (side, side), 2e-4, 4) > 0.5)
    heights = 40 * _hills(random, side, 80) + 3 * _hills(random, side, 12) + buildings
    return (heights + random.normal(0, 0.2, heights.shape)).astype(np.float32)


def _recording(random: Random, side: int) -> Array:
    seconds = np.arange(side**2 // 8) / 1000
    alpha = np.sin(2 * np.pi * 10 * seconds) * (seconds % 7 < 1)
    noise = random.standard_normal((32, len(seconds)))
    return noise + 0.02 * noise.cumsum(axis=1) + random.random((32, 1)) * alpha


def _radar(random: Random, side: int) -> Array:
    scene = np.where(_hills(random, side, 25) > 0.8, 0.02, 0.3)
    return (scene * random.gamma(4, 1 / 4, scene.shape)).astype(np.float32)


def _page(random: Random, side: int) -> Array:
    page = _sample("page", side, 3)
    return np.clip(page + random.normal(0, 6, page.shape), 0, 255).astype(np.uint8)


INPUTS: dict[str, Callable[[Random, int], Array]] = {
    "nuclei": lambda random, side: _cells(random, (side, side), 3e-4, 6),
    "stack": lambda random, side: _cells(random, (64, side // 8, side // 8), 4e-5, 4),
    "document": _page,
    "astronomy": _sky,
    "terrain": _terrain,
    "eeg": _recording,
    "despeckling": _radar,
    "vessels": lambda _, side: _sample("retina", side),
    "granulometry": lambda _, side: _sample("gravel", side, 2),
}
