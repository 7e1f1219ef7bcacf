"""Valid calls with arguments swapped for arbitrary ones: an answer or a clean exception."""

import inspect
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastconv
from fastconv import _fastconv
from fastconv._arrays import results
from support.layers import Arrays
from support.machines import MIB, TINY_CACHES, tuned
from support.passes import IMAGE_PASSES, PASSES
from support.routes import ALGORITHMS, WAYS

CLEAN = (ValueError, TypeError, MemoryError)
HUGE = (2**16, 2**31 - 1, 2**31, 2**45, 2**59, 2**63 - 1, -(2**63), 2**64, 10**400)

integers = st.integers(-1, 6) | st.sampled_from(HUGE)
arrays = st.builds(
    np.ones,
    st.lists(st.integers(0, 4), max_size=6),
    st.sampled_from(
        ["f2", "f4", ">f4", "f8", "i1", "i8", "u2", "u8", "?", "c8", "O", "U1", "M8[s]"]
    ),
)
words = st.sampled_from(
    [*ALGORITHMS, "same", "full", "causal", "NCHW", "OIHW", "relu6", "", "\0", "\ud800"]
)
oddities = st.sampled_from([None, True, 1.5, math.nan, 1j, b"1", {}, ..., len, range(2**70)])
anything = st.recursive(
    integers | arrays | words | oddities, lambda inner: st.lists(inner, max_size=4), max_leaves=5
)

X, W, DY = (np.ones(shape, np.float32) for shape in [(2, 4, 5, 3), (2, 2, 3, 4), (2, 3, 4, 4)])
VALID = {
    fastconv.conv: (X, W),
    fastconv.conv_backprop_input: (DY, W, X.shape),
    fastconv.conv_backprop_filter: (DY, X, W.shape),
    fastconv.conv_transpose: (DY, W),
    fastconv.im2col: (X, 2),
    fastconv.col2im: (fastconv.im2col(X, 2), X.shape, 2),
    fastconv.conv_output_shape: (X.shape, W.shape),
    fastconv.conv_transpose_output_shape: (DY.shape, W.shape),
    fastconv.PackedFilter: (W,),
}


@pytest.mark.parametrize("function", VALID, ids=lambda function: function.__name__)
@settings(max_examples=60)
@given(st.data())
def test_public_functions(function, monkeypatch, data):
    # Whether a huge result is refused must not depend on the machine's memory.
    monkeypatch.setattr(results, "_IMPOSSIBLE_BYTES", 2**24)
    names = list(inspect.signature(function).parameters)
    changes = data.draw(st.dictionaries(st.sampled_from(names), anything, min_size=1, max_size=2))
    try:
        result = function(**dict(zip(names, VALID[function], strict=False)) | changes)
    except CLEAN as error:
        message = str(error)
    else:
        # Sums of ones are whole, and stale scratch is NaN.
        if isinstance(result, np.ndarray) and result.dtype.kind == "f" and "bias" not in changes:
            assert np.isfinite(result).all()
        return
    assert any(name in message for name in [*names, "kernel", "allocate"]), message


@st.composite
def descriptions(draw, sizes):
    """Arguments of a Convolution, and how to plan it. The sizes need not fit together."""
    rank = draw(st.integers(1, 3))
    steps = st.integers(1, 3) | st.sampled_from([2**16, 2**31 - 1])

    def each(values):
        return [draw(values) for _ in range(rank)]

    description = {
        "kind": _fastconv.Pass[draw(st.sampled_from(list(PASSES)))],
        "dtype": _fastconv.DataType.float32,
        **{name: draw(sizes) for name in ("batch", "groups", "input_channels", "output_channels")},
        **{name: each(sizes) for name in ("input_size", "output_size", "kernel_size")},
        "stride": each(steps),
        "dilation": each(steps),
        "padding_before": each(st.integers(-3, 5) | st.sampled_from([2**31 - 1, -(2**31)])),
        "channels_last": False,
        "filter_axes": list(range(rank + 2)),
        "activation": _fastconv.Activation.none,
        "packed": draw(st.booleans()),
    }
    way = draw(st.sampled_from(WAYS))
    choice = {"algorithm": way.algorithm, "threads": draw(st.sampled_from([1, 3]))}
    return description, choice, draw(st.sampled_from([{}, TINY_CACHES])) | {"method": way.method}


