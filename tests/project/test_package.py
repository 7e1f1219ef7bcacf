"""The package's public face: its names, and the NumPy that it admits."""

import importlib
import re

import pytest

import fastconv
from support import ROOT
from support.processes import python


def test_everything_else_is_private():
    public = {name for name in dir(fastconv) if not name.startswith("_")}
    # A subpackage becomes an attribute as soon as anything imports it.
    assert public - {"compat", "run"} == set(fastconv.__all__) - {"__version__"}


def test_the_columns_are_loaded_when_they_are_first_asked_for():
    code = """if True:
        import sys, fastconv
        assert "im2col" in dir(fastconv) and "fastconv._patches" not in sys.modules
        from fastconv import *
        assert vars(fastconv)["im2col"] is im2col and dir(fastconv).count("im2col") == 1
    """
    python("-c", code)


@pytest.mark.parametrize("front", ["scipy", "tf", "torch"])
def test_a_front_lists_all_that_it_defines(front):
    module = importlib.import_module(f"fastconv.compat.{front}")
    own = {
        name
        for name, value in vars(module).items()
        if not name.startswith("_") and getattr(value, "__module__", "").startswith(module.__name__)
    }
    assert own == set(module.__all__)


def test_the_wheel_is_checked_on_the_oldest_numpy_admitted():
    (oldest,) = re.findall(r'"numpy>=([\d.]+)"', (ROOT / "pyproject.toml").read_text())
    assert f"numpy=={oldest}.0;" in (ROOT / "tests/distribution/oldest-numpy.txt").read_text()
