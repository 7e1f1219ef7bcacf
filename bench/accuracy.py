"""Relative L2 error of "winograd" beside "direct", in float32 against float64."""

import argparse
import dataclasses
import sys
from typing import Any

import numpy as np

from bench import machine, selection
from bench.cases import Array, Case

BOUND = 5e-6

_VALUES = ("zero-mean", "relu")
_ALGORITHMS = ("winograd", "direct")
_COLUMNS = tuple(f"{algorithm}, {values}" for values in _VALUES for algorithm in _ALGORITHMS)
_OPERANDS = {"forward": ("x", "w"), "backprop_input": ("dy", "w"), "backprop_filter": ("dy", "x")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    selection.add_row_arguments(parser)
    parser.set_defaults(dtype="float32", values=_VALUES[0])


def run(options: argparse.Namespace) -> int:
    """Prints a Markdown table. The status is 1 if Winograd is above the bound on any row."""
    # The other commands keep every library out of this process.
    from fastconv import _fastconv

    # One format halves the time, and the other differs only in the order of some sums.
    options.formats = options.formats or ["channels_last"]
    cases = selection.selected_cases(options)
    print(f"Relative L2 error in units of 1e-6, on {machine.cpu_name()} ({_fastconv.get_isa()})\n")
    _print_row("Layer", "Pass", "Format", *_COLUMNS)
    _print_row(*["---"] * 3, *["---:"] * len(_COLUMNS))
    status = 0
    for case in cases:
        found = [errors(dataclasses.replace(case, values=values)) for values in _VALUES]
        label = case.layer.name, case.pass_name, case.data_format
        cells = (
            f"{e[name] * 1e6:.2f}" if name in e else "-" for e in found for name in _ALGORITHMS
        )
        _print_row(*label, *cells)
        # Written this way round so that NaN fails too.
        if not all(error.get("winograd", 0) <= BOUND for error in found):
            print(f"error: {' '.join(label)}: winograd is above {BOUND:g}", file=sys.stderr)
            status = 1
    return status


def errors(case: Case) -> dict[str, float]:
    """The error over the whole result, for each algorithm that applies."""
    operands = [case.operand(role) for role in _OPERANDS[case.pass_name]]
    exact = _compute(case, [operand.astype(np.float64) for operand in operands], "direct")
    # An exact result of all zeros must not divide by zero.
    scale = _norm(exact) or 1.0
    found = {}
    for algorithm in _ALGORITHMS:
        try:
            found[algorithm] = _norm(_compute(case, operands, algorithm) - exact) / scale
        except ValueError as error:
            if "does not apply" not in str(error):
                raise
    return found


def _compute(case: Case, operands: list[Array], algorithm: str) -> Array:
    import fastconv

    layer = case.layer
    options: dict[str, Any] = {
        "stride": layer.stride,
        "padding": layer.padding,
        "dilation": layer.dilation,
        "groups": layer.groups,
        "data_format": case.data_format,
        "algorithm": algorithm,
    }
    first, second = operands
    if case.pass_name == "forward":
        return fastconv.conv(first, second, **options)
    if case.pass_name == "backprop_input":
        return fastconv.conv_backprop_input(first, second, case.shape("x"), **options)
    return fastconv.conv_backprop_filter(first, second, case.shape("w"), **options)


def _norm(array: Array) -> float:
    # Not np.linalg.norm, whose BLAS threads go on spinning beside ours.
    flat = array.ravel()
    return float(np.sqrt(np.einsum("i,i", flat, flat)))


def _print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
