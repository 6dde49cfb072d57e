"""The results as a chart: a panel for each kind of work, fastest first."""

import math
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from driver.plan import CONTENDERS, OURS, WORKS
from driver.results import Results
from driver.tables import duration

_PANELS = [
    ["text", "record"],
    ["floats-128", "paced-2000"],
    ["heap-1", "heap-64"],
    ["shared-64", "into-64"],
    ["run", "pandas"],
]
_OURS, _OTHERS, _GUIDE = "#0b62c4", "#7b8490", "#e4e7eb"


def draw(results: Results, path: Path) -> None:
    figure = Figure(figsize=(11, 11), layout="constrained")
    figure.suptitle("Time per operation: p50 (dot) to p99 (end of line), on log scales. Less is better.")
    heights = [max(1, *(len(_contenders(results, work)) for work in row)) for row in _PANELS]
    grid = figure.subplots(len(_PANELS), 2, height_ratios=heights)
    for row, works in zip(grid, _PANELS, strict=True):
        for axes, work in zip(row, works, strict=True):
            _panel(axes, results, work)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "results"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def _contenders(results: Results, work: str) -> list[str]:
    medians = {name: results.median(f"{work}/{name}") for name in CONTENDERS}
    return sorted((name for name, median in medians.items() if not math.isnan(median)), key=medians.__getitem__)


def _panel(axes: Axes, results: Results, work: str) -> None:
    names = _contenders(results, work)
    for row, name in enumerate(names):
        p50, p99 = (results.median(f"{work}/{name}", figure) for figure in ("p50", "p99"))
        colour = _OURS if name in OURS else _OTHERS
        axes.axhline(row, color=_GUIDE, linewidth=0.8)
        axes.plot([p50, p99], [row, row], color=colour, marker="o", markevery=[0], linewidth=2)
        axes.text(1.02, row, duration(p50), transform=axes.get_yaxis_transform(), va="center")
    axes.set_title(WORKS[work].replace("`", ""), loc="left", fontsize=10, fontweight="bold")
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    axes.set_xlim(10 ** math.floor(math.log10(low)), 10 ** math.ceil(math.log10(high)))
    axes.locator_params(axis="x", numticks=5)
    axes.xaxis.set_major_formatter(lambda nanos, _: duration(nanos))
    axes.minorticks_off()
    axes.set_yticks(range(len(names)), [CONTENDERS[name] for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
