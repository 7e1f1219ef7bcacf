"""The arguments of scipy.ndimage's separable filters, as the passes of a sweep."""

import functools
import numbers
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...._inner import Array, AxisPass, Shape
from .._arguments import for_each_axis, padding_mode, spread, taps_before

# A Gaussian or a box may reach this far to each side, or as far as its axis is long.
LARGEST_RADIUS = 2**20

# SciPy leaves an axis alone if its sigma is no more than this.
_NEGLIGIBLE_SIGMA = 1e-15
# Making the weights takes as long as filtering a small image, so short ones are kept.
_LARGEST_KEPT_RADIUS = 1024

DIFFERENCE = np.array([-1.0, 0.0, 1.0])
SECOND_DIFFERENCE = np.array([1.0, -2.0, 1.0])
SOBEL_SMOOTHING = np.array([1.0, 2.0, 1.0])
PREWITT_SMOOTHING = np.array([1.0, 1.0, 1.0])


def centred(axis: int, weights: Array, mode: Any) -> AxisPass:
    """A pass of an odd number of weights."""
    return axis, weights, len(weights) // 2, padding_mode(mode)


def box(shape: Shape, axis: int, size: Any, origin: Any, mode: Any) -> AxisPass:
    """The mean of `size` neighbours."""
    if size < 1:
        raise RuntimeError(f"incorrect filter size: it must be at least 1, got {size}")
    size = operator.index(size)
    _check_radius(size // 2, shape[axis], "size // 2")
    return axis, size, taps_before(size, origin), padding_mode(mode)


def boxes(shape: Shape, axes: Sequence[int], size: Any, origin: Any, mode: Any) -> list[AxisPass]:
    """A box along each axis whose size is above 1. All three may be given per axis."""
    sizes = for_each_axis(size, len(axes), "size")
    origins = for_each_axis(origin, len(axes), "origin")
    modes = for_each_axis(mode, len(axes), "mode")
    return [
        box(shape, axis, int(sizes[index]), origins[index], modes[index])
        for index, axis in enumerate(axes)
        if sizes[index] > 1
    ]


def gaussian(
    shape: Shape, axis: int, sigma: Any, order: Any, mode: Any, truncate: Any, radius: Any
) -> AxisPass:
    """A Gaussian or one of its derivatives."""
    cut_off = int(truncate * float(sigma) + 0.5)
    radius = cut_off if radius is None else radius
    if not isinstance(radius, (int, numbers.Integral)) or radius < 0:
        raise ValueError(f"Radius must be a nonnegative integer, got {radius!r}")
    if order < 0:
        raise ValueError(f"order must be non-negative, got {order}")
    radius = int(radius)
    _check_radius(radius, shape[axis], "radius, or truncate * sigma,")
    order, weights = operator.index(order), None
    if radius <= _LARGEST_KEPT_RADIUS and not isinstance(sigma, np.ndarray):
        weights = _kept_gaussian_weights(sigma, order, radius)
    if weights is None:
        weights = _gaussian_weights(sigma, order, radius)
    return axis, weights, radius, padding_mode(mode)


def gaussians(
    shape: Shape, axes: Sequence[int], sigma: Any, order: Any, mode: Any, truncate: Any, radius: Any
) -> list[AxisPass]:
    """A Gaussian along each axis that has a sigma. All but `truncate` may be given per axis."""
    count = len(axes)
    orders = for_each_axis(order, count, "order")
    sigmas = for_each_axis(sigma, count, "sigma")
    modes = for_each_axis(mode, count, "mode")
    radii = for_each_axis(radius, count, "radius")
    return [
        gaussian(shape, axis, sigmas[index], orders[index], modes[index], truncate, radii[index])
        for index, axis in enumerate(axes)
        if sigmas[index] > _NEGLIGIBLE_SIGMA
    ]


def derivatives(
    shape: Shape,
    axes: Sequence[int],
    sigma: Any,
    order: int,
    mode: Any,
    /,
    truncate: Any = 4.0,
    radius: Any = None,
) -> list[list[AxisPass]]:
    """For each of `axes`, the Gaussians that differentiate along it. Each has its own mode."""
    every = range(len(shape))
    modes = for_each_axis(mode, len(axes), "mode") if axes else []
    return [
        gaussians(
            shape, every, sigma, spread([order], [axis], len(shape), 0), own, truncate, radius
        )
        for axis, own in zip(axes, modes, strict=True)
    ]


def _check_radius(radius: int, length: int, name: str) -> None:
    if radius > LARGEST_RADIUS and radius > length:
        raise ValueError(
            f"the filter is too long: {name} may be at most {LARGEST_RADIUS} or the length of the "
            f"axis ({length}), got {radius}"
        )


def _gaussian_weights(sigma: Any, order: int, radius: int) -> Array:
    """Each step rounds as SciPy's does, down to the type of sigma and the calls of BLAS."""
    variance = sigma * sigma
    offsets = np.arange(-radius, radius + 1)
    weights: Array = np.exp(-0.5 / variance * offsets**2)
    weights = weights / weights.sum()
    if order:
        # A derivative is a polynomial p times the Gaussian, and the next has p' - p * x / variance.
        powers = np.arange(order + 1)
        next_polynomial = np.diag(powers[1:], 1) + np.diag(np.ones(order) / -variance, -1)
        polynomial = (powers == 0).astype(np.float64)
        for _ in range(order):
            polynomial = next_polynomial.dot(polynomial)
        weights = (offsets[:, np.newaxis] ** powers).dot(polynomial) * weights
    return np.array(weights[::-1], np.float64)


@functools.lru_cache(64, typed=True)
def _kept_gaussian_weights(sigma: Any, order: int, radius: int) -> Array | None:
    """None if NumPy may warn as they are made, which it must then do on every call."""
    try:
        with np.errstate(all="raise"):
            return _gaussian_weights(sigma, order, radius)
    except FloatingPointError:
        return None
