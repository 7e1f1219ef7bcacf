"""The jobs of the models suite. Only running one imports its framework."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.harness.jobs import Array, Prepared

# The side of each network's images, and its batch in training.
TORCH_NETWORKS = {
    "resnet18": (224, 8),
    "resnet50": (224, 4),
    "mobilenet-v2": (224, 8),
    "vgg16": (224, 4),
    "unet": (128, 4),
}


@dataclass(frozen=True)
class TorchJob:
    network: str
    side: int
    batch: int
    training: bool
    switched: bool
    flops: float = 1.0  # Both sides do the same work, and much of it is not convolution.

    @property
    def tolerance(self) -> float:
        # Rounding flips a few ReLUs, which moves the first layer's gradient by far more.
        return 5e-2 if self.training else 1e-3

    def prepare(self) -> Prepared:
        from bench.workloads.models import torch_steps

        return torch_steps.prepare(self)

    def expected(self) -> Array:
        from bench.workloads.models import torch_steps

        return torch_steps.expected(self)


@dataclass(frozen=True)
class JaxJob:
    """The gradient of the filters of a stack of 3x3 layers with ReLU, channels-last."""

    shape: tuple[int, int, int, int]
    layers: int
    switched: bool
    tolerance: float = 1e-2

    @property
    def flops(self) -> float:
        return 18.0 * float(np.prod(self.shape)) * self.shape[-1] * (3 * self.layers - 1)

    def prepare(self) -> Prepared:
        import jax

        convolve = jax.lax.conv_general_dilated
        if self.switched:
            from fastconv.compat.jax import conv_general_dilated as convolve

        def loss(filters: Any, x: Any) -> Any:
            for w in filters:
                x = jax.nn.relu(
                    convolve(x, w, (1, 1), "SAME", None, None, ("NHWC", "HWIO", "NHWC"))
                )
            return (x**2).mean()

        random, channels = np.random.default_rng(0), self.shape[-1]
        filters = random.standard_normal((self.layers, 3, 3, channels, channels), np.float32)
        x = random.standard_normal(self.shape, np.float32)
        operands = jax.device_put((list(filters * (2 / 9 / channels) ** 0.5), x))
        gradient = jax.jit(jax.grad(loss)).lower(*operands).compile()
        return Prepared(lambda: jax.block_until_ready(gradient(*operands)), np.stack)

    def expected(self) -> Array:
        stock = JaxJob(self.shape, self.layers, switched=False).prepare()
        return stock.read(stock.call())
