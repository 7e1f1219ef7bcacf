"""The accuracy command: its table and its exit status."""

from bench.__main__ import main
from bench.report.results import load_results
from bench.suites import accuracy

from support.system import needs_posix_signals

COMMAND = ["accuracy", "--pass", "forward", "--threads", "1", "--seconds", "1e-6"]


@needs_posix_signals
def test_both_algorithms_are_measured_where_they_apply(tmp_path, capsys):
    assert main([*COMMAND, "--layer", "tiny-8x8", "unet-head", "--output", str(tmp_path)]) == 0
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("|")]
    header, _, *body = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    assert header == ["Row", "winograd", "direct"]
    names, winograd, direct = zip(*body, strict=True)
    assert names == tuple(
        f"{layer}/forward/channels_last/{values}"
        for layer in ("unet-head", "tiny-8x8")
        for values in ("zero-mean", "relu")
    )
    assert winograd[:2] == ("unsupported", "unsupported")
    assert all(0 < float(cell) <= 5 for cell in winograd[2:] + direct)


@needs_posix_signals
def test_an_error_above_the_bound_fails(tmp_path, monkeypatch, capsys):
    assert accuracy.BOUND == 5e-6
    monkeypatch.setattr(accuracy, "BOUND", 1e-9)  # No float32 sum is this exact.
    assert main([*COMMAND, "--layer", "tiny-8x8", "--output", str(tmp_path)]) == 1
    assert "error: tiny-8x8/forward/channels_last/relu: winograd: wrong" in capsys.readouterr().err
    rows = load_results(tmp_path / "results.json").rows
    assert [row.measurements["direct"].status for row in rows] == ["ok", "ok"]
