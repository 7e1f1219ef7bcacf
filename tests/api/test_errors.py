"""Bad input is refused before any work, with a message that says what would fit."""

import re
from functools import partial

import numpy as np
import pytest

import fastconv
from fastconv import PackedFilter, conv, conv_backprop_filter, conv_backprop_input, conv_transpose
from support.layers import ones

X, W, DY = ones(2, 8, 9, 4).copy(), ones(3, 3, 4, 6).copy(), ones(2, 6, 7, 6).copy()
forward = partial(conv, X, W)
transposed = partial(conv_transpose, DY, W)
MOST = 2**31 - 1

VALUE_ERRORS = [
    (partial(forward, stride=0), "stride must be at least 1, got 0"),
    (partial(forward, stride=MOST + 1), "stride must be at most 2147483647"),
    (partial(forward, stride=(1, 2, 2, 1)), "leave out the batch and channel entries"),
    (partial(forward, stride=[2]), "stride must be one integer or 2"),
    (partial(forward, dilation=(1, -1)), "dilation[1] must be at least 1, got -1"),
    (partial(forward, groups=0), "groups must be at least 1"),
    (partial(forward, groups=4), "O=6, which must be a multiple of groups=4"),
    (partial(forward, padding=-1), "padding must be at least 0, got -1"),
    (partial(forward, padding=2**70), "padding must be at most 2147483647"),
    (partial(forward, padding="half"), "'valid', 'same', 'full', 'causal'"),
    (partial(forward, padding="reflect"), "padding='same', padding_mode='reflect'"),
    (partial(forward, padding_mode="nearest"), "scipy.ndimage is 'edge' here"),
    (partial(forward, padding_mode="mirror"), "scipy.ndimage is 'reflect' here"),
    (partial(forward, padding=(1, 1, 1, 1)), "or 2 integers or (before, after) pairs"),
    (partial(forward, padding=[(0, 0)] * 4), "leave out the batch and channel entries"),
    (partial(forward, padding=[(0, 1, 2), (0, 1)]), "(before, after) pairs"),
    (partial(forward, padding="full", dilation=MOST), "paddings must be at most 2147483647"),
    (partial(conv, X[0], W[0], padding=(1, 2)), "[(before, after)], here [(1, 2)]"),
    (partial(forward, data_format="NCDHW"), "'NHWC', 'channels_first' or 'NCHW' for 2-D data"),
    (partial(forward, filter_format="OIW"), "an order of the letters HWIO"),
    (partial(forward, filter_format="HHIO"), "got 'HHIO'"),
    (partial(forward, activation="tanh"), "None, 'relu', 'relu6', got 'tanh'"),
    (partial(forward, algorithm="fastest"), "algorithm must be one of 'auto', 'direct'"),
    (partial(forward, algorithm="col2im"), "col2im"),
    (partial(conv_backprop_filter, DY, X, W.shape, algorithm="col2im_shards"), "col2im"),
    (partial(forward, ones(4)), "bias must have shape (6,)"),
    (partial(forward, 1.0), "bias must have shape (6,)"),
    (partial(transposed, ones(6)), "bias must have shape (4,)"),
    (partial(forward, dilation=5), "x has size 8 on axis 1 (H), too short"),
    (partial(conv, X, ones(0, 3, 4, 6)), "kernel size (0, 3)"),
    (partial(conv, [[[1], [1, 2]]], W), "x cannot be made into an array"),
    (partial(conv, ones(8, 9), ones(3, 3)), "w must have 3, 4 or 5 axes"),
    (partial(conv_backprop_input, DY, W, (8, 9, 4)), "whole shape (4 entries, NHWC)"),
    (partial(conv_backprop_input, DY, W, (8, -9)), "input_shape[1] must be at least 0"),
    (
        partial(conv_backprop_input, DY, W, (3, 8, 9, 4)),
        "batch of 3 on axis 0, but dy has a batch of 2",
    ),
    (partial(conv_backprop_input, DY, W, (2, 8, 9, 5)), "input_shape has 5 channels on axis 3"),
    (partial(conv_backprop_input, DY[..., :5], W, (8, 9)), "dy has 5 channels on axis 3"),
    (
        partial(conv_backprop_input, DY, W, (13, 20), stride=2),
        "dy has size 7 on axis 2 (W), but input_shape has size 20",
    ),
    (partial(conv_backprop_input, DY, W, (13, 20), stride=2), "an input of sizes 15 to 16"),
    (partial(conv_backprop_input, DY, W, (9, 9), stride=3, padding="same"), "sizes 16 to 18"),
    (partial(conv_backprop_filter, DY, X, (3, 2, 4, 6)), "an input of size 8"),
    (partial(conv_backprop_filter, DY[:1], X, W.shape), "dy has a batch of 1"),
    (partial(conv_backprop_filter, DY, X, (3, 3)), "filter_shape must be the filter's whole shape"),
    (partial(transposed, padding="causal"), "looks ahead"),
    (partial(transposed, stride=2, output_padding=2), "less than max(stride, dilation) = 2"),
    (partial(transposed, output_padding=0, output_shape=(8, 9)), "not both"),
    (partial(transposed, stride=2, output_shape=(13, 17)), "fits sizes 15 to 16"),
    (partial(conv, ones(0, 1, 1, 4), W, padding=MOST), "too large even for an empty array"),
    (
        partial(fastconv.conv_output_shape, (8, 9), W.shape),
        "batch and channel entries are required",
    ),
    (partial(fastconv.set_num_threads, 0), "n must be at least 1"),
    (partial(fastconv.set_num_threads, 10**6), "n must be at most 1024"),
    (partial(PackedFilter, ones(3, 3)), "w must have 3, 4 or 5 axes"),
]

