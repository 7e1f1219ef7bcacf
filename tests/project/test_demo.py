"""`python -m fastconv`."""

import itertools
import runpy
import sys
import time

import pytest


def exit_code(flags, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["fastconv", *flags.split()])
    # On a clock that leaps a second at each reading, the demo times each call only briefly.
    monkeypatch.setattr(time, "perf_counter", itertools.count(1.0).__next__)
    with pytest.raises(SystemExit) as stopped:
        runpy.run_module("fastconv", run_name="__main__")
    return stopped.value.code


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
    assert exit_code(flags, monkeypatch) == 0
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
        ("analysis.py", "python -m fastconv.run script.py"),
    ],
)
def test_demo_explains_bad_flags(flags, message, capsys, monkeypatch):
    assert exit_code(flags, monkeypatch) == 2
    assert message in capsys.readouterr().err
