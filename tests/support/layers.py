"""Layers to test with, and their data."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import ml_dtypes
import numpy as np
from hypothesis import strategies as st

from support import reference

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
DTYPES = ("float16", "bfloat16", "float32", "float64", "int32", "int64")
NON_FINITE = (np.nan, np.inf, -np.inf)
REPEATING_MODES = ("edge", "reflect", "symmetric", "wrap")
FORMATS = ("channels_last", "channels_first")


@dataclass
class Layer:
    """A forward convolution. Channels are per group; a lone integer serves every axis."""

    size: tuple
    kernel: tuple | int = 3
    inputs: int = 3
    outputs: int = 5
    batch: int = 2
    groups: int = 1
    stride: tuple | int = 1
    dilation: tuple | int = 1
    padding: tuple | str = "same"
    padding_mode: str = "constant"
    padding_value: complex = 0

    def __post_init__(self):
        for name in ("kernel", "stride", "dilation"):
            if isinstance(getattr(self, name), int):
                setattr(self, name, (getattr(self, name),) * len(self.size))

    @property
    def axes(self):
        return list(zip(self.size, self.kernel, self.stride, self.dilation, strict=True))

    @property
    def pads(self):
        if isinstance(self.padding, str):
            return [reference.pads(self.padding, *axis) for axis in self.axes]
        return self.padding

    @property
    def x_shape(self):
        return (self.batch, self.groups * self.inputs, *self.size)

    @property
    def w_shape(self):
        return (self.groups * self.outputs, self.inputs, *self.kernel)

    @property
    def y_shape(self):
        axes = zip(self.axes, self.pads, strict=True)
        size = ((n + sum(pad) - reference.span(k, d)) // s + 1 for (n, k, s, d), pad in axes)
        return (self.batch, self.groups * self.outputs, *size)

    @property
    def options(self):
        names = ["stride", "dilation", "padding", "groups"]
        names += ["padding_mode"] * (self.padding_mode != "constant")
        return {name: getattr(self, name) for name in names}


class Arrays(NamedTuple):
    x: np.ndarray
    w: np.ndarray
    dy: np.ndarray


def ones(*shape):
    """A read-only array that takes no memory, whatever its shape."""
    return np.broadcast_to(np.float32(1), shape)


def _drawn(layer, dtypes, draw):
    """`dtypes` is one for all three arrays, or a tuple with one for each."""
    dtypes = dtypes if isinstance(dtypes, tuple) else (dtypes,) * 3
    return Arrays(
        *(
            (draw(shape) + 1j * draw(shape) if np.dtype(dtype).kind == "c" else draw(shape)).astype(
                dtype
            )
            for shape, dtype in zip(
                (layer.x_shape, layer.w_shape, layer.y_shape), dtypes, strict=True
            )
        )
    )


def small_integers(layer, dtype="float32"):
    """Data whose sums are exact in every accumulator, in any order."""
    return _drawn(layer, dtype, functools.partial(np.random.default_rng(0).integers, -3, 4))


def normal(layer, dtype="float32"):
    """Data whose sums show any change in the order of addition."""
    return _drawn(layer, dtype, np.random.default_rng(0).standard_normal)


@st.composite
def random_layers(draw):
    rank = draw(st.integers(1, 3))

    def each(least, most):
        return tuple(draw(st.integers(least, most)) for _ in range(rank))

    kernel, stride, dilation = each(1, (7, 4, 3)[rank - 1]), each(1, 4), each(1, 3)
    padding = draw(st.sampled_from([None, None, "valid", "same", "full", "causal"]))
    padding = padding or tuple(zip(each(0, 4), each(0, 4), strict=True))
    size = []
    for axis, extra in enumerate(each(0, (70, 20, 6)[rank - 1])):
        given = 0 if isinstance(padding, str) else sum(padding[axis])
        needed = 1 if padding in ("same", "full", "causal") else None
        size.append(
            (needed or max(reference.span(kernel[axis], dilation[axis]) - given, 1)) + extra
        )
    channels = st.sampled_from([1, 1, 2, 3, 5, 8, 17])
    return Layer(
        size=tuple(size),
        kernel=kernel,
        inputs=draw(channels),
        outputs=draw(channels),
        batch=draw(st.integers(1, 3)),
        groups=draw(st.sampled_from([1, 1, 2, 3, 9])),
        stride=stride,
        dilation=dilation,
        padding=padding,
    )
