"""fastconv.compat.onnx against ONNX Runtime, where ONNX's reference operators are wrong."""

import numpy as np
import onnxruntime
import pytest

from support.fronts import assert_same
from support.onnx_nodes import evaluate, one_node, quantized_problem, random_problem


def check(inputs, attributes, operator="ConvTranspose"):
    model, feeds = one_node(operator, inputs, attributes)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    assert_same(evaluate(operator, inputs, attributes), session.run(None, feeds)[0])


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_grouped_transpose(rank):
    random = np.random.default_rng(rank)
    for group in [2, 3] * 5:
        check(*random_problem(random, "ConvTranspose", rank, "NOTSET", group))


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("auto_pad", ["VALID", "SAME_UPPER", "SAME_LOWER"])
def test_output_shape(rank, auto_pad):
    random = np.random.default_rng(rank)
    for _ in range(5):
        inputs, attributes = random_problem(random, "ConvTranspose", rank, auto_pad)
        del attributes["output_padding"]
        whole = evaluate("ConvTranspose", inputs, {**attributes, "auto_pad": "VALID"}).shape[2:]
        crop = random.integers(0, np.subtract(inputs[1].shape[2:], 1) * attributes["dilations"] + 1)
        attributes["output_shape"] = (whole - crop).tolist()
        if auto_pad == "VALID":
            del attributes["auto_pad"]
        check(inputs, attributes)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_conv_integer(rank):
    check(*quantized_problem(np.random.default_rng(rank), rank, "NOTSET"), "ConvInteger")
