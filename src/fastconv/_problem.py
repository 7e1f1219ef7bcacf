"""Shapes and options become one checked problem, always in the forward convolution's terms."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from . import _arguments
from ._arguments import LIMIT, Options
from ._geometry import Window, describe_lengths, parse_windows
from ._layout import DataSizes, FilterSizes, Layout, parse_layout, spatial_rank
from ._types import Pairs, Shape


class MismatchError(ValueError):
    """Arguments that are each well formed but do not fit together; another format might."""


class Filter(NamedTuple):
    """A filter's shape, with the options that say how it is laid out and applied."""

    name: str
    shape: Shape
    layout: Layout
    sizes: FilterSizes
    groups: int
    windows: tuple[Window, ...]

    @property
    def input_channels(self) -> int:
        return self.sizes.inputs * self.groups

    def describe(self) -> str:
        return f"{self.name} {self.shape}, read as {self.layout.filter_format},"


class Problem(NamedTuple):
    """A forward convolution's sizes, and the shape of whichever of its arrays is wanted."""

    filter: Filter
    batch: int
    input_size: Shape
    output_size: Shape
    padding: Pairs
    result_shape: Shape

    @property
    def flops(self) -> int:
        return 2 * self.batch * math.prod(self.output_size) * math.prod(self.filter.shape)


@dataclass(frozen=True, eq=False)  # Hashed by identity, which is quick, on every call.
class Function:
    """What tells one public operation from the others."""

    kind: str  # the core's name for the pass
    operands: tuple[str, str]  # their names in messages
    resolve: Callable[["Request"], Problem]


class Request(NamedTuple):
    """A call as it was made, with shapes in place of arrays."""

    function: Function
    first: Shape
    second: Shape
    options: Options


def resolve_conv(request: Request) -> Problem:
    x_name, w_name = request.function.operands
    w = _parse_filter(request.second, w_name, request.options)
    x = w.layout.data_sizes(request.first, x_name)
    _check_input_channels(x, x_name, w)
    size = output_size(x.spatial, x_name, w.windows, w.layout)
    shape = w.layout.data_shape(x.batch, w.sizes.outputs, size)
    return Problem(w, x.batch, x.spatial, size, _pads(x.spatial, w), shape)


def resolve_backprop_input(request: Request) -> Problem:
    w = _parse_filter(request.second, "w", request.options)
    dy = w.layout.data_sizes(request.first, "dy")
    _check_output_channels(dy, "dy", w)
    size = _requested_size(request, "input_shape", dy, w)
    _check_gradient_size(dy.spatial, size, "input_shape", w)
    shape = w.layout.data_shape(dy.batch, w.input_channels, size)
    return Problem(w, dy.batch, size, dy.spatial, _pads(size, w), shape)


def resolve_backprop_filter(request: Request) -> Problem:
    shape = _arguments.shape(request.options.result_shape, "filter_shape")
    if len(shape) + 2 == len(request.second):
        raise ValueError(
            f"filter_shape must be the filter's whole shape, with its two channel axes: "
            f"{len(request.second)} entries for x of shape {request.second}, got {shape}"
        )
    w = _parse_filter(shape, "filter_shape", request.options)
    dy = w.layout.data_sizes(request.first, "dy")
    x = w.layout.data_sizes(request.second, "x")
    if dy.batch != x.batch:
        raise ValueError(f"dy has a batch of {dy.batch} on axis 0, but x has a batch of {x.batch}")
    _check_input_channels(x, "x", w)
    _check_output_channels(dy, "dy", w)
    _check_gradient_size(dy.spatial, x.spatial, "x", w)
    return Problem(w, x.batch, x.spatial, dy.spatial, _pads(x.spatial, w), shape)


def resolve_transpose(request: Request) -> Problem:
    x_name, w_name = request.function.operands
    options = request.options
    w = _parse_filter(request.second, w_name, options)
    if w.windows[0].padding == "causal":
        raise ValueError(
            "padding='causal' does not apply to conv_transpose, since the adjoint of a causal "
            "convolution looks ahead; for that adjoint use conv_backprop_input"
        )
    if options.result_shape is not None and options.output_padding is not None:
        raise ValueError("pass output_padding or output_shape, not both")
    x = w.layout.data_sizes(request.first, x_name)
    _check_output_channels(x, x_name, w)
    if options.result_shape is None:
        size = _transposed_size(x.spatial, x_name, options.output_padding, w)
    else:
        size = _requested_size(request, "output_shape", x, w)
        _check_transposed_size(x.spatial, size, w)
    crops = tuple(map(Window.crops, w.windows, x.spatial, size))
    shape = w.layout.data_shape(x.batch, w.input_channels, size)
    return Problem(w, x.batch, size, x.spatial, crops, shape)


CONV = Function("forward", ("x", "w"), resolve_conv)
BACKPROP_INPUT = Function("backprop_input", ("dy", "w"), resolve_backprop_input)
BACKPROP_FILTER = Function("backprop_filter", ("dy", "x"), resolve_backprop_filter)
TRANSPOSE = Function("backprop_input", ("x", "w"), resolve_transpose)


