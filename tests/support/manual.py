"""Reading and running the examples in the manual."""

import doctest
import re

from support import ROOT


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run_examples(page):
    run_session("\n".join(blocks(page, "pycon")), page)


def run_session(text, name):
    """Runs the `>>>` lines of a text, which must have some and make their own imports."""
    test = doctest.DocTestParser().get_doctest(text, {}, name, name, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert attempted
    assert not failed
