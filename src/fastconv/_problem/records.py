"""The records that checking starts from, and those that it makes."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from .formats import FilterSizes, Formats
from .geometry import AxisGeometry
from .options import Options
from .types import Pairs, Shape


class MismatchError(ValueError):
    """Arguments that are each well formed but do not fit together; another format might."""


class Filter(NamedTuple):
    """A filter's shape, with the options that say how it is laid out and applied."""

    name: str
    shape: Shape
    formats: Formats
    sizes: FilterSizes
    groups: int
    geometries: tuple[AxisGeometry, ...]

    @property
    def input_channels(self) -> int:
        return self.sizes.inputs * self.groups

    @property
    def outputs_per_group(self) -> int:
        return self.sizes.outputs // self.groups

    def describe(self) -> str:
        return f"{self.name} {self.shape}, read as {self.formats.filter_format},"


class Problem(NamedTuple):
    """A forward convolution's sizes, and the shape of whichever of its arrays is wanted."""

    filter: Filter
    batch: int
    input_size: Shape
    output_size: Shape
    padding: Pairs
    result_shape: Shape
    padding_mode: str = "constant"  # in the words of np.pad

    @property
    def flops(self) -> int:
        return 2 * self.batch * math.prod(self.output_size) * math.prod(self.filter.shape)


@dataclass(frozen=True, eq=False)  # Every call hashes its pass, and hashing by identity is quick.
class Pass:
    """All that tells one of the four operations from the others."""

    name: str  # of the public function
    kind: str  # the core's name for what it computes
    operands: tuple[str, str]  # the names of the first two parameters
    resolver: Callable[["Request"], Problem]
    shape_parameter: str | None = None  # the parameter that gives the result's shape
    is_transpose: bool = False

    @property
    def makes_filter(self) -> bool:
        """Whether the result is a filter, so that both operands are data."""
        return self.kind == "backprop_filter"

    @property
    def input_position(self) -> int | None:
        """Which operand is the forward convolution's input, and so is padded."""
        return {"forward": 0, "backprop_filter": 1}.get(self.kind)

    def options(self, arguments: Mapping[str, Any]) -> Options:
        """Pick the options out of a call's arguments, which are given by name."""
        named = {name: arguments[name] for name in Options._fields if name in arguments}
        if self.shape_parameter is not None:
            named["result_shape"] = arguments.get(self.shape_parameter)
        return Options(**named)


class Request(NamedTuple):
    """A call as it was made, with shapes in place of arrays."""

    pass_: Pass
    first: Shape
    second: Shape
    options: Options
