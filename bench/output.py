"""Writes a report's tables and charts."""

import importlib.util
from pathlib import Path

from bench.results import Report
from bench.summary import summarize
from bench.tables import full_text, summary_text


def write_output(report: Report, folder: Path) -> None:
    print(f"\n{summary_text(report)}\n")
    table = folder / "results.md"
    table.write_text(full_text(report), encoding="utf-8")
    print(f"wrote {table}")
    for stale in folder.glob("chart-[0-9].png"):
        stale.unlink()
    if not importlib.util.find_spec("matplotlib"):
        print("no chart, since matplotlib is not installed: pip install '.[bench]'")
        return
    from bench.chart import draw_chart

    for number, comparison in enumerate(report.comparisons, start=1):
        if summarize("all", report.rows, comparison).ratios:
            chart = folder / f"chart-{number}.png"
            draw_chart(report, comparison, chart)
            print(f"wrote {chart}: {comparison.title}")
