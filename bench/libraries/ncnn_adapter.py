"""ncnn, as a network of one layer, whose filter is packed or transformed when it is loaded."""

import tempfile
from pathlib import Path

import ncnn

from bench.harness.jobs import Array, Prepared, UnsupportedError
from bench.workloads.convolution.job import ConvolutionJob
from bench.workloads.layers.cases import Case

_OPTIONS = ncnn.Option()

# ncnn's model files give parameters by number. These are for the width, the height and the depth.
# The padding after an axis is by default the same as that before it.
_AXIS_PARAMETERS = {
    "kernel": (1, 11, 21),
    "dilation": (2, 12, 22),
    "stride": (3, 13, 23),
    "padding": (4, 14, 24),
}
_OUTPUT_PADDING = (18, 19, 20)
_CHANNELS, _FILTER_SIZE, _GROUPS = 0, 6, 7
_FLOAT32_TAG = bytes(4)  # This comes before a filter in a file of weights.


def start(threads: int) -> str:
    _OPTIONS.num_threads = threads
    _OPTIONS.use_vulkan_compute = False
    _OPTIONS.use_fp16_packed = _OPTIONS.use_fp16_storage = _OPTIONS.use_fp16_arithmetic = False
    _OPTIONS.use_bf16_packed = _OPTIONS.use_bf16_storage = False
    return str(ncnn.__version__)


def prepare(job: ConvolutionJob) -> Prepared:
    case = job.case
    if case.pass_name == "backprop_filter":
        raise UnsupportedError("no filter gradient")
    if case.dtype != "float32":
        raise UnsupportedError("set up for float32 only")
    network = _network(case)
    data = case.operand("x" if case.pass_name == "forward" else "dy")
    if case.layer.rank == 1:  # The 2-D layers have more kernels, so 1-D runs at a height of one.
        data = data[:, :, None]
    # The copy owns its memory, and starts each channel at the alignment that the kernels expect.
    source = ncnn.Mat(data, batch_index=0).clone()

    def call() -> ncnn.Mat:
        extractor, result = network.create_extractor(), ncnn.Mat()
        _check(extractor.input("data", source), "take the input")
        _check(extractor.extract("result", result), "run the layer")
        return result

    def read(result: ncnn.Mat) -> Array:
        array: Array = result.numpy(batch_index=0).copy()
        return array.squeeze(2) if case.layer.rank == 1 else array

    return Prepared(call, read)


def _network(case: Case) -> ncnn.Net:
    layer, w = case.layer, case.operand("w")
    if case.pass_name == "backprop_input":
        # Within a group, a transposed layer also lists the channels of its result first.
        w = w.reshape(layer.groups, -1, *w.shape[1:]).swapaxes(1, 2)
    network = ncnn.Net()
    network.opt = _OPTIONS
    _check(network.load_param_mem(_description(case, w.size)), "read the layer")
    with tempfile.TemporaryDirectory() as folder:
        weights = Path(folder, "weights.bin")
        weights.write_bytes(_FLOAT32_TAG + w.tobytes())
        _check(network.load_model(str(weights)), "load the filter")
    return network


def _description(case: Case, filter_size: int) -> str:
    """The text of a model file: the format's mark, the counts of layers and arrays, the layers."""
    layer, forward = case.layer, case.pass_name == "forward"
    kind = "Convolution" if forward else "Deconvolution"
    parameters = {
        _CHANNELS: layer.out_channels if forward else layer.in_channels,
        _FILTER_SIZE: filter_size,
    }
    if layer.groups > 1:
        kind += "DepthWise"  # Despite its name, this takes any groups.
        parameters[_GROUPS] = layer.groups
    if layer.rank == 3:
        kind += "3D"
    per_axis = [
        (numbers, getattr(layer, name), 0 if name == "padding" else 1)
        for name, numbers in _AXIS_PARAMETERS.items()
    ]
    if not forward:
        per_axis.append((_OUTPUT_PADDING, layer.output_padding, 0))
    for numbers, values, neutral in per_axis:
        lifted = (neutral,) * (layer.rank == 1) + values
        parameters.update(zip(numbers, reversed(lifted), strict=False))
    listed = " ".join(f"{number}={value}" for number, value in parameters.items())
    return f"7767517\n2 2\nInput input 0 1 data\n{kind} layer 1 1 data result {listed}\n"


def _check(status: int, action: str) -> None:
    if status:
        raise RuntimeError(f"ncnn could not {action}: status {status}")
