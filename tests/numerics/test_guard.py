"""The guard: each result of a transform is as good as its own window allows."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import fastconv
from fastconv import _fastconv
from support import reference
from support.checks import assert_equal
from support.layers import FORMATS, Layer, normal
from support.machines import TINY_CACHES, tuned
from support.passes import ACTIVATIONS, IMAGE_PASSES, PASSES, bind, expected, fused, plan, run

BOUND = 1e-5
TYPICAL = Layer((40, 44), inputs=32, outputs=32)
LAYERS = {
    "3x3": Layer((26, 29), inputs=16, outputs=19),
    "2x2": Layer((23, 21), 2, inputs=16, outputs=16),
    "5x5": Layer((21, 22), 5, inputs=21, outputs=16),
    "7x7": Layer((27, 25), 7, inputs=16, outputs=16, batch=1),
    "stride-2": Layer((37, 40), inputs=16, outputs=32, stride=2),
    "4x4-stride-2": Layer((30, 34), 4, inputs=32, outputs=16, stride=2),
    "dilated": Layer((25, 27), inputs=16, outputs=16, dilation=(2, 3)),
    "groups": Layer((14, 18), inputs=16, outputs=16, groups=2, padding="full"),
    "3d": Layer((5, 14, 13), inputs=16, outputs=16, batch=1),
    "wide": Layer((11, 10), inputs=80, outputs=70, batch=1),
    "wrap": Layer((17, 18), inputs=16, outputs=16, padding_mode="wrap"),
    "constant": Layer((17, 18), inputs=16, outputs=16, padding_value=-1e4),
}
KINDS = ("sparse", "masked", "one-signed", "wide-ranged", "steps", "spikes")


def awkward(kind, shape, seed=1):
    """Channels-first data whose size changes from pixel to pixel."""
    rng = np.random.default_rng(seed)
    values, pixels = rng.standard_normal(shape), (shape[0], 1, *shape[2:])

    def in_patches(levels):
        for axis in range(2, len(shape)):
            levels = levels.take(np.arange(shape[axis]) // 5, axis)
        return levels

    if kind == "sparse":
        values *= rng.random(pixels) < 0.02
    elif kind == "masked":
        values *= in_patches(rng.random(pixels) < 0.5)
    elif kind == "one-signed":
        values = abs(values) * in_patches(10.0 ** rng.integers(-3, 3, pixels))
    elif kind == "wide-ranged":
        values *= np.exp(6 * rng.standard_normal(pixels))
    elif kind == "steps":  # Among these are the largest that the guard lets pass.
        values = rng.uniform(0.9, 1, shape) * in_patches(rng.choice([1, 7, 14, 30, 60], pixels))
    else:
        values[rng.random(shape) < 0.01 / shape[1]] = 1e20
    return values.astype(np.float32)


def window_peaks(layer, name, data):
    """The largest magnitude that each result reads."""
    by_group = abs(data).reshape(len(data), layer.groups, -1, *data.shape[2:]).max(2)
    single = replace(layer, inputs=1, outputs=1, padding_value=abs(layer.padding_value))
    peaks = 0
    for tap in np.ndindex(*layer.kernel):
        w = np.zeros(single.w_shape)
        w[(..., *tap)] = 1
        peaks = np.maximum(peaks, PASSES[name].reference(single, by_group, w))
    return peaks.repeat(layer.outputs if name == "forward" else layer.inputs, 1)


def assert_within_bound(layer, name, arrays, got):
    role = PASSES[name].operands[0]
    w = abs(arrays.w.astype(np.float64)).reshape(layer.groups, layer.outputs, layer.inputs, -1)
    norms = w.sum((2, 3) if name == "forward" else (1, 3)).reshape(-1, *[1] * len(layer.size))
    allowed = BOUND * norms * window_peaks(layer, name, getattr(arrays, role))
    assert (abs(got - expected(layer, name, arrays)) <= allowed).all(), (layer, name)


def with_awkward(layer, name, kind):
    arrays, role = normal(layer), PASSES[name].operands[0]
    return arrays._replace(**{role: awkward(kind, getattr(arrays, role).shape)})


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", IMAGE_PASSES)
def test_auto_keeps_the_bound_with_winograd(name, kind, isa):
    arrays = with_awkward(TYPICAL, name, kind)
    for data_format in FORMATS:
        assert plan(bind(TYPICAL, name, arrays, data_format)).algorithm == "winograd"
        assert_within_bound(TYPICAL, name, arrays, run(TYPICAL, name, arrays, data_format))


@pytest.mark.thorough
@pytest.mark.parametrize("algorithm", ["winograd", "fft"])
@pytest.mark.parametrize("shape", LAYERS)
def test_every_kind_of_layer_keeps_the_bound(shape, algorithm, isa):
    layer = LAYERS[shape] if algorithm == "winograd" else replace(LAYERS[shape], stride=1)
    ways = itertools.cycle(itertools.product([{}, TINY_CACHES, {}], FORMATS))
    for name in IMAGE_PASSES:
        for kind, (caches, data_format) in zip(KINDS, ways, strict=False):
            arrays = with_awkward(layer, name, kind)
            with tuned(**caches):
                got = run(layer, name, arrays, data_format, algorithm=algorithm)
            assert_within_bound(layer, name, arrays, got)


def near_identity(w):
    w = w * np.float32(1e-4)
    w[:, :, 0, 0] += np.eye(*w.shape[:2], dtype=np.float32) * np.float32(1.7)
    return w


@pytest.mark.parametrize("change", [near_identity, lambda w: abs(w) - np.float32(0.01)])
@pytest.mark.parametrize("name", IMAGE_PASSES)
def test_filters_whose_sums_round_more_keep_the_bound(name, change, isa):
    arrays = with_awkward(TYPICAL, name, "steps")
    arrays = arrays._replace(w=change(arrays.w))
    assert plan(bind(TYPICAL, name, arrays)).algorithm == "winograd"
    assert_within_bound(TYPICAL, name, arrays, run(TYPICAL, name, arrays))


# Layers whose tiles round most, with the method that gives them those tiles.
ROUGH_TILES = {
    "3x3": ("winograd", Layer((28, 28), inputs=64, outputs=16)),
    "5x5": ("winograd", Layer((28, 28), 5, inputs=32, outputs=16)),
    "4x4-stride-2": ("winograd", Layer((60, 60), 4, inputs=16, outputs=16, stride=2)),
    "7x7": ("winograd", Layer((24, 24), 7, inputs=16, outputs=16, batch=1)),
    "9x9": ("winograd", Layer((20, 20), 9, inputs=16, outputs=16, batch=1)),
    "5x5x5": ("winograd", Layer((6, 12, 12), 5, inputs=16, outputs=16, batch=1)),
    "3x3x3": ("nested_winograd", Layer((12, 12, 12), inputs=32, outputs=16, batch=1)),
}


@pytest.mark.thorough
@pytest.mark.parametrize("shape", ROUGH_TILES)
def test_a_dominant_tap_keeps_the_bound_wherever_it_lies(shape, isa):
    method, layer = ROUGH_TILES[shape]
    arrays = with_awkward(layer, "forward", "steps")
    size = np.array(layer.kernel)
    for tap in (0 * size, size - 1, size // 2, (*(0 * size[1:]), size[-1] // 2)):
        w = arrays.w * np.float32(0.01)
        w[(..., *tap)] *= 100
        with tuned(method=method):
            got = run(layer, "forward", arrays._replace(w=w), algorithm="winograd")
        assert_within_bound(layer, "forward", arrays._replace(w=w), got)


@pytest.mark.thorough
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", IMAGE_PASSES)
def test_three_transformed_axes_keep_the_bound(name, kind, isa):
    method, layer = ROUGH_TILES["3x3x3"]
    arrays = with_awkward(layer, name, kind)
    with tuned(method=method):
        assert_within_bound(layer, name, arrays, run(layer, name, arrays, algorithm="winograd"))


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("name", IMAGE_PASSES)
def test_a_window_of_zeros_gives_exactly_the_bias(name, activation, dtype):
    arrays = with_awkward(TYPICAL, name, "masked")
    empty = window_peaks(TYPICAL, name, getattr(arrays, PASSES[name].operands[0])) == 0
    arrays = arrays._make(array.astype(dtype) for array in arrays)
    bias = np.linspace(-2, 7, 32, dtype=np.float32)
    wanted = np.broadcast_to(ACTIVATIONS[activation](bias)[:, None, None], empty.shape)
    assert empty.mean() > 0.1
    for data_format in FORMATS:
        got = fused(TYPICAL, name, arrays, bias, data_format, activation=activation)
        assert_equal(got[empty], wanted[empty].astype(dtype))


@pytest.mark.parametrize("name", IMAGE_PASSES)
def test_a_packed_filter_is_guarded_too(name):
    arrays = with_awkward(TYPICAL, name, "wide-ranged")
    call = bind(TYPICAL, name, arrays, "channels_first")
    data, w, *rest = call.args
    got = call.func(data, fastconv.PackedFilter(w), *rest, **call.keywords)
    assert_within_bound(TYPICAL, name, arrays, got)


def test_only_the_doubtful_pixels_are_summed_again():
    arrays = normal(TYPICAL)
    before = run(TYPICAL, "forward", arrays)
    arrays.x[0, 0, 13, 13] = 1e9
    changed = (run(TYPICAL, "forward", arrays) != before).any(1)
    assert changed[0, 12:16, 12:16].all()
    assert changed.sum() == 16


@pytest.mark.unsanitized
@pytest.mark.parametrize("kind", ["sparse", "wide-ranged", "spikes"])
@pytest.mark.parametrize("name", PASSES)
def test_the_threads_and_the_batch_sway_no_bit(name, kind):
    layer = Layer((19, 23), inputs=96, outputs=80, batch=3)
    arrays = normal(layer)._replace(
        x=awkward(kind, layer.x_shape), dy=awkward(kind, layer.y_shape, seed=2) / np.float32(1e6)
    )
    arrays.x[1, 5, 3, 4] = arrays.dy[2, 70, 9, 9] = np.inf
    results = []
    for threads in (1, 2, 7, 32):
        fastconv.set_num_threads(threads)
        results.append(run(layer, name, arrays, algorithm="winograd"))
        assert_equal(results[-1], results[0])
    if name in IMAGE_PASSES:
        alone = arrays._replace(x=arrays.x[1:2], dy=arrays.dy[1:2])
        got = run(replace(layer, batch=1), name, alone, algorithm="winograd")
        assert_equal(got, results[0][1:2])


@pytest.mark.parametrize("size", [(700,), (1, 700), (700, 1)])
@pytest.mark.parametrize("taps", [3, 7, 64])
@pytest.mark.parametrize("name", IMAGE_PASSES)
def test_along_a_lone_axis_no_input_sways_a_result_that_does_not_read_it(name, taps, size):
    kernel = tuple(taps if length > 1 else 1 for length in size)
    layer = Layer(size, kernel, inputs=64, outputs=64, padding="valid")
    arrays = normal(layer)
    before = run(layer, name, arrays).reshape(2, 64, -1)
    getattr(arrays, PASSES[name].operands[0]).reshape(2, 64, -1)[..., 503:] += 1
    unread = 503 - (taps - 1) * (name == "forward")
    assert_equal(run(layer, name, arrays).reshape(2, 64, -1)[..., :unread], before[..., :unread])


# Whole and short pieces on four, six and eight points, lattices, and the phases of a stride.
SIGNALS = [
    *(Layer((61,), taps, 16, 19, padding="causal") for taps in (3, 4, 5, 7, 8, 9, 11, 13, 14)),
    Layer((90,), 7, 32, 16, dilation=3),
    Layer((60,), 3, 80, 70, padding_value=-1e4),
    Layer((60,), 9, 16, 16, padding_mode="reflect"),
    Layer((3, 50), (3, 5), 16, 16, padding="valid"),
    Layer((120,), 11, 16, 16, stride=2),
]


def local_tiles(layer, name, arrays, data_format):
    """The result of "auto" where only multiplications count, and whether Winograd gave it."""
    prices = [1e4, 1, 1, *[1e-3] * (len(_fastconv.prices()) - 3)]
    with tuned(prices=_fastconv.Prices(prices)):
        is_winograd = plan(bind(layer, name, arrays, data_format)).algorithm == "winograd"
        return run(layer, name, arrays, data_format), is_winograd


@pytest.mark.parametrize("layer", SIGNALS, ids=lambda layer: f"{layer.size}-{layer.kernel}")
def test_local_tiles_keep_the_bound_and_are_swayed_by_no_other_input(layer, isa):
    taken = 0
    for name, data_format in itertools.product(IMAGE_PASSES, FORMATS):
        role = PASSES[name].operands[0]
        arrays = normal(layer)
        shape = getattr(arrays, role).shape
        before, is_winograd = local_tiles(layer, name, arrays, data_format)
        taken += is_winograd
        for position, value in itertools.product(range(20, 26), (1e9, np.nan)):
            changed = np.zeros(shape, np.float32)
            changed[..., position] = 1
            unread = window_peaks(replace(layer, padding_value=0), name, changed) == 0
            data = np.where(changed, np.float32(value), getattr(arrays, role))
            after, _ = local_tiles(layer, name, arrays._replace(**{role: data}), data_format)
            assert_equal(after[unread], before[unread], f"{name} {position} {value}")
        for kind in KINDS:
            data = arrays._replace(**{role: awkward(kind, shape)})
            assert_within_bound(layer, name, data, local_tiles(layer, name, data, data_format)[0])
    assert taken >= 2


@pytest.mark.parametrize("huge", [1e9, -3e38])
@pytest.mark.parametrize("share", [0.002, 0.05])
@pytest.mark.parametrize("shape", ["3x3", "5x5", "stride-2", "dilated", "groups", "3d"])
def test_a_huge_input_under_zeros_of_dy_does_no_harm(shape, share, huge, isa):
    layer = LAYERS[shape]
    x, _, dy = arrays = normal(layer)
    holes = np.random.default_rng(1).random((len(x), 1, *layer.size)) < share
    holes.flat[holes.size // 3] = True
    dy *= window_peaks(layer, "forward", np.broadcast_to(holes * 1.0, x.shape)) == 0
    wanted = expected(layer, "backprop_filter", arrays)
    allowed = BOUND * reference.backprop_filter(layer, abs(dy), abs(x))
    x[:, ::3] = np.where(holes, huge, x[:, ::3])
    for data_format in FORMATS:
        got = run(layer, "backprop_filter", arrays, data_format, algorithm="winograd")
        assert (abs(got - wanted) <= allowed).all()


@pytest.mark.parametrize("pattern", ["rare", "chequered"])
@pytest.mark.parametrize("data_format", FORMATS)
@pytest.mark.parametrize("shape", ["3x3", "5x5", "3x3x3"])
def test_the_exact_zeros_of_a_filter_gradient_stay_zero(shape, data_format, pattern, isa):
    method, layer = ROUGH_TILES[shape]
    layer = replace(layer, outputs=layer.inputs, batch=4)
    x, _, dy = arrays = normal(layer)
    rng = np.random.default_rng(1)
    if pattern == "rare":  # Half of the channels are nearly dead, as after a ReLU.
        x[:, ::2] *= rng.random(x[:, ::2].shape) < 0.01
        dy *= rng.random(dy.shape) < 0.02
    else:
        for array in (x, dy):
            array *= np.indices(layer.size).sum(0) % 2
    assert plan(bind(layer, "backprop_filter", arrays, data_format)).algorithm == "winograd"
    zeros = expected(layer, "backprop_filter", arrays) == 0
    assert zeros.mean() > 0.1
    with tuned(method=method):
        assert np.mean(run(layer, "backprop_filter", arrays, data_format)[zeros] == 0) >= 0.999
