"""scipy.ndimage's rules for `input`, `output` and `cval`, and complex images as real ones."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ...._inner import Array, AxisPass, PlannedSweep, for_the_core, native, overlap, separable
from ..._shared.drop_in import Declined, Ready, Rules, warn
from ..._shared.plain_arrays import plain_array

_REAL_CODES = "?bBhHiIlLqQfd"
_CODES = _REAL_CODES + "FD"

# Plans a filter of real weights. It takes x, the padding's value and `out`, which are all real.
Planner: TypeAlias = Callable[[Array, float, Array], PlannedSweep | None]


def as_image(value: Any, codes: str = _CODES) -> Array:
    """A plain array of a dtype that ndimage takes, which float16 is not."""
    return plain_array(value, codes)


def as_operands(image: Any, weights: Any, cval: Any) -> tuple[Array, Array]:
    """An image and its weights. Those may also be float16, since the core takes all as float64."""
    x, w = as_image(image), as_image(weights, _CODES + "e")
    if w.dtype.kind == "c" and x.dtype.kind != "c" and np.iscomplexobj(cval):
        raise ValueError("Cannot provide a complex-valued cval when the input is real.")
    return x, w


def real_cval(cval: Any) -> float:
    if isinstance(cval, (str, bytes)):
        raise TypeError(f"cval must be real number, not {type(cval).__name__}")
    return float(cval)


def result_for(
    rules: Rules, output: Any, x: Array, promote: bool = False, complex_weights: bool = False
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
            if not rules.corrects:
                raise Declined("a real output dtype for complex data")
            warn("promoting specified output dtype to complex", UserWarning)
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


class Images:
    """The input and the output of one call, as the core takes them, and the padding's value."""

    __slots__ = ("corrects", "cval", "out", "target", "threads", "x")

    def __init__(
        self, rules: Rules, x: Array, out: Array, cval: Any, rereads: bool = False
    ) -> None:
        """With `rereads`, SciPy would read the input again after it has written the output."""
        overlapping = overlap(x, out)
        if overlapping and not rules.corrects and (rereads or not _same_elements(x, out)):
            raise Declined("an output that overwrites input which is yet to be read")
        self.x, self.target = for_the_core(x, out, overlapping)
        self.out, self.cval = out, cval
        self.corrects, self.threads = rules.corrects, rules.threads

    def ready(self, steps: Sequence[Callable[[], object]]) -> Ready:
        """The call whose steps fill the target."""

        def run() -> Array:
            for step in steps:
                step()
            if self.target is not self.out:
                self.out[...] = self.target
            return self.out

        return run

    def plan_passes(
        self, passes: Sequence[AxisPass], target: Array, combine: str = "assign"
    ) -> list[Callable[[], Any]]:
        """The steps of a separable filter. Each returns what `PlannedSweep.run` does."""
        if not passes:
            return [functools.partial(target.__setitem__, ..., self.x)]

        def planner(x: Array, value: float, out: Array) -> PlannedSweep | None:
            return separable(x, passes, value, out, combine, self.corrects, self.threads)

        return plan(planner, self.x, self.cval, target)


def plan(planner: Planner, x: Array, cval: Any, out: Array) -> list[Callable[[], bool]]:
    """The steps that run real weights over a real or complex image."""
    if x.dtype.kind != "c":
        sweep = planner(x, real_cval(cval), out)
        if sweep is None:
            raise Declined("a filter whose window does not fit the workspace")
        return [sweep.run]
    real, imaginary = np.real(cval), np.imag(cval)
    if real == imaginary and np.signbit(real) == np.signbit(imaginary):
        return plan(planner, _pairs(x), real, _pairs(out))
    return plan(planner, x.real, real, out.real) + plan(planner, x.imag, imaginary, out.imag)


def ready_passes(
    rules: Rules, x: Array, passes: Sequence[AxisPass], cval: Any, out: Array, smooths: bool = True
) -> Ready:
    """A separable filter. A derivative has nothing to correct, though some of its passes smooth."""
    images = Images(rules, x, out, cval)
    images.corrects &= smooths
    return images.ready(images.plan_passes(passes, images.target))


def _pairs(array: Array) -> Array:
    """A complex array as a real one with a last axis of two, which the core runs at full width."""
    return array[..., np.newaxis].view(array.real.dtype)


def _same_elements(x: Array, out: Array) -> bool:
    return x is out or x.__array_interface__ == out.__array_interface__
