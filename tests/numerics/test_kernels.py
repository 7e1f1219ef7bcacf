"""Every kernel against the reference, exactly, around the edges of its tiles and blocks."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.checks import check_exact
from support.layers import DTYPES, Layer, random_layers
from support.machines import TINY_CACHES, tuned
from support.routes import FORCED_WAYS, ROUTES, cases

pytestmark = [pytest.mark.thorough, pytest.mark.usefixtures("isa")]

EXACT_METHODS = [way for way in FORCED_WAYS if way.is_plain_sum]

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


def check_method(way, layers, dtype="float32", *, least):
    """Check each layer, pass and format that the method takes."""
    with way.forced():
        for layer, name, data_format in cases(way, layers, dtype, least=least):
            check_exact(layer, [(name, way.algorithm)], dtype, [data_format])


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


@pytest.mark.parametrize("way", EXACT_METHODS, ids=str)
def test_tile_boundaries_of_each_method(way):
    check_method(way, [layer for axis in AXES for layer in edge_layers(axis)], least=16)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kind", KINDS)
def test_kinds_of_layer(kind, dtype):
    check_exact(KINDS[kind], dtype=dtype)


@pytest.mark.parametrize("dtype", ["float16", "float32", "int64"])
@pytest.mark.parametrize("kind", KINDS)
def test_many_blocks(kind, dtype):
    with tuned(**TINY_CACHES):
        check_exact(KINDS[kind], dtype=dtype)


@pytest.mark.parametrize("caches", [{}, TINY_CACHES], ids=["usual", "tiny"])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("way", EXACT_METHODS, ids=str)
def test_each_method(way, dtype, caches):
    with tuned(**caches):
        takes_only_floats = way.method == "plane_stencil"
        check_method(
            way, KINDS.values(), dtype, least=0 if takes_only_floats and "int" in dtype else 2
        )


@given(random_layers(), st.sampled_from(DTYPES), st.sampled_from([{}, TINY_CACHES]))
def test_random_geometry(layer, dtype, caches):
    with tuned(**caches):
        check_exact(layer, ROUTES, dtype)
        # A method may refuse a random layer. The tests above hold each to a floor.
        for way in EXACT_METHODS:
            check_method(way, [layer], dtype, least=0)
