"""A sweep's picture: throughput against LUTs and against DSPs, with a row for each device."""

from __future__ import annotations

import io
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from systolith.hdl.params import flag
from systolith.sweeps.pareto import Design, front

_UNITS = {
    "peak_gmac_per_s": "Peak GMAC/s",
    "peak_msamples_per_s": "Peak MS/s",
    "peak_moperations_per_s": "Peak millions of operations a second",
    "fmax_mhz": "MHz",
}
_COSTS = {"luts": "LUTs", "dsps": "DSPs"}
_BEST, _BEATEN = "tab:blue", "0.62"
_NAMED = 16  # lines of the key


def _panel(axes: Any, designs: Sequence[Design], best: Sequence[Design], numbers: dict[int, int], cost: str) -> None:
    edge = sorted((getattr(design, cost), design.throughput) for design in front(designs, [cost]))
    axes.step(*zip(*edge, strict=True), where="post", color=_BEST, alpha=0.35, linewidth=1.2)
    for group, colour in (([d for d in designs if d not in best], _BEATEN), (best, _BEST)):
        x, y = [getattr(d, cost) for d in group], [d.throughput for d in group]
        axes.vlines(x, [d.spread[0] for d in group], [d.spread[1] for d in group], color=colour, linewidth=1)
        axes.plot(x, y, "o", color=colour, markersize=5, clip_on=False, in_layout=False)
    width, height = max(1, *(getattr(d, cost) for d in designs)), max(d.spread[1] for d in designs)
    spots: dict[tuple[float, float], list[int]] = {}  # marks that lie together share a label
    for design in designs:
        if design.index in numbers:
            x0, y0 = getattr(design, cost), design.throughput
            near = (s for s in spots if abs(s[0] - x0) < 0.04 * width and abs(s[1] - y0) < 0.035 * height)
            spots.setdefault(next(near, (x0, y0)), []).append(numbers[design.index])
    for spot, together in spots.items():
        label = ", ".join(map(str, sorted(together)))
        axes.annotate(label, spot, xytext=(4, 5), textcoords="offset points", fontsize=8)
    axes.set(xlabel=_COSTS[cost], xlim=(0, 1.1 * width), ylim=(0, 1.1 * height))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.grid(alpha=0.2)


def picture(path: Path, core: str, designs: Sequence[Design], swept: Sequence[str]) -> bytes:
    """In the format that `path` names. The key gives the `swept` parameters of each numbered design."""
    rows = defaultdict(list)
    for design in designs:
        rows[design.device, design.unit].append(design)
    keys = {d.index: " ".join(f"{flag(name)} {d.given[name]}" for name in swept) for d in designs}
    figure = Figure(figsize=(10 + 0.07 * max(map(len, keys.values())), 4.6 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), len(_COSTS), sharey="row", squeeze=False)
    for panels, ((device, unit), group) in zip(grid, rows.items(), strict=True):
        best = front(group)
        named = [*best, *sorted((d for d in group if d not in best), key=lambda d: -d.throughput)][:_NAMED]
        numbers = {design.index: number for number, design in enumerate(named, 1)}
        for axes, cost in zip(panels, _COSTS, strict=True):
            _panel(axes, group, best, numbers, cost)
        panels[0].set_ylabel(_UNITS.get(unit, unit.replace("_", " ")))
        panels[0].set_title(f"{core} on {device}", loc="left")
        marks = [Line2D([], [], marker="o", linestyle="", color=_BEST if d in best else _BEATEN) for d in named]
        labels = [f"{numbers[d.index]}   {keys[d.index]}" for d in named]
        title = "Blue: on the Pareto front"
        panels[1].legend(marks, labels, title=title, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, frameon=False)
    content = io.BytesIO()
    figure.savefig(content, format=path.suffix[1:].lower(), dpi=120)
    return content.getvalue()
