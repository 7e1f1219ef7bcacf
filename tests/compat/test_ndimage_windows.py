"""The rank filters and the morphology of the front for scipy.ndimage, against SciPy itself."""

import warnings

import numpy as np
import pytest
import scipy.ndimage
import scipy.signal

from fastconv._accelerate.image_filters import SCIPY_WRAPS
from fastconv.compat._shared.drop_in import DROP_IN, Declined
from fastconv.compat.scipy import ndimage, signal
from support.fronts import SWITCHED, assert_same, own
from support.image_calls import with_warnings
from support.images import noise
from support.window_calls import WINDOW_FILTERS, WindowArguments, scipy_takes

CROSS = scipy.ndimage.generate_binary_structure(2, 1)


def outcome(function, x, keywords):
    """The result's bytes but for the signs of zeros, or the type of the error."""
    keywords = {
        key: value.copy("K") if key == "output" and hasattr(value, "flat") else value
        for key, value in keywords.items()
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            result = function(x, **keywords)
        except (TypeError, ValueError, RuntimeError) as error:
            return next(
                kind for kind in (TypeError, ValueError, RuntimeError) if isinstance(error, kind)
            )
    if result.dtype.kind == "f":
        result[np.isnan(result)], result[result == 0] = np.nan, 0
    return (
        result.shape,
        result.dtype,
        result.flags.c_contiguous,
        result.flags.owndata,
        result.tobytes(),
    )


def compare(name, rules, seeds, awkward):
    """Returns how many calls were not declined."""
    taken = 0
    for seed in seeds:
        drawn = WindowArguments(name, seed, awkward)
        keywords = drawn.keywords
        if seed % 4 == 0 and (awkward or drawn.x.ndim > 1):
            usual = bool if "binary" in name else drawn.x.dtype
            keywords["output"] = np.ones(
                drawn.x.shape, keywords.get("output", usual), order="CF"[seed % 8 // 4]
            )
        if not scipy_takes(name, keywords) or not (awkward or drawn.x.dtype.isnative):
            continue
        try:
            got = outcome(own(getattr(ndimage, name), rules), drawn.x, keywords)
        except Declined:
            continue
        assert got == outcome(getattr(scipy.ndimage, name), drawn.x, keywords), (
            seed,
            drawn.x.dtype,
            drawn.x.shape,
            keywords,
        )
        taken += 1
    return taken


@pytest.mark.parametrize("name", WINDOW_FILTERS)
def test_the_switch_gives_scipys_bytes_or_declines(name):
    assert compare(name, SWITCHED, range(150), awkward=True) > 30


@pytest.mark.parametrize("name", WINDOW_FILTERS)
def test_a_drop_in_gives_scipys_bytes_where_there_is_nothing_to_correct(name):
    assert compare(name, DROP_IN, range(150, 250), awkward=False) > 40


@pytest.mark.parametrize(
    ("name", "reach"),
    [("median_filter", 5), ("minimum_filter", 5), ("grey_dilation", 5), ("grey_opening", 9)],
)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_nan_reaches_its_own_windows_and_no_others(name, reach, dtype):
    x = noise((40, 50), dtype)
    expected = getattr(scipy.ndimage, name)(x, 5)
    x[20, 20] = expected[20 - reach // 2 : 21 + reach // 2, 20 - reach // 2 : 21 + reach // 2] = (
        np.nan
    )
    assert_same(getattr(ndimage, name)(x, 5), expected)
    with pytest.raises(Declined, match="NaN"):
        own(getattr(ndimage, name), SWITCHED)(x, 5)


def test_a_nan_around_the_image_reaches_its_rim():
    result = ndimage.median_filter(np.ones((6, 7)), footprint=CROSS, mode="constant", cval=np.nan)
    assert_same(result, np.pad(np.ones((4, 5)), 1, constant_values=np.nan))


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_wide_integers_stay_exact(dtype):
    small = np.random.default_rng(0).integers(0, 99, (20, 30)).astype(dtype)
    offset = np.array(np.iinfo(dtype).max - 99, dtype)
    for name in ("median_filter", "maximum_filter", "grey_closing"):
        assert_same(
            getattr(ndimage, name)(small + offset, 3),
            getattr(scipy.ndimage, name)(small, 3) + offset,
        )
        with pytest.raises(Declined, match="rounds"):
            own(getattr(ndimage, name), SWITCHED)(small + offset, 3)


def test_holes_in_a_footprint_on_one_axis_count():
    x, footprint = noise((50,), "f8"), np.array([1, 0, 0, 1, 0, 1, 0])
    expected = scipy.ndimage.median_filter(x[None], footprint=footprint[None])[0]
    assert_same(ndimage.median_filter(x, footprint=footprint), expected)


def test_a_window_many_times_as_long_as_the_image_goes_on_reflecting():
    x = noise((3, 4), "f8")
    expected = scipy.ndimage.median_filter(np.pad(x, 20, "symmetric"), (41, 3))[20:-20, 20:-20]
    assert_same(ndimage.median_filter(x, (41, 3)), expected)


@pytest.mark.parametrize("name", WINDOW_FILTERS)
def test_the_input_may_be_the_output(name):
    x = noise((30, 40), "f8") > 0 if "binary" in name else noise((30, 40), "f8")
    arguments = {"rank_filter": (2, 3), "percentile_filter": (30, 3)}.get(
        name, (CROSS if "binary" in name else 3,)
    )
    expected = getattr(scipy.ndimage, name)(x, *arguments)
    assert getattr(ndimage, name)(x, *arguments, output=x) is x
    assert_same(x, expected)


@pytest.mark.parametrize("cval", [np.inf, -np.inf, 300, -1, 2.7])
@pytest.mark.parametrize("name", ["minimum_filter", "maximum_filter"])
def test_a_box_takes_a_cval_that_the_dtype_cannot_hold(name, cval):
    x = noise((9, 11), "u1")
    for output in (None, "f4", "i2"):
        if not SCIPY_WRAPS and output != "f4":
            continue
        options = {"size": (3, 4), "output": output, "mode": "constant", "cval": cval}
        assert_same(
            own(getattr(ndimage, name))(x, **options), getattr(scipy.ndimage, name)(x, **options)
        )


def test_a_mask_from_an_image_file_may_hold_any_byte():
    truth = noise((40, 50), "f4") > -0.8
    x = (truth * noise((40, 50), "u1").clip(1)).view(bool)
    for iterations in (1, 2, 0):
        got = ndimage.binary_erosion(x, iterations=iterations, mask=x[::-1])
        assert (
            got.tobytes()
            == scipy.ndimage.binary_erosion(
                truth, iterations=iterations, mask=truth[::-1]
            ).tobytes()
        )


@pytest.mark.parametrize(
    "structure", [CROSS, np.ones((3, 3)), [[0, 1, 0], [0, 1, 1], [0, 0, 0]], np.eye(3)]
)
@pytest.mark.parametrize("iterations", [0, 30, 500])
def test_a_front_follows_a_winding_path(structure, iterations):
    maze = np.ones((61, 70), bool)
    maze[1::4, 1:] = maze[3::4, :-1] = False
    for mask in (maze, maze.T, noise((61, 70), "f4") > -0.3):
        seed = np.zeros(mask.shape, bool)
        seed[30, 30] = seed[-1, 0] = True
        expected = scipy.ndimage.binary_dilation(
            seed, structure, iterations, mask, brute_force=True
        )
        assert_same(ndimage.binary_dilation(seed, structure, iterations, mask), expected)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1, 1)], ids=str)
