"""Calls of scikit-image on a photograph, as a program that knows nothing of fastconv makes them."""

import functools
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.harness.jobs import Array, Prepared
from bench.workloads.drop_ins import sample

# Each function's module, and the arguments that it gets beside the picture.
FUNCTIONS: dict[str, tuple[str, Callable[[Array], dict[str, Any]]]] = {
    "gaussian": ("filters", lambda _: {"sigma": 2}),
    "sobel": ("filters", lambda _: {}),
    "laplace": ("filters", lambda _: {}),
    "unsharp_mask": ("filters", lambda _: {"radius": 3}),
    "difference_of_gaussians": ("filters", lambda _: {"low_sigma": 2}),
    "gabor": ("filters", lambda _: {"frequency": 0.4}),
    "corner_harris": ("feature", lambda _: {}),
    "structure_tensor": ("feature", lambda _: {"sigma": 1.5}),
    "match_template": ("feature", lambda picture: {"template": picture[130:161, 205:236]}),
    "structural_similarity": (
        "metrics",
        lambda picture: {"im2": np.sqrt(picture), "data_range": 1, "full": True},
    ),
    "richardson_lucy": (
        "restoration",
        lambda picture: {"psf": np.full((9, 9), 1 / 81, picture.dtype), "num_iter": 10},
    ),
}


def picture(side: int, dtype: str) -> Array:
    """A grey photograph in [0, 1], mirrored to any size, with a little noise."""
    camera = pkgutil.resolve_name("skimage.data:camera")()
    tiled = np.pad(camera, (0, max(side - len(camera), 0)), "symmetric")[:side, :side]
    return ((tiled + np.random.default_rng(0).random(tiled.shape)) / 256).astype(dtype)


def bind(function: str, side: int, dtype: str) -> Callable[[], Any]:
    """The call. scikit-image is imported here, so a switch that is on by now reaches all of it."""
    module, arguments = FUNCTIONS[function]
    image = picture(side, dtype)
    call = pkgutil.resolve_name(f"skimage.{module}:{function}")
    return functools.partial(call, image, **arguments(image))


def images_in(result: Any) -> Array:
    """The arrays that a call gave, side by side."""
    parts = result if isinstance(result, (tuple, list)) else [result]
    return np.hstack([part for part in parts if np.ndim(part)])


@dataclass(frozen=True)
class PictureJob:
    function: str
    side: int
    dtype: str
    switched: bool

    @property
    def flops(self) -> float:
        """Only ratios mean anything here, so a pixel counts as one operation."""
        return float(self.side**2)

    @property
    def tolerance(self) -> float:
        return 1e4 * float(np.finfo(self.dtype).eps)

    def prepare(self) -> Prepared:
        if self.switched:
            switch_on()
        return Prepared(bind(self.function, self.side, self.dtype), _read)

    def expected(self) -> Array:
        return _read(bind(self.function, self.side, self.dtype)())


def _read(result: Any) -> Array:
    return sample(images_in(result))


@functools.cache
def switch_on() -> None:
    import fastconv  # Peers' processes never import fastconv.

    fastconv.accelerate("numpy", "scipy", "astropy")
