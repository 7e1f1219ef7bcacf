"""The geometry of one convolution layer."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Layer:
    """Every tuple has one entry per spatial axis; padding is the same on both sides."""

    name: str
    family: str
    batch: int
    in_channels: int
    size: tuple[int, ...]
    out_channels: int
    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    groups: int

    @property
    def rank(self) -> int:
        return len(self.size)

    @property
    def span(self) -> tuple[int, ...]:
        """The kernel's extent once dilated."""
        pairs = zip(self.kernel, self.dilation, strict=True)
        return tuple((taps - 1) * dilation + 1 for taps, dilation in pairs)

    @property
    def output_size(self) -> tuple[int, ...]:
        axes = zip(self.size, self.padding, self.span, self.stride, strict=True)
        return tuple((size + 2 * pad - span) // stride + 1 for size, pad, span, stride in axes)

    @property
    def output_padding(self) -> tuple[int, ...]:
        """What a transposed convolution must add to its result to give the input gradient."""
        axes = zip(self.size, self.padding, self.span, self.stride, strict=True)
        return tuple((size + 2 * pad - span) % stride for size, pad, span, stride in axes)

    @property
    def flops(self) -> int:
        """Operations of the plain sum, the same in all three passes."""
        results = self.batch * self.out_channels * math.prod(self.output_size)
        return 2 * results * math.prod(self.kernel) * (self.in_channels // self.groups)
