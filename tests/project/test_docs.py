"""The examples in the manual and in the docstrings."""

import importlib
import inspect
import pkgutil

import pytest

import fastconv
import fastconv.compat
from support import ROOT
from support.manual import blocks, run_docstrings, run_examples, run_session

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]


# Dask's page runs with its front's tests, since these must pass without Dask.
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "pycon") and page != "docs/dask.md"]
)
def test_examples_in_the_manual(page):
    run_examples(page)


def public_modules(package):
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        # JAX is among the peers, so its examples run with them.
        if "._" not in found.name and found.name != "fastconv.compat.jax":
            yield found.name
            if found.ispkg:
                yield from public_modules(importlib.import_module(found.name))


@pytest.mark.parametrize("name", sorted({*fastconv.__all__} - {"__version__"}))
def test_a_docstring_has_an_example_and_names_its_errors(name):
    public = getattr(fastconv, name)
    run_session(public.__doc__, name)
    # A Plan is only ever returned, so no caller can give it a bad argument.
    takes_arguments = name != "Plan" and bool(inspect.signature(public).parameters)
    assert ("Raises:" in public.__doc__) == takes_arguments


@pytest.mark.parametrize("name", ["fastconv", "fastconv.run", "fastconv._accelerate.switch:Switch"])
def test_the_examples_of_the_package_the_runner_and_a_switch(name):
    run_session(pkgutil.resolve_name(name).__doc__, name)


@pytest.mark.parametrize("name", list(public_modules(fastconv.compat)))
def test_the_examples_of_a_front(name):
    front = importlib.import_module(name)
    run_docstrings(front)
    callables = filter(callable, map(vars(front).get, front.__all__))
    assert [public for public in callables if ">>>" not in public.__doc__] == []


@pytest.mark.parametrize("name", ["numpy", "scipy.signal", "scipy.ndimage"])
def test_the_example_of_a_drop_in_holds_for_the_original_too(name):
    front = importlib.import_module(f"fastconv.compat.{name}")
    for function in front.__all__:
        text = getattr(front, function).__doc__
        assert "from fastconv.compat." in text
        run_session(text.replace("from fastconv.compat.", "from "), function)


def test_the_manual_has_no_script_that_is_not_run():
    assert [page for page in PAGES if blocks(page, "(?:py|python)")] == []
