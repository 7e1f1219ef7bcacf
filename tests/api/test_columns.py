"""im2col and col2im."""

import contextlib
import sys
import tracemalloc
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from fastconv import col2im, im2col
from fastconv._patches import gather, scatter
from support.checks import assert_equal
from support.layers import FORMATS, random_layers, small_integers


def image_and_options(layer, data_format):
    x = small_integers(layer, "float64").x
    options = {**layer.options, "data_format": data_format}
    del options["groups"]
    return (np.moveaxis(x, 1, -1) if data_format == "channels_last" else x), options


@contextlib.contextmanager
def pieces_of(elements):
    """Shrink the limits, so that small arrays are cut up as large ones are. None leaves them."""
    with contextlib.ExitStack() as stack:
        if elements:
            gathering = {"_PIECE_BYTES": 32 * elements, "_TILE_BYTES": 8 * elements}
            scattering = {"_BLOCK_ELEMENTS": elements, "_LARGE_LAYER_ELEMENTS": elements // 8}
            stack.enter_context(mock.patch.multiple(gather, _LARGE_TAP_ELEMENTS=1, **gathering))
            stack.enter_context(mock.patch.multiple(scatter, **scattering))
        yield


@given(random_layers(), st.sampled_from(FORMATS), st.sampled_from([500, None]))
def test_im2col_gathers_the_windows(layer, data_format, elements):
    x, options = image_and_options(layer, data_format)
    rank = len(layer.size)
    first, second = range(2, 2 + rank), range(2 + rank, 2 + 2 * rank)
    padded = np.pad(small_integers(layer, "float64").x, [(0, 0), (0, 0), *layer.pads])
    spans = [(k - 1) * d + 1 for k, d in zip(layer.kernel, layer.dilation, strict=True)]
    steps = (slice(None, None, step) for step in (*layer.stride, *layer.dilation))
    windows = sliding_window_view(padded, spans, tuple(first))[(..., *steps)]
    order = (0, *first, *second, 1) if data_format == "channels_last" else (0, 1, *second, *first)
    wanted = windows.transpose(order)

    out = np.full(wanted.shape, np.nan, order="F")
    with pieces_of(elements):
        got = im2col(x, layer.kernel, **options)
        assert im2col(x, layer.kernel, out=out, **options) is out
    assert got.flags.c_contiguous
    assert_equal(got, wanted)
    assert_equal(out, wanted)


@given(random_layers(), st.sampled_from(FORMATS), st.sampled_from([500, None]))
def test_col2im_scatters_to_where_im2col_gathers(layer, data_format, elements):
    x, options = image_and_options(layer, data_format)
    sources = im2col(np.arange(1, x.size + 1).reshape(x.shape), layer.kernel, **options)
    cols = np.random.default_rng(0).integers(-9, 10, sources.shape).astype(np.float64)
    wanted = np.bincount(sources.ravel(), cols.ravel(), x.size + 1)[1:].reshape(x.shape)
    out = np.full(x.shape, np.nan, order="F")
    with pieces_of(elements):
        assert_equal(col2im(cols, x.shape, layer.kernel, **options), wanted)
        assert col2im(cols, layer.size, layer.kernel, out=out, **options) is out
    assert_equal(out, wanted)


@settings(max_examples=300)
@given(
    st.tuples(st.integers(0, 30), st.integers(1, 30)),
    st.tuples(*[st.sampled_from([1, 1, 2, 3, 4, 6, 25])] * 2),
    st.tuples(st.integers(0, 40), st.integers(0, 40)),
    st.sampled_from([1, 8, 64, None]),
)
def test_any_windows_cut_into_any_pieces(sizes, steps, pads, elements):
    (length, kernel), (stride, dilation) = sizes, steps
    pads = (pads[0], max(pads[1], (kernel - 1) * dilation + 1 - length - pads[0]))
    starts = np.arange(-pads[0], length + pads[1] - (kernel - 1) * dilation, stride)
    places = starts[:, None] + dilation * np.arange(kernel)
    wanted = np.where((places >= 0) & (places < length), places + 1, 0)[None, ..., None]
    cols = np.random.default_rng(0).integers(-9, 10, wanted.shape)
    options = {"stride": stride, "dilation": dilation, "padding": [pads]}
    x = np.arange(length, 0, -1).reshape(1, length, 1)[:, ::-1]
    with pieces_of(elements):
        assert_equal(im2col(x, kernel, **options), wanted)
        assert_equal(im2col(x, kernel, out=np.full_like(wanted, -1), **options), wanted)
        image = col2im(cols, [length], kernel, **options)
    sums = np.bincount(wanted.ravel(), cols.ravel(), length + 1)[1:]
    assert image.ravel().tolist() == sums.tolist()


def lines_run(function, *arguments, **options):
    """A bound on the number of NumPy calls, which unlike time is the same on any machine."""
    lines = 0

    def trace(frame, event, _):
        nonlocal lines
        lines += event == "line"
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        function(*arguments, **options)
    finally:
        sys.settrace(before)
    return lines


@pytest.mark.parametrize("data_format", FORMATS)
@pytest.mark.parametrize(
    ("size", "kernel", "options"),
    [
        ((256, 256), (128, 128), {"stride": 128}),
        ((250, 250), (128, 128), {"stride": 128, "padding": "same"}),
        ((40000,), (16000,), {"stride": 6400, "padding": 8000}),
        ((16009,), (16000,), {}),
        ((130, 130), (128, 128), {}),
        ((2, 2), (128, 128), {"padding": "same"}),
        ((32010,), (16000,), {"stride": 3, "dilation": 2, "padding": 5}),
    ],
)
def test_there_is_no_step_for_each_tap(size, kernel, options, data_format):
    x = np.ones((1, *size, 1) if data_format == "channels_last" else (1, 1, *size), np.float32)
    options = {**options, "data_format": data_format}
    most = np.prod(kernel) // 4
    assert lines_run(im2col, x, kernel, **options) < most
    assert lines_run(col2im, im2col(x, kernel, **options), size, kernel, **options) < most


@pytest.mark.parametrize("stride", [1, 3])
def test_im2col_holds_no_padded_copy(stride):
    x = np.ones((1, 1, 1500, 1500))
    options = {"stride": stride, "padding": 1, "data_format": "NCHW"}
    tracemalloc.start()
    cols = im2col(x, (3, 2), **options)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak - cols.nbytes < x.nbytes / 8


def test_im2col_copies_in_pieces_that_a_signal_can_come_between():
    with mock.patch.object(gather, "_copy") as copy:
        cols = im2col(np.broadcast_to(np.uint8(1), (1, 2**26, 1)), 2**26)
    sizes = [call.args[1].nbytes for call in copy.call_args_list]
    assert sum(sizes) == cols.nbytes
    assert max(sizes) <= 2**23


@pytest.mark.parametrize(
    "dtype",
    [
        *("bool", "uint64", "complex64", ">f4", "bfloat16", "U2", "O", "m8[s]", "i1,f8", "i1,O"),
        "float8_e5m2",
        pytest.param(np.dtype("i1,f8", align=True), id="aligned-record"),
        *(["T"] if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else []),
    ],
)
def test_im2col_keeps_any_dtype(dtype):
    x = np.ones((1, 2, 1), dtype)
    wanted = np.zeros((1, 2, 2, 1), dtype)
    wanted[0, 0, 1] = wanted[0, 1] = x[0, 0]
    assert_equal(im2col(x, 2, padding="causal"), wanted)
    assert_equal(im2col(x, 2, padding="causal", out=np.ones_like(wanted)), wanted)


@pytest.mark.parametrize(
    ("dtype", "result"),
    [
        ("float16",) * 2,
        ("bfloat16",) * 2,
        (">f4", "float32"),
        ("uint8", "int32"),
        ("bool", "int32"),
    ],
)
def test_col2im_sums_in_a_wide_type(dtype, result):
    cols = np.ones((1, 4096, 4096, 1), dtype)
    assert_equal(col2im(cols, [1], 4096, padding="full"), np.full((1, 1, 1), 4096, result))


def test_col2im_holds_no_whole_accumulator():
    cols = np.broadcast_to(np.float16(1), (1, 2**22, 1, 1))
    tracemalloc.start()
    image = col2im(cols, [2**22], 1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.5 * image.nbytes


def test_out_may_overlap_the_operand():
    memory = np.arange(8.0)
    cols = im2col(memory[:5].reshape(1, 5, 1), 2, out=memory.reshape(1, 4, 2, 1))
    assert memory.tolist() == [0, 1, 1, 2, 2, 3, 3, 4]
    col2im(cols, [5], 2, out=memory[3:].reshape(1, 5, 1))
    assert memory[3:].tolist() == [0, 2, 4, 6, 4]


def test_empty():
    assert im2col(np.ones((0, 5, 2)), 3).shape == (0, 3, 3, 2)
    assert_equal(im2col(np.ones((1, 0, 1)), 2, padding=1), np.zeros((1, 1, 2, 1)))
    assert_equal(col2im(np.ones((1, 0, 3, 1)), [2], 3), np.zeros((1, 2, 1)))


@pytest.mark.parametrize(
    ("function", "shape", "arguments", "message"),
    [
        (im2col, (5, 5), [3], "x must have 3, 4 or 5 axes"),
        (im2col, (1, 5, 5, 1), [0], "kernel_size must be at least 1"),
        (im2col, (1, 5, 5, 1), [(3, 3, 3)], "kernel_size must be one integer or 2"),
        (im2col, (1, 1, 5, 5), [3], "too short .* read as NHWC"),
        (col2im, (1, 9, 4), [(4, 4), 3], "cols must have 4, 6 or 8 axes"),
        (col2im, (1, 4, 3, 2), [[6], 2], r"windows of size \(3,\), but kernel_size is \(2,\)"),
        (col2im, (1, 4, 3, 2), [[7], 3], "size 7 on axis 1 .* an input of size 6"),
        (col2im, (1, 4, 3, 2), [(1, 6, 3), 3], r"would fit \(1, 6, 2\)"),
        (col2im, (1, 4, 3, 2), [(6, 2), 3], "whole shape"),
    ],
)
def test_errors(function, shape, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(np.ones(shape), *arguments)
