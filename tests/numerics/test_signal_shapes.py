"""Signals, few lags and interleaved channels, at the sizes where their kernels change tiles."""

import itertools

import numpy as np
import pytest

import fastconv
from fastconv._explain import planned
from support.checks import check_exact
from support.layers import Layer
from support.machines import MACHINES, tuned
from support.passes import unallocated

pytestmark = pytest.mark.usefixtures("isa")

DTYPES = [np.float32, np.float64, np.int32]


@pytest.fixture(params=["row_slide", "tap_dot"])
def method(request):
    with tuned(method=request.param):
        yield request.param


def integers(shape, dtype, seed=0):
    """Return small whole numbers, whose sums are exact in any order."""
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(dtype)


def correlate(signal, taps, stride=1, dilation=1, padding=0):
    spread = np.zeros((len(taps) - 1) * dilation + 1)
    spread[::dilation] = taps
    return np.correlate(np.pad(signal.astype(float), padding), spread)[::stride]


def conv(signal, taps, **options):
    return fastconv.conv(signal[None, :, None], taps[:, None, None], **options)[0, :, 0]


@pytest.mark.usefixtures("method")
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("dilation", [1, 3, 4, 5, 48])
def test_every_length_of_run_and_row(dtype, dilation):
    for count, outputs, stride in itertools.product(
        [2, 9, 17, 31, 50, 67, 300], [1, 5, 37, 601], [1, 2]
    ):
        taps = integers(count, dtype, seed=1)
        signal = integers((outputs - 1) * stride + (count - 1) * dilation + 1, dtype)
        for padding in (0, 3):
            options = {"stride": stride, "dilation": dilation, "padding": padding}
            expected = correlate(signal, taps, **options)
            np.testing.assert_array_equal(conv(signal, taps, **options), expected)


@pytest.mark.usefixtures("method")
@pytest.mark.parametrize("count", [300, 8193, 140_001])
def test_long_reversed_filter_gets_bias_and_activation_once(count):
    signal, taps = integers(count + 40, np.float32), integers(count, np.float32, seed=1)[::-1]
    result = conv(signal, taps, bias=np.float32([5]), activation="relu")
    np.testing.assert_array_equal(result, np.maximum(correlate(signal, taps) + 5, 0))


@pytest.mark.usefixtures("method")
@pytest.mark.parametrize("dilation", [1, 2, 3])
@pytest.mark.parametrize("count", [3, 31, 70])
def test_nan_reaches_only_its_own_sums(count, dilation):
    taps = np.ones(count, np.float32)
    for place in (0, 255, 300, 999):
        signal = np.ones(1000, np.float32)
        signal[place] = np.nan
        reached = correlate(np.isnan(signal), taps, dilation=dilation) > 0
        expected = np.where(reached, np.nan, count)
        np.testing.assert_array_equal(conv(signal, taps, dilation=dilation), expected)


@pytest.mark.usefixtures("method")
@pytest.mark.parametrize("dilation", [1, 3])
@pytest.mark.parametrize("count", [31, 300, 4500])
def test_bits_depend_on_neither_threads_nor_place(count, dilation):
    random = np.random.default_rng(0)
    signal, taps = random.random(16_000, np.float32), random.random(count, np.float32)
    whole = conv(signal, taps, dilation=dilation)
    for threads, outputs in itertools.product([1, 5], [1, 2, 7, 70, 1501]):
        fastconv.set_num_threads(threads)
        piece = signal[7 : 7 + outputs + (count - 1) * dilation]
        np.testing.assert_array_equal(conv(piece, taps, dilation=dilation), whole[7 : 7 + outputs])


@pytest.mark.usefixtures("method")
@pytest.mark.parametrize("dtype", DTYPES)
def test_template_with_channels(dtype):
    image, template = integers((2, 44, 75, 3), dtype), integers((40, 70, 3, 2), dtype, seed=1)
    windows = np.lib.stride_tricks.sliding_window_view(image, (40, 70), axis=(1, 2))
    expected = np.einsum("nyxchw,hwco->nyxo", windows, template)
    np.testing.assert_array_equal(fastconv.conv(image, template), expected)
    np.testing.assert_array_equal(fastconv.conv(image, fastconv.PackedFilter(template)), expected)


@pytest.mark.usefixtures("method")
@pytest.mark.parametrize("dtype", [*DTYPES, np.float16])
@pytest.mark.parametrize("channels", [2, 3, 4, 5])
def test_interleaved_channels_stay_apart(channels, dtype):
    for length in (9, 20, 21, 333):
        sound, taps = integers((1, length, channels), dtype), integers((5, 1, channels), dtype, 1)
        expected = [correlate(sound[0, :, index], taps[:, 0, index]) for index in range(channels)]
        np.testing.assert_array_equal(fastconv.conv(sound, taps, groups=channels)[0].T, expected)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
@pytest.mark.parametrize(
    "layer",
    [
        Layer((9001,), 31, inputs=1, outputs=1, batch=1),
        Layer((700,), 26, inputs=2, outputs=3, dilation=3, padding="valid"),
        Layer((700,), 7, inputs=1, outputs=1, groups=2, stride=2),
        Layer((40, 300), (3, 5), inputs=1, outputs=1),
    ],
    ids=["signal", "dilated", "strided", "image"],
)
def test_filter_gradient_as_dot_products(layer, dtype):
    with tuned(method="tap_dot"):
        check_exact(layer, [("backprop_filter", "direct")], dtype)


@pytest.mark.parametrize("count", [2, 7, 31])
def test_nan_at_either_end_reaches_only_its_own_lags(count):
    for place in (*range(count), *range(-count, 0)):
        signal = np.ones(300 + count - 1, np.float32)
        signal[place] = np.nan
        expected = np.where(correlate(np.isnan(signal), np.ones(300)) > 0, np.nan, 300)
        with tuned(method="tap_dot"):
            np.testing.assert_array_equal(conv(signal, np.ones(300, np.float32)), expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("step", [-1, 2, 3, 4])
def test_one_channel_of_several_is_read_and_written_alone(step, dtype):
    taps = integers(3, dtype, seed=1)
    for length in (17, 18, 19, 34, 100):
        signal = integers(length * abs(step), dtype)[::step]
        result = np.full((length - 2) * abs(step), 99, dtype)
        expected = result.copy()
        expected[::step] = correlate(signal, taps)
        conv(signal, taps, out=result[None, ::step, None])
        np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("machine", ["avx2-zen3", "avx512-zen5"])
@pytest.mark.parametrize(
    ("taps", "name", "expected"),
    [
        (127, "forward", "row_slide"),
        (127, "backprop_input", "row_slide"),
        (127, "backprop_filter", "tap_dot"),
        (99_998, "forward", "tap_dot"),
    ],
)
def test_planner_follows_the_shape(taps, name, expected, machine):
    call = unallocated(Layer((100_000,), taps, inputs=1, outputs=1, padding="valid"), name)
    with tuned(**MACHINES[machine]):
        assert planned(call.func, *call.args, **call.keywords).method == expected
