"""Shapes of the kinds that have broken other libraries, and the variations their traits name."""

import json

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import fastconv
from support import DATA, reference
from support.checks import assert_equal, check_exact
from support.layers import FORMATS, Arrays, Layer, normal, small_integers
from support.passes import expected, run
from support.routes import plain_algorithms

pytestmark = pytest.mark.thorough

CASES = {case["name"]: case for case in json.loads((DATA / "awkward_shapes.json").read_text())}
TRANSPOSED = [name for name, case in CASES.items() if case["op"] == "transpose"]


def layer_of(name):
    """A case's forward convolution; for a transposed case, the one whose adjoint it is."""
    case = CASES[name]
    (batch, _, *size), (outputs, inputs, *kernel) = case["x_shape"], case["w_shape"]
    options = {key: case[key] for key in ("stride", "dilation", "padding", "groups")}
    if case["op"] == "transpose":
        axes = zip(size, kernel, case["stride"], case["dilation"], case["padding"], strict=True)
        size = [(n - 1) * s + reference.span(k, d) - sum(pad) for n, k, s, d, pad in axes]
    return Layer(tuple(size), tuple(kernel), inputs, outputs // case["groups"], batch, **options)


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("name", CASES)
def test_all_passes(name):
    check_exact(layer_of(name), dtype=CASES[name]["dtype"])


@pytest.mark.parametrize("algorithm", ["auto", *plain_algorithms("backprop_input")])
@pytest.mark.parametrize("name", TRANSPOSED)
def test_transposed(name, algorithm):
    case, layer = CASES[name], layer_of(name)
    _, w, x = arrays = small_integers(layer, case["dtype"])
    # These cases have output padding only where nothing is cropped, so it appends zeros.
    appended = [(0, 0), (0, 0), *((0, extra) for extra in case["output_padding"])]
    wanted = np.pad(expected(layer, "backprop_input", arrays), appended).astype(x.dtype)
    options = {**layer.options, "output_padding": case["output_padding"], "algorithm": algorithm}
    assert_equal(fastconv.conv_transpose(x, w, data_format="channels_first", **options), wanted)
    last = fastconv.conv_transpose(
        np.moveaxis(x, 1, -1).copy(), np.moveaxis(w, (0, 1), (-1, -2)).copy(), **options
    )
    assert_equal(np.moveaxis(last, -1, 1), wanted)


@pytest.mark.parametrize(
    "name", ["one-pixel-input-mostly-padding", "single-channel-ambiguous-layout"]
)
@pytest.mark.parametrize("odd_stride", [0, -12, 3, 4004])
def test_strides_of_unit_axes_mean_nothing(name, odd_stride):
    def hold(array):
        axes = zip(array.shape, array.strides, strict=True)
        return as_strided(array, strides=[odd_stride if n == 1 else stride for n, stride in axes])

    check_exact(layer_of(name), hold=hold)


def test_column_slices_of_wider_arrays():
    def hold(array):
        return np.stack([np.full_like(array, np.nan), array, np.full_like(array, np.nan)], -1)[
            ..., 1
        ]

    check_exact(layer_of("width-one-column-slices"), hold=hold)


def test_whole_image_kernel_in_bfloat16():
    check_exact(layer_of("whole-image-kernel-half"), dtype="bfloat16")


def test_same_padding_clamps_at_zero():
    explicit, named = (layer_of("same-stride-exceeds-kernel") for _ in range(2))
    named.padding = "same"
    arrays = small_integers(explicit)
    assert_equal(run(named, "forward", arrays), run(explicit, "forward", arrays))


@pytest.mark.parametrize("data_format", FORMATS)
def test_nan_in_a_tail_stays_in_its_sample(data_format):
    layer = layer_of("causal-three-tap-nan-tail")
    arrays = small_integers(layer)
    arrays.x[5, 0, -1] = np.nan
    y = run(layer, "forward", arrays, data_format)
    assert np.argwhere(np.isnan(y)).tolist() == [[5, 0, 20]]


@pytest.mark.parametrize("data_format", FORMATS)
def test_each_sample_alone_equals_its_row(data_format):
    layer = layer_of("batch-size-invariance")
    x, w, dy = arrays = normal(layer)
    whole = run(layer, "forward", arrays, data_format, algorithm="direct")
    for n in range(layer.batch):
        alone = run(layer, "forward", Arrays(x[[n]], w, dy), data_format, algorithm="direct")
        assert_equal(alone, whole[[n]])


@pytest.mark.parametrize("data_format", FORMATS)
@pytest.mark.parametrize(
    "name", ["grad-filter-long-reduction", "grad-filter-1x1-padded-strided-3d"]
)
def test_long_reductions_ignore_the_thread_count(name, data_format):
    layer = layer_of(name)
    results = set()
    for threads in (1, 2, 3, 7):
        fastconv.set_num_threads(threads)
        results.add(run(layer, "backprop_filter", normal(layer), data_format).tobytes())
    assert len(results) == 1
