"""Operands that other libraries made."""

import numpy as np
import pytest

import fastconv
from layers import assert_equal


def test_a_photograph_with_a_float_filter():
    photograph = np.random.default_rng(0).integers(0, 256, (9, 11, 3), np.uint8)
    # Channels reversed, as between OpenCV and everything else.
    x, w = photograph[None, :, :, ::-1], np.full((3, 3, 1, 3), 0.125, np.float32)
    assert_equal(fastconv.conv(x, w, groups=3), fastconv.conv(x.astype(np.float32), w, groups=3))


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    x = torch.arange(240.0).reshape(2, 4, 5, 6).contiguous(memory_format=torch.channels_last)
    w, bias = torch.ones(3, 4, 2, 2), torch.arange(3.0)
    wanted = fastconv.conv(x.numpy().copy(), w.numpy(), bias.numpy(), data_format="NCHW")
    assert_equal(fastconv.conv(x, w, bias, data_format="NCHW"), wanted)
    with pytest.raises(TypeError, match=r"w cannot be made into an array: .*detach"):
        fastconv.conv(x, w.requires_grad_(), data_format="NCHW")
    with pytest.raises(TypeError, match=r"x cannot be made into an array: .*BFloat16"):
        fastconv.conv(x.bfloat16(), w.detach(), data_format="NCHW")
