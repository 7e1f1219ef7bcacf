"""The options that choose convolution rows, shared by the suites that run layers."""

import argparse
import fnmatch
import functools
from pathlib import Path

from bench import UsageError
from bench.workloads.layers.cases import FORMATS, PASSES, VALUES, Case
from bench.workloads.layers.geometry import Layer
from bench.workloads.layers.layer_file import read_layers

_DEFAULT_FILE = Path(__file__).parents[2] / "layers.csv"


def add_row_arguments(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("rows")
    group.add_argument("--csv", type=Path, default=_DEFAULT_FILE, help="layers (bench/layers.csv)")
    add = functools.partial(group.add_argument, nargs="+", action="extend")
    add("--layer", metavar="NAME", help="names, or patterns such as 'resnet-*'")
    add("--family", metavar="NAME")
    add("--pass", dest="passes", choices=PASSES)
    add("--format", dest="formats", choices=FORMATS)
    return group


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = add_row_arguments(parser)
    group.add_argument("--dtype", choices=("float32", "float64", "float16"), default="float32")
    group.add_argument(
        "--values",
        choices=VALUES,
        default="zero-mean",
        help="relu sets the negative half of x and dy to zero",
    )


def selected_cases(options: argparse.Namespace) -> list[Case]:
    layers = _narrow(read_layers(options.csv), "family", options.family)
    return [
        case
        for layer in _narrow(layers, "name", options.layer)
        for case in cases_of(layer, options)
    ]


def cases_of(layer: Layer, options: argparse.Namespace) -> list[Case]:
    return [
        Case(layer, pass_name, data_format, options.dtype, options.values)
        for pass_name in PASSES
        if pass_name in (options.passes or PASSES)
        for data_format in FORMATS
        if data_format in (options.formats or FORMATS)
    ]


def _narrow(layers: list[Layer], attribute: str, patterns: list[str] | None) -> list[Layer]:
    if not patterns:
        return layers
    known = list(dict.fromkeys(getattr(layer, attribute) for layer in layers))
    wanted: set[str] = set()
    for pattern in patterns:
        matches = [pattern] if pattern in known else fnmatch.filter(known, pattern)
        if not matches:
            raise UsageError(f"no layer has the {attribute} {pattern!r}; try {', '.join(known)}")
        wanted.update(matches)
    return [layer for layer in layers if getattr(layer, attribute) in wanted]
