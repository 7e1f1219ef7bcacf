"""Comparing results: exactly, or within the bound that every algorithm keeps."""

import numpy as np

from support.layers import BFLOAT16, FORMATS, small_integers
from support.passes import expected, run
from support.routes import ROUTES

# Relative L2 errors. The half types add one rounding, of at most half a unit in the last place.
BOUND = 5e-6
BOUNDS = {
    "float32": BOUND,
    "float64": BOUND * 2**-29,
    "float16": BOUND + 2**-11,
    "bfloat16": BOUND + 2**-8,
}


def assert_equal(got, wanted, context=""):
    """The same shape, dtype and values; NaN equals NaN."""
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype), context
    if got.dtype == BFLOAT16:
        got, wanted = got.astype(np.float32), wanted.astype(np.float32)
    if not np.array_equal(got, wanted):
        np.testing.assert_array_equal(got, wanted, err_msg=context)


def assert_close(got, wanted, context=""):
    """Non-finite values are the same, and the others are within the bound."""
    assert got.shape == wanted.shape, context
    if got.dtype.kind == "c":
        got, wanted = (np.stack([array.real, array.imag]) for array in (got, wanted))
    bound, got, finite = BOUNDS[got.dtype.name], got.astype(np.float64), np.isfinite(wanted)
    assert_equal(got[~finite], wanted[~finite], str(context))
    error, size = (
        np.sqrt(np.square(a[finite]).sum()) for a in (got - np.where(finite, wanted, 0), wanted)
    )
    assert error <= bound * size, context


def assert_sums(way, got, wanted, context=""):
    """On small integers the plain sum is exact but for one rounding. Other ways come close."""
    if way.is_plain_sum:
        assert_equal(got, wanted.astype(got.dtype), str(context))
    else:
        assert_close(got, wanted, context)


def check_exact(layer, routes=ROUTES, dtype="float32", formats=FORMATS, **options):
    """On small integers the result must be the true sum, rounded once."""
    arrays = small_integers(layer, dtype)
    sums = {name: expected(layer, name, arrays).astype(dtype) for name in dict(routes)}
    for name, algorithm in routes:
        for data_format in formats:
            got = run(layer, name, arrays, data_format, algorithm=algorithm, **options)
            assert_equal(got, sums[name], f"{layer} {name} {algorithm} {data_format} {dtype}")
