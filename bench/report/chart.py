"""Draws the ratio of every row, with a line for each name and a panel for each family."""

import itertools
import math
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bench.report.results import Comparison, Results, Row
from bench.report.summary import Summary, summarize, summarize_families

# Okabe and Ito's colours, which stay distinct for colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00")
_MARKERS = ("o", "D", "s")
_TICKS = (0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 10, 20, 50, 100)


def draw_chart(results: Results, comparison: Comparison, path: Path) -> None:
    """The comparison must have at least one ratio."""
    overall = summarize("all", results.rows, comparison)
    families = [family for family in summarize_families(results.rows, comparison) if family.ratios]
    colours = _assign(COLOURS, [_label(row, 0) for row in results.rows])
    markers = _assign(_MARKERS, [_label(row, 1) for row in results.rows])
    # Colours sit a little apart within a line, so that equal ratios do not hide one another.
    spacing = min(0.2, 0.8 / len(colours))
    heights = [len({ratio.row.name for ratio in family.ratios}) + 0.4 for family in families]

    figure = Figure(figsize=(9, 1.7 + 0.25 * sum(heights)), layout="constrained")
    figure.get_layout_engine().set(h_pad=0.02, hspace=0)  # type: ignore[union-attr, call-arg]
    panels = figure.subplots(len(families), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for panel, family in zip(panels, families, strict=True):
        names = list(dict.fromkeys(row.name for row in results.rows if _shown(row.name, family)))
        draw_panel(panel, names)
        _draw_mean(panel, family)
        for ratio in family.ratios:
            first, second = _label(ratio.row, 0), _label(ratio.row, 1)
            offset = spacing * (list(colours).index(first) - (len(colours) - 1) / 2)
            style = _style(colours[first], markers[second])
            panel.plot(ratio.value, names.index(ratio.row.name) + offset, **style)
    draw_scale(panels[-1], [ratio.value for ratio in overall.ratios])
    panels[-1].set_xlabel(
        "Speed ratio: right of 1x is faster. Dashes mark a family's mean.", size=9
    )

    setup = ", ".join(results.setup[key] for key in ("CPU", "dtype") if key in results.setup)
    figure.suptitle(
        f"{comparison.title}: {overall.geometric_mean:.2f}x\n"
        f"geometric mean of {len(overall.ratios)} rows; {setup}, "
        f"threads: {results.setup.get('threads')}",
        fontsize=11,
    )
    styles = {name: _style(colour, "s") for name, colour in colours.items()}
    styles |= {name: _style("#555555", marker) for name, marker in markers.items()}
    handles = [Line2D([], [], label=name, **style) for name, style in styles.items() if name]
    figure.legend(handles=handles, loc="outside lower center", ncols=5, frameon=False, fontsize=9)
    figure.savefig(path, dpi=130)


def _label(row: Row, position: int) -> str:
    values = list(row.labels.values())
    return values[position] if position < len(values) else ""


def _assign(choices: tuple[str, ...], values: list[str]) -> dict[str, str]:
    """Gives each distinct value a choice, and starts again when the choices run out."""
    return dict(zip(dict.fromkeys(values), itertools.cycle(choices)))


def _shown(name: str, family: Summary) -> bool:
    return any(ratio.row.name == name for ratio in family.ratios)


def _style(colour: str, marker: str) -> dict[str, Any]:
    face = "none" if marker == "D" else colour
    return {"color": colour, "marker": marker, "markerfacecolor": face, "markersize": 5, "ls": ""}


def draw_panel(panel: Axes, names: list[str]) -> None:
    """An empty panel with a line for each name."""
    panel.set_facecolor("#F5F5F5")
    panel.set_yticks(range(len(names)), names, fontsize=9)
    panel.set_ylim(len(names) - 0.3, -0.7)
    panel.grid(color="white")
    panel.tick_params(which="both", length=0)
    panel.spines[:].set_visible(False)
    panel.axvline(1, color="black", linewidth=1)


def _draw_mean(panel: Axes, family: Summary) -> None:
    panel.axvline(family.geometric_mean, color="#777777", linewidth=1, linestyle="--")
    label = f"{family.group}\n{family.geometric_mean:.2f}x"
    panel.text(1.015, 0.5, label, transform=panel.transAxes, va="center", weight="bold", size=9)


def draw_scale(panel: Axes, ratios: list[float]) -> None:
    low, high = min(*ratios, 1) / 1.1, max(*ratios, 1) * 1.1
    ticks = [tick for tick in _TICKS if low <= tick <= high]
    if math.log2(high / low) < 1.5:
        ticks = [tenths / 10 for tenths in range(math.ceil(low * 10), int(high * 10) + 1)]
    panel.set_xscale("log")
    panel.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    panel.set_xticks([], minor=True)
    panel.set_xlim(low, high)
