"""A report as Markdown, aligned so that it also reads well in a terminal."""

from bench.report.results import Comparison, Measurement, Results, Row
from bench.report.summary import Summary, ratio_of, summarize, summarize_families, summarize_label

_WORST_ROWS = 8


def format_time(measurement: Measurement | None) -> str:
    if measurement is None:
        return ""
    if measurement.seconds is None:
        return measurement.status
    if measurement.seconds < 1e-3:
        return f"{measurement.seconds * 1e6:.1f} µs"
    return f"{measurement.seconds * 1e3:.2f} ms"


def summary_text(results: Results) -> str:
    """The setup, then each comparison's means and worst rows."""
    setup = {**results.setup, "FMA limit": f"{results.fma_limit / 1e9:.0f} GFLOP/s"}
    parts = ["\n".join(f"- {name}: {value}" for name, value in setup.items())]
    parts += [_comparison_text(results.rows, comparison) for comparison in results.comparisons]
    return "\n\n".join(filter(None, parts))


def full_text(results: Results) -> str:
    """The summary, then every row, then the reason for each missing time."""
    parts = ["# Benchmark results", summary_text(results), "## Every row", _rows_table(results)]
    missing = [
        [row.full_name, name, measurement.status, measurement.note[:200]]
        for row in results.rows
        for name, measurement in row.measurements.items()
        if measurement.status != "ok"
    ]
    if missing:
        parts += ["## Missing times", _table(["Row", "Contender", "Status", "Reason"], missing)]
    return "\n\n".join(parts) + "\n"


def _comparison_text(rows: list[Row], comparison: Comparison) -> str:
    entered = [row for row in rows if comparison.subject in row.measurements]
    if not entered:
        return ""
    if comparison.quantity == "error":
        body = _errors_table(entered, [comparison.subject, *comparison.rivals])
    elif comparison.rivals:
        body = _ratios_text(entered, comparison)
    else:
        body = _times_table(entered, comparison.subject)
    return f"## {comparison.title}\n\n{body}"


def _errors_table(rows: list[Row], names: list[str]) -> str:
    lines = [
        [row.full_name, *(_format_error(row.measurements.get(name)) for name in names)]
        for row in rows
    ]
    return f"In units of 1e-6.\n\n{_table(['Row', *names], lines)}"


def _format_error(measurement: Measurement | None) -> str:
    if measurement is None:
        return ""
    return measurement.status if measurement.error is None else f"{measurement.error * 1e6:.2f}"


def _times_table(rows: list[Row], name: str) -> str:
    lines = [[row.full_name, format_time(row.measurements[name])] for row in rows]
    return _table(["Row", "Time"], lines)


def _ratios_text(rows: list[Row], comparison: Comparison) -> str:
    overall = summarize("**all**", rows, comparison)
    labels = dict.fromkeys(label for row in rows for label in row.labels)
    groupings = [summarize_families(rows, comparison)]
    groupings += [summarize_label(label, rows, comparison) for label in labels]
    # A grouping with only one group would repeat the overall line.
    summaries = [overall, *(group for groups in groupings if len(groups) > 1 for group in groups)]
    means = _table(
        ["Rows", "Count", "Geometric mean", "Worst", "Best", f"At {comparison.threshold:.2f}x"],
        [_summary_cells(summary, comparison.threshold) for summary in summaries],
    )
    worst = _table(
        ["Worst rows", "Ratio", "Against"],
        [
            [ratio.row.full_name, f"{ratio.value:.2f}x", ratio.rival]
            for ratio in overall.ratios[:_WORST_ROWS]
        ],
    )
    errors = [ratio.row.measurements[comparison.subject].error or 0 for ratio in overall.ratios]
    parts = [means]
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


def _rows_table(results: Results) -> str:
    names = list(dict.fromkeys(name for row in results.rows for name in row.measurements))
    comparisons = [
        comparison
        for comparison in results.comparisons
        if comparison.rivals and comparison.quantity == "speed"
    ]
    header = ["Row", "Algorithm", "GFLOP/s", "Of FMA limit", "Error"]
    header += [comparison.title for comparison in comparisons] + names
    lines = []
    for row in results.rows:
        ours = next(iter(row.measurements.values()))  # Suites enter fastconv's own call first.
        cells = [row.full_name, "", "", "", ""]
        if ours.speed:
            share = f"{ours.speed / results.fma_limit:.0%}"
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
