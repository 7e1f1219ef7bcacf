"""TensorFlow's raw operations, run eagerly on its own tensors."""

import functools
from typing import Any

import tensorflow as tf

from bench.harness.jobs import Array, Prepared, UnsupportedError
from bench.workloads.convolution.job import ConvolutionJob
from bench.workloads.layers.geometry import Layer

_OPERATIONS = {
    "2d": ("Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter"),
    "3d": ("Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2"),
    "depthwise": (
        "DepthwiseConv2dNative",
        "DepthwiseConv2dNativeBackpropInput",
        "DepthwiseConv2dNativeBackpropFilter",
    ),
}


def start(threads: int) -> str:
    tf.config.set_visible_devices([], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    return str(tf.__version__)


def prepare(job: ConvolutionJob) -> Prepared:
    case, layer = job.case, job.case.layer
    kind = _kind(layer)
    if kind != "depthwise" and layer.groups > 1 and case.pass_name != "forward":
        raise UnsupportedError("no grouped gradients on the CPU")
    lift = (1,) * (layer.rank == 1)  # 1-D runs as 2-D of height one.
    shapes = {role: (layer.batch, *lift, *case.shape(role)[1:]) for role in ("x", "dy")}
    shapes["w"] = (*lift, *case.shape("w"))
    if kind == "depthwise":
        shapes["w"] = (*shapes["w"][:2], layer.in_channels, layer.out_channels // layer.groups)

    def tensor(role: str) -> Any:
        return tf.constant(case.operand(role).reshape(shapes[role]))

    def read(result: Any) -> Array:
        role = case.result_role
        return case.to_channels_first(role, result.numpy().reshape(case.shape(role)))

    forward, backprop_input, backprop_filter = _OPERATIONS[kind]
    if case.pass_name == "forward":
        name, operands = forward, {"input": tensor("x"), "filter": tensor("w")}
    elif case.pass_name == "backprop_input":
        name, operands = backprop_input, {"out_backprop": tensor("dy"), "filter": tensor("w")}
        operands["input_sizes"] = tf.constant(shapes["x"])
    else:
        name, operands = backprop_filter, {"out_backprop": tensor("dy"), "input": tensor("x")}
        operands["filter_sizes"] = tf.constant(shapes["w"])
    call = functools.partial(
        getattr(tf.raw_ops, name),
        strides=[1, *lift, *layer.stride, 1],
        dilations=[1, *lift, *layer.dilation, 1],
        **operands,
        **_padding(layer),
    )
    return Prepared(call, read)


def _kind(layer: Layer) -> str:
    if layer.rank == 3:
        return "3d"
    # The depthwise operations ignore dilation.
    depthwise = layer.groups == layer.in_channels > 1 and max(layer.dilation) == 1
    return "depthwise" if depthwise else "2d"


def _padding(layer: Layer) -> dict[str, Any]:
    """A named padding where one is equivalent, since more kernels accept those."""
    if not any(layer.padding):
        return {"padding": "VALID"}
    axes = zip(layer.size, layer.stride, layer.span, layer.padding, strict=True)
    if all(span - 1 - (size - 1) % stride == 2 * pad for size, stride, span, pad in axes):
        return {"padding": "SAME"}
    if layer.rank == 3:
        raise UnsupportedError("no explicit padding in 3-D")
    pads = (0,) * (3 - layer.rank) + layer.padding + (0,)
    return {"padding": "EXPLICIT", "explicit_paddings": [pad for pad in pads for _ in range(2)]}
