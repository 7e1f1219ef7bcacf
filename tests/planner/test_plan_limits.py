"""Problems at the edge of what the planner can block or count."""

import re

import pytest

import fastconv
from fastconv._explain import planned
from support.layers import ones
from support.machines import MIB
from support.routes import plain_algorithms


def explain_widely_dilated(algorithm):
    """So many pixels of dy reach any block of dx that col2im must take the taps in parts."""
    return fastconv.explain(
        fastconv.conv_backprop_input,
        ones(1, 97, 97, 512),
        ones(3, 3, 512, 512),
        (97, 97),
        dilation=36,
        padding="same",
        algorithm=algorithm,
    )


@pytest.mark.parametrize("algorithm", plain_algorithms("backprop_input"))
def test_a_named_algorithm_is_used(algorithm):
    described = explain_widely_dilated(algorithm)
    assert described.algorithm == algorithm
    assert described.workspace_bytes <= 16 * MIB * described.threads


def test_auto_compares_with_finite_times():
    shares = dict(re.findall(r"(\w+) would take (\S+)%", explain_widely_dilated("auto").reason))
    assert len(shares) >= 2
    assert all(100 <= int(share) < 10**6 for share in shares.values())


def test_the_size_of_a_packed_filter_does_not_wrap():
    x, w = ones(64, 8, 8, 2**45), ones(3, 3, 2**45, 1800)
    with pytest.raises(MemoryError):
        planned(fastconv.conv, x, w, algorithm="winograd")
    x, w = x[..., : 2**35], w[:, :, : 2**35]
    assert planned(fastconv.conv, x, w, algorithm="winograd").packed_bytes >= w.nbytes
