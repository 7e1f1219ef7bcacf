"""Lengths and crops of conv_transpose, row by row of the table in docs/layouts.md."""

import itertools

import numpy as np
import pytest

import fastconv
from support import reference
from support.checks import assert_equal
from support.routes import plain_algorithms

PADDINGS = ["valid", "same", "full", (0, 0), (1, 1), (2, 0), (0, 3)]
GEOMETRIES = list(itertools.product([1, 2, 5], [1, 2, 3, 4], [1, 2, 3], [1, 2, 3]))


def table(padding, n, e, stride, op):
    """The documented length and crop."""
    f = (n - 1) * stride + e
    if padding == "valid":
        return (n * stride + max(e - stride, 0) if op is None else f + op), 0
    if padding == "same":
        length = n * stride if op is None else f - 2 * (e // 2) + op
        return length, max(f - length, 0) // 2
    before, after = (e - 1, e - 1) if padding == "full" else padding
    return f - before - after + (op or 0), before


def signal(n, kernel):
    return np.arange(1.0, n + 1).reshape(1, n, 1), 10.0 ** np.arange(kernel).reshape(kernel, 1, 1)


def spelled(padding):
    return padding if isinstance(padding, str) else [padding]


@pytest.mark.parametrize("algorithm", plain_algorithms("backprop_input"))
@pytest.mark.parametrize("padding", PADDINGS, ids=str)
def test_length_table(padding, algorithm):
    for n, kernel, stride, dilation in GEOMETRIES:
        x, w = signal(n, kernel)
        for op in (None, *range(max(stride, dilation))):
            length, crop = table(padding, n, reference.span(kernel, dilation), stride, op)
            options = {"stride": stride, "dilation": dilation, "padding": spelled(padding)}
            if length < 0:
                with pytest.raises(ValueError, match="crops more than there is"):
                    fastconv.conv_transpose(x, w, output_padding=op, **options)
                continue
            wanted = reference.transpose_1d(x.ravel(), w.ravel(), stride, dilation, crop, length)
            shape = fastconv.conv_transpose_output_shape(
                x.shape, w.shape, output_padding=op, **options
            )
            assert shape == (1, length, 1)
            for request in ({"output_padding": op}, {"output_shape": shape}):
                got = fastconv.conv_transpose(x, w, algorithm=algorithm, **request, **options)
                assert_equal(got, wanted.reshape(shape), f"{n=} {kernel=} {request} {options}")


@pytest.mark.parametrize("padding", PADDINGS, ids=str)
def test_output_shape_takes_just_the_table_and_the_forward_inputs(padding):
    for n, kernel, stride, dilation in GEOMETRIES:
        x, w = signal(n, kernel)
        e = reference.span(kernel, dilation)
        listed = {
            table(padding, n, e, stride, op)[0] for op in (None, *range(max(stride, dilation)))
        }
        options = {"stride": stride, "dilation": dilation, "padding": spelled(padding)}
        for length in range(n * stride + e + 4):
            named = isinstance(padding, str)
            pads = reference.pads(padding, length, kernel, stride, dilation) if named else padding
            if length in listed or (length + sum(pads) - e) // stride + 1 == n:
                wanted = reference.transpose_1d(
                    x.ravel(), w.ravel(), stride, dilation, pads[0], length
                )
                got = fastconv.conv_transpose(x, w, output_shape=[length], **options)
                assert got.shape == (1, length, 1)
                assert length in listed or np.array_equal(got.ravel(), wanted)
            else:
                with pytest.raises(ValueError, match=f"output_shape has size {length} on axis 1"):
                    fastconv.conv_transpose(x, w, output_shape=[length], **options)


def test_known_value():
    x, w = np.arange(8.0).reshape(1, 4, 2, 1), np.arange(8.0).reshape(4, 2, 1, 1)
    y = fastconv.conv_transpose(x, w, [8], padding="same")
    assert y.ravel().tolist() == [8, 12, 12, 28, 24, 64, 48, 112]


def test_kernel_shorter_than_the_stride_follows_keras():
    y = fastconv.conv_transpose([[[1], [2], [3]]], [[[1]]], stride=2, padding="same")
    assert y.ravel().tolist() == [1, 0, 2, 0, 3, 0]


def test_channel_order_of_the_filter():
    x, matrix = np.array([1.0, 10.0]), np.array([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])  # (out, in)
    last = fastconv.conv_transpose(x.reshape(1, 1, 2), matrix[None])
    first = fastconv.conv_transpose(x.reshape(1, 2, 1), matrix.T[..., None], data_format="NCW")
    assert last.ravel().tolist() == first.ravel().tolist() == [21, 43, 65]


def test_output_padding_per_axis():
    shape = fastconv.conv_transpose_output_shape(
        (2, 6, 4, 5),
        (6, 2, 3, 3),
        stride=(2, 3),
        padding=1,
        output_padding=(1, 2),
        groups=2,
        data_format="NCHW",
    )
    assert shape == (2, 4, 8, 15)
