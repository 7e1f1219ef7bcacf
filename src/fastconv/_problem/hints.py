"""Guesses at what a caller meant, found by trying other readings of the same shapes."""

import math
from collections.abc import Iterator

from . import arguments
from .formats import Formats, default_filter_format, parse_formats
from .options import Options
from .records import Request
from .types import Shape


def likely_causes(request: Request) -> list[str]:
    """Advice for a request whose shapes do not fit together: each change that would mend it."""
    fitting = []
    for alternative, advice in _alternatives(request):
        try:
            problem = alternative.pass_.resolver(alternative)
        except (TypeError, ValueError):
            continue
        fitting.append((math.prod(problem.filter.sizes.kernel), advice))
    # A reading that fits by chance usually mistakes a channel count for a kernel size, which gives
    # it many taps. So only the readings with the fewest taps are offered.
    fewest_taps = min((taps for taps, _ in fitting), default=0)
    return [advice for taps, advice in fitting if taps == fewest_taps]


def _alternatives(request: Request) -> Iterator[tuple[Request, str]]:
    options = request.options
    if request.pass_.makes_filter:
        data_name, data = "x", request.second
        name, shape = "filter_shape", arguments.shape(options.result_shape, "filter_shape")
    else:
        (data_name, name), data, shape = request.pass_.operands, request.first, request.second
    formats = parse_formats(len(shape) - 2, options.data_format, options.filter_format)
    if len(data) != len(shape):
        return
    transposed = request.pass_.is_transpose
    for changed, advice in (
        *_other_filter_formats(options, formats, name, transposed),
        *_other_data_formats(options, formats, data_name, data),
        *_other_groups(options, formats, data, shape),
    ):
        yield request._replace(options=changed), advice

    sizes = formats.filter_sizes(shape)
    if (
        formats.filter_format.endswith("IO")
        and sizes.inputs == options.groups
        and sizes.outputs > 1
    ):
        grouped = (*shape[:-2], 1, sizes.inputs * sizes.outputs)
        advice = f"{name} is depthwise as (..., channels, multiplier): reshape it to {grouped}"
        if request.pass_.makes_filter:
            yield request._replace(options=options._replace(result_shape=grouped)), advice
        else:
            yield request._replace(second=grouped), advice


def _other_filter_formats(
    options: Options, formats: Formats, name: str, transposed: bool
) -> Iterator[tuple[Options, str]]:
    swapped = formats.filter_format.translate(str.maketrans("IO", "OI"))
    why = " (conv_transpose takes its adjoint's filter, so O counts the channels of x)"
    yield (
        options._replace(filter_format=swapped),
        f"{name} has its channel axes swapped{why if transposed else ''}: "
        f"swap them or pass filter_format={swapped!r}",
    )
    for channels_last, library in ((True, "TensorFlow"), (False, "PyTorch")):
        order = default_filter_format(formats.rank, channels_last)
        if order not in (formats.filter_format, swapped):
            advice = f"{name} is in {library}'s order: pass filter_format={order!r}"
            yield options._replace(filter_format=order), advice


def _other_data_formats(
    options: Options, formats: Formats, name: str, shape: Shape
) -> Iterator[tuple[Options, str]]:
    other = formats._replace(channels_last=not formats.channels_last)
    changed = options._replace(data_format=other.data_format)
    advice = (
        f"{name} has {shape[other.channel_axis]} channels on axis {other.channel_axis}: "
        f"pass data_format={other.data_format!r}"
    )
    yield changed, advice
    if options.filter_format is None:  # Changing the data format would change the default too.
        kept = formats.filter_format
        yield changed._replace(filter_format=kept), f"{advice}, filter_format={kept!r}"


def _other_groups(
    options: Options, formats: Formats, data: Shape, shape: Shape
) -> Iterator[tuple[Options, str]]:
    # A gradient's whole input shape, where there is one, holds the input channels.
    whole = options.result_shape
    candidates = [data, whole] if isinstance(whole, list | tuple) else [data]
    inputs = formats.filter_sizes(shape).inputs
    counts = {c[formats.channel_axis] for c in candidates if len(c) == len(shape) and inputs}
    for groups in sorted({n // inputs for n in counts if type(n) is int and n % inputs == 0}):
        kind = "grouped" if groups > 1 else "not grouped"
        yield options._replace(groups=groups), f"the convolution is {kind}: pass groups={groups}"
