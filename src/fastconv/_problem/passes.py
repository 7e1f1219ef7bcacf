"""The four passes, and how each checks its shapes and states them as a forward convolution."""

from marshal import dumps
from typing import Any

from . import arguments
from .arguments import LIMIT, MARSHAL_VERSION
from .border import parse_mode
from .formats import DataSizes, Formats, parse_formats, spatial_rank
from .geometry import AxisGeometry, describe_lengths, parse_geometries
from .hints import likely_causes
from .options import Options
from .records import Filter, MismatchError, Pass, Problem, Request
from .types import Pairs, Shape

_REMEMBERED_FILTERS = 512
_filters: dict[tuple[Shape, str, bytes], Filter] = {}


def resolve(
    pass_: Pass, first: Shape, second: Shape, options: Options, is_plain: bool = False
) -> Problem:
    """Check a call's shapes and options. If they do not fit together, the error gives a hint."""
    request = Request(pass_, first, second, options if is_plain else options.plain())
    try:
        problem = pass_.resolver(request)
    except MismatchError as error:
        message = str(error)
    else:
        formats = problem.filter.formats
        mode = parse_mode(request.options, problem.input_size, problem.padding, formats)
        return problem if mode == "constant" else problem._replace(padding_mode=mode)
    advice = ". Or ".join(likely_causes(request))
    raise ValueError(f"{message}. Perhaps {advice}" if advice else message)


def _resolve_conv(request: Request) -> Problem:
    x_name, w_name = request.pass_.operands
    w = _parse_filter(request.second, w_name, request.options)
    x = w.formats.data_sizes(request.first, x_name)
    _check_input_channels(x, x_name, w)
    size = output_size(x.spatial, x_name, w.geometries, w.formats)
    shape = w.formats.in_data_order(x.batch, w.sizes.outputs, size)
    return Problem(w, x.batch, x.spatial, size, _pads(x.spatial, w), shape)


def _resolve_backprop_input(request: Request) -> Problem:
    w = _parse_filter(request.second, "w", request.options)
    dy = w.formats.data_sizes(request.first, "dy")
    _check_output_channels(dy, "dy", w)
    size = _requested_size(request, "input_shape", dy, w)
    _check_gradient_size(dy.spatial, size, "input_shape", w)
    shape = w.formats.in_data_order(dy.batch, w.input_channels, size)
    return Problem(w, dy.batch, size, dy.spatial, _pads(size, w), shape)


def _resolve_backprop_filter(request: Request) -> Problem:
    shape = arguments.shape(request.options.result_shape, "filter_shape")
    if len(shape) + 2 == len(request.second):
        raise ValueError(
            f"filter_shape must be the filter's whole shape, with its two channel axes: "
            f"{len(request.second)} entries for x of shape {request.second}, got {shape}"
        )
    w = _parse_filter(shape, "filter_shape", request.options)
    dy = w.formats.data_sizes(request.first, "dy")
    x = w.formats.data_sizes(request.second, "x")
    if dy.batch != x.batch:
        raise ValueError(f"dy has a batch of {dy.batch} on axis 0, but x has a batch of {x.batch}")
    _check_input_channels(x, "x", w)
    _check_output_channels(dy, "dy", w)
    _check_gradient_size(dy.spatial, x.spatial, "x", w)
    return Problem(w, x.batch, x.spatial, dy.spatial, _pads(x.spatial, w), shape)


def _resolve_transpose(request: Request) -> Problem:
    x_name, w_name = request.pass_.operands
    options = request.options
    w = _parse_filter(request.second, w_name, options)
    if w.geometries[0].padding == "causal":
        raise ValueError(
            "padding='causal' does not apply to conv_transpose, since the adjoint of a causal "
            "convolution looks ahead; for that adjoint use conv_backprop_input"
        )
    if options.result_shape is not None and options.output_padding is not None:
        raise ValueError("pass output_padding or output_shape, not both")
    x = w.formats.data_sizes(request.first, x_name)
    _check_output_channels(x, x_name, w)
    if options.result_shape is None:
        size = _transposed_size(x.spatial, x_name, options.output_padding, w)
    else:
        size = _requested_size(request, "output_shape", x, w)
        _check_transposed_size(x.spatial, size, w)
    crops = tuple(map(AxisGeometry.crops, w.geometries, x.spatial, size))
    shape = w.formats.in_data_order(x.batch, w.input_channels, size)
    return Problem(w, x.batch, size, x.spatial, crops, shape)


CONV = Pass(name="conv", kind="forward", operands=("x", "w"), resolver=_resolve_conv)
BACKPROP_INPUT = Pass(
    name="conv_backprop_input",
    kind="backprop_input",
    operands=("dy", "w"),
    resolver=_resolve_backprop_input,
    shape_parameter="input_shape",
)
BACKPROP_FILTER = Pass(
    name="conv_backprop_filter",
    kind="backprop_filter",
    operands=("dy", "x"),
    resolver=_resolve_backprop_filter,
    shape_parameter="filter_shape",
)
TRANSPOSE = Pass(
    name="conv_transpose",
    kind="backprop_input",
    operands=("x", "w"),
    resolver=_resolve_transpose,
    shape_parameter="output_shape",
    is_transpose=True,
)
PASSES = (CONV, BACKPROP_INPUT, BACKPROP_FILTER, TRANSPOSE)


