"""explain, and the planner's choices as it reports them."""

import dataclasses
import itertools

import numpy as np
import pytest

import fastconv
from layers import FORMATS, PASSES, ROUTES, Layer, assert_equal, bind, normal, plan, tuned

MIB = 2**20


def plan_of(layer, name, algorithm, data_format="channels_last"):
    """Plan a layer of any size without allocating it."""
    x, w, dy = (
        np.broadcast_to(np.float32(0), s) for s in (layer.x_shape, layer.w_shape, layer.y_shape)
    )
    if data_format == "channels_last":
        x, dy = np.moveaxis(x, 1, -1), np.moveaxis(dy, 1, -1)
    call = {
        "forward": (fastconv.conv, x, w),
        "backprop_input": (fastconv.conv_backprop_input, dy, w, x.shape),
        "backprop_filter": (fastconv.conv_backprop_filter, dy, x, w.shape),
    }[name]
    options = {"algorithm": algorithm, "data_format": data_format, "filter_format": "OIHW"}
    return fastconv.explain(*call, **layer.options, **options)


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


@pytest.mark.parametrize(("name", "algorithm"), ROUTES)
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


@pytest.mark.parametrize(
    "layer",
    [
        Layer((4096, 4096), inputs=16, outputs=16, batch=4),
        Layer((3, 4_000_000), inputs=8, outputs=8, stride=2),
        Layer((2048, 2048), kernel=7, inputs=1, outputs=1, groups=32),
        Layer((8192, 8192), kernel=31, inputs=1, outputs=1),
    ],
    ids=["large", "wide", "depthwise", "image-filter"],
)
def test_workspace_is_bounded_whatever_the_image(layer):
    # These filters are small, so their packed forms need no allowance.
    for (name, algorithm), data_format in itertools.product(ROUTES, FORMATS):
        described = plan_of(layer, name, algorithm, data_format)
        assert described.workspace_bytes <= 16 * MIB * described.threads, (
            name,
            algorithm,
            data_format,
        )
