"""Random problems for the fronts' tests, in small whole numbers so that every sum is exact."""

import numpy as np
import scipy

from fastconv.compat._shared.drop_in import DROP_IN, Rules, front_of

SWITCHED = Rules(corrects=False)
# Older releases lack some `axes`, and word their errors differently.
SCIPY_IS_OLD = np.lib.NumpyVersion(scipy.__version__) < "1.15.0"


def own(function, rules=DROP_IN):
    """A drop-in that raises where it would hand the call to the original."""
    return lambda *args, **kwargs: front_of(function)(rules, *args, **kwargs)()


def whole_numbers(random, shape, dtype=np.float32):
    values = random.integers(-3, 4, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * random.integers(-3, 4, shape)
    return values.astype(dtype)


def integers(random, least, most, count):
    """`count` Python integers, each from `least` to `most`."""
    return random.integers(least, np.add(most, 1), count).tolist()


def assert_same(actual, expected):
    assert type(actual) is np.ndarray
    np.testing.assert_array_equal(actual, np.asarray(expected), strict=True)
