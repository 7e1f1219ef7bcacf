"""fastconv.compat.torch against PyTorch."""

import inspect

import numpy as np
import pytest
import torch
from torch.nn import functional, grad

import fastconv
from fastconv.compat import torch as front
from support.fronts import assert_same, integers, whole_numbers

RANKS = pytest.mark.parametrize("rank", [1, 2, 3])


def check(name, *arguments):
    """Passing by position checks the order of the parameters too."""
    theirs = getattr(functional, name, None) or getattr(grad, name)
    tensors = [torch.from_numpy(a) if isinstance(a, np.ndarray) else a for a in arguments]
    actual = getattr(front, name)(*arguments)
    assert_same(actual, theirs(*tensors))
    return actual


def spelled(random, least, most, rank):
    """One value, one in a sequence, or one an axis."""
    values = integers(random, least, most, rank)
    return [values[0], values[:1], tuple(values)][random.integers(3)]


def geometry(random, rank):
    """Stride, padding and dilation."""
    return [spelled(random, *limits, rank) for limits in ((1, 3), (0, 2), (1, 2))]


def operands(random, rank, dtype=np.float32):
    groups, inputs, outputs, batch = integers(random, 1, 3, 4)
    x = whole_numbers(random, (batch, groups * inputs, *integers(random, 7, 9, rank)), dtype)
    w = whole_numbers(random, (groups * outputs, inputs, *integers(random, 1, 4, rank)), dtype)
    return x, w, groups


@RANKS
def test_conv_and_its_gradients(rank):
    random = np.random.default_rng(rank)
    for _ in range(25):
        x, w, groups = operands(random, rank)
        options = (*geometry(random, rank), groups)
        check(f"conv{rank}d", x[0], w, whole_numbers(random, len(w)), *options)
        dy = whole_numbers(random, check(f"conv{rank}d", x, w, None, *options).shape)
        dx = check(f"conv{rank}d_input", x.shape, w, dy, *options)
        check(f"conv{rank}d_weight", x, w.shape, dy, *options)

        # torch.nn.grad itself needs a batch.
        gradient = getattr(front, f"conv{rank}d_input")
        assert_same(gradient(x.shape[1:], w, dy[0], *options), dx[0])
        dw = check(f"conv{rank}d_weight", x[:1], w.shape, dy[:1], *options)
        assert_same(getattr(front, f"conv{rank}d_weight")(x[0], w.shape, dy[0], *options), dw)


@RANKS
@pytest.mark.parametrize("padding", ["same", "valid"])
@pytest.mark.filterwarnings("ignore:Using padding='same' with even kernel")
def test_named_padding(rank, padding):
    random = np.random.default_rng(rank)
    for _ in range(10):
        x, w, groups = operands(random, rank)
        check(f"conv{rank}d", x, w, None, 1, padding, spelled(random, 1, 2, rank), groups)


@RANKS
def test_conv_transpose(rank):
    random = np.random.default_rng(rank)
    for _ in range(25):
        x, w, groups = operands(random, rank)
        x = whole_numbers(random, (*x.shape[: random.integers(2)], len(w), *x.shape[2:]))
        bias = whole_numbers(random, groups * w.shape[1])
        stride, padding, dilation = geometry(random, rank)
        extra = integers(random, 0, np.maximum(stride, dilation) - 1, rank)
        check(f"conv_transpose{rank}d", x, w, bias, stride, padding, extra, groups, dilation)


@RANKS
@pytest.mark.parametrize("batch", [0, 2])
def test_a_transpose_cropped_to_nothing(rank, batch):
    x, w = np.ones((batch, 2, *[2] * rank), np.float32), np.ones((2, 3, *[2] * rank), np.float32)
    assert check(f"conv_transpose{rank}d", x, w, None, 2, 2).shape == (batch, 3, *[0] * rank)


@pytest.mark.parametrize("dtype", ["f2", "f8", "i4", "i8", "u1", "c8", "c16"])
def test_dtypes(dtype):
    random = np.random.default_rng(0)
    x, w, bias = (whole_numbers(random, shape, dtype) for shape in [(2, 3, 5, 6), (3, 3, 2, 3), 3])
    check("conv2d", x, w, bias)
    if np.dtype(dtype).kind in "fc":
        check("conv_transpose2d", x, w, bias)
        check("fold", check("unfold", x, 2), (5, 6), 2)


def test_unfold_and_fold():
    random = np.random.default_rng(0)
    for _ in range(30):
        x, w, _ = operands(random, 2)
        x = x[0] if random.integers(2) else x
        dilation, padding, stride = (
            integers(random, *ends, 2) for ends in ((1, 2), (0, 2), (1, 3))
        )
        columns = check("unfold", x, w.shape[2:], dilation, padding, stride)
        columns = whole_numbers(random, columns.shape)
        check("fold", columns, x.shape[-2:], w.shape[2:], dilation, padding, stride)


def test_empty_batch_tensors_and_packed_filter():
    x, w = np.ones((2, 3, 5, 5), np.float32), np.ones((4, 3, 3, 3), np.float32)
    check("conv2d", x[:0], w)
    check("unfold", x[:0], 3)
    assert_same(front.conv2d(torch.from_numpy(x), fastconv.PackedFilter(w)), check("conv2d", x, w))


@pytest.mark.parametrize("name", front.__all__)
def test_parameter_names_and_defaults(name):
    ours = inspect.signature(getattr(front, name)).parameters
    theirs = getattr(functional, name, None) or getattr(grad, name)
    if inspect.isbuiltin(theirs):  # It has no signature, but its documentation starts with one.
        listed = ", ".join(
            p if v.default is v.empty else f"{p}={v.default}" for p, v in ours.items()
        )
        assert f"{name}({listed})" in theirs.__doc__
    else:
        expected = inspect.signature(theirs).parameters.values()
        assert [(p.name, p.default) for p in ours.values()] == [
            (p.name, p.default) for p in expected
        ]


X, W = np.ones((1, 2, 5, 5)), np.ones((2, 2, 3, 3))


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("conv2d", (X[0, 0], W), "input must have 4 axes, or 3"),
        ("conv2d", (X, W[0]), "weight must have 4 axes"),
        ("conv2d", (X, W, None, 2, "same"), "needs a stride of 1"),
        ("conv2d", (X, W, None, 1, "full"), "padding must be one of"),
        ("conv2d", (X, W, None, 1, -1), "padding must be at least 0"),
        ("conv2d", (X[..., :2], W), "empty result"),
        ("conv2d", (X * 1j, W, [1]), "bias must have shape"),
        ("conv_transpose2d", (X, W, None, 2, 0, 2), "output_padding must be less"),
        ("conv2d_input", ((5, 5), W, X), "input_size must be a whole shape"),
        ("fold", (np.ones((1, 9, 8)), 5, 3), r"must have shape \(N, C \* 9, 9\)"),
    ],
)
def test_bad_arguments(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(front, name)(*arguments)
