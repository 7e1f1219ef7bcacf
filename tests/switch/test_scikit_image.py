"""The real scikit-image gives the same results under the switch."""

import numpy as np
import pytest
from bench.workloads import pictures

from fastconv._accelerate.promises import SCIPY_FUSES
from support import ROOT
from support.image_calls import assert_same_bits
from support.processes import python

SIDE = 256
DTYPES = ["float32", "float64"]
# It runs in a new process, since scikit-image binds some of SciPy's functions as it is imported.
PROGRAM = f"""
import sys, numpy as np, fastconv
from bench.workloads import pictures
results = {{}}
for function in pictures.FUNCTIONS:
    for dtype in {DTYPES}:
        with fastconv.accelerate("numpy", "scipy") as on:
            results[function + dtype] = pictures.images_in(pictures.bind(function, {SIDE}, dtype)())
        assert on.taken and not on.declined, (function, on)
        results[function + dtype + "sums"] = any("signal" in name for name in on.taken)
np.savez(sys.argv[1], **results)
"""


@pytest.fixture(scope="module")
def switched(tmp_path_factory):
    path = tmp_path_factory.mktemp("pictures") / "results.npz"
    python("-c", "import fastconv; fastconv.accelerate('scipy')" + PROGRAM, path, cwd=ROOT)
    with np.load(path) as results:
        return dict(results)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("function", pictures.FUNCTIONS)
def test_the_same_results(switched, function, dtype):
    actual = switched[function + dtype]
    expected = pictures.images_in(pictures.bind(function, SIDE, dtype)())
    if not (switched[function + dtype + "sums"] or SCIPY_FUSES):
        assert_same_bits(actual, expected)
        return
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if dtype == "float64":
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-9)
    else:
        # Some of these take small differences of large sums, which magnifies SciPy's error too.
        exact = pictures.images_in(pictures.bind(function, SIDE, "float64")())
        ours, theirs = (np.sqrt(np.mean((result - exact) ** 2)) for result in (actual, expected))
        assert ours <= max(5 * theirs, np.finfo(dtype).eps)
