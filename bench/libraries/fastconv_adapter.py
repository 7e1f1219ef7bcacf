"""fastconv through its public functions: NumPy arrays in, a new NumPy array out."""

import functools
from collections.abc import Callable
from typing import Any

import fastconv
from bench.cases import Array
from bench.convolution import ConvolutionJob
from bench.errors import UnsupportedError
from bench.filters import FilterJob
from bench.jobs import Prepared
from fastconv.compat.scipy import correlate2d


def start(threads: int) -> str:
    fastconv.set_num_threads(threads)
    return str(fastconv.__version__)


def prepare(job: ConvolutionJob) -> Prepared:
    case, layer = job.case, job.case.layer
    function: Any
    arguments: tuple[Any, ...]
    if case.pass_name == "backprop_filter":
        function = fastconv.conv_backprop_filter
        arguments = (case.operand("dy"), case.operand("x"), case.shape("w"))
    else:
        w = fastconv.PackedFilter(case.operand("w")) if job.packed else case.operand("w")
        if case.pass_name == "forward":
            function, arguments = fastconv.conv, (case.operand("x"), w)
        else:
            function = fastconv.conv_backprop_input
            arguments = (case.operand("dy"), w, case.shape("x"))
    options = {
        "stride": _as_typed(layer.stride),
        "padding": _as_typed(layer.padding),
        "dilation": _as_typed(layer.dilation),
        "groups": layer.groups,
        "data_format": case.data_format,
        "algorithm": job.algorithm,
    }
    try:
        plan = fastconv.explain(function, *arguments, **options)
    except ValueError as error:
        if job.algorithm in ("auto", "direct"):  # These apply to every problem.
            raise
        raise UnsupportedError(str(error)) from error
    return Prepared(
        functools.partial(function, *arguments, **options),
        functools.partial(case.to_channels_first, case.result_role),
        note=plan.algorithm,
    )


def prepare_filter(job: FilterJob) -> Callable[[], Array]:
    return functools.partial(correlate2d, *job.operands(), "same", job.boundary)


def _as_typed(values: tuple[int, ...]) -> int | tuple[int, ...]:
    """One integer where all axes agree, as a user would write it."""
    return values[0] if len(set(values)) == 1 else values
