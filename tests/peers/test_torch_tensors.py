"""PyTorch's tensors as operands."""

import sys

import ml_dtypes
import numpy as np
import pytest
import torch

import fastconv
from fastconv._arrays.operands import as_array
from fastconv.compat import torch as front
from support.dlpack_arrays import OnlyDLPack
from support.fronts import assert_same, whole_numbers


def test_torch_tensors():
    x = torch.arange(240.0).reshape(2, 4, 5, 6).contiguous(memory_format=torch.channels_last)
    w, bias = torch.ones(3, 4, 2, 2), torch.arange(3.0)
    wanted = fastconv.conv(x.numpy().copy(), w.numpy(), bias.numpy(), data_format="NCHW")
    assert_same(fastconv.conv(x, w, bias, data_format="NCHW"), wanted)
    with pytest.raises(TypeError, match=r"w cannot be made into an array: .*detach"):
        fastconv.conv(x, w.requires_grad_(), data_format="NCHW")


class UnversionedDLPack:
    """An array from before DLPack 1.0."""

    def __init__(self, tensor):
        self.tensor = tensor

    def __dlpack__(self, stream=None):
        return self.tensor.__dlpack__()


@pytest.mark.parametrize("hold", [torch.as_tensor, OnlyDLPack, UnversionedDLPack])
def test_bfloat16(hold):
    random = np.random.default_rng(0)
    shapes = (2, 3, 5, 6), (4, 3, 2, 2), 4
    x, w, bias = (torch.from_numpy(whole_numbers(random, shape)).bfloat16() for shape in shapes)
    x = x.transpose(2, 3)[1:]
    wanted = torch.conv2d(x, w, bias).float().numpy().astype(ml_dtypes.bfloat16)
    assert_same(fastconv.conv(hold(x), hold(w), hold(bias), data_format="NCHW"), wanted)
    assert_same(front.conv2d(hold(x), hold(w), hold(bias)), wanted)
    assert as_array(hold(x), "x").ctypes.data == x.data_ptr()


ONES = torch.ones(1, 1, 1, dtype=torch.bfloat16)


@pytest.mark.parametrize(
    ("tensor", "message"),
    [
        (ONES.clone().requires_grad_(), "detach"),
        (ONES._neg_view(), "resolve_neg"),  # DLPack would drop the sign.
        (ONES.to("meta"), "meta"),
        (ONES.to_sparse(), "to_dense"),
        (ONES.to(torch.float8_e5m2), "Float8"),
    ],
)
def test_tensors_that_cannot_be_read(tensor, message):
    with pytest.raises(TypeError, match=f"x cannot be made into an array: .*{message}"):
        fastconv.conv(tensor, ONES)


def test_bfloat16_without_ml_dtypes(monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    with pytest.raises(TypeError, match="pip install ml_dtypes"):
        fastconv.conv(ONES, ONES)