def output_size(size: Shape, name: str, windows: tuple[Window, ...], layout: Layout) -> Shape:
    """The forward convolution's spatial sizes."""
    lengths = tuple(map(Window.output_length, windows, size))
    for axis, window in enumerate(windows):
        if lengths[axis] < 0:
            raise MismatchError(
                f"{name} has size {size[axis]} on {layout.describe_axis(axis)}, too short for a "
                f"kernel that spans {window.span} with padding {window.pads(size[axis])}: one "
                f"output needs size {window.input_lengths(1).start}, or else more padding"
            )
    return lengths


def _parse_filter(shape: Shape, name: str, options: Options) -> Filter:
    layout = parse_layout(spatial_rank(shape, name), options.data_format, options.filter_format)
    sizes = layout.filter_sizes(shape)
    groups = _arguments.integer(options.groups, "groups", 1)
    w = Filter(name, shape, layout, sizes, groups, parse_windows(sizes.kernel, options))
    if not all(1 <= taps <= LIMIT for taps in sizes.kernel):
        raise ValueError(
            f"{w.describe()} has kernel size {sizes.kernel}, but each must be from 1 to {LIMIT}"
        )
    if sizes.outputs % groups:
        raise MismatchError(
            f"{w.describe()} has O={sizes.outputs}, which must be a multiple of groups={groups}"
        )
    return w


def _pads(size: Shape, w: Filter) -> Pairs:
    return tuple(map(Window.pads, w.windows, size))


def _check_input_channels(data: DataSizes, name: str, w: Filter) -> None:
    if data.channels != w.input_channels:
        raise MismatchError(
            f"{name} has {data.channels} channels on axis {w.layout.channel_axis}, but "
            f"{w.describe()} calls for {w.input_channels} (I={w.sizes.inputs}, groups={w.groups})"
        )


def _check_output_channels(data: DataSizes, name: str, w: Filter) -> None:
    if data.channels != w.sizes.outputs:
        raise MismatchError(
            f"{name} has {data.channels} channels on axis {w.layout.channel_axis}, but "
            f"{w.describe()} calls for O={w.sizes.outputs}"
        )


def _requested_size(request: Request, name: str, operand: DataSizes, w: Filter) -> Shape:
    """The spatial sizes in `input_shape` or `output_shape`, whole or spatial alone."""
    shape = _arguments.shape(request.options.result_shape, name)
    check_whole_or_spatial(shape, name, w.layout)
    if len(shape) == w.layout.rank:
        return shape
    whole = w.layout.data_sizes(shape, name)
    if whole.batch != operand.batch:
        raise ValueError(
            f"{name} has a batch of {whole.batch} on axis 0, "
            f"but {request.function.operands[0]} has a batch of {operand.batch}"
        )
    _check_input_channels(whole, name, w)
    return whole.spatial


def check_whole_or_spatial(shape: Shape, name: str, layout: Layout) -> None:
    """Check the length of a shape that may leave out its batch and channel entries."""
    if len(shape) not in (layout.rank, layout.rank + 2):
        raise ValueError(
            f"{name} must be the whole shape ({layout.rank + 2} entries, {layout.data_format}) or "
            f"the spatial sizes alone ({layout.rank}), got {shape}"
        )


def _check_gradient_size(dy_size: Shape, size: Shape, name: str, w: Filter) -> None:
    for axis, (window, outputs, length) in enumerate(zip(w.windows, dy_size, size, strict=True)):
        expected = window.output_length(length)
        if expected != outputs:
            gives = f"size {expected}" if expected >= 0 else "nothing (the kernel is longer)"
            raise MismatchError(
                f"dy has size {outputs} on {w.layout.describe_axis(axis)}, but {name} has size "
                f"{length} there, whose convolution gives {gives}; with this kernel, stride, "
                f"dilation and padding, dy fits an input of "
                f"{describe_lengths(window.input_lengths(outputs))}"
            )


def _transposed_size(size: Shape, name: str, output_padding: object, w: Filter) -> Shape:
    extras: tuple[int | None, ...] = (None,) * len(size)
    if output_padding is not None:
        extras = _arguments.per_axis(output_padding, "output_padding", len(size), 0)
    lengths = tuple(map(Window.transposed_length, w.windows, size, extras))
    for axis, (window, extra) in enumerate(zip(w.windows, extras, strict=True)):
        where = w.layout.describe_axis(axis)
        if extra is not None and extra >= window.output_padding_limit:
            raise ValueError(
                f"output_padding must be less than max(stride, dilation) = "
                f"{window.output_padding_limit} on {where}, got {extra}"
            )
        if lengths[axis] < 0:
            raise MismatchError(
                f"{name} has size {size[axis]} on {where}, which gives a result of size "
                f"{lengths[axis]}: padding={window.padding!r} crops more than there is"
            )
    return lengths


def _check_transposed_size(x_size: Shape, size: Shape, w: Filter) -> None:
    for axis, window in enumerate(w.windows):
        fitting = window.transposed_lengths(x_size[axis])
        if size[axis] not in fitting:
            raise MismatchError(
                f"output_shape has size {size[axis]} on {w.layout.describe_axis(axis)}, but with "
                f"this kernel, stride, dilation and padding, x of size {x_size[axis]} fits "
                f"{describe_lengths(fitting)}"
            )
