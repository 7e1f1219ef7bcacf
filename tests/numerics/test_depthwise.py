"""The kernels that are made for depthwise 3x3 layers, at every kind of edge."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import fastconv
from support.checks import assert_equal, check_exact
from support.layers import Arrays, Layer, normal, small_integers
from support.machines import TINY_CACHES, tuned
from support.passes import IMAGE_PASSES, expected, expected_fused, fused, run
from support.routes import Way, cases

pytestmark = pytest.mark.usefixtures("isa")

# Each method with the format that it reads in place, and a depthwise layer's size and groups.
KERNELS = {"stencil": ("channels_last", 35), "plane_stencil": ("channels_first", 3)}
each_method = pytest.mark.parametrize("method", KERNELS)
PADS = ((0, 0), (1, 1), (0, 1), (1, 0), (2, 2))


def depthwise(method, size, **options):
    return Layer(size, inputs=1, outputs=1, groups=KERNELS[method][1], **options)


def taken(method, layers, least, **options):
    way = Way("direct", method)
    return cases(way, layers, formats=KERNELS[method][:1], least=least, **options)


@pytest.mark.thorough
@each_method
@pytest.mark.parametrize("stride", [1, 2])
def test_every_size_and_padding(method, stride):
    widths = (
        range(3, 21) if method == "stencil" else (*range(3, 12), *range(14, 20), 32, 33, 34, 70)
    )
    sizes = zip(itertools.cycle(range(3, 14)), itertools.product(widths, range(len(PADS))))
    layers = [
        depthwise(
            method, (height, width), stride=stride, padding=(PADS[(pad + width) % 5], PADS[pad])
        )
        for height, (width, pad) in sizes
    ]
    with tuned(method=method):
        for layer, name, data_format in taken(method, layers, least=20):
            check_exact(layer, [(name, "direct")], "float32", [data_format])


@each_method
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_blocks_biases_and_activations(method, stride, dtype):
    layer = depthwise(method, (38, 68), stride=stride, padding=((1, 1), (1, 1)))
    arrays = small_integers(layer, dtype)
    bias = np.arange(layer.groups, dtype="float32" if dtype == "float16" else dtype) % 5 - 2
    with tuned(method=method, **TINY_CACHES):
        for _, name, data_format in taken(method, [layer], least=2, names=IMAGE_PASSES):
            options = {"activation": "relu6", "algorithm": "direct", "data_format": data_format}
            wanted = expected_fused(layer, name, arrays, bias, "relu6")
            assert_equal(fused(layer, name, arrays, bias, **options), wanted.astype(dtype))


@each_method
@pytest.mark.parametrize("stride", [1, 2])
def test_an_infinity_meets_no_lane_that_is_padding_or_repeated(method, stride):
    layer = depthwise(method, (10, 38), stride=stride, padding=((1, 1), (1, 1)), batch=1)
    spoiled = {"forward": "x", "backprop_input": "w", "backprop_filter": "x"}
    with tuned(method=method):
        for _, name, data_format in taken(method, [layer], least=3):
            arrays = Arrays(*(abs(a) + 1 for a in small_integers(layer)))
            operand = getattr(arrays, spoiled[name])
            for column in range(operand.shape[-1]):
                kept = operand[0, 0, 0, column]
                operand[0, 0, 0, column] = np.inf
                got = run(layer, name, arrays, data_format, algorithm="direct")
                assert_equal(
                    got, expected(layer, name, arrays).astype("float32"), f"{name} {column}"
                )
                operand[0, 0, 0, column] = kept


# Blocks in the wide padding take the general kernel, and the others do not.
@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (1, 2)])
def test_patches_have_the_bits_of_general_tiles(stride, dilation):
    near = depthwise("stencil", (12, 14), stride=stride, dilation=dilation, padding=((1, 1),) * 2)
    far = replace(near, padding=((5, 5),) * 2)
    inner = (..., slice(4 // stride, -4 // stride), slice(4 // stride, -4 // stride))
    arrays = normal(near)
    with tuned(method="stencil"):
        wide = run(far, "forward", arrays, algorithm="direct")
        assert_equal(run(near, "forward", arrays, algorithm="direct"), wide[inner])
        dy = np.zeros(far.y_shape, np.float32)
        dy[inner] = arrays.dy
        wide = run(far, "backprop_input", arrays._replace(dy=dy), algorithm="direct")
        assert_equal(run(near, "backprop_input", arrays, algorithm="direct"), wide)


@pytest.mark.parametrize("taps", [3, 5])
def test_where_the_result_lies_changes_nothing(taps):
    random = np.random.default_rng(0)
    shape, count = (1, 5, 9, 256), 5 * 9 * 256
    memory = random.standard_normal(3 * count, np.float32)
    x = memory[:count].reshape(shape)
    w, bias = random.standard_normal((taps, taps, 1, 256), np.float32), memory[:256].copy()
    wanted = fastconv.conv(x, w, bias, padding="same", groups=256, out=np.empty_like(x))
    for lead in (0, 12, 128):
        out = memory[count + lead : 2 * count + lead].reshape(shape)
        assert_equal(fastconv.conv(x, w, bias, padding="same", groups=256, out=out), wanted)


@pytest.mark.parametrize("padding", ["valid", ((0, 0), (0, 1))], ids=str)
def test_a_filter_as_large_as_its_image(padding):
    check_exact(Layer((5, 5), 5, inputs=1, outputs=1, groups=19, batch=11, padding=padding))


def test_a_long_column_of_taps_on_crowded_rows():
    check_exact(Layer((12, 32), (9, 1), inputs=1, outputs=1, groups=32, batch=1))
