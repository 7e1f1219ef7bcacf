"""The benchmark of random calls."""

from bench.__main__ import main
from bench.never_slower.calls import draw

KINDS = ["sequences", "signals", "images", "windows", "masks", "resampling", "astronomy"]


def test_a_seed_gives_the_same_call():
    assert draw(5, KINDS).text == draw(5, KINDS).text != draw(9, KINDS).text


def test_it_prints_the_worst_calls(capsys):
    assert main(["never-slower", "--calls", "16", "--worst", "4", "--kind", *KINDS]) in (0, 1)
    lines = capsys.readouterr().out.splitlines()
    assert sum("seed" in line for line in lines) == 4
    assert lines[-2].startswith("14 calls")
