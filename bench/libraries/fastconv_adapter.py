"""fastconv through its public functions: NumPy arrays in, a new NumPy array out."""

import functools
from collections.abc import Callable
from typing import Any

import fastconv
from bench.harness.jobs import Array, Prepared, UnsupportedError
from bench.workloads.convolution.job import ConvolutionJob
from bench.workloads.drop_ins import DropInCase
from bench.workloads.signals import SignalCase
from fastconv import _fastconv
from fastconv._explain import candidates

ALGORITHMS: tuple[str, ...] = _fastconv.ALGORITHMS


def start(threads: int) -> str:
    fastconv.set_num_threads(threads)
    return f"{fastconv.__version__} ({_fastconv.get_isa()})"


def prepare(job: ConvolutionJob) -> Prepared:
    call = bind(job)
    try:
        plan = fastconv.explain(call.func, *call.args, **call.keywords)
    except ValueError as error:
        # An algorithm may decline a layer. Any other error is a failure of fastconv.
        if "does not apply" not in str(error):
            raise
        raise UnsupportedError(str(error)) from error
    read = functools.partial(job.case.to_channels_first, job.case.result_role)
    return Prepared(call, read, note=plan.algorithm)


def prepare_drop_in(case: DropInCase, way: str) -> Callable[[], Array]:
    return case.bind("fastconv.compat.")


def bind(job: ConvolutionJob) -> functools.partial[Array]:
    """The function for the job's pass, with new operands and the layer's options."""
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
    return functools.partial(
        function,
        *arguments,
        stride=_as_typed(layer.stride),
        padding=_as_typed(layer.padding),
        dilation=_as_typed(layer.dilation),
        groups=layer.groups,
        data_format=case.data_format,
        algorithm=job.algorithm,
    )


def prepare_signal(case: SignalCase) -> Callable[[], Array]:
    data, w = case.operands()
    options = {"padding": "same", "padding_mode": case.padding_mode, "algorithm": case.algorithm}
    if case.is_gradient:
        return functools.partial(fastconv.conv_backprop_input, data, w, data.shape, **options)
    return functools.partial(fastconv.conv, data, w, **options)


def weighed_by_auto(job: ConvolutionJob) -> tuple[str, ...]:
    """The algorithms among which the planner chooses for this job."""
    call = bind(job)
    return candidates(call.func, *call.args, **call.keywords)


def strategies(algorithm: str) -> list[str]:
    """The names that force one strategy of an algorithm. Each begins with the algorithm's name."""
    return [name for name in ALGORITHMS if name.startswith(f"{algorithm}_")]


def _as_typed(values: tuple[int, ...]) -> int | tuple[int, ...]:
    """One integer where all axes agree, as a user would write it."""
    return values[0] if len(set(values)) == 1 else values
