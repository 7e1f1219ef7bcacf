"""The operations hand on their options as a bare tuple, which must agree with Options."""

import inspect

import pytest

from fastconv import _operations
from fastconv._problem.options import Options
from fastconv._problem.passes import PASSES

each_pass = pytest.mark.parametrize("pass_", PASSES, ids=lambda pass_: pass_.name)


@each_pass
def test_every_argument_reaches_the_field_of_its_name(pass_, monkeypatch):
    function = getattr(_operations, pass_.name)
    arguments = {name: f"<{name}>" for name in inspect.signature(function).parameters}
    monkeypatch.setattr(_operations, "execute", lambda *handed: handed)
    handed_pass, *arrays, values = function(**arguments)

    assert handed_pass is pass_
    assert arrays == [arguments.get(name) for name in (*pass_.operands, "bias", "out")]
    assert Options(*values) == pass_.options(arguments)
    assert set(arguments.values()) <= {*arrays, *values}


@each_pass
def test_the_defaults_are_those_of_options(pass_):
    defaults = getattr(_operations, pass_.name).__kwdefaults__
    assert pass_.options(defaults) == Options()
