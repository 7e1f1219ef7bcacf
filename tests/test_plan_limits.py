"""Problems at the edge of what the planner can block or count."""

import numpy as np
import pytest

import fastconv
from fastconv import _call
from layers import COL2IM, tuned


def ones(*shape):
    return np.broadcast_to(np.float32(1), shape)


def explain_widely_dilated(algorithm):
    """So many pixels of dy reach any block of dx that col2im cannot hold them."""
    return fastconv.explain(
        fastconv.conv_backprop_input,
        ones(1, 97, 97, 512),
        ones(3, 3, 512, 512),
        (97, 97),
        dilation=36,
        padding="same",
        algorithm=algorithm,
    )


@pytest.mark.parametrize("algorithm", COL2IM)
def test_a_named_algorithm_is_used_or_refused(algorithm):
    try:
        outcome = explain_widely_dilated(algorithm).algorithm
    except ValueError as error:
        outcome = str(error)
    assert outcome == algorithm or f"'{algorithm}' does not apply" in outcome


def test_auto_compares_only_with_algorithms_that_fit():
    assert "take -" not in explain_widely_dilated("auto").reason


def test_the_size_of_a_packed_filter_does_not_wrap():
    x, w = ones(64, 8, 8, 2**45), ones(3, 3, 2**45, 1800)
    with tuned():
        try:
            fastconv.explain(fastconv.conv, x, w, algorithm="winograd")
        except (ValueError, MemoryError):
            assert not _call.cache
        else:
            (call,) = _call.cache.values()
            assert call.operation.packed_bytes >= w.nbytes
