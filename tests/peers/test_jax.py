"""The JAX front against jax.lax, on whole numbers, whose sums are exact in any order."""

import functools
import inspect

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import fastconv.compat.jax
from fastconv.compat.jax import conv_general_dilated
from support.manual import run_docstrings
from support.processes import isolated

EXACT = lax.Precision.HIGHEST


def numbers(random, shape, dtype="float32"):
    values = random.integers(-2, 3, shape)
    return jnp.asarray(values + 1j * np.flip(values) if "complex" in dtype else values, dtype)


def random_call(seed, dtype="float32"):
    random = np.random.default_rng(seed)
    rank, groups, inputs, outputs = seed % 3 + 1, *random.integers(1, 3, 3).tolist()
    kernel, stride, dilation, data_dilation = random.integers(1, 4, (4, rank))
    # The cases are: no dilated data, dilated data, and that under a stride.
    stride = stride if seed // 3 % 3 != 1 else stride * 0 + 1
    data_dilation = data_dilation if seed // 3 % 3 else None
    size = (kernel - 1) * dilation + random.integers(5, 8, rank)
    padding = random.integers(-2, 8, (rank, 2)).tolist()
    if data_dilation is None and seed % 2:
        padding = ("SAME", "VALID", "SAME_LOWER")[seed // 2 % 3]
    specifications = [tuple(random.permutation(rank + 2).tolist()) for _ in range(3)]
    if seed % 4 == 0:
        specifications = [tuple(range(rank + 2))] * 3
    shapes = (2, groups * inputs, *size), (groups * outputs, inputs, *kernel)
    operands = [
        jnp.moveaxis(numbers(random, shape, dtype), range(rank + 2), axes)
        for shape, axes in zip(shapes, specifications, strict=False)
    ]
    options = {
        "window_strides": stride.tolist(),
        "padding": padding,
        "lhs_dilation": None if data_dilation is None else data_dilation.tolist(),
        "rhs_dilation": dilation.tolist(),
        "dimension_numbers": lax.ConvDimensionNumbers(*specifications),
        "feature_group_count": groups,
        "precision": EXACT,
    }
    return operands, options


def check(transform, operands, options, taken=True):
    ours, theirs = (
        transform(functools.partial(function, **options))
        for function in (conv_general_dilated, lax.conv_general_dilated)
    )
    text = str(jax.make_jaxpr(ours)(*operands))
    assert ("fastconv" in text, "conv_general_dilated" in text) == (taken, not taken)
    same = functools.partial(np.testing.assert_array_equal, strict=True)
    jax.tree.map(same, jax.jit(ours)(*operands), jax.jit(theirs)(*operands))


def with_gradients(function):
    def both(*operands):
        y, pull_back = jax.vjp(function, *operands)
        return y, pull_back(y)

    return both


def test_the_signature_is_that_of_lax():
    ours, theirs = (
        [(p.name, p.default) for p in inspect.signature(function).parameters.values()]
        for function in (conv_general_dilated, lax.conv_general_dilated)
    )
    assert ours == theirs


@pytest.mark.parametrize("seed", range(27))
def test_values_and_gradients(seed):
    check(with_gradients, *random_call(seed, "complex64" if seed % 5 == 4 else "float32"))


@pytest.mark.parametrize("seed", [0, 1, 4])
@pytest.mark.parametrize("axes", [(1, None), (None, 0), (2, 1)])
def test_vmap_of_gradients(seed, axes):
    operands, options = random_call(seed)
    operands = [
        operand if axis is None else jnp.stack([operand, -operand, operand + 1], axis)
        for operand, axis in zip(operands, axes, strict=True)
    ]
    check(lambda function: jax.vmap(with_gradients(function), axes), operands, options)


def test_derivatives_of_the_third_order():
    def transform(function):
        def loss(operands):
            return jnp.sum(function(*operands) ** 2)

        def slope(operands):
            return sum(map(jnp.sum, jax.grad(loss)(operands)))

        return lambda *operands: jax.jvp(jax.grad(slope), (operands,), (operands,))

    check(transform, *random_call(0))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_other_floats_without_jit(dtype):
    with jax.enable_x64():
        operands, options = random_call(1, dtype)
        wanted = lax.conv_general_dilated(*operands, **options)
        for without_jit in (False, True):
            with jax.disable_jit(without_jit):
                got = conv_general_dilated(*operands, **options)
            np.testing.assert_array_equal(got, wanted, strict=True)


@pytest.mark.parametrize(
    ("shapes", "dtype", "options"),
    [
        (((2, 2, 5), (2, 2, 3)), "int32", {}),
        (((2, 2, 5), (2, 2, 3)), "float32", {"batch_group_count": 2}),
        (((2, 2, 5), (2, 2, 3)), "bfloat16", {"preferred_element_type": jnp.float32}),
        (((2, 2, 5), (2, 2, 3)), "float32", {"window_strides": (2**31,)}),
        (((1, 1, 6), (1, 1, 3)), "float32", {"padding": [(-8, 7)]}),
        (((0, 2, 5), (2, 2, 3)), "float32", {}),
        (((1, 1, 3, 3, 3, 3), (1, 1, 2, 2, 2, 2)), "float32", {}),
    ],
)
def test_the_rest_goes_to_lax(shapes, dtype, options):
    operands = [numbers(np.random.default_rng(0), shape, dtype) for shape in shapes]
    options = {"window_strides": (1,) * (len(shapes[0]) - 2), "padding": "SAME", **options}
    check(lambda function: function, operands, options, taken=False)


def test_a_precision_that_names_an_algorithm():
    operands, options = random_call(0)
    check(with_gradients, operands, {**options, "precision": lax.DotAlgorithmPreset.F32_F32_F32})


def test_weakly_typed_operands_give_a_weak_result():
    y = conv_general_dilated(jnp.full((1, 1, 3), 1.0), jnp.full((1, 1, 2), 2.0), (1,), "VALID")
    assert y.tolist() == [[[4, 4]]]
    assert (y * jnp.ones(2, "float16")).dtype == "float16"


@isolated
def test_a_sharded_operand_stays_sharded_under_jit():
    jax.config.update("jax_num_cpu_devices", 2)
    convolve = jax.jit(lambda x: conv_general_dilated(x, jnp.ones((1, 1, 2)), (1,), "VALID"))
    for kind in (jax.sharding.AxisType.Auto, jax.sharding.AxisType.Explicit):
        by_sample = jax.NamedSharding(jax.make_mesh((2,), ("batch",), (kind,)), jax.P("batch"))
        y = convolve(jax.device_put(jnp.arange(6.0).reshape(2, 1, 3), by_sample))
        assert [shard.data.tolist() for shard in y.addressable_shards] == [[[[1, 3]]], [[[7, 9]]]]


def test_errors_are_those_of_lax():
    arguments = jnp.ones((1, 3, 8)), jnp.ones((4, 2, 3)), (1,), "SAME"
    with pytest.raises(ValueError, match="feature") as theirs:
        lax.conv_general_dilated(*arguments)
    with pytest.raises(ValueError, match="feature") as ours:
        conv_general_dilated(*arguments)
    assert str(ours.value) == str(theirs.value)


def test_in_a_flax_layer():
    from flax import linen

    x = jax.random.normal(jax.random.key(0), (2, 9, 9, 16))
    stock = linen.Conv(16, (3, 3))
    ours = linen.Conv(16, (3, 3), conv_general_dilated=conv_general_dilated)
    weights = stock.init(jax.random.key(1), x)
    assert "fastconv" in str(jax.make_jaxpr(ours.apply)(weights, x))
    np.testing.assert_allclose(ours.apply(weights, x), stock.apply(weights, x), atol=1e-4)


def test_the_examples_in_the_docstrings():
    run_docstrings(fastconv.compat.jax)
