"""A whole step of each network: the example's own code, or the same network in a peer."""

import functools
from dataclasses import dataclass

import autograd
import numpy as np
from examples import resnet, unet

from bench.harness.jobs import Array, Prepared
from bench.workloads.networks import passes

Arrays = dict[str, Array]


@dataclass(frozen=True)
class TrainingJob:
    """The U-Net's loss and gradients. Only PyTorch reads `data_format`."""

    library: str
    data_format: str
    flops = float(sum(case.layer.flops for case in passes.unet_training("channels_first")))
    # Rounding changes the sign of a few inputs to a ReLU. Its derivative then jumps between 0 and
    # 1, so the gradients differ by much more than the rounding itself.
    tolerance = 1e-2

    def prepare(self) -> Prepared:
        operands = training_operands()
        if self.library == "fastconv":
            return Prepared(functools.partial(autograd.grad(unet.loss), *operands), _sample)
        from bench.workloads.networks import torch_networks

        step = torch_networks.unet_gradients(*operands, self.data_format)
        return Prepared(step, _sample)

    def expected(self) -> Array:
        return _expected_gradients()


@dataclass(frozen=True)
class InferenceJob:
    """ResNet-18's logits. Only PyTorch reads `data_format`."""

    library: str
    data_format: str
    flops = float(sum(case.layer.flops for case in passes.resnet_inference("channels_last")))
    tolerance = 2e-4

    def prepare(self) -> Prepared:
        weights, x = inference_operands()
        if self.library == "fastconv":
            return Prepared(functools.partial(resnet.ResNet18(weights), x), lambda pair: pair[0])
        if self.library == "onnxruntime":
            from bench.workloads.networks import onnx_network

            return onnx_network.prepare_resnet(weights, x)
        from bench.workloads.networks import torch_networks

        network = torch_networks.resnet18(weights, self.data_format)
        picture = torch_networks.tensor(np.moveaxis(x, -1, 1), self.data_format)
        return Prepared(functools.partial(network, picture), np.asarray)

    def expected(self) -> Array:
        return _expected_logits()


@functools.cache
def training_operands() -> tuple[Arrays, Array, Array]:
    """The parameters, a noisy batch and the clean one."""
    random = np.random.default_rng(0)
    clean = random.random((passes.UNET_BATCH, 3, passes.UNET_SIZE, passes.UNET_SIZE), np.float32)
    parameters = unet.initial_parameters(passes.UNET_WIDTH, passes.UNET_DEPTH, random)
    return parameters, unet.noised(clean, random), clean


@functools.cache
def inference_operands() -> tuple[Arrays, Array]:
    """Random weights that keep every layer's values near 1, and a channels-last picture."""
    random, weights = np.random.default_rng(0), {}
    for name, shape in resnet.weight_shapes().items():
        values = random.random(shape, np.float32) - 0.5
        if len(shape) > 1:
            values *= (12 / values[0].size) ** 0.5
        elif name.endswith(("weight", "running_var")):
            values += 1
        weights[name] = values
    return weights, random.standard_normal((1, resnet.SIZE, resnet.SIZE, 3), np.float32)


@functools.cache
def _expected_gradients() -> Array:
    parameters, noisy, clean = training_operands()
    return _sample(autograd.grad(unet.loss)(_wide(parameters), noisy.astype(np.float64), clean))


@functools.cache
def _expected_logits() -> Array:
    weights, x = inference_operands()
    return resnet.ResNet18(_wide(weights))(x)[0]


def _wide(arrays: Arrays) -> Arrays:
    return {name: array.astype(np.float64) for name, array in arrays.items()}


def _sample(gradients: Arrays) -> Array:
    return np.concatenate([np.asarray(gradients[name]).flat[::101] for name in sorted(gradients)])
