"""Arrays of more than 2^31 elements. Opt-in: FASTCONV_TEST_LARGE=1, with 10 GiB of memory free."""

import os

import numpy as np
import pytest

import fastconv
from support.routes import EVERY_ROUTE

pytestmark = pytest.mark.skipif(
    not os.environ.get("FASTCONV_TEST_LARGE"), reason="set FASTCONV_TEST_LARGE=1; needs 10 GiB"
)

# One long axis, and an image whose offsets alone are large.
SHAPES = {"NCW": (1, 1, 2**31 + 1001), "NHWC": (1, 2**13 + 9, 2**13, 32)}
each_shape = pytest.mark.parametrize("data_format", SHAPES)


def operands(data_format):
    """Zeros, which cost no memory, but for the last 9 places of each spatial axis."""
    x = np.zeros(SHAPES[data_format], np.float16)
    last = slice(-9, None)
    corner = (..., last) if data_format == "NCW" else (..., last, last, slice(None))
    random = np.random.default_rng(0)
    x[corner] = random.integers(1, 4, x[corner].shape)
    w = random.integers(1, 4, (1, 1, 3) if data_format == "NCW" else (1, 3, 1, 32))
    options = {"padding": "same", "data_format": data_format, "groups": w.size // 3}
    return x, w.astype(np.float16), corner, options


@each_shape
@pytest.mark.parametrize(
    ("function", "algorithm"),
    [(fastconv.conv, "auto"), (fastconv.conv_transpose, "direct")],
)
def test_large_input_and_result(function, algorithm, data_format):
    x, w, corner, options = operands(data_format)
    y = function(x, w, algorithm=algorithm, **options)
    np.testing.assert_array_equal(y[corner], function(x[corner], w, **options))
    # An offset that wrapped would have landed elsewhere.
    assert not y.reshape(-1).view(np.uint16)[: y.size - 2**22].any()


@each_shape
def test_large_operands_of_a_filter_gradient(data_format):
    x, w, corner, options = operands(data_format)
    wanted = fastconv.conv_backprop_filter(x[corner], x[corner], w.shape, **options)
    np.testing.assert_array_equal(fastconv.conv_backprop_filter(x, x, w.shape, **options), wanted)


@pytest.mark.parametrize("algorithm", [a for name, a in EVERY_ROUTE if name == "backprop_input"])
def test_each_algorithm_at_large_offsets(algorithm):
    """Small views whose rows lie 2^29 elements apart."""
    memory = np.zeros((6, 2**29), np.float16)
    x, out = (memory[None, :, at : at + 19 * 16].reshape(1, 6, 19, 16) for at in (0, 1024))
    assert x.strides[1] == 2**30
    random = np.random.default_rng(0)
    x[...], w = random.integers(1, 4, x.shape), random.integers(1, 4, (3, 3, 16, 16))
    w = w.astype(np.float16)
    fastconv.conv_transpose(x, w, padding="same", algorithm=algorithm, out=out)
    wanted = fastconv.conv_transpose(x.copy(), w, padding="same", algorithm="direct")
    np.testing.assert_array_equal(out, wanted)