@pytest.mark.parametrize("name", ["median_filter", "grey_opening", "binary_closing"])
def test_images_with_nothing_to_filter(name, shape):
    arguments = (np.ones(shape),) if "binary" in name else (np.ones(shape), 3)
    assert_same(own(getattr(ndimage, name))(*arguments), getattr(scipy.ndimage, name)(*arguments))


IMAGE = np.ones((8, 9))
BAD_CALLS = [
    ("median_filter", (IMAGE,), {}),
    ("median_filter", (IMAGE, 0), {}),
    ("median_filter", (IMAGE, -3), {}),
    ("median_filter", (IMAGE, 2.5), {}),
    ("median_filter", (IMAGE, (3, 3, 3)), {}),
    ("median_filter", (IMAGE + 1j, 3), {}),
    ("median_filter", (IMAGE, 3), {"origin": 2}),
    ("median_filter", (IMAGE, 3), {"mode": "none"}),
    ("median_filter", (IMAGE, 3), {"mode": ["wrap", "wrap"]}),
    ("median_filter", (IMAGE, 3), {"output": np.ones(3)}),
    ("median_filter", (IMAGE,), {"footprint": np.zeros((3, 3))}),
    ("median_filter", (IMAGE,), {"footprint": np.ones(3)}),
    ("rank_filter", (IMAGE, 9, 3), {}),
    ("rank_filter", (IMAGE, 1.5, 3), {}),
    ("percentile_filter", (IMAGE, 101, 3), {}),
    ("minimum_filter", (IMAGE,), {"footprint": np.zeros((3, 3))}),
    ("maximum_filter", (IMAGE, 3), {"axes": (0, 0)}),
    ("maximum_filter1d", (IMAGE, 0), {}),
    ("maximum_filter1d", (IMAGE, 3, 2), {}),
    ("grey_erosion", (IMAGE,), {}),
    ("grey_dilation", (IMAGE, 3), {"cval": "a"}),
    ("morphological_gradient", (IMAGE > 0, 3), {}),
    ("white_tophat", (IMAGE, 3), {"output": np.uint8}),
    ("binary_erosion", (IMAGE, np.ones(3)), {}),
    ("binary_erosion", (IMAGE, np.ones((0, 3))), {}),
    ("binary_erosion", (IMAGE,), {"iterations": 1.5}),
    ("binary_dilation", (IMAGE,), {"mask": np.ones(3)}),
    ("binary_opening", (IMAGE,), {"border_value": 0.5}),
]


