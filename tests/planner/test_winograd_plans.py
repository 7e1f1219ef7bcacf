"""Winograd: when it is chosen or refused, and its tasks."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import fastconv
from support.layers import FORMATS, Layer, small_integers
from support.machines import MACHINES, tuned
from support.passes import PASSES, bind, plan, unallocated

pytestmark = pytest.mark.thorough

TYPICAL = Layer((56, 56), inputs=64, outputs=64, batch=8)


@pytest.mark.parametrize("machine", MACHINES)
def test_auto_takes_it_for_a_typical_layer_at_any_thread_count(machine):
    dtypes = ("float32", "float16", "bfloat16")
    with tuned(**MACHINES[machine]):
        for threads, *case in itertools.product((1, 2, 32), PASSES, dtypes, FORMATS):
            fastconv.set_num_threads(threads)
            assert plan(unallocated(TYPICAL, *case)).algorithm == "winograd", (threads, case)


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("name", PASSES)
@pytest.mark.parametrize(
    ("layer", "tile"),
    [(Layer((32, 32, 32), 3, 32, 32), "4x4x4"), (Layer((2, 32, 32), 3, 512, 512), "4x4")],
)
def test_the_depth_is_transformed_where_it_fills_tiles(layer, tile, name, machine):
    with tuned(**MACHINES[machine]):
        assert (
            f"tiles of {tile} outputs"
            in plan(unallocated(layer, name, algorithm="winograd")).reason
        )


@pytest.mark.parametrize("name", PASSES)
@pytest.mark.parametrize(
    ("change", "dtype"),
    [
        ({}, "float64"),
        ({}, "int32"),
        ({"inputs": 15, "outputs": 256}, "float32"),
        ({"inputs": 256, "outputs": 15}, "float32"),
        ({"inputs": 8, "outputs": 8, "groups": 32}, "float16"),
        ({"kernel": 1}, "float32"),
        ({"kernel": 2, "stride": 2}, "float32"),
    ],
)
def test_auto_never_considers_it(change, dtype, name):
    described = plan(unallocated(replace(TYPICAL, **change), name, dtype))
    assert "winograd" not in (described.algorithm + described.reason).lower()


@pytest.mark.parametrize("name", PASSES)
def test_auto_considers_it_from_sixteen_channels(name):
    described = plan(unallocated(replace(TYPICAL, inputs=16, outputs=16, groups=2), name))
    assert "winograd" in described.reason.lower()


@pytest.mark.parametrize("name", PASSES)
@pytest.mark.parametrize(
    ("layer", "dtype", "why"),
    [
        (Layer((8, 8)), "int32", "exact"),
        (Layer((8, 8)), "int64", "exact"),
        (Layer((8, 8), 1), "float32", "overlap"),
        (Layer((8, 8), 2, stride=2), "float32", "overlap"),
        (Layer((20,), 3, stride=3, dilation=2), "float32", "overlap"),
        (Layer((6, 6, 6), (3, 1, 1)), "float32", "last two spatial axes"),
    ],
)
def test_a_refusal_says_why_and_leaves_out_alone(layer, dtype, why, name):
    call = bind(layer, name, small_integers(layer, dtype))
    out = np.full_like(call(), 7)
    with pytest.raises(ValueError, match=f"'winograd' does not apply: .*{why}"):
        call(algorithm="winograd", out=out)
    assert (out == 7).all()


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize(
    "layer",
    [Layer((128, 128), 3, 64, 64, batch=1), Layer((28, 28), 3, 128, 128, batch=1)],
    ids=["128x128", "28x28"],
)
def test_one_image_gives_32_threads_a_task_each(layer, machine):
    fastconv.set_num_threads(32)
    with tuned(**MACHINES[machine]):
        # Winograd, and the direct method that it competes with.
        for name, data_format, algorithm in itertools.product(
            PASSES, FORMATS, ("winograd", "direct")
        ):
            call = unallocated(layer, name, data_format=data_format, algorithm=algorithm)
            assert plan(call).threads == 32, (name, data_format, algorithm)
