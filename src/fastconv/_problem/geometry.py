"""Lengths and paddings along one spatial axis, forward and transposed."""

from typing import NamedTuple

from .arguments import LIMIT, integer, per_axis, show
from .border import MODES
from .options import Options
from .types import Shape

_PADDING_NAMES = ("valid", "same", "full", "causal")


class AxisGeometry(NamedTuple):
    """How the filter moves along one axis."""

    kernel: int
    stride: int
    dilation: int
    padding: str | tuple[int, int]

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    @property
    def output_padding_limit(self) -> int:
        """The least `output_padding` that is too large."""
        return max(self.stride, self.dilation)

    def pads(self, length: int) -> tuple[int, int]:
        """The padding before and after an input of this length."""
        if not isinstance(self.padding, str):
            return self.padding
        reach = self.span - 1
        if self.padding == "same":
            total = max(self.covered(-(-length // self.stride)) - length, 0)
            pads = total // 2, total - total // 2
        else:
            pads = {"valid": (0, 0), "full": (reach, reach), "causal": (reach, 0)}[self.padding]
        if max(pads) > LIMIT:
            raise ValueError(
                f"padding={self.padding!r} comes to {max(pads)} with {self.kernel} taps and "
                f"dilation {self.dilation}, but paddings must be at most {LIMIT}"
            )
        return pads

    def covered(self, outputs: int) -> int:
        """How much padded input so many outputs read. This is the uncropped transposed length."""
        return (outputs - 1) * self.stride + self.span

    def output_length(self, length: int) -> int:
        """The forward convolution's length, which is negative if the input is too short."""
        return (length + sum(self.pads(length)) - self.span) // self.stride + 1

    def input_lengths(self, outputs: int) -> range:
        """Every input length whose forward convolution has this length."""
        if self.padding == "same":
            least = (outputs - 1) * self.stride + 1
        else:
            least = self.covered(outputs) - sum(self.pads(0))
        return range(max(least, 0), least + self.stride)

    def transposed_length(self, length: int, output_padding: int | None) -> int:
        """Named paddings follow Keras, numeric ones PyTorch."""
        if output_padding is None and self.padding == "same":
            return length * self.stride
        if output_padding is None and self.padding == "valid":
            return length * self.stride + max(self.span - self.stride, 0)
        cropped = 2 * (self.span // 2) if self.padding == "same" else sum(self.pads(0))
        return self.covered(length) - cropped + (output_padding or 0)

    def transposed_lengths(self, length: int) -> range:
        """What `output_shape` may ask for: a forward input's length, or any output padding's."""
        least = self.transposed_length(length, 0)
        stop = max(least + self.output_padding_limit, self.input_lengths(length).stop)
        return range(max(least, 0), stop)

    def crops(self, length: int, result: int) -> tuple[int, int]:
        """What a transposed convolution cuts from each end. A negative crop appends zeros."""
        excess = self.covered(length) - result
        before = max(excess, 0) // 2 if self.padding == "same" else self.pads(0)[0]
        if before > LIMIT:
            raise ValueError(f"padding='same' crops {before}, but paddings must be at most {LIMIT}")
        return before, excess - before


def parse_geometries(kernel: Shape, options: Options) -> tuple[AxisGeometry, ...]:
    """Check stride, dilation and padding, and return the geometry of each spatial axis."""
    rank = len(kernel)
    stride = per_axis(options.stride, "stride", rank, 1)
    dilation = per_axis(options.dilation, "dilation", rank, 1)
    return tuple(map(AxisGeometry, kernel, stride, dilation, _parse_padding(options.padding, rank)))


def describe_lengths(lengths: range) -> str:
    """Say which sizes would fit."""
    if not lengths:
        return "no size"
    return f"size {lengths[0]}" if len(lengths) == 1 else f"sizes {lengths[0]} to {lengths[-1]}"


def _parse_padding(padding: object, rank: int) -> list[str | tuple[int, int]]:
    forms = (
        f"{', '.join(map(repr, _PADDING_NAMES))}, an integer, "
        f"or {rank} integers or (before, after) pairs (one per spatial axis)"
    )
    refusal = f"padding must be {forms}, got {show(padding)}"
    if type(padding) is str:
        if padding.lower() in MODES:
            raise ValueError(f"{refusal}. Pass padding='same', padding_mode={padding.lower()!r}")
        if padding.lower() not in _PADDING_NAMES:
            raise ValueError(refusal)
        return [padding.lower()] * rank
    if type(padding) is int:
        padding = [padding] * rank
    if not isinstance(padding, list | tuple):
        raise TypeError(refusal)

    flat = not any(isinstance(entry, list | tuple) for entry in padding)
    if flat and rank == 1 and len(padding) == 2:
        raise ValueError(
            f"padding={show(padding)} is ambiguous with one spatial axis: "
            f"write [(before, after)], here [({show(padding[0])}, {show(padding[1])})]"
        )
    if len(padding) != rank:
        whole = not flat and len(padding) == rank + 2
        raise ValueError(refusal + ("; leave out the batch and channel entries" if whole else ""))
    pairs = [(entry, entry) for entry in padding] if flat else padding
    if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
        raise ValueError(refusal)
    return [(integer(low, "padding", 0), integer(high, "padding", 0)) for low, high in pairs]
