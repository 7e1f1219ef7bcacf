"""The names of the prices, read from their header, and rows of them as C++."""

import re
import textwrap
from pathlib import Path

_HEADER = Path(__file__).parents[2] / "csrc/algorithms/cost/prices.hpp"
_COPY_PATTERNS = 3


def as_initializer(name: str, row: list[float]) -> str:
    values = [f"{value:.3g}" for value in row]
    fields = []
    for kind, field in re.findall(r"(?m)^  (double|std::array<.*>) (\w+);", _HEADER.read_text()):
        taken = [values.pop(0) for _ in range(1 if kind == "double" else _COPY_PATTERNS)]
        fields.append(f".{field}={taken[0] if kind == 'double' else '{' + ','.join(taken) + '}'}")
    assert not values, "the build is not of this header"
    # Lines break only between fields.
    text = textwrap.fill(", ".join(fields), 86, initial_indent="  ", subsequent_indent="  ")
    return f"inline constexpr Prices {name} = {{\n{text.replace('=', ' = ')}}};"
