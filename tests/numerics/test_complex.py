"""Complex operands, also against real ones, in all four operations."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastconv
from support.checks import assert_equal, assert_sums
from support.layers import BFLOAT16, FORMATS, Layer, normal, random_layers, small_integers
from support.machines import TINY_CACHES, tuned
from support.passes import IMAGE_PASSES, PASSES, bind, expected, expected_fused, fused, run
from support.routes import EVERY_ROUTE, Way, cases, each_way

LAYERS = (
    Layer((9, 21), inputs=16, outputs=19),
    Layer((70,), 9, inputs=1, outputs=1, groups=2, padding_mode="reflect"),
    Layer((11, 10), 4, inputs=2, outputs=2, stride=(2, 3), padding="full"),
    Layer((3, 4, 20), inputs=17, outputs=1, padding_value=2),
    Layer((5, 18), inputs=1, outputs=1, groups=3),
)
# The dtypes of x, w and dy. Each pass meets two complex operands, and a real one on either side.
MIXTURES = [("c8", "c8", "c8"), ("c8", "f4", "f4"), ("f4", "c8", "f4"), ("f8", "f8", "c16")]


@each_way
@pytest.mark.parametrize("dtypes", MIXTURES, ids="-".join)
def test_every_way_takes_complex_numbers(way, dtypes):
    with way.forced():
        for layer, name, data_format in cases(way, LAYERS, "complex64", least=2):
            arrays = small_integers(layer, dtypes)
            got = run(layer, name, arrays, data_format, algorithm=way.algorithm)
            assert got.dtype == np.result_type(*(getattr(arrays, r) for r in PASSES[name].operands))
            assert_sums(way, got, expected(layer, name, arrays), (layer, name, data_format))


@settings(max_examples=60)
@given(random_layers(), st.sampled_from(MIXTURES), st.sampled_from(FORMATS))
def test_random_layers_in_many_blocks(layer, dtypes, data_format):
    arrays = small_integers(layer, dtypes)
    with tuned(**TINY_CACHES):
        for name in PASSES:
            got = run(layer, name, arrays, data_format)
            assert_sums(Way("direct"), got, expected(layer, name, arrays), name)


@pytest.mark.parametrize("name", IMAGE_PASSES)
@pytest.mark.parametrize("bias_dtype", ["complex128", "float32", "int8"])
def test_bias(name, bias_dtype):
    for layer in (Layer((6, 7), groups=2, stride=4), Layer((5,), inputs=0, outputs=0)):
        arrays = small_integers(layer, "complex64")
        bias = np.arange(getattr(arrays, PASSES[name].result).shape[1]).astype(bias_dtype)
        bias = bias * (1 - 2j) if bias_dtype == "complex128" else bias
        wanted = expected_fused(layer, name, arrays, bias, None).astype(np.complex64)
        assert_equal(fused(layer, name, arrays, bias), wanted)


def field_of_records(array):
    """Its stride is no multiple of a complex number's size."""
    records = np.zeros(array.shape, [("other", array.real.dtype), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


@pytest.mark.parametrize(
    "hold",
    [
        np.asfortranarray,
        field_of_records,
        lambda array: np.flip(np.flip(array).copy()),
        lambda array: array.astype(array.dtype.newbyteorder()),
    ],
)
def test_any_memory_order(hold):
    layer = Layer((6, 37), inputs=2, outputs=3)
    arrays = small_integers(layer, "complex64")
    for name, data_format in itertools.product(PASSES, FORMATS):
        wanted = bind(layer, name, arrays, data_format)()
        out = hold(np.zeros_like(wanted))
        bind(layer, name, arrays, data_format, hold=hold, out=out)()
        assert_equal(out.astype(np.complex64), wanted)


@pytest.mark.parametrize(("name", "algorithm"), EVERY_ROUTE)
def test_threads_and_packing_change_nothing(name, algorithm):
    layer = Layer((30, 34), inputs=16, outputs=16)
    call = bind(layer, name, normal(layer, "complex64"), algorithm=algorithm)
    results = []
    for threads in (1, 2, 7):
        fastconv.set_num_threads(threads)
        results.append(call())
    assert len({result.tobytes() for result in results}) == 1
    if name in IMAGE_PASSES:
        data, w, *rest = call.args
        packed = call.func(data, fastconv.PackedFilter(w), *rest, **call.keywords)
        np.testing.assert_allclose(packed, results[0], atol=1e-3)


@each_way
def test_a_nan_in_one_part_stays_local(way):
    layers = [Layer((8, 19), 3, width, width, groups=3, padding="valid") for width in (1, 16)]
    layers.append(Layer((4, 3, 5), padding="valid"))
    with way.forced():
        for layer, name, data_format in cases(way, layers, "complex64", least=1):
            arrays = small_integers(layer, "complex64")
            arrays.x.imag[0, 1, 0, -1] = arrays.dy.real[1, 2, -1, 0] = np.nan
            got = run(layer, name, arrays, data_format, algorithm=way.algorithm)
            assert_sums(way, got, expected(layer, name, arrays), (layer, name, data_format))


@pytest.mark.parametrize(
    ("first", "second", "result"),
    [
        ("complex64", "float64", "complex128"),
        ("complex64", "complex128", "complex128"),
        ("complex64", "float16", "complex64"),
        ("complex64", BFLOAT16, "complex64"),
        ("complex128", "float16", "complex128"),
        ("complex64", "int64", "complex64"),
        ("complex128", "bool", "complex128"),
    ],
)
def test_result_dtype(first, second, result):
    for x_dtype, w_dtype in ((first, second), (second, first)):
        y = fastconv.conv(np.ones((1, 3, 1), x_dtype), np.ones((2, 1, 1), w_dtype))
        assert_equal(y, np.full((1, 2, 1), 2, result))


def test_refusals():
    x, w = np.ones((1, 3, 1)), np.ones((2, 1, 1))
    with pytest.raises(ValueError, match=r"activation must be None.*complex128"):
        fastconv.conv(x * 1j, w, activation="relu")
    with pytest.raises(TypeError, match=r"bias has dtype complex128.*pass a real bias"):
        fastconv.conv(x, w, [1j])
