"""The examples in the manual and in the docstrings."""

import inspect

import pytest

import fastconv
from support import ROOT
from support.manual import blocks, run_examples, run_session

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]


# Dask's page runs with its front's tests, since these must pass without Dask.
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "pycon") and page != "docs/dask.md"]
)
def test_examples_in_the_manual(page):
    run_examples(page)


# A Plan is only ever returned, so its example is that of explain.
@pytest.mark.parametrize("name", sorted({*fastconv.__all__} - {"Plan", "__version__"}))
def test_a_docstring_has_an_example_and_names_its_errors(name):
    public = getattr(fastconv, name)
    run_session(public.__doc__, name)
    takes_arguments = bool(inspect.signature(public).parameters)
    assert ("Raises:" in public.__doc__) == takes_arguments


def test_the_manual_has_no_script_that_is_not_run():
    assert [page for page in PAGES for _ in blocks(page, "(?:py|python)")] == ["docs/accuracy.md"]


def test_the_script_on_outliers(capsys):
    exec(*blocks("docs/accuracy.md", "python"), {})
    rows = map(str.split, capsys.readouterr().out.splitlines())
    errors = {(float(outlier), algorithm): float(error) for outlier, algorithm, error in rows}
    assert errors[1, "direct"] == errors[1e30, "direct"] < 1e-5
    assert errors[1, "winograd"] < 1e-4
    assert errors[1e30, "winograd"] > 1e15
