"""Pickles that the first release (commit 90221cd) wrote still load and work."""

import pickle

import numpy as np
import pytest

import fastconv
from support import DATA
from support.checks import assert_equal

W = np.arange(24, dtype=np.float32).reshape(2, 2, 2, 3)
X = np.arange(40, dtype=np.float32).reshape(1, 5, 4, 2)

holds_an_array = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.0.0", reason="NumPy 2 wrote it, and names numpy._core"
)


def load(name):
    return pickle.loads((DATA / "pickles" / f"{name}.pickle").read_bytes())


@holds_an_array
def test_a_packed_filter():
    packed = load("packed_filter")
    assert type(packed) is fastconv.PackedFilter
    assert_equal(fastconv.conv(X, packed), fastconv.conv(X, W))


@holds_an_array
def test_a_partial_call():
    assert_equal(load("partial")(X), fastconv.conv(X, W, stride=2, padding="same"))


def test_a_plan():
    stored = load("plan")
    assert stored == fastconv.Plan(
        algorithm="direct",
        isa="avx512",
        threads=1,
        output_shape=(1, 3, 3, 3),
        padding=((0, 1), (0, 0)),
        flops=432,
        workspace_bytes=2140,
        shard_size=None,
        reason="a GEMM with output channels in the vector lanes: "
        "no other algorithm suits this problem",
    )
    assert "2,140" in str(stored)
