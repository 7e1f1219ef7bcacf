"""OpenVINO, with the filter as a constant of the model so that it is packed ahead."""

import functools
import sys

from bench.harness.jobs import Prepared, UnsupportedError
from bench.workloads.convolution.job import ConvolutionJob
from bench.workloads.layers.cases import Case

# OpenVINO imports its model converter if it can, and that import reports usage over the network.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]

import openvino  # noqa: E402
from openvino import opset13  # noqa: E402

# Without the first hint, a CPU that has bfloat16 instructions would compute in that type.
_SETTINGS: dict[str, object] = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
_CORE = openvino.Core()


def start(threads: int) -> str:
    _SETTINGS["INFERENCE_NUM_THREADS"] = threads
    # By default it takes one thread a core, which may be fewer than the other libraries get.
    _SETTINGS["ENABLE_HYPER_THREADING"] = True
    return str(openvino.__version__).partition("-")[0]


def prepare(job: ConvolutionJob) -> Prepared:
    case = job.case
    if case.pass_name == "backprop_filter":
        raise UnsupportedError("no filter gradient")
    if case.dtype != "float32":
        raise UnsupportedError("set up for float32 only")
    data = case.operand("x" if case.pass_name == "forward" else "dy")
    request = _CORE.compile_model(_model(case, data.shape), "CPU", _SETTINGS).create_infer_request()
    call = functools.partial(request.infer, [data], share_inputs=True, share_outputs=True)
    return Prepared(call, lambda results: results[0])


def _model(case: Case, data_shape: tuple[int, ...]) -> openvino.Model:
    layer, w = case.layer, case.operand("w")
    grouped = layer.groups > 1
    if grouped:
        w = w.reshape(layer.groups, -1, *w.shape[1:])
    attributes = {
        "strides": layer.stride,
        "pads_begin": layer.padding,
        "pads_end": layer.padding,
        "dilations": layer.dilation,
    }
    if case.pass_name == "forward":
        operation = opset13.group_convolution if grouped else opset13.convolution
    else:
        operation = (
            opset13.group_convolution_backprop_data
            if grouped
            else opset13.convolution_backprop_data
        )
        attributes["output_padding"] = layer.output_padding
    data = opset13.parameter(data_shape, openvino.Type.f32)
    return openvino.Model([operation(data, opset13.constant(w), **attributes)], [data])
