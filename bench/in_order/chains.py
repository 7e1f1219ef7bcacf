"""The convolutions of a network, each fed by the latest earlier result that has the right shape."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from bench.harness.jobs import Array
from bench.workloads.models.architectures import ARCHITECTURES


class Link(NamedTuple):
    """Shapes and filters are in PyTorch's order."""

    source: int | None  # the link whose result it reads, or None for an input of its own
    input_shape: tuple[int, ...]
    output_shape: tuple[int, ...]
    weights: Array
    stride: int
    padding: int
    groups: int
    is_transposed: bool

    @property
    def kind(self) -> str:
        taps = self.weights.shape[-1]
        if self.groups > 1:
            return "depthwise"
        if taps == 1:
            return "1x1"
        return f"3x3 at {self.output_shape[-1]:3}" if (taps, self.stride) == (3, 1) else "strided"

    @property
    def flops(self) -> int:
        pixels = (self.input_shape if self.is_transposed else self.output_shape)[2:]
        return 2 * self.weights.size * math.prod(pixels)

    def own_input(self) -> Array:
        return np.random.default_rng(0).standard_normal(self.input_shape, np.float32)


def chain_of(network: str, side: int) -> list[Link]:
    chain: list[Link] = []
    random = np.random.default_rng(0)

    def record(layer: nn.Conv2d, inputs: tuple[torch.Tensor], output: torch.Tensor) -> None:
        shape = tuple(inputs[0].shape)
        sources = [number for number, link in enumerate(chain) if link.output_shape == shape]
        weights = random.standard_normal(tuple(layer.weight.shape), np.float32)
        weights /= math.sqrt(weights[0].size)
        geometry = layer.stride[0], layer.padding[0], layer.groups, layer.transposed
        chain.append(
            Link(max(sources, default=None), shape, tuple(output.shape), weights, *geometry)
        )

    with torch.device("meta"):
        model = ARCHITECTURES[network]().eval()
        for module in model.modules():
            if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
                module.register_forward_hook(record)
        model(torch.empty(1, 3, side, side))
    return chain
