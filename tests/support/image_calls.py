"""Random calls of the filters of scipy.ndimage, and the comparison of their bytes."""

import inspect
import warnings

import numpy as np
import scipy.ndimage

from fastconv._accelerate.image_filters import SCIPY_WRAPS
from support.fronts import SCIPY_IS_OLD
from support.images import LAYOUTS, noise

MODES = ["reflect", "constant", "nearest", "mirror", "wrap"]
MODES += ["grid-mirror", "grid-constant", "grid-wrap"]
REAL_DTYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f4", "f8", "f8"]


def canonical_bytes(array):
    """Its bytes, but for the payloads of NaNs."""
    array = np.array(array, array.dtype.newbyteorder("="), order="C", ndmin=1)
    if array.dtype.kind in "fc":
        parts = array.view(array.real.dtype)
        parts[np.isnan(parts)] = np.nan
    return array.tobytes()


def assert_same_bits(got, wanted, context=""):
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype), context
    if canonical_bytes(got) != canonical_bytes(wanted):
        np.testing.assert_array_equal(got, wanted, context)
        raise AssertionError(f"the sign of a zero or the byte of a bool differs: {context}")


def with_warnings(function, *args, **kwargs):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return function(*args, **kwargs), [str(warning.message) for warning in caught]


def made_awkward(x, rng):
    """The image with flat regions, and with the extremes of its dtype."""
    if x.dtype.kind in "fc":
        limits = np.finfo(x.dtype)
        values = [0.0, -0.0, limits.max, limits.min, limits.smallest_subnormal, 3e9, -1e19]
        values += [np.nan, np.inf, -np.inf] * int(rng.integers(2))
    else:
        values = (
            [0, 1] if x.dtype.kind == "b" else [0, np.iinfo(x.dtype).min, np.iinfo(x.dtype).max]
        )
    values = np.array(values, x.dtype)
    if rng.random() < 0.5:
        x[: len(x) // 2] = rng.choice([*values[:2], x.flat[-1]])
    chosen = rng.random(x.shape) < rng.choice([0.003, 0.05])
    x[chosen] = rng.choice(values, np.count_nonzero(chosen))
    return x


class Arguments:
    """Random arguments for one function, drawn by the names of its parameters."""

    def __init__(self, name, seed, awkward=False):
        self.rng = rng = np.random.default_rng(seed)
        self.name = name
        rank = rng.integers(1, 5)
        shape = rng.integers(1, (90, 45, 20, 9)[rank - 1], rank)
        if SCIPY_IS_OLD and name in ("convolve", "correlate"):
            rank, shape = min(rank, 3), shape[:3]
        dtype = self.pick([*REAL_DTYPES, "c8", "c16"])
        x = noise(shape, dtype, seed, largest=self.pick([1000, 2**40]))
        x = made_awkward(x, rng) if awkward else x
        self.x = self.pick(list(LAYOUTS.values()))(x)
        self.is_complex = x.dtype.kind == "c"
        names = set(inspect.signature(getattr(scipy.ndimage, name)).parameters)
        values = [0.0, 0.0, 3, 1.7 - (2j if self.is_complex else 0)]
        self.keywords = {"cval": self.pick(values + [np.nan, -0.0, -1e30] * awkward)}
        self.awkward = awkward
        self.count = rank
        if "axis" in names:
            self.keywords["axis"] = int(rng.integers(-rank, rank))
        if "axes" in names and (rng.random() < 0.4 or ("weights" in names and rank > 3)):
            self.count = rng.integers(1, min(rank, 3) + 1)
            self.keywords["axes"] = tuple(
                rng.permutation(rank)[: self.count] - self.pick([0, rank])
            )
        self.add_filter(names)
        outputs = ["c8", "c16"] if self.is_complex else REAL_DTYPES
        if rng.random() < 0.3:
            self.keywords["output"] = np.dtype(self.pick(outputs))
        if not SCIPY_WRAPS and self.keywords.get("output", x.dtype).kind not in "fc":
            self.keywords["output"] = np.dtype("c16" if self.is_complex else "f8")

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def per_axis(self, choices, count=None):
        if self.name.endswith("1d") or self.rng.random() < 0.5:
            return self.pick(choices)
        return [self.pick(choices) for _ in range(count or self.count)]

    def add_filter(self, names):
        rng, keywords, rank = self.rng, self.keywords, self.x.ndim
        keywords["mode"] = self.pick(MODES) if "weights" in names else self.per_axis(MODES)
        if "weights" in names:
            # SciPy reflects wrongly if a dense kernel is many times as long as an axis.
            longest = min(6, 2 * min(self.x.shape) + 1)
            shape = (
                rng.integers(1, 30, 1) if "axis" in names else rng.integers(1, longest, self.count)
            )
            kind = self.pick(["f8", "f4", "i1", "c16"])
            weights = noise(shape, kind, rng.integers(99), largest=3)
            weights = weights + self.pick([0, 0, 1, -1]) * np.flip(weights)
            if kind == "f8" and self.awkward:
                weights.flat[0] += self.pick([2e-16, -weights.flat[0], np.nan, np.inf])
                weights *= self.pick([1, 1, 1e-16])
            keywords["weights"] = weights
            self.is_complex |= kind == "c16"
            keywords["origin"] = int(rng.integers(-(min(shape) // 2), (min(shape) + 1) // 2))
        if "size" in names:
            keywords["size"] = self.per_axis([3, 4, 7, 12, 37, 150, 2500])
            keywords["origin"] = self.per_axis([-1, 0, 1])
        if "sigma" in names:
            sigmas = [0.4, 1, 2.3, np.float32(1.3), 9] + ([] if self.name.endswith("1d") else [0])
            keywords["sigma"] = self.per_axis(sigmas, rank if "magnitude" in self.name else None)
            keywords["truncate"] = self.pick([4.0, 2, 6.5])
            keywords["radius"] = self.pick([None, None, 0, 5])
        if "order" in names:
            keywords["order"] = self.per_axis([0, 0, 0, 1, 2, 3])
