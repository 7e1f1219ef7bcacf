"""The autograd front. Its operations are affine in each argument, so differences are exact."""

import inspect
import itertools
import pickle

import autograd
import autograd.numpy as anp
import ml_dtypes
import numpy as np
import pytest
from autograd.test_util import check_grads

import fastconv
from fastconv.compat import autograd as front
from support.dlpack_arrays import OnlyDLPack

NAMES = ["conv", "conv_transpose", "conv_backprop_input", "conv_backprop_filter"]


def whole_numbers(random, shape):
    return random.integers(-3, 4, shape).astype(np.float64)


def random_call(name, seed):
    """The arrays of a call, the arguments that follow them, and its options."""
    random = np.random.default_rng(seed)
    rank, groups, inputs, outputs = seed % 3 + 1, *random.integers(1, 3, 3)
    kernel, stride, dilation = random.integers(1, 4, (3, rank))
    size = (kernel - 1) * dilation + random.integers(1, 5, rank)
    paddings = ["valid", "same", "full", random.integers(0, 3, (rank, 2))]
    paddings += ["causal"] * (name != "conv_transpose")
    lengths = dict(zip("OI" + "DHW"[-rank:], [outputs * groups, inputs, *kernel], strict=True))
    letters = "".join(random.permutation(list(lengths)))
    last = random.random() < 0.5
    options = {
        "stride": stride,
        "padding": paddings[seed % len(paddings)],
        "dilation": dilation,
        "groups": groups,
        "data_format": "channels_last" if last else "channels_first",
        "filter_format": letters,
    }
    x = whole_numbers(random, (2, *size, inputs * groups) if last else (2, inputs * groups, *size))
    w = whole_numbers(random, [lengths[letter] for letter in letters])
    y = whole_numbers(random, fastconv.conv_output_shape(x.shape, w.shape, **options))
    arrays, rest = {
        "conv": ([x, w, whole_numbers(random, outputs * groups)], []),
        "conv_transpose": ([y, w, whole_numbers(random, inputs * groups)], []),
        "conv_backprop_input": ([y, w], [x.shape]),
        "conv_backprop_filter": ([y, x], [w.shape]),
    }[name]
    return arrays, rest, options


def check_first_derivatives(name, arrays, rest, options, step=1.0):
    random = np.random.default_rng(0)
    expected = getattr(fastconv, name)(*arrays, *rest, **options)
    g = whole_numbers(random, expected.shape)
    for position, array in enumerate(arrays):

        def call(value, module=front, position=position):
            changed = [*arrays[:position], value, *arrays[position + 1 :]]
            return getattr(module, name)(*changed, *rest, **options)

        direction = whole_numbers(random, array.shape)
        change = (call(array + step * direction, fastconv) - expected) / step
        value, tangent = autograd.make_jvp(call)(array)(direction)
        np.testing.assert_array_equal(value, expected, strict=True)
        np.testing.assert_array_equal(tangent, change, strict=True)
        gradient = autograd.make_vjp(call)(array)[0](g)
        assert gradient.shape == array.shape
        assert np.sum(gradient * direction) == np.sum(g * change)


def check_higher_derivatives(name, arrays, rest, options, order):
    """Every mixture of the two modes, with all arrays varying at once."""
    np.random.seed(0)  # check_grads draws from the global generator.

    def call(arrays):
        return anp.sin(getattr(front, name)(*arrays, *rest, **options))

    check_grads(call, modes=["fwd", "rev"], order=order)(tuple(array / 8 for array in arrays))


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("name", NAMES)
def test_first_derivatives(name, seed):
    check_first_derivatives(name, *random_call(name, seed))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("name", sorted(set(NAMES) - {"conv_transpose"}))
def test_padding_modes(name, seed):
    arrays, rest, options = random_call(name, 3 + seed)
    if mode := ("edge", "reflect", "symmetric", "wrap", None, None, None)[seed % 7]:
        options["padding_mode"] = mode
    elif name != "conv_backprop_input":
        options["padding_value"] = 2
    check_first_derivatives(name, arrays, rest, options)
    check_higher_derivatives(name, arrays, rest, options, order=2)


