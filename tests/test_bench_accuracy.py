"""The accuracy command: its table and its exit status."""

import math

import pytest
from bench import accuracy
from bench.__main__ import main


def test_both_algorithms_are_measured_where_they_apply(capsys):
    assert main(["accuracy", "--layer", "tiny-8x8", "unet-head", "--pass", "forward"]) == 0
    lines = capsys.readouterr().out.splitlines()[-2:]
    pointwise, dense = (line.strip("| ").split(" | ")[3:] for line in lines)
    assert pointwise[::2] == ["-", "-"]
    assert all(0 < float(cell) <= 5 for cell in dense + pointwise[1::2])


@pytest.mark.parametrize(("error", "status"), [(5e-6, 0), (5.1e-6, 1), (math.nan, 1)])
def test_an_error_above_the_bound_fails(error, status, monkeypatch, capsys):
    monkeypatch.setattr(accuracy, "errors", lambda case: {"winograd": error, "direct": 0.0})
    assert main(["accuracy", "--layer", "tiny-8x8"]) == status
    assert ("tiny-8x8" in capsys.readouterr().err) == bool(status)
