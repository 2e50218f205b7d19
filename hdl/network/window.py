"""Gathers a layer's windows from the stored feature map.

A window is `runs` runs of k bytes, `runs_across` to a row. A pass takes the same `rows` bytes of the same run from each
of m windows, `width` to a row of the output. Offsets are kept as x within a line and y of the line, so that padding is
whatever falls outside `line_bytes` or `map_bytes`.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, signed

from systolith.hdl.arith.pipeline import register
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import ceil_log


@dataclass(frozen=True)
class Events:
    """The walker's, a cycle after its handshakes."""

    starting: Any
    swapped: Any
    run_closes: Any
    panel_closes: Any
    """With `swapped`: this tile is the last of its run, or of its panel."""
    visit: Any


def walk_windows(m: Module, p: EngineParams, layer: Any, events: Events) -> tuple[Any, Any, Any]:
    """The x and y of the current visit, and the layer that it belongs to: the walker may already hold the next."""
    names = ("x", "y", "x_row", "x_tile", "x_run", "y_run", "x_panel")
    x, y, x_row, x_tile, x_run, y_run, x_panel = (
        Signal.like(layer.x_start, name=name, reset_less=True) for name in names
    )
    # Both counters end at -1.
    windows_left = Signal(signed(len(layer.width) + 1), name="windows_left", reset_less=True)
    runs_left = Signal(signed(len(layer.runs_across) + 1), name="runs_across_left", reset_less=True)
    live = layer.shape()(register(m, layer, "live_layer", enable=events.swapped))

    with m.If(events.swapped):
        m.d.sync += [x.eq(x_tile), x_row.eq(x_tile), y.eq(y_run), windows_left.eq(layer.width - 2)]
    with m.Elif(events.visit & windows_left[-1]):
        m.d.sync += [x.eq(x_row), y.eq(y + live.y_step), windows_left.eq(live.width - 2)]
    with m.Elif(events.visit):
        m.d.sync += [x.eq(x + live.x_step), windows_left.eq(windows_left - 1)]

    # Swaps are several cycles apart, so the next tile's place is worked out in the cycle after each.
    moving = register(m, events.swapped, "moving")
    run_closed, panel_closed = (
        register(m, events.run_closes, "run_closed"),
        register(m, events.panel_closes, "panel_closed"),
    )
    next_panel = register(m, x_panel + Mux(layer.mode.diagonal, p.cols, 0), "next_panel")
    next_run = register(m, x_run + layer.run_x_step, "next_run")

    def begin_row(at: Any, line: Any) -> None:
        m.d.sync += [x_run.eq(at), x_tile.eq(at), y_run.eq(line), runs_left.eq(layer.runs_across - 2)]

    with m.If(events.starting):
        m.d.sync += x_panel.eq(layer.x_start)
        begin_row(layer.x_start, layer.y_start)
    with m.Elif(moving & panel_closed):
        m.d.sync += x_panel.eq(next_panel)
        begin_row(next_panel, layer.y_start)
    with m.Elif(moving & run_closed & runs_left[-1]):
        begin_row(x_panel, y_run + layer.run_y_step)
    with m.Elif(moving & run_closed):
        m.d.sync += [x_run.eq(next_run), x_tile.eq(next_run), runs_left.eq(runs_left - 1)]
    with m.Elif(moving):
        m.d.sync += x_tile.eq(x_tile + p.rows)
    return x, y, live


def lanes_inside(m: Module, p: EngineParams, x: Any, y: Any, layer: Any) -> Any:
    """Two cycles later: a bit for each of the `rows` bytes from x, high unless it is padding."""
    bits = ceil_log(p.rows)
    after, before = register(m, layer.line_bytes - x, "bytes_after"), register(m, x, "bytes_before")
    in_map = register(m, y.as_unsigned() < layer.map_bytes.as_unsigned(), "in_map")
    from_start = (~before[-1] | (before[bits:].all() & (before[:bits] >= p.rows - lane)) for lane in range(p.rows))
    to_end = (~after[-1] & (after[bits:].any() | (after[:bits] > lane)) for lane in range(p.rows))
    return register(m, Cat(in_map & start & end for start, end in zip(from_start, to_end, strict=True)), "inside")
