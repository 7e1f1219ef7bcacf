"""Draws several runs in one chart, with a panel for each run and a line for each family."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench import UsageError
from bench.report.chart import COLOURS, draw_panel, draw_scale
from bench.report.results import Results
from bench.report.summary import Summary, summarize, summarize_families


def draw_overview(runs: list[Results], path: Path, cpu: str | None) -> None:
    """Shows the first comparison of each run. `cpu` replaces the name that the runs recorded."""
    means = [summarize("all", run.rows, run.comparisons[0]) for run in runs]
    for run, mean in zip(runs, means, strict=True):
        if not mean.ratios:
            raise UsageError(f"there is no ratio to draw in '{run.comparisons[0].title}'")
    families = [
        [family for family in summarize_families(run.rows, run.comparisons[0]) if family.ratios]
        for run in runs
    ]
    heights = [len(lines) + 0.4 for lines in families]
    figure = Figure(figsize=(9, 1 + 0.3 * len(runs) + 0.24 * sum(heights)), layout="constrained")
    panels = figure.subplots(len(runs), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for panel, run, mean, lines in zip(panels, runs, means, families, strict=True):
        title = f"{run.comparisons[0].title}: {mean.geometric_mean:.2f}x"
        panel.set_title(title, loc="left", size=10, weight="bold")
        _draw_families(panel, lines)
    draw_scale(panels[-1], [ratio.value for mean in means for ratio in mean.ratios])
    panels[-1].set_xlabel(
        "Speed ratio: right of 1x is faster. A dot is one benchmark, a bar their geometric mean.",
        size=9,
    )
    machines = dict.fromkeys(
        f"{cpu or run.setup.get('CPU')}, {run.setup.get('threads')} threads" for run in runs
    )
    figure.suptitle("; ".join(machines), fontsize=11)
    figure.savefig(path, dpi=130)


def _draw_families(panel: Axes, families: list[Summary]) -> None:
    draw_panel(panel, [family.group for family in families])
    for line, family in enumerate(families):
        values = [ratio.value for ratio in family.ratios]
        panel.plot(values, [line] * len(values), "o", color=COLOURS[0], alpha=0.45, mew=0)
        panel.plot(family.geometric_mean, line, "|", color=COLOURS[1], markersize=13, mew=2.5)
        label = f"{family.geometric_mean:.1f}x"
        panel.text(1.01, line, label, transform=panel.get_yaxis_transform(), va="center", size=9)