SLIPS = [
    (
        partial(conv, ones(1, 3, 32, 32), ones(16, 3, 3, 3)),
        "x has 3 channels on axis 1: pass data_format='NCHW'",
    ),
    (partial(conv, ones(1, 4, 32, 32), W), "pass data_format='NCHW', filter_format='HWIO'"),
    (
        partial(conv, X, W, data_format="NCHW"),
        "x has 4 channels on axis 3: pass data_format='NHWC'",
    ),
    (partial(conv, X, ones(6, 4, 3, 3)), "PyTorch's order: pass filter_format='OIHW'"),
    (partial(conv, ones(1, 4, 8, 8), W, data_format="NCHW"), "pass filter_format='HWIO'"),
    (partial(conv_backprop_filter, DY, X, (6, 4, 3, 3)), "pass filter_format='OIHW'"),
    (
        partial(conv_backprop_input, ones(2, 6, 5, 7), ones(6, 4, 3, 3), (7, 9)),
        "data_format='NCHW'",
    ),
    (partial(conv_transpose, DY, ones(3, 3, 6, 4)), "w has its channel axes swapped"),
    (
        partial(conv_transpose, ones(1, 6, 5, 5), ones(4, 6, 3, 3), data_format="NCHW"),
        "w has its channel axes swapped",
    ),
    (partial(conv, X, ones(3, 3, 1, 4)), "is grouped: pass groups=4"),
    (partial(conv, X, W, groups=2), "is not grouped: pass groups=1"),
    (partial(conv, X[:, :1], W), "one output needs size 3, or else more padding"),
    (partial(conv_backprop_input, DY, W, (2, 8, 9, 8)), "pass groups=2"),
    (partial(conv, X, ones(3, 3, 4, 2), groups=4), "reshape it to (3, 3, 1, 8)"),
    (partial(conv, X[0], W), "add a batch axis with x[None] or a channel axis with x[..., None]"),
    (partial(conv, ones(8, 9), ones(3, 3, 1, 1)), "x[None, ..., None]"),
    (partial(conv, ones(8, 9), ones(1, 1, 3, 3), data_format="NCHW"), "x[None, None]"),
]

