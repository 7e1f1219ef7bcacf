"""The names of the prices, read from their header, and rows of them as C++."""

import re
import textwrap
from pathlib import Path

_HEADER = Path(__file__).parents[2] / "csrc/algorithms/prices.hpp"

# A method's part, or None; a field; and how many values it has, or None if it is no array.
Field = tuple[str | None, str, int | None]


def field_names() -> list[Field]:
    fields: list[Field] = []
    part: list[Field] | None = None
    for line in _HEADER.read_text().splitlines():
        if line.startswith("  struct "):
            part = []
        elif part is not None and (end := re.fullmatch(r"  } (\w+);", line)):
            fields += [(end[1], *field[1:]) for field in part]
            part = None
        elif field := re.match(r" +(?:double|std::array<.*>) (\w+) = (.*);", line):
            count = field[2].count(",") + 1 if field[2].startswith("{") else None
            (fields if part is None else part).append((None, field[1], count))
    return fields


def as_initializer(name: str, fields: list[Field], row: list[float]) -> str:
    assert sum(count or 1 for *_, count in fields) == len(row), "the build is not of this header"
    values = (f"{value:.3g}" for value in row)
    parts: dict[str, list[str]] = {}
    for part, field, count in fields:
        value = "{" + ", ".join(next(values) for _ in range(count)) + "}" if count else next(values)
        parts.setdefault(part or "", []).append(f".{field} = {value}")
    shared = ", ".join(parts.pop(""))
    lines = [_wrap(f"{shared},", "")]
    lines += [_wrap(f".{part} = {{{', '.join(own)}}},", "  ") for part, own in parts.items()]
    return "\n".join([f"constexpr Prices {name} = {{", *lines, "};"])


def _wrap(text: str, indent: str) -> str:
    """Breaks lines only between fields."""
    whole_fields = text.replace(" = ", "=")
    lines = textwrap.wrap(whole_fields, 86, initial_indent="  ", subsequent_indent="  " + indent)
    return "\n".join(lines).replace("=", " = ")
