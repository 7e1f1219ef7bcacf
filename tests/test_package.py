"""The package's public face: its names, its demonstration and the examples in its manual."""

import doctest
import importlib
import re
from pathlib import Path

import pytest

import fastconv
from fastconv import _demo

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_everything_else_is_private():
    public = {name for name in vars(fastconv) if not name.startswith("_")}
    # A subpackage becomes an attribute as soon as anything imports it.
    assert public - {"compat"} == set(fastconv.__all__) - {"__version__"}


@pytest.mark.parametrize("front", ["scipy", "tf", "torch"])
def test_a_front_lists_all_that_it_defines(front):
    module = importlib.import_module(f"fastconv.compat.{front}")
    own = {
        name
        for name, value in vars(module).items()
        if not name.startswith("_") and getattr(value, "__module__", "").startswith(module.__name__)
    }
    assert own == set(module.__all__)


def test_version_matches_pyproject():
    assert f'\nversion = "{fastconv.__version__}"\n' in (ROOT / "pyproject.toml").read_text()


# Dask's page runs with its front's tests, since these must pass without Dask.
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "pycon") and page != "docs/dask.md"]
)
def test_examples_in_the_manual(page):
    examples = "\n".join(blocks(page, "pycon"))
    test = doctest.DocTestParser().get_doctest(examples, {}, page, page, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert attempted
    assert not failed


def test_the_manual_has_no_script_that_is_not_run():
    assert [page for page in PAGES for _ in blocks(page, "(?:py|python)")] == ["docs/accuracy.md"]


def test_the_script_on_outliers(capsys):
    exec(*blocks("docs/accuracy.md", "python"), {})
    rows = map(str.split, capsys.readouterr().out.splitlines())
    errors = {(float(outlier), algorithm): float(error) for outlier, algorithm, error in rows}
    assert errors[1, "direct"] == errors[1e30, "direct"] < 1e-5
    assert errors[1, "winograd"] < 1e-4
    assert errors[1e30, "winograd"] > 1e15


@pytest.mark.parametrize(
    "flags",
    [
        "--batch 1",
        "--size 40 --kernel 5 --dilation 2 --padding causal --dtype float64 --threads 3",
        "--size 9x8 --kernel 1x3 --stride 2 --groups 4 --data-format NCHW --algorithm col2im",
        "--size 3x4x5 --padding 1x0x2 --in-channels 3 --dtype float16",
    ],
)
def test_demo(flags, capsys, monkeypatch):
    monkeypatch.setattr(_demo, "_TIMING_SECONDS", 0)
    assert _demo.main(flags.split()) == 0
    printed = capsys.readouterr().out
    assert all(word in printed for word in ("algorithm", "NumPy", "GFLOP/s", "(ok)"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--size big", "expected a form like"),
        ("--size 2x2x2x2", "--size must have 1 to 3 entries"),
        ("--kernel 3x3x3", "--kernel must have one entry"),
        ("--groups 5", "--groups must divide"),
        ("--stride 0", "must be at least 1"),
    ],
)
def test_demo_explains_bad_flags(flags, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        _demo.main(flags.split())
    assert message in capsys.readouterr().err
