"""One pass of one layer in one format, and the operands that every library gets for it."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from bench.harness.jobs import Array
from bench.workloads.layers.geometry import Layer

PASSES = ("forward", "backprop_input", "backprop_filter")
FORMATS = ("channels_last", "channels_first")
VALUES = ("zero-mean", "relu")

# Operands repeat a block of random values, which is far quicker than drawing them all.
# The lengths are distinct primes, so the repeats line up neither with an axis nor with each other.
_PERIODS = {"x": 1_000_003, "w": 1_000_033, "dy": 1_000_037}


@dataclass(frozen=True)
class Case:
    layer: Layer
    pass_name: str
    data_format: str
    dtype: str = "float32"
    values: str = "zero-mean"

    @property
    def channels_last(self) -> bool:
        return self.data_format == "channels_last"

    @property
    def result_role(self) -> str:
        """The tensor ("x", "w" or "dy") whose shape the result has."""
        return {"forward": "dy", "backprop_input": "x", "backprop_filter": "w"}[self.pass_name]

    def shape(self, role: str) -> tuple[int, ...]:
        """Filters are HWIO with channels-last data and OIHW with channels-first."""
        layer = self.layer
        if role == "w":
            inputs = layer.in_channels // layer.groups
            if self.channels_last:
                return (*layer.kernel, inputs, layer.out_channels)
            return (layer.out_channels, inputs, *layer.kernel)
        size = layer.size if role == "x" else layer.output_size
        channels = layer.in_channels if role == "x" else layer.out_channels
        if self.channels_last:
            return (layer.batch, *size, channels)
        return (layer.batch, channels, *size)

    def operand(self, role: str) -> Array:
        """A new array, with the same contents in every process."""
        block = _random_block(role, self.dtype, self.values == "relu" and role != "w")
        shape = self.shape(role)
        return np.resize(block[: math.prod(shape)], shape)

    def to_channels_first(self, role: str, array: Array) -> Array:
        """A view of `array` with its axes in NCHW or OIHW order."""
        if not self.channels_last:
            return array
        if role == "w":
            return np.moveaxis(array, (-1, -2), (0, 1))
        return np.moveaxis(array, -1, 1)


@functools.cache
def _random_block(role: str, dtype: str, rectified: bool) -> Array:
    period = _PERIODS[role]
    block = np.random.default_rng(period).uniform(-1, 1, period)
    return (np.maximum(block, 0) if rectified else block).astype(dtype)
