"""The results of a run, and the report that is drawn from them: tables and charts."""

import importlib.util
from pathlib import Path

from bench.report.results import Results
from bench.report.summary import summarize
from bench.report.tables import full_text, summary_text


def write_report(results: Results, folder: Path) -> None:
    """Prints the summary, and writes all the tables and charts to `folder`."""
    print(f"\n{summary_text(results)}\n")
    table = folder / "results.md"
    table.write_text(full_text(results), encoding="utf-8")
    print(f"wrote {table}")
    chart = folder / "chart.png"
    chart.unlink(missing_ok=True)
    if not importlib.util.find_spec("matplotlib"):
        print("no chart, since matplotlib is not installed: pip install '.[bench]'")
        return
    from bench.report.chart import draw_chart

    drawn = [each for each in results.comparisons if summarize("all", results.rows, each).ratios]
    if drawn:
        draw_chart([(results, comparison) for comparison in drawn], chart)
        print(f"wrote {chart}")
