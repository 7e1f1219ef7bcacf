"""Operands that other libraries made."""

import ml_dtypes
import numpy as np
import pytest

import fastconv
from support.checks import assert_equal
from support.dlpack_arrays import OnlyDLPack


def test_a_photograph_with_a_float_filter():
    photograph = np.random.default_rng(0).integers(0, 256, (9, 11, 3), np.uint8)
    # Channels reversed, as between OpenCV and everything else.
    x, w = photograph[None, :, :, ::-1], np.full((3, 3, 1, 3), 0.125, np.float32)
    assert_equal(fastconv.conv(x, w, groups=3), fastconv.conv(x.astype(np.float32), w, groups=3))


def test_arrays_that_offer_only_dlpack():
    x, w = np.arange(48.0).reshape(2, 8, 3)[:, ::2], np.arange(12.0).reshape(2, 3, 2)
    bias = np.arange(2.0)
    y = fastconv.conv(x, w, bias)
    assert_equal(fastconv.conv(*map(OnlyDLPack, (x, w, bias))), y)
    assert_equal(fastconv.conv(x, fastconv.PackedFilter(OnlyDLPack(w)), bias), y)
    assert_equal(fastconv.im2col(OnlyDLPack(x), 2), fastconv.im2col(x, 2))


def test_an_array_that_refuses_numpy_but_offers_dlpack():
    class Strict(OnlyDLPack):
        def __array__(self, dtype=None, copy=None):
            raise TypeError("no implicit conversion")

    x = np.arange(3.0).reshape(1, 3, 1)
    assert_equal(fastconv.conv(Strict(x), [[[2.0]]]), 2 * x)
    with pytest.raises(TypeError, match="x cannot be made into an array: no implicit conversion"):
        fastconv.conv(Strict(x.astype(object)), [[[2.0]]])


def test_a_buffer_is_read_before_dlpack():
    class SharedWithDevice(bytearray):
        def __dlpack__(self, **request):
            raise BufferError("on another device")

    assert fastconv.conv([[[1.0]]], [[[2.0]]], SharedWithDevice([3])).item() == 5


def test_a_refused_dlpack_export():
    with pytest.raises(TypeError, match="w cannot be made into an array"):
        fastconv.conv([[[1.0]]], OnlyDLPack(np.ones((1, 1, 1), object)))


@pytest.mark.parametrize(
    "dtype",
    [
        value
        for value in vars(ml_dtypes).values()
        if isinstance(value, type)
        and issubclass(value, np.generic)
        and value is not ml_dtypes.bfloat16
    ],
)
def test_no_other_type_of_ml_dtypes_passes_for_a_supported_one(dtype):
    odd, plain = np.ones((1, 1, 1), dtype), np.ones((1, 1, 1), np.float32)
    calls = {"x": (odd, plain), "w": (plain, odd), "bias": (plain, plain, odd[0, 0])}
    for name, operands in calls.items():
        with pytest.raises(TypeError, match=f"{name} has dtype {odd.dtype}, but must be"):
            fastconv.conv(*operands)
    with pytest.raises(TypeError, match="cols has dtype"):
        fastconv.col2im(odd[None], (1,), 1)
