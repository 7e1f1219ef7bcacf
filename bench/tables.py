"""A report as Markdown, aligned so that it also reads well in a terminal."""

from bench.results import Comparison, Measurement, Report, Row
from bench.summary import Summary, ratio_of, summarize, summarize_by

_WORST_ROWS = 8


def format_time(result: Measurement | None) -> str:
    if result is None:
        return ""
    if result.seconds is None:
        return result.status
    if result.seconds < 1e-3:
        return f"{result.seconds * 1e6:.1f} µs"
    return f"{result.seconds * 1e3:.2f} ms"


def summary_text(report: Report) -> str:
    """The setup, then each comparison's means and worst rows."""
    setup = {**report.setup, "FMA limit": f"{report.fma_limit / 1e9:.0f} GFLOP/s"}
    parts = ["\n".join(f"- {name}: {value}" for name, value in setup.items())]
    parts += [_comparison_text(report.rows, comparison) for comparison in report.comparisons]
    return "\n\n".join(filter(None, parts))


def full_text(report: Report) -> str:
    """The summary, then every row, then the reason for each missing time."""
    parts = ["# Benchmark results", summary_text(report), "## Every row", _rows_table(report)]
    missing = [
        [row.label, name, result.status, result.note[:200]]
        for row in report.rows
        for name, result in row.measurements.items()
        if result.status != "ok"
    ]
    if missing:
        parts += ["## Missing times", _table(["Row", "Contender", "Status", "Reason"], missing)]
    return "\n\n".join(parts) + "\n"


def _comparison_text(rows: list[Row], comparison: Comparison) -> str:
    overall = summarize("**all**", rows, comparison)
    if not overall.rows:
        return ""
    if not comparison.rivals:
        times = [
            [row.label, format_time(row.measurements[comparison.subject])]
            for row in rows
            if comparison.subject in row.measurements
        ]
        return f"## {comparison.title}\n\n{_table(['Row', 'Time'], times)}"
    summaries = [overall]
    for attribute in ("family", "pass_name", "data_format"):
        groups = summarize_by(attribute, rows, comparison)
        summaries += groups if len(groups) > 1 else []
    means = _table(
        ["Rows", "Count", "Geometric mean", "Worst", "Best", f"At {comparison.threshold:.2f}x"],
        [_summary_cells(summary, comparison.threshold) for summary in summaries],
    )
    worst = _table(
        ["Worst rows", "Ratio", "Against"],
        [
            [ratio.row.label, f"{ratio.value:.2f}x", ratio.rival]
            for ratio in overall.ratios[:_WORST_ROWS]
        ],
    )
    errors = [ratio.row.measurements[comparison.subject].error or 0 for ratio in overall.ratios]
    parts = [f"## {comparison.title}", means]
    if errors:
        parts += [worst, f"Largest relative L2 error of {comparison.subject}: {max(errors):.1e}."]
    return "\n\n".join(parts)


def _summary_cells(summary: Summary, threshold: float) -> list[str]:
    count = len(summary.ratios)
    cells = [summary.group, str(count) if count == summary.rows else f"{count} of {summary.rows}"]
    if not count:
        return [*cells, "", "", "", ""]
    values = (summary.geometric_mean, summary.ratios[0].value, summary.ratios[-1].value)
    share = f"{summary.share_reaching(threshold):.0%}"
    return [*cells, *(f"{value:.2f}x" for value in values), share]


def _rows_table(report: Report) -> str:
    names = list(dict.fromkeys(name for row in report.rows for name in row.measurements))
    comparisons = [comparison for comparison in report.comparisons if comparison.rivals]
    header = ["Row", "Algorithm", "GFLOP/s", "Of FMA limit", "Error"]
    header += [comparison.title for comparison in comparisons] + names
    lines = []
    for row in report.rows:
        ours = next(iter(row.measurements.values()))  # Suites enter fastconv's own call first.
        cells = [row.label, "", "", "", ""]
        if ours.speed:
            share = f"{ours.speed / report.fma_limit:.0%}"
            cells[1:] = [ours.note, f"{ours.speed / 1e9:.1f}", share, f"{ours.error:.1e}"]
        ratios = [ratio_of(row, comparison) for comparison in comparisons]
        cells += [f"{ratio.value:.2f}x" if ratio else "" for ratio in ratios]
        lines.append(cells + [format_time(row.measurements.get(name)) for name in names])
    return _table(header, lines)


def _table(header: list[str], lines: list[list[str]]) -> str:
    cells = [[cell.replace("|", r"\|") for cell in line] for line in [header, *lines]]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in cells)
