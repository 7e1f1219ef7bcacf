"""The layers, bounds and checks that the Winograd tests share."""

import functools

import numpy as np
import pytest

import fastconv
from layers import (
    FORMATS,
    PASSES,
    TINY_CACHES,
    Layer,
    assert_equal,
    bind,
    expected,
    run,
)

MIB = 2**20
LARGEST = 2**31 - 1
IMAGE_PASSES = PASSES[:2]
NON_FINITE = (np.nan, np.inf, -np.inf)

# Relative L2 errors. The half types add one rounding, of at most half a unit in the last place.
BOUND = 5e-6
BOUNDS = {
    "float32": BOUND,
    "float64": BOUND * 2**-29,
    "float16": BOUND + 2**-11,
    "bfloat16": BOUND + 2**-8,
}
ACTIVATIONS = {
    None: lambda sums: sums,
    "relu": lambda sums: np.maximum(sums, 0),
    "relu6": lambda sums: np.clip(sums, 0, 6),
}

# Given, so that what the planner picks does not depend on the machine that runs the tests.
USUAL_CACHES = {"l1": 32768, "l2": MIB // 2, "l3": 32 * MIB}
both_caches = pytest.mark.parametrize("caches", [{}, TINY_CACHES], ids=["real", "tiny"])
both_formats = pytest.mark.parametrize("data_format", FORMATS)

LAYERS = {
    **{f"1d-{taps}-taps": Layer((37,), taps) for taps in (2, 3, 4, 5, 6, 7, 11)},
    **{f"2d-{taps}-taps": Layer((13, 14), taps) for taps in (2, 3, 4, 5, 7)},
    "taps-in-chunks": Layer((150,), 131, padding="full"),
    "uneven-taps": Layer((11, 12), (2, 5), padding="valid"),
    "row": Layer((5, 17), (1, 7)),
    "column": Layer((17, 5), (7, 1)),
    "3d": Layer((4, 7, 9)),
    "3d-mixed": Layer((7, 9, 8), (2, 4, 3), stride=(2, 2, 1), dilation=(3, 1, 2)),
    "one-pixel": Layer((1, 1)),
    "causal": Layer((29,), 4, dilation=2, padding="causal"),
    "tiles-in-padding": Layer((5, 6), padding=((9, 0), (1, 11))),
    "stride-2": Layer((15, 16), stride=2),
    "stride-2-4-taps": Layer((14, 15), 4, stride=2),
    "stride-4-11-taps": Layer((27, 30), 11, stride=4, padding="valid"),
    "one-axis-overlaps": Layer((14, 15), (2, 3), stride=(3, 1)),
    "dilation": Layer((15, 17), dilation=(2, 3)),
    "dilation-past-image": Layer((5, 6), dilation=7),
    "stride-equals-dilation": Layer((17, 18), stride=2, dilation=2),
    "stride-with-dilation": Layer((23, 25), (5, 4), stride=(2, 3), dilation=(3, 2)),
    "common-factor": Layer((70,), 5, stride=4, dilation=6),
    "groups": Layer((9, 10), inputs=5, outputs=7, groups=3),
    "whole-vector-groups": Layer((9, 10), inputs=16, outputs=16, groups=2),
    "depthwise": Layer((9, 10), inputs=1, outputs=2, groups=5),
    "whole-vectors": Layer((9, 10), inputs=32, outputs=48, stride=(1, 2), dilation=(2, 1)),
    "ragged": Layer((9, 10), inputs=37, outputs=67),
}
# Between them: arrays read in place and copied, several chunks, phases, and gaps between phases.
VARIED = ("whole-vectors", "ragged", "groups", "stride-2", "stride-equals-dilation", "3d-mixed")


def winograd(layer, name, arrays, data_format="channels_last", **options):
    return run(layer, name, arrays, data_format, algorithm="winograd", **options)


def assert_close(got, wanted, context=""):
    """Non-finite values are the same, and the others are within the bound."""
    assert got.shape == wanted.shape, context
    bound, got, finite = BOUNDS[got.dtype.name], got.astype(np.float64), np.isfinite(wanted)
    assert_equal(got[~finite], wanted[~finite], str(context))
    error, size = (
        np.sqrt(np.square(a[finite]).sum()) for a in (got - np.where(finite, wanted, 0), wanted)
    )
    assert error <= bound * size, context


def check(layer, arrays, names=PASSES, formats=FORMATS, **options):
    for name in names:
        wanted = expected(layer, name, arrays)
        for data_format in formats:
            got = winograd(layer, name, arrays, data_format, **options)
            assert got.dtype == arrays.x.dtype
            assert_close(got, wanted, (name, data_format))


def fused(layer, name, arrays, bias, data_format="channels_last", **options):
    """conv or conv_transpose, which take a bias and an activation. Channels-first, like `run`."""
    call = bind(layer, name, arrays, data_format, algorithm="winograd", **options)
    if name == "forward":
        result = call(bias)
    else:
        dy, w, shape = call.args
        result = fastconv.conv_transpose(dy, w, bias, output_shape=shape, **call.keywords)
    return result if data_format == "channels_first" else np.moveaxis(result, -1, 1)


def expected_fused(layer, name, arrays, bias, activation):
    sums = expected(layer, name, arrays) + bias.reshape(-1, *[1] * len(layer.size))
    return ACTIVATIONS[activation](sums)


def unallocated(layer, name, dtype="float32", data_format="channels_last", **options):
    """A call on a layer of any size, fit only to be planned."""
    shapes = layer.x_shape, layer.w_shape, layer.y_shape
    x, w, dy = (np.broadcast_to(np.zeros((), dtype), shape) for shape in shapes)
    if data_format == "channels_last":
        x, w, dy = np.moveaxis(x, 1, -1), np.moveaxis(w, (0, 1), (-1, -2)), np.moveaxis(dy, 1, -1)
    call = {
        "forward": (fastconv.conv, x, w),
        "backprop_input": (fastconv.conv_backprop_input, dy, w, x.shape),
        "backprop_filter": (fastconv.conv_backprop_filter, dy, x, w.shape),
    }[name]
    return functools.partial(*call, data_format=data_format, **layer.options, **options)