def operation_of(description, choice, tuning):
    with tuned(**tuning):
        return _fastconv.Operation(_fastconv.Convolution(**description), **choice)


def operands(description):
    """The two operands and the result, as `Operation.run` takes them."""
    batch, groups = description["batch"], description["groups"]
    inputs, outputs = description["input_channels"], description["output_channels"]
    shapes = (
        (batch, groups * inputs, *description["input_size"]),
        (groups * outputs, inputs, *description["kernel_size"]),
        (batch, groups * outputs, *description["output_size"]),
    )
    arrays = Arrays(*(np.ones(shape, np.float32) for shape in shapes))
    entry = PASSES[description["kind"].name]
    return [getattr(arrays, role) for role in (*entry.operands, entry.result)]


def sums_of_ones(description):
    """The number of terms in each element of the result, which is a product over the axes."""
    kind, counts = description["kind"].name, np.ones(())
    names = ("input_size", "output_size", "kernel_size", "stride", "dilation", "padding_before")
    for length, outputs, taps, stride, dilation, padding in zip(
        *map(description.get, names), strict=True
    ):
        places = np.arange(outputs)[:, None] * stride + np.arange(taps) * dilation - padding
        terms = places[..., None] == np.arange(length)
        summed = {"forward": (1, 2), "backprop_input": (0, 1), "backprop_filter": (0, 2)}[kind]
        counts = np.multiply.outer(counts, terms.sum(summed))
    depth = {"dy": "input_channels", "x": "output_channels", "w": "batch"}[PASSES[kind].result]
    return counts * description[depth]


def test_the_extension_sums_any_geometry_that_it_accepts():
    summed = []

    @settings(max_examples=250)
    @given(descriptions(st.sampled_from([1, 2, 3, 5, 1, 2, 3, 5, 0])))
    def check(drawn):
        description = drawn[0]
        description["groups"] = max(description["groups"], 1)
        # Only a pass that reads the filter can read it packed.
        description["packed"] &= description["kind"].name in IMAGE_PASSES
        try:
            operation = operation_of(*drawn)
        except ValueError as error:
            if "does not apply" not in str(error):
                raise
            return
        first, second, result = operands(description)
        result[...] = np.nan
        packing = operation.pack(second) if description["packed"] else None
        operation.run(first, second, result, None, packing)
        wanted = np.broadcast_to(sums_of_ones(description), result.shape)
        # Not every method is exact, but a wrong term would be off by 1.
        np.testing.assert_array_equal(np.round(result, 1), wanted)
        summed.append(description)

    check()
    assert len(summed) >= 100


def test_the_extension_plans_absurd_sizes_without_overflow():
    planned = []

    @settings(max_examples=400)
    @given(descriptions(st.sampled_from([1, 1, 1, 2, 3, 17, 2**16, 2**31 - 1, 2**45, 2**58])))
    def check(drawn):
        try:
            operation = operation_of(*drawn)
        except (ValueError, MemoryError):
            return
        assert operation.tasks >= 1
        assert operation.packed_bytes >= 0
        assert 0 <= operation.workspace_bytes <= operation.threads * 16 * MIB
        planned.append(operation)

    check()
    assert len(planned) >= 25


def test_the_extension_refuses_arbitrary_arguments():
    refused = []

    @settings(max_examples=150)
    @given(descriptions(st.integers(1, 3)), st.data())
    def check(drawn, data):
        description, choice, _ = drawn
        arguments = dict(enumerate([*operands(description), None, None]))
        places = [(owner, key) for owner in (description, choice, arguments) for key in owner]
        owner, key = data.draw(st.sampled_from(places))
        owner[key] = data.draw(anything)
        arrays = [array for array in arguments.values() if isinstance(array, np.ndarray)]
        before = [array.copy() for array in arrays]
        try:
            operation_of(*drawn).run(*arguments.values())
        except (*CLEAN, OverflowError):  # That is what len() raises for a huge range.
            assert all(map(np.array_equal, before, arrays))
            refused.append(key)

    check()
    assert len(refused) >= 75
