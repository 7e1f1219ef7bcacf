"""Finds the prices under which estimates rank each layer's plans as their times do."""

import numpy as np
from scipy.optimize import approx_fprime, least_squares

from bench.harness.jobs import Array
from bench.prices.sampling import Prices, Sample
from fastconv import _fastconv

# Only ratios between prices matter, but rows are kept near real cycles so that they can be read.
_CYCLES_PER_SECOND = 3.5e9
# An error that all plans of a layer share changes no choice, so most of it is forgiven.
_FORGIVEN = 0.8
# What a price pays for moving, against a plan that is misjudged by the same factor.
_STIFFNESS = 0.35
# Errors beyond this are more likely the machine's noise than the model's.
_USUAL_ERROR = 0.1


def fit(contests: list[list[Sample]], start: Prices) -> Prices:
    samples = [sample for contest in contests for sample in contest]
    layer = np.repeat(np.arange(len(contests)), [len(contest) for contest in contests])
    measured = np.log([sample.seconds * _CYCLES_PER_SECOND for sample in samples])
    # Mistakes among the fastest plans are the ones that cost.
    fastest = np.array([min(sample.seconds for sample in contest) for contest in contests])
    weight = fastest[layer] / [sample.seconds for sample in samples]
    first = np.array(list(start.values()))

    def rows(moves: Array) -> Prices:
        moved = first * np.exp(moves).reshape(first.shape)
        return dict(zip(start, moved.tolist(), strict=True))

    def residuals(moves: Array) -> Array:
        errors = np.log(_estimates(samples, rows(moves))) - measured
        shared = np.bincount(layer, errors * weight) / np.bincount(layer, weight)
        return np.concatenate([weight * (errors - _FORGIVEN * shared[layer]), _STIFFNESS * moves])

    def slopes(moves: Array) -> Array:
        # The model has steps, which only a wide difference gets over.
        return approx_fprime(moves, residuals, 0.02)

    options = {"loss": "soft_l1", "f_scale": _USUAL_ERROR, "max_nfev": 8}
    return rows(least_squares(residuals, np.zeros(first.size), slopes, (-3, 3), **options).x)


def describe(contests: list[list[Sample]], prices: Prices) -> str:
    """How the plan with the lowest estimate compares with the fastest."""
    losses = np.array(
        [
            contest[int(np.argmin(_estimates(contest, prices)))].seconds
            / min(sample.seconds for sample in contest)
            for contest in contests
        ]
    )
    return (
        f"the choice is within 10% of the best on {np.mean(losses <= 1.1):.0%}, takes "
        f"{np.exp(np.log(losses).mean()):.3f} of its time on average "
        f"and {losses.max():.2f} at worst."
    )


def _estimates(samples: list[Sample], prices: Prices) -> list[float]:
    rows = {isa: _fastconv.Prices(row) for isa, row in prices.items()}
    return [sample.operation.cycles_at(rows[sample.isa]) for sample in samples]
