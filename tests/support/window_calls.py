"""Random calls of the rank filters and the morphology of scipy.ndimage."""

import inspect

import numpy as np
import scipy.ndimage

from fastconv._accelerate.image_filters import SCIPY_WRAPS
from fastconv.compat._shared.drop_in import front_of
from fastconv.compat.scipy import ndimage
from support.fronts import SCIPY_IS_OLD
from support.image_calls import MODES, REAL_DTYPES, made_awkward
from support.images import LAYOUTS, noise

LINEAR_FILTERS = [
    name
    for name in ndimage.__all__
    if front_of(getattr(ndimage, name)).__module__.endswith("_linear")
]
WINDOW_FILTERS = [name for name in ndimage.__all__ if name not in LINEAR_FILTERS]


def scipy_takes(name, keywords):
    """An older SciPy lacks some keywords, or refuses them together."""
    if SCIPY_IS_OLD and {"axes", "origin"} <= keywords.keys():
        return False
    return keywords.keys() <= inspect.signature(getattr(scipy.ndimage, name)).parameters.keys()


class WindowArguments:
    """Random arguments for one function, drawn by the names of its parameters.

    Unless they are `awkward`, SciPy has none of its faults with them.
    """

    def __init__(self, name, seed, awkward=False, least_pixels=0):
        self.rng = rng = np.random.default_rng(seed)
        self.awkward = awkward
        names = set(inspect.signature(getattr(scipy.ndimage, name)).parameters)
        rank = int(self.pick([1, 2, 2, 2, 3, 3, 4]))
        shape = rng.integers(1 if awkward else 3, (300, 80, 24, 9)[rank - 1], rank)
        while shape.prod() < least_pixels:
            shape[rng.integers(rank)] *= 2
        x = noise(shape, self.pick(REAL_DTYPES), seed, largest=self.pick([3, 1000, 2**40]))
        if "iterations" in names:
            x = (rng.random(shape) < self.pick([0.02, 0.5, 0.97])).astype(x.dtype) * x.max()
        self.x = self.pick(list(LAYOUTS.values()))(made_awkward(x, rng) if awkward else x)
        self.keywords, self.axes = {}, list(range(rank))
        if "axis" in names:
            self.keywords["axis"] = int(rng.integers(-rank, rank))
            self.axes = [self.keywords["axis"]]
        elif "axes" in names and (rank > 3 or rng.random() < 0.3):
            self.axes = list(rng.permutation(rank)[: rng.integers(1, min(rank, 3) + 1)])
            self.keywords["axes"] = tuple(np.array(self.axes) - self.pick([0, rank]))
        elif rank > 3:
            self.x, self.axes = self.x[0], [0, 1, 2]
        (self.add_binary if "iterations" in names else self.add_grey)(names)

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def footprint(self):
        longest = self.pick([3, 5, (40, 12, 6)[len(self.axes) - 1]])
        if not self.awkward:
            longest = min(longest, *self.x.shape)
        shape = self.rng.integers(1, longest + 1, len(self.axes))
        if self.rng.random() < 0.4:
            shape[:] = longest
        share = 1 if self.x.ndim == 1 and not self.awkward else self.pick([0.3, 0.8, 1, 1])
        footprint = self.rng.random(shape) < share
        footprint.flat[self.rng.integers(footprint.size)] = True
        return footprint

    def add_origin(self, shape):
        if self.rng.random() < 0.4 and min(shape) > 2:
            origins = [int(self.rng.integers(-1, 2)) for _ in shape]
            self.keywords["origin"] = (
                self.pick([origins[0], origins]) if "axis" not in self.keywords else origins[0]
            )

    def add_grey(self, names):
        keywords, footprint = self.keywords, self.footprint()
        if "axis" in names:
            keywords["size"] = footprint.size
        elif footprint.all() and self.rng.random() < 0.7:
            keywords["size"] = footprint.shape
        elif "structure" in names and self.rng.random() < 0.15:
            keywords |= {"structure": np.zeros(footprint.shape), "footprint": footprint}
        else:
            keywords["footprint"] = footprint
        self.add_origin(footprint.shape)
        keywords["mode"] = self.pick([*MODES, "constant"])
        if footprint.all() and "axis" not in names and self.rng.random() < 0.1:
            keywords["mode"] = [self.pick(MODES) for _ in self.axes]
        values = [0.0, 1, 1.7] + [np.inf, -np.inf, np.nan, -3.5, 300, 1e30] * self.awkward
        keywords["cval"] = self.pick(values)
        count = int(footprint.sum())
        if "rank" in names:
            keywords["rank"] = int(self.rng.integers(-count, count))
        if "percentile" in names:
            keywords["percentile"] = self.pick([0, 100, -10, 50, 100 * self.rng.random()])
        if self.rng.random() < 0.25 and (self.awkward or self.x.ndim > 1):
            keywords["output"] = np.dtype(self.pick(REAL_DTYPES if SCIPY_WRAPS else ["f8"]))

    def add_binary(self, names):
        keywords, rng = self.keywords, self.rng
        structure = None
        if rng.random() < 0.7:
            keywords["structure"] = structure = self.footprint()
            self.add_origin(structure.shape)
        keywords["iterations"] = self.pick([1, 1, 2, 3, 7, 40])
        # Without its centre, a structure need never come to rest.
        if "origin" not in keywords and rng.random() < 0.3:
            if structure is not None:
                structure[tuple(length // 2 for length in structure.shape)] = True
            keywords["iterations"] = self.pick([0, -1])
        if rng.random() < 0.5:
            mask = rng.random(self.x.shape) < self.pick([0.6, 0.95])
            dtype = self.pick(["?", "?", "u1", "f8" if self.awkward else "?"])
            keywords["mask"] = self.pick(list(LAYOUTS.values()))(mask.astype(dtype))
        keywords["border_value"] = self.pick([0, 1])
        keywords["brute_force"] = self.pick([False, False, True])
