"""fastconv.compat.tf against TensorFlow.

What TensorFlow refuses on a CPU is rewritten into what it accepts: channels are moved last, a
dilation becomes zeros between the taps, and groups become zeros between the channels.
"""

import inspect

import numpy as np
import pytest
import tensorflow as tf

import fastconv
from fastconv.compat import tf as front
from fastconv.compat.tf import v1
from support.fronts import assert_same, integers, whole_numbers


def peer(name):
    return getattr(tf.nn, name, None) or getattr(tf.compat.v1.nn, name)


def check(name, *arguments, **options):
    actual = getattr(front, name)(*arguments, **options)
    assert_same(actual, peer(name)(*arguments, **options))
    return actual


def operands(random, rank, groups=1):
    inputs, outputs, batch = integers(random, 1, 3, 3)
    x = whole_numbers(random, (batch, *integers(random, 7, 9, rank), groups * inputs))
    # Three taps or more: TensorFlow's conv3d is wrong for "SAME" with fewer than the stride.
    kernel = integers(random, 3 if rank == 3 else 1, 4, rank)
    return x, whole_numbers(random, (*kernel, inputs, groups * outputs))


def any_padding(random, rank):
    explicit = [[0, 0], *(integers(random, 0, 2, 2) for _ in range(rank)), [0, 0]]
    return ["SAME", "VALID", explicit][random.integers(3 if rank == 2 else 2)]


