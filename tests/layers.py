"""Test layers, and running their three passes through the package and the reference."""

import contextlib
import functools
from dataclasses import dataclass
from typing import NamedTuple
from unittest import mock

import ml_dtypes
import numpy as np
from hypothesis import strategies as st

import fastconv
import reference
from fastconv import _call, _fastconv

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
DTYPES = ("float16", "bfloat16", "float32", "float64", "int32", "int64")
FORMATS = ("channels_last", "channels_first")
PASSES = ("forward", "backprop_input", "backprop_filter")
COL2IM = ("col2im_contraction", "col2im_shards")
METHODS = (
    "channel_gemm",
    "pixel_gemm",
    "channel_dot",
    "group_slide",
    "channel_slide",
    "pixel_slide",
)

# Every pass with each algorithm that computes its plain sum.
ROUTES = (*((name, "direct") for name in PASSES), *(("backprop_input", a) for a in COL2IM))

# Caches so small that a toy layer is cut into many blocks and reduction chunks.
TINY_CACHES = {"l1": 1024, "l2": 4096, "l3": 16384}

# Machines to plan for, whatever runs the tests: each instruction set's tile with each CPU's caches.
VECTORS = {"baseline": (16, 2), "neon": (16, 4), "avx2": (32, 2), "avx512": (64, 4)}
CACHES_KIB = {
    "zen3": (32, 512, 32768),
    "zen5": (48, 1024, 32768),
    "skylake": (32, 1024, 33792),
    "sapphire-rapids": (48, 2048, 107520),
    "apple": (128, 3072, 8192),
    "small": (32, 256, 2048),
}
MACHINES = {
    f"{isa}-{cpu}": {"vector_bytes": width, "tile_vectors": tile}
    | {level: size * 1024 for level, size in zip(("l1", "l2", "l3"), sizes, strict=True)}
    for isa, (width, tile) in VECTORS.items()
    for cpu, sizes in CACHES_KIB.items()
}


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
        return {name: getattr(self, name) for name in ("stride", "dilation", "padding", "groups")}


class Arrays(NamedTuple):
    x: np.ndarray
    w: np.ndarray
    dy: np.ndarray


def small_integers(layer, dtype="float32"):
    """Data whose sums are exact in every accumulator, in any order."""
    random = np.random.default_rng(0)
    shapes = layer.x_shape, layer.w_shape, layer.y_shape
    return Arrays(*(random.integers(-3, 4, shape).astype(dtype) for shape in shapes))


def normal(layer, dtype="float32"):
    """Data whose sums show any change in the order of addition."""
    random = np.random.default_rng(0)
    shapes = layer.x_shape, layer.w_shape, layer.y_shape
    return Arrays(*(random.standard_normal(shape).astype(dtype) for shape in shapes))


def expected(layer, name, arrays):
    x, w, dy = arrays
    operands = {"forward": (x, w), "backprop_input": (dy, w), "backprop_filter": (dy, x)}[name]
    with np.errstate(invalid="ignore"):
        return getattr(reference, name)(layer, *operands)


def bind(layer, name, arrays, data_format="channels_last", hold=np.copy, **options):
    """One pass as a partial call. `hold` decides how each operand lies in memory."""
    x, w, dy = arrays
    if data_format == "channels_last":
        x, w, dy = np.moveaxis(x, 1, -1), np.moveaxis(w, (0, 1), (-1, -2)), np.moveaxis(dy, 1, -1)
    x, w, dy = (hold(np.ascontiguousarray(array)) for array in (x, w, dy))
    call = {
        "forward": (fastconv.conv, x, w),
        "backprop_input": (fastconv.conv_backprop_input, dy, w, x.shape),
        "backprop_filter": (fastconv.conv_backprop_filter, dy, x, w.shape),
    }[name]
    return functools.partial(*call, data_format=data_format, **layer.options, **options)


def run(layer, name, arrays, data_format="channels_last", **options):
    """Compute one pass in the given format, and return it channels-first."""
    result = bind(layer, name, arrays, data_format, **options)()
    assert result.flags.c_contiguous
    if data_format == "channels_first":
        return result
    if name == "backprop_filter":
        return np.moveaxis(result, (-1, -2), (0, 1))
    return np.moveaxis(result, -1, 1)


def plan(call):
    return fastconv.explain(call.func, *call.args, **call.keywords)


def assert_equal(got, wanted, context=""):
    """The same shape, dtype and values; NaN equals NaN."""
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype), context
    if got.dtype == BFLOAT16:
        got, wanted = got.astype(np.float32), wanted.astype(np.float32)
    if not np.array_equal(got, wanted):
        np.testing.assert_array_equal(got, wanted, err_msg=context)


def check_exact(layer, routes=ROUTES, dtype="float32", formats=FORMATS, **options):
    """On small integers the result must be the true sum, rounded once."""
    arrays = small_integers(layer, dtype)
    sums = {name: expected(layer, name, arrays).astype(dtype) for name in dict(routes)}
    for name, algorithm in routes:
        for data_format in formats:
            got = run(layer, name, arrays, data_format, algorithm=algorithm, **options)
            assert_equal(got, sums[name], f"{layer} {name} {algorithm} {data_format} {dtype}")


@contextlib.contextmanager
def tuned(**tuning):
    """Plan for given caches, for one of MACHINES, or with one direct kernel ("method")."""
    caches = tuple(map(tuning.get, ("l1", "l2", "l3"), _fastconv.cache_sizes()))
    vectors = (tuning["vector_bytes"], tuning["tile_vectors"]) if "tile_vectors" in tuning else None
    _fastconv.tune(caches=caches, vectors=vectors, method=tuning.get("method"))
    try:
        with mock.patch.object(_call, "cache", {}):
            yield
    finally:
        _fastconv.tune()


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
