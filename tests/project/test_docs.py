"""The examples in the manual."""

import pytest

from support import ROOT
from support.manual import blocks, run_examples

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]


# Dask's page runs with its front's tests, since these must pass without Dask.
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "pycon") and page != "docs/dask.md"]
)
def test_examples_in_the_manual(page):
    run_examples(page)


def test_the_manual_has_no_script_that_is_not_run():
    assert [page for page in PAGES for _ in blocks(page, "(?:py|python)")] == ["docs/accuracy.md"]


def test_the_script_on_outliers(capsys):
    exec(*blocks("docs/accuracy.md", "python"), {})
    rows = map(str.split, capsys.readouterr().out.splitlines())
    errors = {(float(outlier), algorithm): float(error) for outlier, algorithm, error in rows}
    assert errors[1, "direct"] == errors[1e30, "direct"] < 1e-5
    assert errors[1, "winograd"] < 1e-4
    assert errors[1e30, "winograd"] > 1e15
