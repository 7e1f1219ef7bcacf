"""Draws comparisons in one chart, with a panel for each and a line for each family of rows."""

import math
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench import UsageError
from bench.report.results import Comparison, Results
from bench.report.summary import Summary, summarize, summarize_families

# Two of Okabe and Ito's colours, which stay distinct for colour-blind readers.
_ROW_COLOUR, _MEAN_COLOUR = "#0072B2", "#D55E00"
_TICKS = (0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 10, 20, 50, 100, 300, 1000)


def draw_chart(shown: list[tuple[Results, Comparison]], path: Path, cpu: str | None = None) -> None:
    """`cpu` replaces the name that the runs recorded."""
    means = [summarize(comparison.title, run.rows, comparison) for run, comparison in shown]
    for mean in means:
        if not mean.ratios:
            raise UsageError(f"there is no ratio to draw in '{mean.group}'")
    families = [
        [family for family in summarize_families(run.rows, comparison) if family.ratios]
        for run, comparison in shown
    ]
    heights = [len(lines) + 0.4 for lines in families]
    figure = Figure(figsize=(9, 1 + 0.3 * len(shown) + 0.24 * sum(heights)), layout="constrained")
    panels = figure.subplots(len(shown), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for panel, mean, lines in zip(panels, means, families, strict=True):
        title = f"{mean.group}: {mean.geometric_mean:.2f}x"
        panel.set_title(title, loc="left", size=10, weight="bold")
        _draw_families(panel, lines)
    _draw_scale(panels[-1], [ratio.value for mean in means for ratio in mean.ratios])
    panels[-1].set_xlabel(
        "Speed ratio: right of 1x is faster. A dot is one benchmark, a bar their geometric mean.",
        size=9,
    )
    machines = dict.fromkeys(
        f"{cpu or run.setup.get('CPU')}, {run.setup.get('threads')} threads" for run, _ in shown
    )
    figure.suptitle("; ".join(machines), fontsize=11)
    figure.savefig(path, dpi=130)


def _draw_families(panel: Axes, families: list[Summary]) -> None:
    panel.set_facecolor("#F5F5F5")
    panel.set_yticks(range(len(families)), [family.group for family in families], fontsize=9)
    panel.set_ylim(len(families) - 0.3, -0.7)
    panel.grid(color="white")
    panel.tick_params(which="both", length=0)
    panel.spines[:].set_visible(False)
    panel.axvline(1, color="black", linewidth=1)
    for line, family in enumerate(families):
        values = [ratio.value for ratio in family.ratios]
        panel.plot(values, [line] * len(values), "o", color=_ROW_COLOUR, alpha=0.45, mew=0)
        panel.plot(family.geometric_mean, line, "|", color=_MEAN_COLOUR, markersize=13, mew=2.5)
        label = f"{family.geometric_mean:.1f}x"
        panel.text(1.01, line, label, transform=panel.get_yaxis_transform(), va="center", size=9)


def _draw_scale(panel: Axes, ratios: list[float]) -> None:
    low, high = min(*ratios, 1) / 1.1, max(*ratios, 1) * 1.1
    ticks = [tick for tick in _TICKS if low <= tick <= high]
    if math.log2(high / low) < 1.5:
        ticks = [tenths / 10 for tenths in range(math.ceil(low * 10), int(high * 10) + 1)]
    panel.set_xscale("log")
    panel.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    panel.set_xticks([], minor=True)
    panel.set_xlim(low, high)
