"""explain, and the planner's choices as it reports them."""

import dataclasses

import numpy as np
import pytest

import fastconv
from support.checks import assert_equal
from support.layers import Layer, normal
from support.machines import MIB, tuned
from support.passes import PASSES, bind, plan, unallocated
from support.routes import EVERY_ROUTE


def plan_of(layer, name, algorithm):
    return plan(unallocated(layer, name, algorithm=algorithm))


@pytest.mark.parametrize("name", PASSES)
def test_a_plan_describes_its_call(name, isa):
    layer = Layer((9, 8), inputs=4, outputs=6, groups=2, stride=2)
    call = bind(layer, name, normal(layer))
    result, described = call(), plan(call)
    assert described.output_shape == result.shape
    assert described.padding == ((1, 1), (0, 1))
    assert described.flops == 2 * (2 * 5 * 4) * 9 * (2 * 4 * 6)
    assert described.isa == isa
    assert 1 <= described.threads <= fastconv.get_num_threads()
    assert described.reason in str(described)
    assert_equal(call(algorithm=described.algorithm), result)
    with pytest.raises(dataclasses.FrozenInstanceError):
        described.threads = 1


def test_explain_computes_nothing():
    out = np.full((1, 8, 1), 7.0)
    x, w = np.ones((1, 3, 1)), fastconv.PackedFilter(np.ones((3, 1, 1)))
    described = fastconv.explain(
        fastconv.conv_transpose, x, w=w, stride=2, output_padding=1, out=out
    )
    assert described.padding == ((0, -1),)
    assert (out == 7).all()
    assert not w._forms


@pytest.mark.parametrize(("name", "algorithm"), EVERY_ROUTE)
def test_a_named_algorithm_is_the_one_used(name, algorithm):
    described = plan_of(Layer((8, 8)), name, algorithm)
    assert described.algorithm == algorithm
    assert (described.shard_size is not None) == (algorithm == "col2im_shards")


def test_a_tiny_call_stays_on_its_thread():
    fastconv.set_num_threads(8)
    assert plan_of(Layer((4, 4), batch=1), "forward", "auto").threads == 1


@pytest.mark.parametrize(
    ("batch", "threads", "l2", "strategy"),
    [
        (1, 4, 64 * MIB, "col2im_contraction"),  # too few images to go round
        (3, 4, 64 * MIB, "col2im_contraction"),
        (8, 4, 64 * MIB, "col2im_shards"),  # whole images divide evenly
        (8, 4, MIB // 4, "col2im_shards"),
        (8, 4, MIB // 16, "col2im_contraction"),  # the filter alone fills L2
        (5, 4, MIB // 4, "col2im_contraction"),  # uneven, and an image is worth sharing
        (5, 4, 64 * MIB, "col2im_shards"),  # uneven, but it is not
        (1, 1, MIB // 16, "col2im_contraction"),
    ],
)
def test_col2im_strategy(batch, threads, l2, strategy):
    fastconv.set_num_threads(threads)
    with tuned(l1=32768, l2=l2, l3=128 * MIB):
        layer = Layer((56, 56), inputs=64, outputs=64, batch=batch)
        assert plan_of(layer, "backprop_input", "col2im").algorithm == strategy


def test_shards_grow_with_l3_and_feed_every_thread():
    fastconv.set_num_threads(4)
    layer, sizes = Layer((28, 28), inputs=64, outputs=64, batch=64), []
    for l3 in (MIB // 4, 32 * MIB, 1024 * MIB):
        with tuned(l1=32768, l2=MIB // 4, l3=l3):
            sizes.append(plan_of(layer, "backprop_input", "col2im_shards").shard_size)
    assert 4 == sizes[0] <= sizes[1] <= sizes[2] <= layer.batch
    assert sizes[0] < sizes[2]
