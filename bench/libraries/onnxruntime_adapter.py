"""ONNX Runtime, with the filter as a constant of the model so that it is packed ahead."""

import functools

import numpy as np
import onnxruntime
from onnx import GraphProto, helper, numpy_helper

from bench.harness.jobs import Prepared, UnsupportedError
from bench.workloads.convolution.job import ConvolutionJob
from bench.workloads.layers.cases import Case

_OPTIONS = onnxruntime.SessionOptions()


def start(threads: int) -> str:
    _OPTIONS.intra_op_num_threads = threads
    _OPTIONS.inter_op_num_threads = 1
    return str(onnxruntime.__version__)


def prepare(job: ConvolutionJob) -> Prepared:
    case = job.case
    if case.pass_name == "backprop_filter":
        raise UnsupportedError("no filter gradient")
    role = "x" if case.pass_name == "forward" else "dy"
    session = open_session(_graph(case, role))
    call = functools.partial(session.run, ["result"], {role: case.operand(role)})
    return Prepared(call, lambda results: results[0])


def open_session(graph: GraphProto) -> onnxruntime.InferenceSession:
    # The model asks for old versions, since the onnx package is often newer than the runtime.
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    providers = ["CPUExecutionProvider"]
    return onnxruntime.InferenceSession(model.SerializeToString(), _OPTIONS, providers=providers)


def _graph(case: Case, role: str) -> GraphProto:
    layer = case.layer
    attributes = {
        "kernel_shape": layer.kernel,
        "strides": layer.stride,
        "pads": layer.padding * 2,
        "dilations": layer.dilation,
        "group": layer.groups,
    }
    operation = "Conv"
    if case.pass_name == "backprop_input":
        operation = "ConvTranspose"
        attributes["output_padding"] = layer.output_padding
    element = helper.np_dtype_to_tensor_dtype(np.dtype(case.dtype))
    return helper.make_graph(
        [helper.make_node(operation, [role, "w"], ["result"], **attributes)],
        layer.name,
        [helper.make_tensor_value_info(role, element, case.shape(role))],
        [helper.make_tensor_value_info("result", element, case.shape(case.result_role))],
        [numpy_helper.from_array(case.operand("w"), "w")],
    )
