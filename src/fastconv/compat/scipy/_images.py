"""scipy.ndimage's rules for `input`, `output` and `cval`, and complex images as real ones."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._inner import Array, AxisPass, native, separable
from .._shared.drop_in import Declined
from .._shared.plain_arrays import plain_array

_REAL_CODES = "?bBhHiIlLqQfd"
_CODES = _REAL_CODES + "FD"

# A filter of real weights: takes x, the padding's value, `out` and `combine` as `separable` does.
Sweep = Callable[[Array, float, Array, str], bool]


def as_image(value: Any, codes: str = _CODES) -> Array:
    """A plain array of a dtype that ndimage takes, which float16 is not."""
    return plain_array(value, codes)


def as_operands(image: Any, weights: Any, cval: Any) -> tuple[Array, Array]:
    """An image and its weights. Those may also be float16, since the core takes all as float64."""
    x, w = as_image(image), as_image(weights, _CODES + "e")
    if w.dtype.kind == "c" and x.dtype.kind != "c" and np.iscomplexobj(cval):
        raise ValueError("Cannot provide a complex-valued cval when the input is real.")
    return x, w


def result_for(
    output: Any, x: Array, promote: bool = False, complex_weights: bool = False
) -> Array:
    """The array that `output` asks for. With `promote`, a real dtype is made complex if need be."""
    is_complex = complex_weights or x.dtype.kind == "c"
    if output is None:
        dtype = native(x.dtype)
        return np.empty(x.shape, np.promote_types(dtype, np.complex64) if is_complex else dtype)
    if isinstance(output, (type, np.dtype, str)):
        dtype = np.dtype(output)
        if isinstance(output, str):
            if not is_complex and not issubclass(dtype.type, np.number):
                raise RuntimeError(f"output must have numeric dtype, got {dtype}")
        elif promote and is_complex and dtype.kind != "c":
            warnings.warn("promoting specified output dtype to complex", stacklevel=4)
            dtype = np.promote_types(dtype, np.complex64)
        output = np.empty(x.shape, dtype)
    out = as_image(output, _CODES if is_complex else _REAL_CODES)
    if out.shape != x.shape:
        raise RuntimeError(f"output shape not correct: it must be {x.shape}, got {out.shape}")
    if is_complex and out.dtype.kind != "c":
        raise RuntimeError(f"output must have complex dtype, got {out.dtype}")
    if not out.flags.writeable:
        raise ValueError("output array is read-only")
    return out


def over_passes(passes: Sequence[AxisPass]) -> Sweep:
    """The sweep of a separable filter."""
    return lambda x, value, out, combine: separable(x, passes, value, out, combine)


def run(sweep: Sweep, x: Array, cval: Any, out: Array, combine: str = "assign") -> Array:
    """Run real weights over a real or complex image."""
    if x.dtype.kind != "c":
        if isinstance(cval, (str, bytes)):
            raise TypeError(f"cval must be real number, not {type(cval).__name__}")
        if not sweep(x, float(cval), out, combine):
            raise Declined("a filter whose window does not fit the workspace")
    elif np.real(cval) == np.imag(cval):
        run(sweep, _pairs(x), np.real(cval), _pairs(out), combine)
    else:
        x = _apart(x, out)
        run(sweep, x.real, np.real(cval), out.real, combine)
        run(sweep, x.imag, np.imag(cval), out.imag, combine)
    return out


def run_passes(
    x: Array, passes: Sequence[AxisPass], cval: Any, out: Array, combine: str = "assign"
) -> Array:
    """Run a separable filter."""
    if not passes and combine == "assign":
        out[...] = x
        return out
    return run(over_passes(passes), x, cval, out, combine)


def run_weights(
    sweep_of: Callable[[Array], Sweep], x: Array, weights: Array, cval: Any, out: Array
) -> Array:
    """Run real or complex weights, given the sweep that real ones stand for."""
    if weights.dtype.kind != "c":
        return run(sweep_of(weights), x, cval, out)
    # Four sweeps read the input, and any of them may be declined.
    total = np.empty_like(out) if np.may_share_memory(x, out) else out
    if x.dtype.kind == "c":
        run(sweep_of(weights.real), x, cval, total)
        run(sweep_of(-weights.imag), x.imag, np.imag(cval), total.real, "add")
        run(sweep_of(weights.imag), x.real, np.real(cval), total.imag, "add")
    else:
        run(sweep_of(weights.real), x, cval, total.real)
        run(sweep_of(weights.imag), x, cval, total.imag)
    if total is not out:
        out[...] = total
    return out


def run_terms(
    x: Array, terms: Sequence[Sequence[AxisPass]], cval: Any, out: Array, norm: bool = False
) -> Array:
    """The sum of several separable filters, or with `norm` the root of the sum of their squares."""
    if not terms:
        return run_passes(x, [], cval, out)
    # Every term reads the input, and any of them may be declined.
    total = np.empty_like(out) if np.may_share_memory(x, out) else out
    if norm and x.dtype.kind == "c":
        squares = (run_passes(x, passes, cval, np.empty_like(out)) ** 2 for passes in terms)
        total[...] = np.sqrt(sum(squares))
    else:
        for index, passes in enumerate(terms):
            combine = "add" if index else "assign"
            if norm:
                combine = "add_square" if index else "square"
                combine += "_root" if index == len(terms) - 1 else ""
            run_passes(x, passes, cval, total, combine)
    if total is not out:
        out[...] = total
    return out


def _pairs(array: Array) -> Array:
    """A complex array as a real one with a last axis of two, which the core runs at full width."""
    return array[..., np.newaxis].view(array.real.dtype)


def _apart(x: Array, out: Array) -> Array:
    return x.copy("K") if np.may_share_memory(x, out) else x