@pytest.mark.parametrize("factors", [(1 + 2j, 2 - 1j), (1, 2 - 1j), (1 + 2j, 1)])
@pytest.mark.parametrize("name", NAMES)
def test_complex_numbers(name, factors):
    (first, second, *bias), rest, options = random_call(name, 0)
    arrays = [first * factors[0] / 4, second * factors[1] / 4, *bias]
    check_higher_derivatives(name, arrays, rest, options, order=2)


@pytest.mark.parametrize(("seed", "order"), [(0, 3), (1, 2), (3, 2), (4, 2)])
@pytest.mark.parametrize("name", NAMES)
def test_higher_derivatives(name, seed, order):
    check_higher_derivatives(name, *random_call(name, seed), order)


@pytest.mark.parametrize("activation", ["relu", "relu6"])
@pytest.mark.parametrize("seed", [0, 1, 4])
@pytest.mark.parametrize("name", NAMES[:2])
def test_activations(name, seed, activation):
    arrays, rest, options = random_call(name, seed)
    arrays[2] += 0.3125  # Off the corners.
    options["activation"] = activation
    check_first_derivatives(name, arrays, rest, options, step=2.0**-20)
    check_higher_derivatives(name, [8 * arrays[0], *arrays[1:]], rest, options, 2)


def test_slope_is_zero_at_the_corners():
    x, w = np.array([-1.0, 0, 3, 6, 7]).reshape(1, 5, 1), np.ones((1, 1, 1))
    gradient = autograd.elementwise_grad(front.conv)(x, w, activation="relu6")
    assert gradient.ravel().tolist() == [0, 0, 1, 0, 0]


@pytest.mark.parametrize("activation", ["relu", "relu6"])
@pytest.mark.parametrize("name", NAMES[:2])
def test_an_infinite_slope_after_a_flat_activation(name, activation):
    def loss(w):
        y = getattr(front, name)([[[1.0], [-1.0]]], w * np.ones((1, 1, 1)), activation=activation)
        return anp.sum(anp.sqrt(y))

    # Only the last derivative may be forward: autograd's own forward rule for sqrt gives 0 / 0.
    first = autograd.grad(loss)
    with np.errstate(all="ignore"):
        assert first(1.0) == 0.5
        assert autograd.grad(first)(1.0) == autograd.deriv(first)(1.0) == -0.25
        assert autograd.grad(autograd.grad(first))(1.0) == 0.375
        assert autograd.deriv(autograd.grad(first))(1.0) == 0.375


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("bad", [np.inf, np.nan])
@pytest.mark.parametrize(("activation", "flat"), [("relu", -1), ("relu", 0), ("relu6", 7)])
@pytest.mark.parametrize("name", NAMES[:2])
def test_a_flat_activation_stops_any_derivative(name, activation, flat, bad, dtype):
    def call(x):
        return getattr(front, name)(x, np.ones((1, 1, 1), dtype), activation=activation)

    x, direction, expected = np.array([[1, flat], [2, bad], [2, 0]], dtype).reshape(3, 1, 2, 1)
    backward, _ = autograd.make_vjp(call)(x)
    for linear in (backward, lambda tangent: autograd.make_jvp(call)(x)(tangent)[1]):
        np.testing.assert_array_equal(linear(direction), expected, strict=True)
        np.testing.assert_array_equal(autograd.make_vjp(linear)(x)[0](direction), expected)
        np.testing.assert_array_equal(autograd.make_jvp(linear)(x)(direction)[1], expected)


