"""Reading and running the examples in the manual and in docstrings."""

import doctest
import re

from support import ROOT


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run_examples(page):
    run_session("\n".join(blocks(page, "pycon")), page)


def run_docstrings(module):
    """Runs the example of a module, and those that its public names have."""
    run_session(module.__doc__, module.__name__)
    for name in module.__all__:
        if ">>>" in (text := getattr(module, name).__doc__):
            run_session(text, f"{module.__name__}.{name}")


def run_session(text, name):
    """Runs the `>>>` lines of a text, which must have some and make their own imports."""
    test = doctest.DocTestParser().get_doctest(text, {}, name, name, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert attempted
    assert not failed