@pytest.mark.parametrize(("name", "arguments", "keywords"), BAD_CALLS)
def test_a_bad_call_raises_scipys_type_of_error(name, arguments, keywords):
    expected = outcome(lambda x: getattr(scipy.ndimage, name)(*arguments, **keywords), None, {})
    with pytest.raises(expected):
        own(getattr(ndimage, name))(*arguments, **keywords)


def test_a_size_beside_a_footprint_is_ignored_with_a_warning():
    x = noise((9, 9), "f4")
    got, warned = with_warnings(ndimage.median_filter, x, 5, CROSS)
    assert_same(got, scipy.ndimage.median_filter(x, footprint=CROSS))
    assert warned == ["ignoring size because footprint is set"]


def test_a_structure_that_is_not_flat_goes_to_scipy():
    x, structure = noise((9, 9), "f4"), np.arange(9.0).reshape(3, 3)
    assert_same(
        ndimage.grey_opening(x, structure=structure),
        scipy.ndimage.grey_opening(x, structure=structure),
    )


@pytest.mark.parametrize("dtype", ["u1", "i2", "i8", "f4", "f8"])
@pytest.mark.parametrize("size", [None, 1, 5, (3, 7), (11, 1)], ids=str)
@pytest.mark.parametrize("name", ["medfilt", "medfilt2d"])
def test_the_medians_of_scipy_signal(name, size, dtype):
    x = noise((9, 30), dtype)
    got, wanted = (
        with_warnings(function, x, size)
        for function in (own(getattr(signal, name)), getattr(scipy.signal, name))
    )
    assert_same(got[0], wanted[0])
    assert got[1] == wanted[1]


def test_medfilt_refuses_an_even_size_and_other_dtypes():
    for arguments in [(IMAGE, 4), (IMAGE + 1j, 3), (IMAGE.astype("f2"), 3)]:
        with pytest.raises(ValueError, match=r"odd|not supported"):
            signal.medfilt(*arguments)
