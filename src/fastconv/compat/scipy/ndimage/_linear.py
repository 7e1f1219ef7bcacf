"""The linear filters of scipy.ndimage."""

from typing import Any

from numpy.typing import ArrayLike

from ...._inner import Array
from ..._shared.drop_in import Ready, Rules, drop_in
from .._arguments import chosen_axes, for_each_axis, one_axis, spread
from . import _passes, _weights
from ._images import as_image, ready_passes, result_for
from ._terms import ready_terms
from ._weights import Arguments


@drop_in("scipy.ndimage")
def correlate(
    rules: Rules,
    /,
    input: ArrayLike,
    weights: ArrayLike,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Ready:
    """Correlate with dense weights, which are conjugated if they are complex.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.correlate([[1, 2], [3, 4]], [[1, 10]], mode="constant").tolist()
        [[10, 21], [30, 43]]
    """
    return _weights.dense(
        rules, Arguments(input, weights, output, mode, cval, origin, flip=False), axes
    )


@drop_in("scipy.ndimage")
def convolve(
    rules: Rules,
    /,
    input: ArrayLike,
    weights: ArrayLike,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Ready:
    """Convolve with dense weights.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.convolve([[1, 2], [3, 4]], [[1, 10]], mode="constant").tolist()
        [[12, 20], [34, 40]]
    """
    return _weights.dense(
        rules, Arguments(input, weights, output, mode, cval, origin, flip=True), axes
    )


@drop_in("scipy.ndimage")
def correlate1d(
    rules: Rules,
    /,
    input: ArrayLike,
    weights: ArrayLike,
    axis: int = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
) -> Ready:
    """Correlate along one axis. Complex weights are conjugated.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.correlate1d([1, 4, 9, 16], [-1, 0, 1], mode="nearest").tolist()
        [3, 8, 12, 7]
    """
    return _weights.along_axis(
        rules, Arguments(input, weights, output, mode, cval, origin, flip=False), axis
    )


@drop_in("scipy.ndimage")
def convolve1d(
    rules: Rules,
    /,
    input: ArrayLike,
    weights: ArrayLike,
    axis: int = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
) -> Ready:
    """Convolve along one axis.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.convolve1d([0, 0, 1, 0, 0], [1, 2, 3]).tolist()
        [0, 1, 2, 3, 0]
    """
    return _weights.along_axis(
        rules, Arguments(input, weights, output, mode, cval, origin, flip=True), axis
    )


@drop_in("scipy.ndimage")
def gaussian_filter(
    rules: Rules,
    /,
    input: ArrayLike,
    sigma: Any,
    order: Any = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    truncate: float = 4.0,
    *,
    radius: Any = None,
    axes: Any = None,
) -> Ready:
    """Smooth with a Gaussian, or its derivative of some order, cut off at `truncate` sigmas.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.gaussian_filter([[0.0, 1.0], [0.0, 0.0]], sigma=1).round(2).tolist()
        [[0.23, 0.42], [0.13, 0.23]]
    """
    x = as_image(input)
    out = result_for(rules, output, x)
    chosen = chosen_axes(axes, x.ndim)
    passes = _passes.gaussians(x.shape, chosen, sigma, order, mode, truncate, radius)
    smooths = not any(for_each_axis(order, len(chosen), "order"))
    return ready_passes(rules, x, passes, cval, out, smooths)


@drop_in("scipy.ndimage")
def gaussian_filter1d(
    rules: Rules,
    /,
    input: ArrayLike,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> Ready:
    """`gaussian_filter` along one axis.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.gaussian_filter1d([0.0, 0.0, 1.0, 0.0, 0.0], sigma=1).round(2).tolist()
        [0.06, 0.24, 0.4, 0.24, 0.06]
    """
    x = as_image(input)
    out = result_for(rules, output, x, promote=True)
    only = _passes.gaussian(x.shape, one_axis(axis, x.ndim), sigma, order, mode, truncate, radius)
    return ready_passes(rules, x, [only], cval, out)


@drop_in("scipy.ndimage")
def gaussian_laplace(
    rules: Rules,
    /,
    input: ArrayLike,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> Ready:
    """The sum of a Gaussian's second derivatives. Also takes `truncate` and `radius`.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.gaussian_laplace([0.0, 0.0, 1.0, 0.0, 0.0], sigma=1).round(1).tolist()
        [0.2, 0.0, -0.4, 0.0, 0.2]
    """
    x = as_image(input)
    chosen = chosen_axes(axes, x.ndim)
    sigmas = spread(for_each_axis(sigma, len(chosen), "sigma"), chosen, x.ndim, 0)
    out = result_for(rules, output, x)
    return ready_terms(
        rules, x, _passes.derivatives(x.shape, chosen, sigmas, 2, mode, **kwargs), cval, out
    )


@drop_in("scipy.ndimage")
def gaussian_gradient_magnitude(
    rules: Rules,
    /,
    input: ArrayLike,
    sigma: Any,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    *,
    axes: Any = None,
    **kwargs: Any,
) -> Ready:
    """The length of the gradient after a Gaussian, which smooths every axis whatever `axes` is.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.gaussian_gradient_magnitude([0.0, 0.0, 1.0, 1.0], sigma=1).round(2).tolist()
        [0.11, 0.36, 0.36, 0.11]
    """
    x = as_image(input)
    out = result_for(rules, output, x)
    terms = _passes.derivatives(x.shape, chosen_axes(axes, x.ndim), sigma, 1, mode, **kwargs)
    return ready_terms(rules, x, terms, cval, out, norm=True)


@drop_in("scipy.ndimage")
def uniform_filter(
    rules: Rules,
    /,
    input: ArrayLike,
    size: Any = 3,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Ready:
    """The mean over a box.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.uniform_filter([[9, 0], [0, 0]], size=3, mode="wrap").tolist()
        [[1, 2], [2, 4]]
    """
    x = as_image(input)
    out = result_for(rules, output, x, promote=True)
    passes = _passes.boxes(x.shape, chosen_axes(axes, x.ndim), size, origin, mode)
    return ready_passes(rules, x, passes, cval, out)


@drop_in("scipy.ndimage")
def uniform_filter1d(
    rules: Rules,
    /,
    input: ArrayLike,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
) -> Ready:
    """The mean of `size` neighbours along one axis.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.uniform_filter1d([0, 0, 9, 0, 0], size=3).tolist()
        [0, 3, 3, 3, 0]
    """
    x = as_image(input)
    only = _passes.box(x.shape, one_axis(axis, x.ndim), size, origin, mode)
    return ready_passes(rules, x, [only], cval, result_for(rules, output, x, promote=True))


@drop_in("scipy.ndimage")
def sobel(
    rules: Rules,
    /,
    input: ArrayLike,
    axis: int = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
) -> Ready:
    """The central difference along `axis`, smoothed with (1, 2, 1) along every other.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.sobel([[0, 0, 1, 1], [0, 0, 1, 1]], axis=1).tolist()
        [[0, 4, 4, 0], [0, 4, 4, 0]]
    """
    return _edges(rules, input, axis, output, mode, cval, _passes.SOBEL_SMOOTHING)


@drop_in("scipy.ndimage")
def prewitt(
    rules: Rules,
    /,
    input: ArrayLike,
    axis: int = -1,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
) -> Ready:
    """The central difference along `axis`, smoothed with (1, 1, 1) along every other.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.prewitt([[0, 0, 1, 1], [0, 0, 1, 1]], axis=1).tolist()
        [[0, 3, 3, 0], [0, 3, 3, 0]]
    """
    return _edges(rules, input, axis, output, mode, cval, _passes.PREWITT_SMOOTHING)


@drop_in("scipy.ndimage")
def laplace(
    rules: Rules,
    /,
    input: ArrayLike,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    *,
    axes: Any = None,
) -> Ready:
    """The sum of the second differences along each axis.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.laplace([[0, 0, 0], [0, 1, 0], [0, 0, 0]]).tolist()
        [[0, 1, 0], [1, -4, 1], [0, 1, 0]]
    """
    x = as_image(input)
    out = result_for(rules, output, x)
    chosen = chosen_axes(axes, x.ndim)
    modes = for_each_axis(mode, len(chosen), "mode") if chosen else []
    terms = [
        [_passes.centred(axis, _passes.SECOND_DIFFERENCE, own)]
        for axis, own in zip(chosen, modes, strict=True)
    ]
    return ready_terms(rules, x, terms, cval, out)


def _edges(
    rules: Rules, input: Any, axis: Any, output: Any, mode: Any, cval: Any, smoothing: Array
) -> Ready:
    x = as_image(input)
    axis = one_axis(axis, x.ndim)
    out = result_for(rules, output, x)
    modes = for_each_axis(mode, x.ndim, "mode")
    passes = [_passes.centred(axis, _passes.DIFFERENCE, modes[axis])]
    for other in range(x.ndim):
        if other != axis:
            passes.append(_passes.centred(other, smoothing, modes[other]))
    return ready_passes(rules, x, passes, cval, out)