TYPE_ERRORS = [
    (partial(forward, stride=1.5), "stride must be an integer, got 1.5"),
    (partial(forward, stride=None), "stride must be an integer"),
    (partial(forward, stride="2"), "stride must be an integer"),
    (partial(forward, padding=None), "padding must be"),
    (partial(forward, groups=(1,)), "groups must be an integer"),
    (partial(forward, data_format=None), "data_format must be"),
    (partial(forward, algorithm=None), "algorithm must be"),
    (partial(forward, activation=max), "activation must be"),
    (partial(conv, X, W.astype(np.uint64)), "w has dtype uint64"),
    (partial(conv, X.astype(object), W), "x has dtype object"),
    (partial(conv, X.astype(str), W), "x has dtype <U"),
    (partial(conv, X, None), "w has dtype object"),
    (partial(forward, np.ones(6, complex)), "bias has dtype complex128"),
    (partial(conv, X.astype(int), W.astype(int), ones(6)), "the operands are integers"),
    (partial(conv, np.ma.array(X), W), "x is a masked array"),
    (partial(forward, np.ma.ones(6)), "bias is a masked array"),
    (partial(PackedFilter, np.ma.array(W)), "w is a masked array"),
    (partial(conv, PackedFilter(X), W), "x must be an array, got a PackedFilter"),
    (partial(conv_backprop_filter, DY, PackedFilter(X), W.shape), "can only stand for w"),
    (partial(conv_backprop_input, DY, W, X), "pass the array's .shape"),
    (partial(conv_backprop_input, DY, W, None), "input_shape must be a sequence of integers"),
    (partial(conv_backprop_input, DY, W, (8.0, 9)), "input_shape[0] must be an integer"),
    (partial(forward, out=[]), "out must be a NumPy array, got list"),
    (partial(forward, out=np.ma.array(DY)), "out is a masked array"),
    (partial(fastconv.set_num_threads, 2.0), "n must be an integer"),
    (partial(fastconv.explain, np.convolve, X, W), "function must be one of fastconv.conv,"),
]


def messages(table):
    return pytest.mark.parametrize(("call", "message"), table, ids=[text for _, text in table])


@messages(VALUE_ERRORS + SLIPS)
def test_bad_values(call, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        call()


@messages(TYPE_ERRORS)
def test_bad_types(call, message):
    with pytest.raises(TypeError, match=re.escape(message)):
        call()


def test_no_slip_is_suggested_where_none_fits():
    with pytest.raises(ValueError, match=r"x has 5 channels on axis 3, .* \(I=4, groups=1\)$"):
        conv(ones(2, 8, 9, 5), W)


@pytest.mark.parametrize(
    "call",
    [
        partial(forward, padding=MOST),
        partial(transposed, stride=MOST),
        partial(conv_backprop_input, DY[:, :1, :1], W, (MOST, MOST), stride=MOST),
        partial(fastconv.im2col, X, MOST, padding="same"),
    ],
)
def test_impossible_results(call):
    with pytest.raises(MemoryError, match="cannot allocate a result of shape"):
        call()


@pytest.mark.parametrize(
    ("out", "options", "error", "message"),
    [
        (ones(2, 6, 7, 5).copy(), {}, ValueError, "out must have the result's shape (2, 6, 7, 6)"),
        (np.ones(DY.shape), {}, TypeError, "out must have the result's dtype float32, got float64"),
        (np.broadcast_to(ones(1), DY.shape), {}, ValueError, "out is read-only"),
        (
            np.ndarray(DY.shape, np.float32, ones(1).copy(), strides=(0,) * 4),
            {},
            ValueError,
            "share memory",
        ),
        (DY.copy(), {"bias": ones(5)}, ValueError, "bias"),
        (DY.copy(), {"algorithm": "col2im"}, ValueError, "col2im"),
        (DY.copy(), {"activation": "gelu"}, ValueError, "activation"),
    ],
)
@pytest.mark.parametrize("function", [forward, partial(fastconv.explain, conv, X, W)])
def test_a_refused_call_leaves_out_untouched(function, out, options, error, message):
    with pytest.raises(error, match=re.escape(message)):
        function(out=out, **options)
    assert (out == 1).all()


@pytest.mark.parametrize(("long", "double"), ["gd", "GD"])
def test_long_doubles_are_refused_unless_they_are_doubles(long, double):
    x = X.astype(long)
    if x.itemsize > np.dtype(double).itemsize:
        with pytest.raises(TypeError, match=f"x has dtype {x.dtype}"):
            conv(x, W)
    else:
        np.testing.assert_array_equal(conv(x, W), conv(X.astype(double), W), strict=True)
