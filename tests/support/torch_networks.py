"""The networks of examples/ in PyTorch."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_weights

Array = np.ndarray


def tensor(array: Array, data_format: str = "channels_first") -> Tensor:
    """A copy with the same axes, laid out in memory as `data_format` says."""
    last = data_format == "channels_last" and array.ndim == 4
    memory_format = torch.channels_last if last else torch.contiguous_format
    return torch.from_numpy(array).clone(memory_format=memory_format)


def unet_gradients(
    arrays: dict[str, Array], noisy: Array, clean: Array, data_format: str
) -> Callable[[], dict[str, Tensor]]:
    """A function that computes the gradients of the loss."""
    parameters = {name: tensor(a, data_format).requires_grad_() for name, a in arrays.items()}
    x, target = tensor(noisy, data_format), tensor(clean, data_format)

    @torch.enable_grad()
    def step() -> dict[str, Tensor]:
        loss = functional.mse_loss(_unet(parameters, x), target)
        gradients = torch.autograd.grad(loss, list(parameters.values()))
        return dict(zip(parameters, gradients, strict=True))

    return step


def _unet(parameters: dict[str, Tensor], noisy: Tensor) -> Tensor:
    def layer(name: str, x: Tensor, stride: int = 1) -> Tensor:
        x = functional.conv2d(x, parameters[name], stride=stride, padding=1)
        gain, shift = parameters[f"{name}.gain"].flatten(), parameters[f"{name}.shift"].flatten()
        return functional.batch_norm(x, None, None, gain, shift, training=True)

    def block(name: str, x: Tensor) -> Tensor:
        return layer(f"{name}.second", layer(f"{name}.first", x).relu_()).add_(x).relu_()

    x, skips = layer("stem", noisy - 0.5).relu_(), []
    for level in range(sum(name.startswith("up") for name in parameters)):
        skips.append(block(f"encoder{level}", x))
        x = layer(f"down{level}", skips[-1], stride=2).relu_()
    x = block("bottom", x)
    for level, skip in reversed(list(enumerate(skips))):
        x = functional.conv_transpose2d(x, parameters[f"up{level}"], stride=2)
        if x.shape != skip.shape:
            x = x[:, :, : skip.shape[2], : skip.shape[3]]
        x = block(f"decoder{level}", x + skip)
    return noisy + functional.conv2d(x, parameters["head"], parameters["head.bias"])


def resnet18(arrays: dict[str, Array], data_format: str) -> Callable[[Tensor], Tensor]:
    """The network, with its batch normalisations folded in as in the example."""
    weights = {name: torch.from_numpy(array) for name, array in arrays.items()}
    folded = {}
    for name in (name.removesuffix(".weight") for name in weights if weights[name].ndim == 4):
        normalization = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
        parts = ("running_mean", "running_var", "weight", "bias")
        mean, variance, gain, shift = (weights[f"{normalization}.{part}"] for part in parts)
        w = weights[f"{name}.weight"]
        w, bias = fuse_conv_bn_weights(w, None, mean, variance, 1e-5, gain, shift)
        folded[name] = tensor(w.detach().numpy(), data_format), bias.detach()

    def layer(name: str, x: Tensor, stride: int = 1) -> Tensor:
        w, bias = folded[name]
        return functional.conv2d(x, w, bias, stride, w.shape[-1] // 2)

    def network(x: Tensor) -> Tensor:
        x = functional.max_pool2d(layer("conv1", x, 2).relu_(), 3, 2, 1)
        for name in (f"layer{stage}.{index}" for stage in range(1, 5) for index in range(2)):
            projects = f"{name}.downsample.0" in folded
            skip = layer(f"{name}.downsample.0", x, 2) if projects else x
            hidden = layer(f"{name}.conv1", x, 2 if projects else 1).relu_()
            x = layer(f"{name}.conv2", hidden).add_(skip).relu_()
        return functional.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])

    return network
