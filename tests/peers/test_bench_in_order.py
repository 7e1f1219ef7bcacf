"""The benchmark of layers in their order, on a small image."""

from bench.__main__ import main


def test_it_times_each_kind_of_layer(capsys):
    assert main(["in-order", "--network", "mobilenet-v2", "--size", "32", "--rounds", "1"]) == 0
    rows = [
        line.split(" | ") for line in capsys.readouterr().out.splitlines() if "mobilenet" in line
    ]
    assert {row[1]: int(row[2]) for row in rows} == {
        "1x1": 34,
        "depthwise": 17,
        "strided": 1,
        "**all**": 52,
    }


def test_a_bad_size_is_refused(capsys):
    assert main(["in-order", "--size", "30"]) == 2
    assert "multiple of 8" in capsys.readouterr().err