@pytest.mark.parametrize("padding", ["valid", "same", "full", 1, [(2, 0)], [(0, 2)]], ids=str)
def test_every_transposed_length(padding):
    random, checked = np.random.default_rng(0), 0
    for length, kernel, stride, dilation in itertools.product([0, 1, 4], [1, 2, 3], [1, 3], [1, 3]):
        arrays = [whole_numbers(random, shape) for shape in [(1, length, 2), (kernel, 3, 2), 3]]
        choices = [{"output_padding": extra} for extra in [None, *range(max(stride, dilation))]]
        for choice in choices + [{"output_shape": [size]} for size in range(20)]:
            options = {"stride": stride, "dilation": dilation, "padding": padding, **choice}
            try:
                fastconv.conv_transpose(*arrays, **options)
            except ValueError:
                continue
            check_first_derivatives("conv_transpose", arrays, [], options)
            checked += 1
    assert checked > 100


def test_higher_derivatives_at_a_length_that_no_forward_input_has():
    random = np.random.default_rng(0)
    arrays = [whole_numbers(random, shape) for shape in [(1, 3, 2), (2, 3, 2), 3]]
    check_higher_derivatives("conv_transpose", arrays, [], {"dilation": 3, "output_padding": 2}, 3)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_derivatives_keep_their_dtypes(dtype):
    x, w, bias = np.ones((1, 4096, 2), dtype), np.ones((1, 2, 2), dtype), np.ones(2, np.float32)
    backward, y = autograd.make_vjp(front.conv, (0, 1, 2))(x, w, bias)
    gradients = backward(np.ones(y.shape, np.float64))
    for gradient, array, value in zip(gradients, (x, w, bias), (2, 4096, 4096), strict=True):
        assert gradient.dtype == array.dtype
        assert (gradient == value).all()
    assert autograd.make_jvp(front.conv, 2)(x, w, bias)(bias)[1].dtype == dtype


@pytest.mark.parametrize("name", NAMES[:2])
def test_constants_may_be_lists_integers_or_packed(name):
    (x, w, bias), _, options = random_call(name, 1)
    of_x, of_w = (autograd.elementwise_grad(getattr(front, name), index) for index in (0, 1))
    packed = fastconv.PackedFilter(w)
    np.testing.assert_array_equal(of_x(x, packed, bias, **options), of_x(x, w, **options))
    np.testing.assert_array_equal(of_w(x.astype(int).tolist(), w, **options), of_w(x, w, **options))


def test_arrays_may_be_passed_by_name():
    x, w = np.ones((1, 5, 1)), np.ones((2, 1, 1))
    gradient = autograd.grad(lambda b: anp.sum(front.conv(w=w, x=x, bias=b)))(np.zeros(1))
    assert gradient.tolist() == [4]


def test_an_algorithm_of_one_pass_can_be_differentiated():
    arrays, rest, options = random_call("conv_transpose", 1)
    check_first_derivatives("conv_transpose", arrays, rest, {**options, "algorithm": "col2im"})


def test_direct_carries_over_to_the_derivatives():
    random = np.random.default_rng(0)
    x, w = (random.random(shape, np.float32) for shape in [(2, 24, 24, 64), (3, 3, 64, 64)])
    backward, y = autograd.make_vjp(front.conv)(x, w, algorithm="direct")
    expected = fastconv.conv_backprop_input(y, w, x.shape, algorithm="direct")
    np.testing.assert_array_equal(backward(y), expected)


def test_out_is_refused_only_while_differentiating():
    x, w, out = np.ones((1, 5, 1)), np.ones((2, 1, 1)), np.zeros((1, 4, 1))
    with pytest.raises(ValueError, match="out cannot be used"):
        autograd.elementwise_grad(front.conv)(x, w, out=out)
    assert not out.any()
    assert front.conv(x, w, out=out) is out


@pytest.mark.parametrize("name", NAMES)
def test_functions_look_like_the_native_ones(name):
    function = getattr(front, name)
    assert inspect.signature(function) == inspect.signature(getattr(fastconv, name))
    assert pickle.loads(pickle.dumps(function)) is function


def test_a_constant_operand_may_offer_only_dlpack():
    x, w = np.arange(4.0).reshape(1, 4, 1), np.ones((2, 1, 1))
    gradient = autograd.grad(lambda w: front.conv_transpose(OnlyDLPack(x), w).sum())(w)
    assert gradient.ravel().tolist() == [6, 6]
