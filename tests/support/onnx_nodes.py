"""Models of one ONNX node, and random problems for them."""

from unittest import mock

import numpy as np
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

from fastconv.compat import onnx as front
from support.fronts import integers, whole_numbers


def one_node(operator, inputs, attributes):
    """The model and its feeds."""
    feeds = {f"input{index}": array for index, array in enumerate(inputs)}
    types = [helper.np_dtype_to_tensor_dtype(array.dtype) for array in inputs]
    result = TensorProto.INT32 if operator == "ConvInteger" else types[0]
    graph = helper.make_graph(
        [helper.make_node(operator, list(feeds), ["y"], **attributes)],
        operator,
        [helper.make_tensor_value_info(*pair, None) for pair in zip(feeds, types, strict=True)],
        [helper.make_tensor_value_info("y", result, None)],
    )
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9
    ), feeds


def evaluate(operator, inputs, attributes):
    """The result of fastconv alone, so that the evaluator's own operators hide no fault."""
    with mock.patch.object(front, "load_op", side_effect=NotImplementedError):
        return run(operator, inputs, attributes, front.OPS)


def run(operator, inputs, attributes, new_ops=None):
    model, feeds = one_node(operator, inputs, attributes)
    return ReferenceEvaluator(model, new_ops=new_ops).run(None, feeds)[0]


def random_problem(random, operator, rank, auto_pad, group=1):
    """The inputs and attributes of a Conv or a ConvTranspose."""
    kernel, strides = integers(random, 1, 3, rank), integers(random, 1, 3, rank)
    dilations = integers(random, 1, 2, rank)
    inputs, outputs = integers(random, 1, 2, 2)
    attributes = {"strides": strides, "dilations": dilations, "group": group, "auto_pad": auto_pad}
    if auto_pad == "NOTSET":
        attributes["pads"] = integers(random, 0, 1, 2 * rank)
    if operator == "Conv":
        size, w_shape = integers(random, 5, 6, rank), (group * outputs, inputs, *kernel)
    else:
        size, w_shape = integers(random, 3, 4, rank), (group * inputs, outputs, *kernel)
        attributes["output_padding"] = integers(random, 0, np.subtract(strides, 1), rank)
    shapes = (2, group * inputs, *size), w_shape, group * outputs
    return [whole_numbers(random, shape) for shape in shapes], attributes


def quantized_problem(random, rank, auto_pad):
    """The inputs and attributes of a ConvInteger, with a zero point for each operand."""
    (x, w, _), attributes = random_problem(random, "Conv", rank, auto_pad, group=2)
    shapes = x.shape, w.shape, (), ()
    return [random.integers(0, 256, shape, np.uint8) for shape in shapes], attributes
