"""fastconv.compat.onnx against ONNX's node tests and its reference operators."""

import importlib
import itertools

import numpy as np
import pytest
from onnx.backend.test.case import node as node_cases
from onnx.reference import ReferenceEvaluator

from fastconv.compat.onnx import OPS
from support.fronts import assert_same, integers, whole_numbers
from support.onnx_nodes import evaluate, quantized_problem, random_problem, run


@pytest.mark.parametrize("operator", OPS)
def test_onnx_node_tests(operator, monkeypatch):
    monkeypatch.delattr("fastconv.compat.onnx.load_op")  # Nothing may be handed back.
    # Importing a module registers its cases. collect_testcases would import some two hundred.
    importlib.import_module(f"{node_cases.__name__}.{operator.__name__.lower()}")
    cases = [
        case
        for case in node_cases._NodeTestCases
        if [node.op_type for node in case.model.graph.node] == [operator.__name__]
    ]
    assert len(cases) >= (2 if operator.__name__ == "ConvInteger" else 5)
    for case in cases:
        evaluator = ReferenceEvaluator(case.model, new_ops=OPS)
        assert type(evaluator.rt_nodes_[0]) is operator
        for inputs, (expected,) in case.data_sets:
            (actual,) = evaluator.run(None, dict(zip(evaluator.input_names, inputs, strict=True)))
            assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), case.name
            np.testing.assert_allclose(actual, expected, case.rtol, case.atol, err_msg=case.name)


@pytest.mark.parametrize("operator", ["Conv", "ConvTranspose"])
@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("auto_pad", ["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])
def test_random_problems(operator, rank, auto_pad):
    random = np.random.default_rng(rank)
    for _ in range(24 // rank**2):
        # The reference ConvTranspose is wrong with groups, so ONNX Runtime checks those.
        group = int(random.integers(1, 4)) if operator == "Conv" else 1
        problem = random_problem(random, operator, rank, auto_pad, group)
        assert_same(evaluate(operator, *problem), run(operator, *problem))


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"auto_pad": "SAME_UPPER"}, [0, 1, 0, 2, 0, 3]),
        ({"auto_pad": "SAME_LOWER"}, [1, 0, 2, 0, 3, 0]),
        ({"output_shape": [4]}, [0, 2, 0, 3]),
        ({"output_shape": [4], "auto_pad": "SAME_UPPER"}, [1, 0, 2, 0]),
        ({"output_shape": [8]}, [1, 0, 2, 0, 3, 0, 0, 0]),
        ({"output_shape": [5], "pads": [1, 1]}, [1, 0, 2, 0, 3]),
    ],
)
def test_transposed_crops(attributes, expected):
    inputs = [np.float32([[[1, 2, 3]]]), np.float32([[[1]]]), np.float32([10])]
    actual = evaluate("ConvTranspose", inputs, {"strides": [2], **attributes})
    assert_same(actual, np.float32([[expected]]) + 10)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_random_col2im(rank):
    random = np.random.default_rng(rank)
    for dtype in ("f4", "f8", "f2", "i2"):
        size, kernel = random.integers(5, 7, rank), random.integers(1, 4, rank)
        strides, dilations = integers(random, 1, 3, rank), integers(random, 1, 2, rank)
        pads = integers(random, 0, 1, 2 * rank)
        windows = (size + pads[:rank] + pads[rank:] - (kernel - 1) * dilations - 1) // strides + 1
        columns = whole_numbers(random, (2, 2 * kernel.prod(), windows.prod()), dtype)
        problem = (
            [columns, size, kernel],
            {"strides": strides, "dilations": dilations, "pads": pads},
        )
        assert_same(evaluate("Col2Im", *problem), run("Col2Im", *problem))


@pytest.mark.parametrize(
    ("operator", "attributes", "message"),
    [
        ("Conv", {"kernel_shape": [2]}, "kernel_shape is"),
        ("Conv", {"auto_pad": "SAME"}, "auto_pad must be"),
        ("Conv", {"pads": [1]}, "pads must have 2 entries"),
        ("ConvTranspose", {"pads": [4, 4]}, "crop more than"),
        ("ConvTranspose", {"output_shape": [4, 4]}, "output_shape must be"),
    ],
)
def test_bad_attributes(operator, attributes, message):
    with pytest.raises(ValueError, match=message):
        run(operator, [np.ones((1, 1, 5)), np.ones((1, 1, 3))], attributes, OPS)


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("auto_pad", ["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])
def test_conv_integer(rank, auto_pad):
    inputs, attributes = quantized_problem(np.random.default_rng(rank), rank, auto_pad)
    for dtype, count in itertools.product([np.uint8, np.int8], [2, 3, 4]):
        problem = [array.view(dtype) for array in inputs[:count]], attributes
        assert_same(evaluate("ConvInteger", *problem), run("ConvInteger", *problem))


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_a_zero_point_for_each_output_channel(rank):
    ones = [1] * rank
    x, w = np.full((1, 1, *ones), 3, np.uint8), np.full((2, 1, *ones), 10, np.uint8)
    y = evaluate("ConvInteger", [x, w, np.array(5, np.uint8), np.uint8([1, 200])], {})
    assert_same(y, np.int32([-18, 380]).reshape(1, 2, *ones))


@pytest.mark.parametrize("operator", ["Conv", "ConvTranspose"])
def test_an_empty_auto_pad_is_not_set(operator):
    inputs, attributes = random_problem(np.random.default_rng(0), operator, 2, "NOTSET")
    attributes.update(auto_pad="", pads=[1, 0, 0, 1])
    assert_same(evaluate(operator, inputs, attributes), run(operator, inputs, attributes))


def check_as_stock(operator, inputs, attributes):
    assert_same(run(operator, inputs, attributes, OPS), run(operator, inputs, attributes))


@pytest.mark.parametrize("operator", ["Conv", "ConvTranspose", "ConvInteger"])
def test_four_spatial_axes(operator):
    random, dtype = np.random.default_rng(0), "i1" if operator == "ConvInteger" else "f4"
    inputs = [whole_numbers(random, (2, 2, *[n] * 4), dtype) for n in (3, 2)]
    check_as_stock(operator, inputs, {"strides": [1, 2, 1, 1]})


# Before 1.24, the evaluator adds NumPy scalars, which warn as they wrap.
stock_may_wrap = pytest.mark.filterwarnings("ignore:overflow encountered in scalar:RuntimeWarning")


@stock_may_wrap
@pytest.mark.parametrize("operator", ["Conv", "ConvTranspose"])
@pytest.mark.parametrize("dtypes", ["FFF", "QQQ", "bbb", "fdd", "eff"])
def test_dtypes_that_onnx_does_not_list(operator, dtypes):
    random, shapes = np.random.default_rng(0), [(1, 2, 5), (2, 2, 3), 2]
    inputs = [whole_numbers(random, *pair) for pair in zip(shapes, dtypes, strict=True)]
    check_as_stock(operator, inputs, {})


def test_one_bias_for_all_channels():
    check_as_stock("Conv", [np.ones((1, 1, 5)), np.ones((2, 1, 3)), np.ones(1)], {})


@stock_may_wrap
@pytest.mark.parametrize(("rank", "dtype"), [(4, "f4"), (2, "c8"), (2, "c16"), (2, "u8"), (2, "?")])
def test_col2im_of_any_rank_and_dtype(rank, dtype):
    columns = whole_numbers(np.random.default_rng(0), (1, 2**rank, 2**rank), dtype)
    check_as_stock("Col2Im", [columns, np.full(rank, 3), np.full(rank, 2)], {})
