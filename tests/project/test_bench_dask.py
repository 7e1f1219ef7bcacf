"""The dask command of the benchmark."""

from bench.__main__ import main
from bench.report.results import load_results

from support.system import needs_posix_signals


@needs_posix_signals
def test_every_row_is_checked_and_timed(tmp_path):
    timing = ["--threads", "1", "--rounds", "1", "--seconds", "1e-6"]
    assert main(["dask", "--chunk", "1", *timing, "--output", str(tmp_path)]) == 0
    rows = load_results(tmp_path / "results.json").rows
    assert len(rows) == 5
    for row in rows:
        assert list(row.measurements) == ["in memory", "persist", "compute"]
        assert all(each.seconds and each.error <= 1e-5 for each in row.measurements.values())


def test_an_empty_chunk_is_refused(capsys):
    assert main(["dask", "--chunk", "0"]) == 2
    assert "--chunk" in capsys.readouterr().err