def spread(w, dilations, groups=1):
    """An undilated, ungrouped filter that does the same, and the index of `w` within it."""
    *kernel, inputs, outputs = w.shape
    taps = [np.arange(k) * d for k, d in zip(kernel, dilations, strict=True)]
    *index, channel, output = np.ix_(*taps, range(inputs), range(outputs))
    index = (*index, output // (outputs // groups) * inputs + channel, output)
    dense = np.zeros((*(tap[-1] + 1 for tap in taps), groups * inputs, outputs), w.dtype)
    dense[index] = w
    return dense, index


def first(value):
    """An array, or a list with an entry an axis, with its channels first."""
    if isinstance(value, np.ndarray):
        return np.moveaxis(value, -1, 1)
    return value if isinstance(value, str) else [value[0], value[-1], *value[1:-1]]


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("channels_first", [False, True])
def test_conv_and_its_gradients(rank, channels_first):
    random = np.random.default_rng(rank)
    letters = "DHW"[-rank:]
    data_format, move = (f"NC{letters}", first) if channels_first else (f"N{letters}C", lambda a: a)
    for _ in range(20):
        (groups,), rates = integers(random, 1, 3, 1), integers(random, 1, 2, rank)
        x, w = operands(random, rank, groups)
        dense, index = spread(w, rates, groups)
        strides, padding = [1, *integers(random, 1, 3, rank), 1], any_padding(random, rank)
        ours = move(strides), move(padding)
        options = {"data_format": data_format, "dilations": move([1, *rates, 1])}

        y = check(f"conv{rank}d", x, dense, strides, padding)
        assert_same(getattr(front, f"conv{rank}d")(move(x), w, *ours, **options), move(y))
        dy = whole_numbers(random, y.shape)
        dx = check(f"conv{rank}d_transpose", dy, dense, x.shape, strides, padding)
        transpose = getattr(front, f"conv{rank}d_transpose")
        assert_same(transpose(move(dy), w, move(x.shape), *ours, **options), move(dx))
        if rank == 2:
            check("conv2d_backprop_input", x.shape[1:3], dense, dy, strides, padding)
            actual = front.conv2d_backprop_input(move(x.shape), w, move(dy), *ours, **options)
            assert_same(actual, move(dx))
            dw = check("conv2d_backprop_filter", x, dense.shape, dy, strides, padding)
            actual = front.conv2d_backprop_filter(move(x), w.shape, move(dy), *ours, **options)
            assert_same(actual, dw[index])


def test_depthwise_and_separable():
    random = np.random.default_rng(0)
    for _ in range(20):
        x, w = operands(random, 2)
        strides, padding = [1, *integers(random, 1, 3, 1) * 2, 1], any_padding(random, 2)
        check("depthwise_conv2d_native", x, w, strides, padding)
        dy = whole_numbers(random, check("depthwise_conv2d", x, w, strides, padding).shape)
        check("depthwise_conv2d_backprop_input", x.shape, w, dy, strides, padding)
        check("depthwise_conv2d_backprop_filter", x, w.shape, dy, strides, padding)
        pointwise = whole_numbers(random, (1, 1, dy.shape[-1], 2))
        y = check("separable_conv2d", x, w, pointwise, strides, padding)
        actual = front.separable_conv2d(
            first(x), w, pointwise, first(strides), first(padding), "NCHW"
        )
        assert_same(actual, first(y))


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_dilated_depthwise(padding):
    random = np.random.default_rng(1)
    for _ in range(10):
        (x, w), rates, ones = operands(random, 2), integers(random, 1, 2, 2), [1] * 4
        y = check("depthwise_conv2d", x, w, ones, padding, dilations=rates)
        assert_same(front.depthwise_conv2d(x, w, ones, padding, rate=rates), y)
        pointwise = whole_numbers(random, (1, 1, y.shape[-1], 2))
        y = check("separable_conv2d", x, w, pointwise, ones, padding, dilations=rates)
        assert_same(front.separable_conv2d(x, w, pointwise, ones, padding, rate=rates), y)

        # TensorFlow is wrong with a stride as well, and its gradients ignore dilations.
        dense, index = spread(w, rates)
        options, dilations = ([1, 2, 2, 1], padding, "NHWC"), [1, *rates, 1]
        y = check("depthwise_conv2d", x, dense, *options)
        assert_same(front.depthwise_conv2d(x, w, *options, rates), y)
        dy = whole_numbers(random, y.shape)
        dx = check("depthwise_conv2d_backprop_input", x.shape, dense, dy, *options)
        assert_same(front.depthwise_conv2d_backprop_input(x.shape, w, dy, *options, dilations), dx)
        dw = check("depthwise_conv2d_backprop_filter", x, dense.shape, dy, *options)
        actual = front.depthwise_conv2d_backprop_filter(x, w.shape, dy, *options, dilations)
        assert_same(actual, dw[index])


def test_argument_forms():
    random = np.random.default_rng(2)
    x, w = whole_numbers(random, (2, 7, 8, 4)), whole_numbers(random, (3, 2, 4, 4))
    for steps in (2, [2], (2, 1), [1, 1, 2, 1]):
        check("conv2d", x, w, steps, "SAME")
        check("conv2d", x, w, 1, "VALID", None, steps)
    check("conv1d", x[0], w[0], 2, "SAME", "NHWC")
    check("conv1d", x, w[0], [2], "SAME")  # extra batch axes
    check("conv2d", np.stack([x, -x, x]), w, 1, "SAME")
    check("conv2d", x[:0], w, 1, "SAME")
    check("conv2d", x, w[:, :, :2], 1, "SAME")  # groups
    y = check("conv2d", x, w.astype(np.float64), 1, "SAME")
    assert_same(front.conv2d(tf.constant(x), fastconv.PackedFilter(w), 1, "SAME"), y)
    assert_same(front.conv2d(x, tf.Variable(w), 1, "SAME"), y)
    check("conv2d_transpose", y, w, tf.shape(x), 1)
    check("conv2d_transpose", y, w, tf.TensorShape(x.shape), 1)
    options = {"filters": w, "out_backprop": y, "strides": [1] * 4, "padding": "SAME"}
    check("conv2d_backprop_input", x.shape, **options)
    for dtype in (np.float16, np.float64, np.int32):
        check("conv2d", x.astype(dtype), w.astype(dtype), 1, "SAME")


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_functions_of_any_rank(rank):
    random = np.random.default_rng(rank)
    x, w = operands(random, rank)
    check("convolution", x, w)
    check("convolution", x, w, padding="SAME", dilations=[2] * rank)
    dy = whole_numbers(random, check("convolution", x, w, 2, "SAME").shape)
    check("conv_transpose", dy, w, x.shape, 2)
    check("conv_transpose", dy, w, tf.shape(x), 2)
    if rank == 3:
        for name in ("conv3d_backprop_filter", "conv3d_backprop_filter_v2"):
            check(name, x, w.shape, dy, [1, 2, 2, 2, 1], "SAME")


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_atrous(padding):
    random = np.random.default_rng(0)
    for rate in [1, 2] * 4:
        x, w = operands(random, 2)
        dy = whole_numbers(random, check("atrous_conv2d", x, w, rate, padding).shape)
        check("atrous_conv2d_transpose", dy, w, x.shape, rate, padding)


def parameters(function):
    return [
        (p.name, tuple(p.default) if isinstance(p.default, list) else p.default)
        for p in inspect.signature(function).parameters.values()
        if p.kind is not p.KEYWORD_ONLY
    ]


@pytest.mark.parametrize("name", front.__all__)
def test_parameter_names_and_defaults(name):
    assert parameters(getattr(front, name)) == parameters(peer(name))
    assert parameters(getattr(v1, name)) == parameters(getattr(tf.compat.v1.nn, name))


def test_no_convolution_is_missing():
    theirs = {name for name in [*dir(tf.nn), *dir(tf.compat.v1.nn)] if "conv" in name}
    assert theirs - {"quantized_conv2d"} == set(front.__all__) == set(v1.__all__)


OLDER_NAMES = {
    "value": "input",
    "filter": "filters",
    "rate": "dilations",
    "dilation_rate": "dilations",
}


def keyword_values(name):
    """A valid value for each parameter that a function may have, under its current name."""
    random, rank = np.random.default_rng(0), 1 if "1d" in name else 3 if "3d" in name else 2
    x, w = (whole_numbers(random, shape) for shape in [(1, *[5] * rank, 1), (*[3] * rank, 1, 1)])
    dilates = name.startswith("atrous") or name in (
        "conv1d",
        "conv2d",
        "convolution",
        "depthwise_conv2d",
        "separable_conv2d",
    )
    return {
        **dict.fromkeys(["input", "out_backprop"], x),
        **dict.fromkeys(["filters", "depthwise_filter"], w),
        **dict.fromkeys(["output_shape", "input_sizes"], x.shape),
        **dict.fromkeys(["stride", "strides"], (1,) * x.ndim),
        "pointwise_filter": np.full((1, 1, 1, 1), 2, np.float32),
        "filter_sizes": w.shape,
        "padding": "SAME",
        "data_format": f"N{'DHW'[-rank:]}C",
        "dilations": 2 if name.startswith("atrous") else [2] * rank if dilates else [1] * x.ndim,
        "use_cudnn_on_gpu": False,
        "name": "layer",
    }


@pytest.mark.parametrize("name", front.__all__)
def test_every_keyword_of_v1(name):
    theirs, values = getattr(tf.compat.v1.nn, name), keyword_values(name)
    names = list(inspect.signature(theirs).parameters)
    # Where an argument has two names, the first in the signature is tried, and then the last.
    by_meaning = [{OLDER_NAMES.get(n, n): n for n in order} for order in (names[::-1], names)]
    first_names, last_names = ({n: values[m] for m, n in pick.items()} for pick in by_meaning)
    expected = theirs(**first_names)
    assert_same(getattr(v1, name)(*map(first_names.get, names)), expected)
    assert_same(getattr(front, name)(**first_names), expected)
    assert_same(getattr(front, name)(**last_names), expected)
    assert_same(getattr(v1, name)(**{**dict.fromkeys(names), **last_names}), expected)


X, W = np.ones((1, 5, 5, 2)), np.ones((3, 3, 2, 2))


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("conv2d", (X, W, [2, 1, 1, 1], "SAME"), "strides must be 1 on the batch and channel"),
        ("conv2d", (X, W, 1, "SAME", "NCHW", [1, 2, 2, 1]), "dilations must be 1 on the batch"),
        ("conv2d", (X, W, [1, 1, 1], "SAME"), "1 or 2 or 4 of them"),
        ("conv2d", (X, W, 1, [[1, 1]] * 4), r"padding must be \(0, 0\) on the batch"),
        ("conv2d", (X, W, 1, "same"), "padding must be 'SAME', 'VALID' or 4"),
        ("conv2d", (X, W, 1, "SAME", "NWC"), "data_format must be"),
        ("conv2d", (X, W, 1, "SAME", "NCHW"), "input has 5 channels"),
        ("conv2d", (X[0], W, 1, "SAME"), "input must have 4 axes"),
        ("conv1d", (X, W, 1, "SAME"), "filters must have 3 axes"),
        ("conv2d_transpose", (X, W, (5, 5), 1), "output_shape must be a whole shape"),
        ("conv_transpose", (X, W, (5, 5), 1), "3, 4 or 5 entries"),
        ("convolution", (X, W[0, 0]), "filters must have 3, 4 or 5 axes"),
        ("depthwise_conv2d", (X, W[:, :, :1], 1, "SAME"), "calls for 1"),
        ("separable_conv2d", (X, W, W, 1, "SAME"), "pointwise_filter must have shape"),
    ],
)
def test_bad_arguments(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(front, name)(*arguments)
