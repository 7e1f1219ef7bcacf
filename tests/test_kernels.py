"""Every kernel against the reference, exactly, around the edges of its tiles and blocks."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from layers import (
    DTYPES,
    FORMATS,
    METHODS,
    PASSES,
    ROUTES,
    TINY_CACHES,
    Layer,
    bind,
    check_exact,
    plan,
    random_layers,
    small_integers,
    tuned,
)

pytestmark = pytest.mark.usefixtures("isa")

# Tiles have up to 8 rows and up to 4 vectors of 4, 8 or 16 lanes.
EDGES = (*range(1, 10), *(n + step for n in (12, 16, 24, 32, 48, 64) for step in (-1, 0, 1)), 129)

KINDS = {
    "few-outputs-whole-vectors": Layer((7, 9), inputs=32, outputs=4),
    "dense": Layer((9, 19), inputs=19, outputs=21),
    "pointwise": Layer((7, 11), kernel=1, inputs=33, outputs=18),
    "pointwise-strided": Layer((7, 11), kernel=1, inputs=9, outputs=18, stride=2),
    "few-inputs": Layer((17, 37), kernel=7, inputs=3, outputs=17, stride=2),
    "few-outputs": Layer((9, 35), inputs=17, outputs=1),
    "narrow-groups": Layer((8, 18), inputs=4, outputs=4, groups=5),
    "depthwise": Layer((9, 35), inputs=1, outputs=1, groups=19),
    "depthwise-strided": Layer((12, 37), kernel=5, inputs=1, outputs=1, groups=35, stride=2),
    "depthwise-dilated": Layer((9, 21), inputs=1, outputs=1, groups=9, dilation=(2, 3)),
    "multiplier": Layer((7, 18), kernel=(2, 4), inputs=1, outputs=3, groups=7),
    "image-filter": Layer((21, 70), kernel=9, inputs=1, outputs=1),
    "signal": Layer((150,), kernel=11, inputs=6, outputs=9, stride=3, dilation=2, padding="causal"),
    "volume": Layer((5, 6, 9), inputs=7, outputs=9, stride=(2, 1, 2), padding="full"),
}


def check_method(layer, dtype="float32"):
    """Check each pass and format that the forced method takes, and count them."""
    arrays, count = small_integers(layer, dtype), 0
    for name, data_format in itertools.product(PASSES, FORMATS):
        try:
            plan(bind(layer, name, arrays, data_format, algorithm="direct"))
        except ValueError:
            continue
        check_exact(layer, [(name, "direct")], dtype, [data_format])
        count += 1
    return count


def edge_layers(axis):
    for n in EDGES:
        yield {
            "width": Layer((2, n), inputs=5, outputs=9, batch=1),
            "strided-width": Layer((2 * n,), inputs=2, outputs=3, stride=2),
            "inputs": Layer((7,), inputs=n, outputs=5),
            "outputs": Layer((7,), inputs=5, outputs=n),
            "depthwise-channels": Layer((3, 7), inputs=1, outputs=1, groups=n, batch=1),
            "depthwise-width": Layer((3, n), inputs=1, outputs=1, groups=3, batch=1),
        }[axis]


AXES = ["width", "strided-width", "inputs", "outputs", "depthwise-channels", "depthwise-width"]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("axis", AXES)
def test_tile_boundaries(axis, dtype):
    for layer in edge_layers(axis):
        check_exact(layer, dtype=dtype)


@pytest.mark.parametrize("method", METHODS)
def test_tile_boundaries_of_each_method(method):
    with tuned(method=method):
        assert sum(check_method(layer) for axis in AXES for layer in edge_layers(axis))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kind", KINDS)
def test_kinds_of_layer(kind, dtype):
    check_exact(KINDS[kind], dtype=dtype)


@pytest.mark.parametrize("dtype", ["float16", "float32", "int64"])
@pytest.mark.parametrize("kind", KINDS)
def test_many_blocks(kind, dtype):
    with tuned(**TINY_CACHES):
        check_exact(KINDS[kind], dtype=dtype)


@pytest.mark.parametrize("caches", [{}, TINY_CACHES], ids=["real", "tiny"])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("method", METHODS)
def test_each_method(method, dtype, caches):
    with tuned(method=method, **caches):
        assert sum(check_method(layer, dtype) for layer in KINDS.values())


@given(random_layers(), st.sampled_from(DTYPES), st.sampled_from([{}, TINY_CACHES]))
def test_random_geometry(layer, dtype, caches):
    with tuned(**caches):
        check_exact(layer, ROUTES, dtype)
    for method in METHODS:
        with tuned(method=method, **caches):
            check_method(layer, dtype)
