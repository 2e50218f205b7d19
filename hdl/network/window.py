"""Walks a layer's windows, two a clock, in the order of the array's passes.

A window is `runs` runs of k bytes, `runs_across` to a row. A pass takes the same `rows` bytes of the same run from each
of m windows, `width` to a row of the output. Offsets are kept as x within a line and y of the line, so that padding is
whatever falls outside `line_bytes` or `map_bytes`.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Module, Mux, Signal, signed

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import ceil_log
from systolith.hdl.network.layout import pair_layout


@dataclass(frozen=True)
class _Tile:
    """Where the next pass starts, and whether it is the first or last of its panel, or the last of all."""

    x: Any
    y: Any
    opens: Any
    closes: Any
    ends: Any


def _counter(like: Any, name: str) -> Signal:
    """It ends below 0, so that its sign bit marks the last."""
    return Signal(signed(len(like) + 1), name=name, reset_less=True)


def _walk_tiles(m: Module, p: EngineParams, job: Any, layer: Any, start: Any, taken: Any) -> _Tile:
    """The tile is ready two cycles after `start`, and three after `taken`."""
    x_tile, x_run, y_run, x_panel = (
        Signal.like(layer.x_start, name=name, reset_less=True) for name in ("x_tile", "x_run", "y_run", "x_panel")
    )
    k_left, n_left, runs_left, across_left = (_counter(job.k, f"scout_{name}") for name in ("k", "n", "runs", "across"))
    closes = k_left[-1] & runs_left[-1]

    # Each of these moves implies all those before it.
    moves = {"tile": 1, "run": k_left[-1], "line": closes | (k_left[-1] & across_left[-1]), "panel": closes, "block": 0}
    to = {name: register(m, start | (taken & due), f"to_next_{name}") for name, due in moves.items()}
    next_panel = Mux(to["block"], layer.x_start, register(m, x_panel + Mux(layer.mode.diagonal, p.cols, 0), "panel"))
    next_line = Mux(to["panel"], next_panel, x_panel)
    next_run = Mux(to["line"], next_line, register(m, x_run + layer.run_x_step, "next_run"))
    y_next = Mux(to["panel"], layer.y_start, register(m, y_run + layer.run_y_step, "y_next"))

    def count(left: Signal, again: str, total: Any, step: int) -> Any:
        return left.eq(Mux(to[again], register(m, total - step - 1, "count_from"), left - step))

    updates = {
        "tile": [x_tile.eq(Mux(to["run"], next_run, x_tile + p.rows)), count(k_left, "run", job.k, p.rows)],
        "run": [
            x_run.eq(next_run),
            count(across_left, "line", layer.runs_across, 1),
            count(runs_left, "panel", layer.runs, 1),
        ],
        "line": [y_run.eq(y_next)],
        "panel": [x_panel.eq(next_panel), count(n_left, "block", job.n, p.cols)],
    }
    for name, statements in updates.items():
        with m.If(to[name]):
            m.d.sync += statements
    opens = register(m, to["panel"], "tile_opens", enable=to["tile"])
    return _Tile(x_tile, y_run, opens, closes, closes & n_left[-1])


def walk_windows(m: Module, p: EngineParams, job: Any, layer: Any, *, start: Any, room: Any) -> tuple[Any, Any, Any]:
    """A `pair_layout`; whether it is valid, which needs `room`; and whether `job` and `layer` are still in use."""
    pair, begin = Signal(pair_layout(p), name="pair"), Signal(name="begin_pass")
    x, y, x_row = (Signal.like(layer.x_start, name=name, reset_less=True) for name in ("x", "y", "x_row"))
    row = Signal(ceil_log(p.depth) + 1, name="window", reset_less=True)
    # Each is three less than the windows that are left, so -1 is two of them and -2 is one.
    in_line, in_pass = _counter(row, "left_in_line"), _counter(row, "left_in_pass")
    sweeping, more = Signal(name="sweeping"), Signal(name="more_passes")
    tile = _walk_tiles(m, p, job, layer, start, begin)

    single = (in_line[-1] & ~in_line[0]) | (in_pass[-1] & ~in_pass[0])
    step, last = sweeping & room, in_pass[-1] & (~in_pass[0] | ~in_line[-1] | in_line[0])
    full_line = register(m, layer.width - 3, "full_line")
    with m.If(~sweeping):
        m.d.sync += [x.eq(tile.x), x_row.eq(tile.x), y.eq(tile.y), row.eq(0), in_line.eq(full_line)]
        m.d.sync += in_pass.eq(job.m[: len(row)] - 3)
    with m.Elif(room):
        m.d.sync += [row.eq(row + Mux(single, 1, 2)), in_pass.eq(in_pass + Mux(single, -1, -2))]
        with m.If(in_line[-1]):
            m.d.sync += [x.eq(x_row), y.eq(y + layer.y_step), in_line.eq(full_line)]
        with m.Else():
            m.d.sync += [x.eq(x + layer.x_step.shift_left(1)), in_line.eq(in_line - 2)]

    started = Delay(m, start, "scout_start", control=True)[1]
    settling = Delay(m, begin, "settling", control=True)
    m.d.comb += begin.eq(more & ~sweeping & ~settling[1] & ~settling[2])
    m.d.sync += [sweeping.eq(begin | (sweeping & ~(room & last))), more.eq(started | (more & ~(begin & tile.ends)))]
    opens, closes = (register(m, mark, "pass_mark", enable=begin) for mark in (tile.opens, tile.closes))
    fields = {"x": x, "y": y, "row": row, "single": single, "last": last, "opens": opens, "closes": closes}
    m.d.comb += [pair[name].eq(value) for name, value in fields.items()]
    return pair, step, started | more | sweeping