def output_size(
    size: Shape, name: str, geometries: tuple[AxisGeometry, ...], formats: Formats
) -> Shape:
    """The forward convolution's spatial sizes."""
    lengths = tuple(map(AxisGeometry.output_length, geometries, size))
    for axis, geometry in enumerate(geometries):
        if lengths[axis] < 0:
            raise MismatchError(
                f"{name} has size {size[axis]} on {formats.describe_axis(axis)}, too short for a "
                f"kernel that spans {geometry.span} with padding {geometry.pads(size[axis])}: one "
                f"output needs size {geometry.input_lengths(1).start}, or else more padding"
            )
    return lengths


def _parse_filter(shape: Shape, name: str, options: Options) -> Filter:
    """A layer meets many sizes of image, so this part of the checks is remembered."""
    own: Any = options.stride, options.padding, options.dilation, options.groups
    try:  # Unlike a comparison, this tells 1 from True and 1.0.
        key = shape, name, dumps((own, options.data_format, options.filter_format), MARSHAL_VERSION)
    except ValueError:
        return _checked_filter(shape, name, options)
    if (found := _filters.get(key)) is None:
        if len(_filters) >= _REMEMBERED_FILTERS:
            _filters.clear()
        found = _filters[key] = _checked_filter(shape, name, options)
    return found


def _checked_filter(shape: Shape, name: str, options: Options) -> Filter:
    formats = parse_formats(spatial_rank(shape, name), options.data_format, options.filter_format)
    sizes = formats.filter_sizes(shape)
    groups = arguments.integer(options.groups, "groups", 1)
    w = Filter(name, shape, formats, sizes, groups, parse_geometries(sizes.kernel, options))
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
    return tuple(map(AxisGeometry.pads, w.geometries, size))


def _check_input_channels(data: DataSizes, name: str, w: Filter) -> None:
    if data.channels != w.input_channels:
        raise MismatchError(
            f"{name} has {data.channels} channels on axis {w.formats.channel_axis}, but "
            f"{w.describe()} calls for {w.input_channels} (I={w.sizes.inputs}, groups={w.groups})"
        )


def _check_output_channels(data: DataSizes, name: str, w: Filter) -> None:
    if data.channels != w.sizes.outputs:
        raise MismatchError(
            f"{name} has {data.channels} channels on axis {w.formats.channel_axis}, but "
            f"{w.describe()} calls for O={w.sizes.outputs}"
        )


def _requested_size(request: Request, name: str, operand: DataSizes, w: Filter) -> Shape:
    """The spatial sizes in `input_shape` or `output_shape`, whole or spatial alone."""
    shape = arguments.shape(request.options.result_shape, name)
    check_whole_or_spatial(shape, name, w.formats)
    if len(shape) == w.formats.rank:
        return shape
    whole = w.formats.data_sizes(shape, name)
    if whole.batch != operand.batch:
        raise ValueError(
            f"{name} has a batch of {whole.batch} on axis 0, "
            f"but {request.pass_.operands[0]} has a batch of {operand.batch}"
        )
    _check_input_channels(whole, name, w)
    return whole.spatial


def check_whole_or_spatial(shape: Shape, name: str, formats: Formats) -> None:
    """Check the length of a shape that may leave out its batch and channel entries."""
    if len(shape) not in (formats.rank, formats.rank + 2):
        raise ValueError(
            f"{name} must be the whole shape ({formats.rank + 2} entries, {formats.data_format}) "
            f"or the spatial sizes alone ({formats.rank}), got {shape}"
        )


def _check_gradient_size(dy_size: Shape, size: Shape, name: str, w: Filter) -> None:
    for axis, (geometry, outputs, length) in enumerate(
        zip(w.geometries, dy_size, size, strict=True)
    ):
        expected = geometry.output_length(length)
        if expected != outputs:
            gives = f"size {expected}" if expected >= 0 else "nothing (the kernel is longer)"
            raise MismatchError(
                f"dy has size {outputs} on {w.formats.describe_axis(axis)}, but {name} has size "
                f"{length} there, whose convolution gives {gives}; with this kernel, stride, "
                f"dilation and padding, dy fits an input of "
                f"{describe_lengths(geometry.input_lengths(outputs))}"
            )


def _transposed_size(size: Shape, name: str, output_padding: object, w: Filter) -> Shape:
    extras: tuple[int | None, ...] = (None,) * len(size)
    if output_padding is not None:
        extras = arguments.per_axis(output_padding, "output_padding", len(size), 0)
    lengths = tuple(map(AxisGeometry.transposed_length, w.geometries, size, extras))
    for axis, (geometry, extra) in enumerate(zip(w.geometries, extras, strict=True)):
        where = w.formats.describe_axis(axis)
        if extra is not None and extra >= geometry.output_padding_limit:
            raise ValueError(
                f"output_padding must be less than max(stride, dilation) = "
                f"{geometry.output_padding_limit} on {where}, got {extra}"
            )
        if lengths[axis] < 0:
            raise MismatchError(
                f"{name} has size {size[axis]} on {where}, which gives a result of size "
                f"{lengths[axis]}: padding={geometry.padding!r} crops more than there is"
            )
    return lengths


def _check_transposed_size(x_size: Shape, size: Shape, w: Filter) -> None:
    for axis, geometry in enumerate(w.geometries):
        fitting = geometry.transposed_lengths(x_size[axis])
        if size[axis] not in fitting:
            raise MismatchError(
                f"output_shape has size {size[axis]} on {w.formats.describe_axis(axis)}, but with "
                f"this kernel, stride, dilation and padding, x of size {x_size[axis]} fits "
                f"{describe_lengths(fitting)}"
            )
