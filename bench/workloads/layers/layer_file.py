"""Reads a table of layers, as people and spreadsheets save it."""

import csv
import dataclasses
import io
import re
from decimal import Decimal
from pathlib import Path

import charset_normalizer

from bench import UsageError
from bench.workloads.layers.geometry import Layer

COLUMNS = tuple(field.name for field in dataclasses.fields(Layer))
DELIMITERS = ",;\t|"
# Editors and Excel write these. A table has too few words to tell more code pages apart.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_layers(path: Path) -> list[Layer]:
    """The file's layers. Titles, blank lines, `#` comments and extra columns are skipped."""
    try:
        text = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS).best()
        if text is None:
            raise ValueError("not a text file in a known encoding; save it as CSV in UTF-8")
        header, records = _find_table(str(text))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, csv.Error) as error:
        raise UsageError(f"{path}: {error}") from error
    layers: dict[str, Layer] = {}
    for line, cells in records:
        if not any(cells) or cells[0].startswith("#") or _column_names(cells) == header:
            continue
        try:
            if any(cells[len(header) :]):
                raise ValueError(f"{len(cells)} values under {len(header)} columns")
            layer = _parse_layer(dict(zip(header, cells, strict=False)))
            if layer.name in layers:
                raise ValueError(f"the name {layer.name!r} is already taken")
        except ValueError as error:
            raise UsageError(f"{path}, line {line}: {error}") from error
        layers[layer.name] = layer
    if not layers:
        raise UsageError(f"{path}: no layers below the header")
    return list(layers.values())


def _column_names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s-]+", "_", cell.lower()) for cell in cells]


def _find_table(text: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """Tries each delimiter until a header appears. Returns it and the numbered records below."""
    fewest_missing = list(COLUMNS)
    for delimiter in DELIMITERS:
        lines = io.StringIO(text, newline=None)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        records = [(reader.line_num, [_clean(cell) for cell in cells]) for cells in reader]
        for index, (line, cells) in enumerate(records):
            header = _column_names(cells)
            missing = [column for column in COLUMNS if column not in header]
            if not missing:
                if repeated := [column for column in COLUMNS if header.count(column) > 1]:
                    raise ValueError(f"line {line} has the column {repeated[0]!r} twice")
                return header, records[index + 1 :]
            fewest_missing = min(fewest_missing, missing, key=len)
    raise ValueError(f"the header lacks {', '.join(fewest_missing)}; expected {','.join(COLUMNS)}")


def _clean(cell: str) -> str:
    return " ".join(cell.split())


def _parse_layer(cells: dict[str, str]) -> Layer:
    if empty := [column for column in COLUMNS if not cells.get(column)]:
        raise ValueError(f"no value for {', '.join(empty)}")
    size = _integers("size", cells["size"])
    if len(size) > 3:
        raise ValueError(f"size {cells['size']!r} has more than three axes")

    def per_axis(column: str) -> tuple[int, ...]:
        values = _integers(column, cells[column])
        if len(values) not in (1, len(size)):
            raise ValueError(f"{column} {cells[column]!r} does not match size {cells['size']!r}")
        return values * (len(size) // len(values))

    layer = Layer(
        name=cells["name"],
        family=cells["family"].lower(),
        batch=_integer("batch", cells["batch"]),
        in_channels=_integer("in_channels", cells["in_channels"]),
        size=size,
        out_channels=_integer("out_channels", cells["out_channels"]),
        kernel=per_axis("kernel"),
        stride=per_axis("stride"),
        padding=per_axis("padding"),
        dilation=per_axis("dilation"),
        groups=_integer("groups", cells["groups"]),
    )
    if layer.in_channels % layer.groups or layer.out_channels % layer.groups:
        raise ValueError(f"groups {layer.groups} must divide in_channels and out_channels")
    if min(layer.output_size) < 1:
        raise ValueError(f"the kernel spans {layer.span}, more than the padded size")
    return layer


def _integers(column: str, text: str) -> tuple[int, ...]:
    return tuple(_integer(column, part.strip()) for part in re.split("[xX*\u00d7]", text))


def _integer(column: str, text: str) -> int:
    # "8.0" and "8,00" are plainly eight, but "1.000" may be one or a thousand.
    plain = re.fullmatch(r"\+?[0-9]+([.,]00?|([.,][0-9]+)?[eE]\+?[0-9]{1,2})?", text)
    value = Decimal(text.replace(",", ".")) if plain else None
    least = 0 if column == "padding" else 1
    if value is None or value != int(value) or value < least:
        raise ValueError(
            f"{column} has {text!r}; expected a whole number of {least} or more, in digits alone"
        )
    return int(value)
