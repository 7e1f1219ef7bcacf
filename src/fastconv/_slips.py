"""Guesses at what a caller meant, found by trying other readings of the same shapes."""

import math
from collections.abc import Iterator

from . import _arguments
from ._arguments import Options
from ._layout import Layout, default_filter_format, parse_layout
from ._problem import BACKPROP_FILTER, MismatchError, Problem, Request, resolve_transpose
from ._types import Shape


def resolve(request: Request) -> Problem:
    """Check a request. If its shapes do not fit together, the error names the likely slip."""
    try:
        return request.function.resolve(request)
    except MismatchError as error:
        message = str(error)
    advice = ". Or ".join(_likely_slips(request))
    raise ValueError(f"{message}. Perhaps {advice}" if advice else message)


def _likely_slips(request: Request) -> list[str]:
    fitting = []
    for alternative, advice in _alternatives(request):
        try:
            problem = alternative.function.resolve(alternative)
        except (TypeError, ValueError):
            continue
        fitting.append((math.prod(problem.filter.sizes.kernel), advice))
    # A reading that fits by chance usually takes a channel count for a kernel size.
    fewest_taps = min((taps for taps, _ in fitting), default=0)
    return [advice for taps, advice in fitting if taps == fewest_taps]


def _alternatives(request: Request) -> Iterator[tuple[Request, str]]:
    options = request.options
    if request.function is BACKPROP_FILTER:
        data_name, data = "x", request.second
        name, shape = "filter_shape", _arguments.shape(options.result_shape, "filter_shape")
    else:
        (data_name, name), data, shape = request.function.operands, request.first, request.second
    layout = parse_layout(len(shape) - 2, options.data_format, options.filter_format)
    if len(data) != len(shape):
        return
    transposed = request.function.resolve is resolve_transpose
    for changed, advice in (
        *_other_filter_formats(options, layout, name, transposed),
        *_other_data_formats(options, layout, data_name, data),
        *_other_groups(options, layout, data, shape),
    ):
        yield request._replace(options=changed), advice

    sizes = layout.filter_sizes(shape)
    if layout.filter_format.endswith("IO") and sizes.inputs == options.groups and sizes.outputs > 1:
        grouped = (*shape[:-2], 1, sizes.inputs * sizes.outputs)
        advice = f"{name} is depthwise as (..., channels, multiplier): reshape it to {grouped}"
        if request.function is BACKPROP_FILTER:
            yield request._replace(options=options._replace(result_shape=grouped)), advice
        else:
            yield request._replace(second=grouped), advice


def _other_filter_formats(
    options: Options, layout: Layout, name: str, transposed: bool
) -> Iterator[tuple[Options, str]]:
    swapped = layout.filter_format.translate(str.maketrans("IO", "OI"))
    why = " (conv_transpose takes its adjoint's filter, so O counts the channels of x)"
    yield (
        options._replace(filter_format=swapped),
        f"{name} has its channel axes swapped{why if transposed else ''}: "
        f"swap them or pass filter_format={swapped!r}",
    )
    for channels_last, library in ((True, "TensorFlow"), (False, "PyTorch")):
        order = default_filter_format(layout.rank, channels_last)
        if order not in (layout.filter_format, swapped):
            advice = f"{name} is in {library}'s order: pass filter_format={order!r}"
            yield options._replace(filter_format=order), advice


def _other_data_formats(
    options: Options, layout: Layout, name: str, shape: Shape
) -> Iterator[tuple[Options, str]]:
    other = layout._replace(channels_last=not layout.channels_last)
    changed = options._replace(data_format=other.data_format)
    advice = (
        f"{name} has {shape[other.channel_axis]} channels on axis {other.channel_axis}: "
        f"pass data_format={other.data_format!r}"
    )
    yield changed, advice
    if options.filter_format is None:  # Changing the data format would change the default too.
        kept = layout.filter_format
        yield changed._replace(filter_format=kept), f"{advice}, filter_format={kept!r}"


def _other_groups(
    options: Options, layout: Layout, data: Shape, shape: Shape
) -> Iterator[tuple[Options, str]]:
    # A gradient's whole input shape, where there is one, holds the input channels.
    whole = options.result_shape
    candidates = [data, whole] if isinstance(whole, list | tuple) else [data]
    inputs = layout.filter_sizes(shape).inputs
    counts = {c[layout.channel_axis] for c in candidates if len(c) == len(shape) and inputs}
    for groups in sorted({n // inputs for n in counts if type(n) is int and n % inputs == 0}):
        kind = "grouped" if groups > 1 else "not grouped"
        yield options._replace(groups=groups), f"the convolution is {kind}: pass groups={groups}"
