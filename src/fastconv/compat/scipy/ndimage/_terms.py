"""Sums of separable filters: the Laplace filters and the gradient magnitude.

SciPy combines the terms with NumPy, in the output's dtype. The core does the same as it stores
each term, which saves a temporary image and most of the passes over memory.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...._inner import Array, AxisPass
from ..._shared.drop_in import Ready, Rules
from ._images import Images, ready_passes

Terms = Sequence[Sequence[AxisPass]]


def ready_terms(
    rules: Rules, x: Array, terms: Terms, cval: Any, out: Array, norm: bool = False
) -> Ready:
    """The sum of the terms, or with `norm` the root of the sum of their squares."""
    if not terms:
        return ready_passes(rules, x, [], cval, out)
    images = Images(rules, x, out, cval, rereads=len(terms) > 1)
    images.corrects = False  # These are derivatives.
    kind = out.dtype.kind
    if (
        kind == "b"
        or not all(terms)
        or (norm and (kind == "c" or np.geterr()["under"] != "ignore"))
    ):
        return images.ready([_by_numpy(images, terms, norm)])
    steps = []
    for index, passes in enumerate(terms):
        combine = "add" if index else "assign"
        if norm:
            combine = "add_square" if index else "square"
            combine += "_root" if index == len(terms) - 1 else ""
        steps += images.plan_passes(passes, images.target, combine)

    def run() -> None:
        # After an infinity or the root of a negative number, only NumPy knows how it would warn.
        if any(step() for step in steps):
            _by_numpy(images, terms, norm)()

    return images.ready([run])


def _by_numpy(images: Images, terms: Terms, norm: bool) -> Callable[[], None]:
    total = images.target
    places = [total] + [np.empty(total.shape, total.dtype)] * (len(terms) - 1)
    planned = [images.plan_passes(*pair) for pair in zip(terms, places, strict=True)]

    def run() -> None:
        for steps, term in zip(planned, places, strict=True):
            for step in steps:
                step()
            if norm:
                np.multiply(term, term, term)
            if term is not total:
                np.add(total, term, total)
        if norm:
            np.sqrt(total, total, casting="unsafe")

    return run
