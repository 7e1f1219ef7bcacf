"""ResNet-18 in ONNX Runtime, which fuses it into little more than its convolutions."""

import functools
from typing import Any

import numpy as np
from examples import resnet
from onnx import TensorProto, helper, numpy_helper

from bench.harness.jobs import Array, Prepared
from bench.libraries.onnxruntime_adapter import open_session


def prepare_resnet(weights: dict[str, Array], x: Array) -> Prepared:
    """`x` is channels-last."""
    nodes = []
    convolutions = {name: rest for name, *rest in resnet.convolutions()}

    def node(operation: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(nodes)}"
        nodes.append(helper.make_node(operation, inputs, [output], **attributes))
        return output

    def layer(name: str, x: str) -> str:
        normalization, shape, stride = convolutions[name]
        y = node("Conv", x, f"{name}.weight", strides=[stride] * 2, pads=[shape[-1] // 2] * 4)
        parts = (f"{normalization}.{part}" for part in resnet.NORMALIZATION)
        return node("BatchNormalization", y, *parts)

    y = node("Relu", layer("conv1", "x"))
    y = node("MaxPool", y, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for name, _, _, stride in resnet.blocks():
        skip = layer(f"{name}.downsample.0", y) if stride > 1 else y
        y = layer(f"{name}.conv2", node("Relu", layer(f"{name}.conv1", y)))
        y = node("Relu", node("Add", y, skip))
    y = node(
        "Gemm", node("Flatten", node("GlobalAveragePool", y)), "fc.weight", "fc.bias", transB=1
    )

    picture = np.ascontiguousarray(np.moveaxis(x, -1, 1))
    graph = helper.make_graph(
        nodes,
        "resnet18",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, picture.shape)],
        [helper.make_tensor_value_info(y, TensorProto.FLOAT, (len(x), 1000))],
        [numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    call = functools.partial(open_session(graph).run, [y], {"x": picture})
    return Prepared(call, lambda results: results[0], "the whole network")
