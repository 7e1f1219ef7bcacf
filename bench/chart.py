"""The ratio of every row, one line a layer, grouped by family."""

import math
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bench.results import Comparison, Report
from bench.summary import Ratio, Summary, summarize, summarize_by

# Okabe and Ito's colours, which stay distinct for colour-blind readers.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00")
_MARKERS = ("o", "D", "s")
_TICKS = (0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 10, 20, 50, 100)


def draw_chart(report: Report, comparison: Comparison, path: Path) -> None:
    """The comparison must have at least one ratio."""
    overall = summarize("all", report.rows, comparison)
    families = [entry for entry in summarize_by("family", report.rows, comparison) if entry.ratios]
    passes = dict.fromkeys(row.pass_name for row in report.rows)
    formats = dict.fromkeys(row.data_format for row in report.rows)
    colours = dict(zip(passes, _COLOURS, strict=False))
    markers = dict(zip(formats, _MARKERS, strict=False))
    heights = [len({ratio.row.name for ratio in family.ratios}) + 0.4 for family in families]

    figure = Figure(figsize=(9, 1.7 + 0.25 * sum(heights)), layout="constrained")
    figure.get_layout_engine().set(h_pad=0.02, hspace=0)  # type: ignore[union-attr, call-arg]
    panels = figure.subplots(len(families), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for panel, family in zip(panels, families, strict=True):
        names = list(dict.fromkeys(row.name for row in report.rows if _shown(row.name, family)))
        _draw_frame(panel, family, names)
        for ratio in family.ratios:
            # Passes sit a little apart, so that equal ratios do not hide one another.
            offset = 0.2 * (list(passes).index(ratio.row.pass_name) - (len(passes) - 1) / 2)
            style = _style(colours[ratio.row.pass_name], markers[ratio.row.data_format])
            panel.plot(ratio.value, names.index(ratio.row.name) + offset, **style)
    _draw_scale(panels[-1], overall.ratios)

    setup = ", ".join(report.setup[key] for key in ("CPU", "dtype") if key in report.setup)
    figure.suptitle(
        f"{comparison.title}: {overall.geometric_mean:.2f}x\n"
        f"geometric mean of {len(overall.ratios)} rows; {setup}, "
        f"threads: {report.setup.get('threads')}",
        fontsize=11,
    )
    styles = {name: _style(colour, "s") for name, colour in colours.items()}
    styles |= {name: _style("#555555", marker) for name, marker in markers.items()}
    handles = [Line2D([], [], label=name, **style) for name, style in styles.items()]
    figure.legend(
        handles=handles, loc="outside lower center", ncols=len(handles), frameon=False, fontsize=9
    )
    figure.savefig(path, dpi=130)


def _shown(name: str, family: Summary) -> bool:
    return any(ratio.row.name == name for ratio in family.ratios)


def _style(colour: str, marker: str) -> dict[str, Any]:
    face = "none" if marker == "D" else colour
    return {"color": colour, "marker": marker, "markerfacecolor": face, "markersize": 5, "ls": ""}


def _draw_frame(panel: Axes, family: Summary, names: list[str]) -> None:
    panel.set_facecolor("#F5F5F5")
    panel.set_yticks(range(len(names)), names, fontsize=9)
    panel.set_ylim(len(names) - 0.3, -0.7)
    panel.grid(color="white")
    panel.tick_params(which="both", length=0)
    panel.spines[:].set_visible(False)
    panel.axvline(1, color="black", linewidth=1)
    panel.axvline(family.geometric_mean, color="#777777", linewidth=1, linestyle="--")
    label = f"{family.group}\n{family.geometric_mean:.2f}x"
    panel.text(1.015, 0.5, label, transform=panel.transAxes, va="center", weight="bold", size=9)


def _draw_scale(panel: Axes, ratios: list[Ratio]) -> None:
    low, high = min(ratios[0].value, 1) / 1.1, max(ratios[-1].value, 1) * 1.1
    ticks = [tick for tick in _TICKS if low <= tick <= high]
    if math.log2(high / low) < 1.5:
        ticks = [tenths / 10 for tenths in range(math.ceil(low * 10), int(high * 10) + 1)]
    panel.set_xscale("log")
    panel.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    panel.set_xticks([], minor=True)
    panel.set_xlim(low, high)
    panel.set_xlabel("Speed ratio: right of 1x is faster. Dashes mark a family's mean.", size=9)
