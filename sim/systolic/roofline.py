"""What a product costs on an array behind a memory of limited bandwidth, and the plot of several such answers."""

from __future__ import annotations

import io
import math
from collections.abc import Mapping
from typing import Any

from systolith.hdl.integers import ceil_div
from systolith.sim.cluster.timing import Timing
from systolith.sim.systolic.tiling import Tiling
from systolith.toolchain.extras import needs_extra

PLOT_FORMATS = ("png", "svg", "pdf")

_MARKERS = "o^sDv"


def cost(tiling: Tiling | Timing, bandwidth: float) -> dict[str, Any]:
    """`bandwidth` is in bytes a cycle, shared by operands and results. Memory and core are taken to overlap fully."""
    core = tiling.mesh if isinstance(tiling, Tiling) else tiling.params
    (a_reads, b_reads), macs = tiling.reads, tiling.m * tiling.k * tiling.n
    moved = ((a_reads, core.a), (b_reads, core.b), (tiling.m * tiling.n, core.result))
    traffic = sum(count * ceil_div(kind.bits, 8) for count, kind in moved)
    memory_cycles = math.ceil(traffic / bandwidth)
    return {
        "multipliers": core.macs_per_cycle,
        "cycles": tiling.cycles,
        "latency": tiling.latency,
        "utilisation": macs / (core.macs_per_cycle * tiling.cycles),
        "a_reads": a_reads,
        "b_reads": b_reads,
        "reuse": 2 * macs / (a_reads + b_reads),
        "bytes": traffic,
        "macs_per_byte": macs / traffic,
        "cycles_with_memory": max(tiling.cycles, memory_cycles),
        "macs_per_cycle_with_memory": macs / max(tiling.cycles, memory_cycles),
        "bound": "memory" if memory_cycles > tiling.cycles else "compute",
    }


def plot(costs: Mapping[str, Mapping[str, Any]], *, title: str, peak: int, bandwidth: float, format: str) -> bytes:
    """A memory-bound core lies on the slope; a compute-bound one under the roof, lower for each idle multiplier."""
    with needs_extra("plot", "the roofline plot"):
        from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes, ridge = figure.subplots(), peak / bandwidth
    intensities = [ridge, *(core["macs_per_byte"] for core in costs.values())]
    left, right = min(intensities) / 4, max(intensities) * 4
    roof = f"roof: {bandwidth:g} bytes a cycle, {peak} multipliers"
    axes.loglog([left, ridge, right], [left * bandwidth, peak, peak], color="0.25", label=roof, base=2)
    axes.axvspan(left, ridge, color="0.94", linewidth=0)
    # Hollow markers of falling size, because cores often share a point.
    for index, (name, core) in enumerate(costs.items()):
        rate = core["macs_per_cycle_with_memory"]
        marker: dict[str, Any] = {"markersize": 19 - 3 * index, "markerfacecolor": "none", "markeredgewidth": 2}
        text = f"{name}: {core['bound']}-bound, {rate:.3g} MACs a cycle"
        axes.plot(core["macs_per_byte"], rate, _MARKERS[index % len(_MARKERS)], label=text, **marker)
    for x, side, text in ((0.01, "left", "memory is the roof"), (0.99, "right", "multipliers are the roof")):
        axes.text(x, 0.98, text, transform=axes.transAxes, ha=side, va="top", color="0.4")
    axes.set(title=title, xlabel="MACs for each byte moved", ylabel="MACs a cycle", xlim=(left, right))
    axes.set_ylim(top=2 * peak)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=2, frameon=False, labelspacing=1.4, fontsize="small")
    image = io.BytesIO()
    figure.savefig(image, format=format, dpi=130)
    return image.getvalue()
