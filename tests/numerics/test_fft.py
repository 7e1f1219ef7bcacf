"""The FFT, on filters long enough to need it. The tests of every method cover small ones."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastconv
from support.checks import assert_close, assert_equal
from support.layers import FORMATS, REPEATING_MODES, Layer, normal, random_layers
from support.passes import IMAGE_PASSES, bind, expected, expected_fused, fused, plan, run

BOUNDS = {"float32": 1e-6, "float64": 1e-14, "complex64": 1e-6, "complex128": 1e-14}
LAYERS = (
    Layer((3000,), 301, 1, 1),
    Layer((700,), 700, 1, 1, batch=1, padding="full"),
    Layer((900,), 40, 3, 2, groups=2, dilation=3, padding="causal"),
    Layer((70, 150), (9, 17), 1, 1, padding_mode="symmetric"),
    Layer((40, 33), (12, 1), 1, 2, padding="valid"),
    Layer((20, 21), 5, 70, 3, batch=1),
    Layer((19, 22, 37), (4, 3, 6), 1, 1, batch=1, padding_value=2),
)


def error(got, wanted):
    return np.linalg.norm(got - wanted) / np.linalg.norm(wanted)


def correlate(x, w, **options):
    options = {"data_format": "channels_first", "algorithm": "fft", **options}
    return fastconv.conv(x[None, None], w[None, None], **options)[0, 0]


@pytest.mark.parametrize("dtype", BOUNDS)
def test_accuracy(dtype, isa):
    for index, layer in enumerate(LAYERS):
        arrays = normal(layer, dtype)
        name, data_format = IMAGE_PASSES[index % 2], FORMATS[index // 2 % 2]
        got = run(layer, name, arrays, data_format, algorithm="fft")
        assert got.dtype == dtype
        assert error(got, expected(layer, name, arrays)) < BOUNDS[dtype], layer


@settings(max_examples=80)
@given(
    random_layers(),
    st.sampled_from(IMAGE_PASSES),
    st.sampled_from(["constant", *REPEATING_MODES]),
    st.sampled_from(["float16", "float32", "float64"]),
)
def test_random_layers(layer, name, mode, dtype):
    layer = dataclasses.replace(layer, stride=1, padding_mode=mode)
    arrays = normal(layer, dtype)
    assert_close(run(layer, name, arrays, algorithm="fft"), expected(layer, name, arrays))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_size_of_transform(dtype, isa):
    random, seen = np.random.default_rng(0), set()
    for power in range(4, 18):
        x = random.standard_normal(2**power).astype(dtype)
        w = random.standard_normal(2**power // 2).astype(dtype)
        spectra = np.fft.rfft(x.astype(float)) * np.fft.rfft(w.astype(float), len(x)).conj()
        wanted = np.fft.irfft(spectra)[: len(x) - len(w) + 1]
        assert error(correlate(x, w), wanted) < BOUNDS[dtype], power
        call = x[None, :, None], w[:, None, None]
        seen.add(fastconv.explain(fastconv.conv, *call, algorithm="fft").reason)
    assert len(seen) >= 9


@pytest.mark.unsanitized
def test_a_filter_as_long_as_the_signal_is_partitioned():
    random = np.random.default_rng(0)
    x, w = random.standard_normal((2, 600_000))
    size = 2**21
    wanted = np.fft.irfft(np.fft.rfft(x, size) * np.fft.rfft(w[::-1], size))[: 2 * len(x) - 1]
    assert error(correlate(x, w, padding="full"), wanted) < 1e-14
    operands = x[None, :, None], w[:, None, None]
    made = fastconv.explain(fastconv.conv, *operands, padding="full", algorithm="fft")
    assert made.workspace_bytes <= made.threads * 2**24


@pytest.mark.parametrize("name", IMAGE_PASSES)
def test_bias_and_activation(name):
    layer = Layer((30, 50), 7, 2, 3, groups=2)
    arrays = normal(layer)
    bias = np.arange(6 if name == "forward" else 4, dtype=np.float32)
    got = fused(layer, name, arrays, bias, activation="relu6", algorithm="fft")
    assert_close(got, expected_fused(layer, name, arrays, bias, "relu6"))


@pytest.mark.parametrize("layer", LAYERS[:4], ids=str)
def test_threads_batches_and_packing_change_no_bit(layer):
    layer = dataclasses.replace(layer, batch=3)
    call = bind(layer, "forward", normal(layer), algorithm="fft")
    x, w = call.args
    x[1].flat[77] = 1e20
    whole = call()
    for threads in (1, 5):
        fastconv.set_num_threads(threads)
        assert_equal(call(), whole)
        assert_equal(fastconv.conv(x[1:2], fastconv.PackedFilter(w), **call.keywords), whole[1:2])


@pytest.mark.parametrize("count", [1, 20, 4000])
@pytest.mark.parametrize("shape", [(9000,), (90, 100), (20, 21, 22)])
def test_non_finite_samples_stay_local_however_many(shape, count):
    layer = Layer(shape, (301, 11, 4)[len(shape) - 1], 1, 1, batch=1)
    arrays, random = normal(layer), np.random.default_rng(1)
    places = random.integers(0, max(count, 2000), count)
    arrays.x.flat[places] = random.choice([np.nan, np.inf, -np.inf], count)
    wanted = expected(layer, "forward", arrays)
    assert 0 < np.isfinite(wanted).sum() < wanted.size
    assert_close(run(layer, "forward", arrays, algorithm="fft"), wanted)


def test_a_huge_sample_spoils_only_its_own_sums():
    random = np.random.default_rng(0)
    x, w = 1 + random.random(12_000) / 10, random.random(6000)
    x[-1] = 1e30
    np.testing.assert_allclose(correlate(x, w), np.correlate(x, w), rtol=1e-12)


def test_a_faint_sky_beside_a_bright_star():
    layer = Layer((200, 200), 31, 1, 1, batch=1)
    x, w, dy = normal(layer)
    squares = np.square(np.arange(200) - 70.0)
    star = 1e6 * np.exp(-np.add.outer(squares, squares) / 4)
    arrays = (0.01 + x / 1000 + star.astype(np.float32), abs(w), dy)
    got = run(layer, "forward", arrays, algorithm="fft")
    wanted = expected(layer, "forward", normal(layer)._make(arrays))
    np.testing.assert_allclose(got, wanted, rtol=1e-4)


def test_zeros_around_a_few_impulses_stay_zeros():
    x, w = np.zeros(20_000), np.random.default_rng(0).standard_normal(500)
    x[[3, 9000, 15_000]] = 1e30, -1, 2
    assert_equal(correlate(x, w), np.correlate(x, w))


def test_the_workspace_does_not_grow_with_the_data():
    def workspace(samples):
        x, w = (np.broadcast_to(np.float32(1), s) for s in ((1, samples, 1), (4800, 1, 1)))
        return fastconv.explain(fastconv.conv, x, w, algorithm="fft").workspace_bytes

    assert workspace(28_800_000) <= workspace(2_880_000)


def test_auto_keeps_the_plain_sum_for_a_long_narrow_filter():
    layer = Layer((50_000,), 5000, 1, 1)
    assert plan(bind(layer, "forward", normal(layer))).algorithm == "direct"


@pytest.mark.parametrize(
    ("name", "dtype", "stride", "words"),
    [
        ("forward", "int32", 1, "integer results must be exact"),
        ("forward", "float32", 2, "stride of 1"),
        ("backprop_input", "float32", 2, "stride of 1"),
        ("backprop_filter", "float32", 1, "filter gradients"),
    ],
)
def test_refusals(name, dtype, stride, words):
    layer = Layer((20,), stride=stride)
    with pytest.raises(ValueError, match=f"algorithm='fft' does not apply.*{words}.*'direct'"):
        run(layer, name, normal(layer, dtype), algorithm="fft")
