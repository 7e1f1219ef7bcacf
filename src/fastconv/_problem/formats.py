"""Data and filter formats: which axis of an array means what."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from .arguments import show, text
from .types import Shape

SPATIAL_LETTERS = {1: "W", 2: "HW", 3: "DHW"}

_Entry = TypeVar("_Entry")


class DataSizes(NamedTuple):
    """A data array's shape by meaning."""

    batch: int
    channels: int
    spatial: Shape


class FilterSizes(NamedTuple):
    """A filter's shape by meaning."""

    outputs: int
    inputs: int  # per group
    kernel: Shape


class Formats(NamedTuple):
    """The axis order of one call's arrays."""

    rank: int  # spatial axes
    channels_last: bool
    filter_format: str

    @property
    def data_format(self) -> str:
        return data_format_name(self.rank, self.channels_last)

    @property
    def channel_axis(self) -> int:
        return self.rank + 1 if self.channels_last else 1

    @property
    def first_spatial_axis(self) -> int:
        return 1 if self.channels_last else 2

    @property
    def filter_axes(self) -> Shape:
        """Where O, I and the spatial axes lie in the filter."""
        return tuple(map(self.filter_format.index, "OI" + SPATIAL_LETTERS[self.rank]))

    def describe_axis(self, spatial_axis: int) -> str:
        """Name a spatial axis by its position in a data array and by its letter."""
        position = self.first_spatial_axis + spatial_axis
        return f"axis {position} ({SPATIAL_LETTERS[self.rank][spatial_axis]})"

    def in_data_order(
        self, batch: _Entry, channels: _Entry, spatial: Iterable[_Entry]
    ) -> tuple[_Entry, ...]:
        """Put sizes, ranges or other entries into the order of a data array's axes."""
        return (batch, *spatial, channels) if self.channels_last else (batch, channels, *spatial)

    def data_sizes(self, shape: Shape, name: str) -> DataSizes:
        if len(shape) != self.rank + 2:
            raise ValueError(
                f"{name} must have {self.rank + 2} axes ({self.data_format}) for a {self.rank}-D "
                f"filter, got shape {shape}{self._missing_axes(len(shape), name)}"
            )
        spatial = shape[1:-1] if self.channels_last else shape[2:]
        return DataSizes(shape[0], shape[self.channel_axis], spatial)

    def filter_sizes(self, shape: Shape) -> FilterSizes:
        outputs, inputs, *kernel = (shape[axis] for axis in self.filter_axes)
        return FilterSizes(outputs, inputs, tuple(kernel))

    def _missing_axes(self, axes: int, name: str) -> str:
        if name.endswith("_shape"):
            return ": the batch and channel entries are required" if axes < self.rank + 2 else ""
        if axes == self.rank:
            both = "None, ..., None" if self.channels_last else "None, None"
            return f": add the batch and channel axes with {name}[{both}]"
        if axes == self.rank + 1:
            channel = "..., None" if self.channels_last else ":, None"
            return f": add a batch axis with {name}[None] or a channel axis with {name}[{channel}]"
        return ""


def data_format_name(rank: int, channels_last: bool) -> str:
    letters = SPATIAL_LETTERS[rank]
    return f"N{letters}C" if channels_last else f"NC{letters}"


def default_filter_format(rank: int, channels_last: bool) -> str:
    letters = SPATIAL_LETTERS[rank]
    return f"{letters}IO" if channels_last else f"OI{letters}"


def spatial_rank(shape: Shape, name: str, other_axes: str = "two channel axes") -> int:
    """Count the spatial axes of an array that has two others."""
    if len(shape) - 2 not in SPATIAL_LETTERS:
        hint = "; add the missing ones with size 1" if len(shape) < 3 else ""
        raise ValueError(
            f"{name} must have 3, 4 or 5 axes (1 to 3 spatial axes and {other_axes}), "
            f"got shape {shape}{hint}"
        )
    return len(shape) - 2


def parse_formats(rank: int, data_format: object, filter_format: object = None) -> Formats:
    """Check the two format arguments against the number of spatial axes."""
    channels_last = _is_channels_last(rank, data_format)
    default = default_filter_format(rank, channels_last)
    if filter_format is None:
        return Formats(rank, channels_last, default)
    expected = f"None or an order of the letters {default} for a {rank}-D filter"
    letters = text(filter_format, "filter_format", expected).upper()
    if sorted(letters) != sorted(default):
        raise ValueError(f"filter_format must be {expected}, got {show(filter_format)}")
    return Formats(rank, channels_last, letters)


def _is_channels_last(rank: int, data_format: object) -> bool:
    last, first = data_format_name(rank, True), data_format_name(rank, False)
    expected = f"'channels_last', '{last}', 'channels_first' or '{first}' for {rank}-D data"
    name = text(data_format, "data_format", expected).upper()
    if name not in ("CHANNELS_LAST", last, "CHANNELS_FIRST", first):
        raise ValueError(f"data_format must be {expected}, got {show(data_format)}")
    return name in ("CHANNELS_LAST", last)
