"""The fronts reach the package through its public names and `_inner` alone."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import fastconv
from fastconv import _inner

COMPAT = Path(fastconv.__file__).parent / "compat"
OFFERED = [name for name in vars(_inner) if not name.startswith("__")]


def imports():
    """Each file of the fronts, with the full name of each thing that it takes from fastconv."""
    for path in sorted(COMPAT.rglob("*.py")):
        package = ".".join(path.parent.relative_to(COMPAT.parents[1]).parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            names = []
            if isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                names = [f"{module}.{alias.name}" for alias in node.names]
            elif isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                names = [f"{node.value.id}.{node.attr}"]
            yield from ((path, name) for name in names if name.startswith("fastconv."))


def test_fronts_import_nothing_private_but_the_inner_interface():
    allowed = {f"fastconv.{name}" for name in fastconv.__all__}
    allowed |= {f"fastconv._inner.{name}" for name in OFFERED}

    def is_allowed(path, name):
        front = path.relative_to(COMPAT).parts[0].removesuffix(".py")
        homes = (f"fastconv.compat.{front}.", "fastconv.compat._shared.")
        return name in allowed or f"{name}.".startswith(homes)

    assert [found for found in imports() if not is_allowed(*found)] == []


def test_the_inner_interface_offers_only_what_a_front_uses():
    used = {name for _, name in imports()}
    assert [name for name in OFFERED if f"fastconv._inner.{name}" not in used] == []
