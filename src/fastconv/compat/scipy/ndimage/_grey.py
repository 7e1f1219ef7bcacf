"""The grey morphology of scipy.ndimage, for flat structures."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...._inner import Array, native
from ..._shared.drop_in import Ready, Rules, drop_in
from ._images import Images, result_for
from ._selections import GREATEST, LEAST, Steps, check_for_the_switch, plan_selection, real_image
from ._windows import Neighbours, Window, mirrored, window_of_extremes


@drop_in("scipy.ndimage")
def grey_erosion(
    rules: Rules,
    /,
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Ready:
    """The least sample under the footprint.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.grey_erosion([1, 9, 2, 3, 8], 3).tolist()
        [1, 1, 2, 2, 3]
    """
    grey = _Grey(rules, input, Neighbours(size, footprint, mode, origin, axes, structure), cval)
    return grey.in_turn([LEAST], output)


@drop_in("scipy.ndimage")
def grey_dilation(
    rules: Rules,
    /,
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Ready:
    """The greatest sample under the mirrored footprint.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.grey_dilation([1, 9, 2, 3, 8], 3).tolist()
        [9, 9, 9, 8, 8]
    """
    grey = _Grey(rules, input, Neighbours(size, footprint, mode, origin, axes, structure), cval)
    return grey.in_turn([GREATEST], output)


@drop_in("scipy.ndimage")
def grey_opening(
    rules: Rules,
    /,
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Ready:
    """An erosion and then a dilation, which removes narrow peaks.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.grey_opening([1, 9, 2, 3, 8], 3).tolist()
        [1, 2, 2, 3, 3]
    """
    grey = _Grey(rules, input, Neighbours(size, footprint, mode, origin, axes, structure), cval)
    return grey.in_turn([LEAST, GREATEST], output)


@drop_in("scipy.ndimage")
def grey_closing(
    rules: Rules,
    /,
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Ready:
    """A dilation and then an erosion, which fills narrow valleys.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.grey_closing([1, 9, 2, 3, 8], 3).tolist()
        [9, 9, 8, 8, 8]
    """
    grey = _Grey(rules, input, Neighbours(size, footprint, mode, origin, axes, structure), cval)
    return grey.in_turn([GREATEST, LEAST], output)


@drop_in("scipy.ndimage")
def morphological_gradient(
    rules: Rules,
    /,
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Ready:
    """The dilation less the erosion.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.morphological_gradient([1, 9, 2, 3, 8], 3).tolist()
        [8, 8, 7, 6, 5]
    """
    grey = _Grey(rules, input, Neighbours(size, footprint, mode, origin, axes, structure), cval)
    return grey.side_by_side(output, is_laplace=False)


@drop_in("scipy.ndimage")
def morphological_laplace(
    rules: Rules,
    /,
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Ready:
    """The dilation plus the erosion, less twice the input.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.morphological_laplace([1, 9, 2, 3, 8], 3).tolist()
        [8, -8, 7, 4, -5]
    """
    grey = _Grey(rules, input, Neighbours(size, footprint, mode, origin, axes, structure), cval)
    return grey.side_by_side(output, is_laplace=True)


@drop_in("scipy.ndimage")
def white_tophat(
    rules: Rules,
    /,
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Ready:
    """The input less its opening, which leaves the narrow peaks.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.white_tophat([1, 9, 2, 3, 8], 3).tolist()
        [0, 7, 0, 0, 5]
    """
    grey = _Grey(rules, input, Neighbours(size, footprint, mode, origin, axes, structure), cval)
    return grey.in_turn([LEAST, GREATEST], output, is_tophat=True)


@drop_in("scipy.ndimage")
def black_tophat(
    rules: Rules,
    /,
    input: ArrayLike,
    size: Any = None,
    footprint: Any = None,
    structure: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Ready:
    """The closing less the input, which leaves the narrow valleys.

    Example:
        >>> from fastconv.compat.scipy import ndimage
        >>> ndimage.black_tophat([1, 9, 2, 3, 8], 3).tolist()
        [8, 0, 6, 5, 0]
    """
    grey = _Grey(rules, input, Neighbours(size, footprint, mode, origin, axes, structure), cval)
    return grey.in_turn([GREATEST, LEAST], output, is_tophat=True)


class _Grey:
    """Combines the erosion (LEAST) and the dilation (GREATEST) of one call."""

    def __init__(self, rules: Rules, image: Any, neighbours: Neighbours, cval: Any) -> None:
        if (
            neighbours.size is None
            and neighbours.footprint is None
            and neighbours.structure is None
        ):
            raise ValueError("size, footprint, or structure must be specified")
        self._rules, self._neighbours, self._cval = rules, neighbours, cval
        self._x = real_image(image)
        self._is_checked = False

    def in_turn(self, extremes: list[int], output: Any, is_tophat: bool = False) -> Ready:
        """Each filter reads the result of the one before it."""
        out = result_for(self._rules, output, self._x)
        images = Images(self._rules, self._x, out, self._cval, rereads=is_tophat)
        x, steps = images.x, Steps()
        for extreme in extremes:
            target = images.target if extreme == extremes[-1] else self._new_image()
            steps += plan_selection(images, x, self._window(extreme), extreme, target)
            x = target
        if is_tophat:
            ufunc = np.bitwise_xor if images.x.dtype.kind == x.dtype.kind == "b" else np.subtract
            operands = (images.x, x) if extremes[0] == LEAST else (x, images.x)
            steps.append(_arithmetic(ufunc, *operands, x))
        return images.ready(steps)

    def side_by_side(self, output: Any, is_laplace: bool) -> Ready:
        """Both filters read the input. As in SciPy, an `output` that is no array is ignored."""
        out = result_for(self._rules, output if isinstance(output, np.ndarray) else None, self._x)
        images = Images(self._rules, self._x, out, self._cval, rereads=is_laplace)
        x, dilated, target = images.x, self._new_image(), images.target
        steps: Steps = [
            *plan_selection(images, x, self._window(GREATEST), GREATEST, dilated),
            *plan_selection(images, x, self._window(LEAST), LEAST, target),
            _arithmetic(np.add if is_laplace else np.subtract, dilated, target, target),
        ]
        if is_laplace:
            steps += [_arithmetic(np.subtract, target, x, target)] * 2
        return images.ready(steps)

    def _window(self, extreme: int) -> Window:
        given = self._neighbours if extreme == LEAST else mirrored(self._neighbours, self._x.ndim)
        window = window_of_extremes(self._rules, self._x.shape, given)
        if not self._is_checked:
            check_for_the_switch(self._rules, self._x, window)
            self._is_checked = True
        return window

    def _new_image(self) -> Array:
        return np.empty(self._x.shape, native(self._x.dtype))


def _arithmetic(ufunc: np.ufunc, first: Array, second: Array, out: Array) -> functools.partial[Any]:
    """A step. NumPy refuses some dtypes, and must do so before anything is written."""
    try:
        ufunc(*(np.empty(0, each.dtype) for each in (first, second, out)))
    except TypeError as error:
        raise TypeError(str(error)) from None  # Its subclass would pass for the program's own.
    return functools.partial(ufunc, first, second, out)
