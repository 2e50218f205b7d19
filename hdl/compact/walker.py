"""The compact engine's one set of address generators, for multiplies and layers alike.

A multiply is a layer whose windows are the rows of A, with one run each and no padding. The step and the layer stay on
the inputs until they are done, so nothing is copied, and every counter starts from a constant and only adds.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import Delay, counter, masked, register, register_or_zero
from systolith.hdl.engine.descriptor import step_layout
from systolith.hdl.engine.format import Kind
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.integers import Int, ceil_log
from systolith.hdl.network.layout import byte_address_bits, layer_layout
from systolith.hdl.systolic.tiles import TileScheduler

A_ADDRESSED, B_ADDRESSED = 2, 3
"""Cycles from a handshake to `a_address`, and to `b_address` and `shown`."""

_FLAGS = ("pad", "swap", "b_wanted", "visit", "first", "final", "pass_end", "blocked")
_STATE = ("in_layer", "reading", "lagging", "out_of_range")


@dataclass(frozen=True)
class _Tile:
    """The tile that is being loaded: its place in its run and among the panels, and what it is the last of."""

    index: Any
    panel: Any
    ends_run: Any
    ends_line: Any
    ends_panel: Any


def is_last(m: Module, index: Any, total: Any, each: int, name: str) -> Any:
    """A cycle later: whether piece `index` is the last, where `total` is cut into pieces of `each`."""
    return register(m, index == (total - 1)[ceil_log(each) :][: len(index)], name)


class CompactWalker(wiring.Component):
    """Its timing and its other ports are those of the engine's `Walker`.

    No row of B is taken while `b_held` is high, and none of A while `a_held` is. `shown` marks the weights at
    `b_address` that are to be used, and `inside` the bytes at the last cycle's `a_address` that are not padding.
    """

    def __init__(self, params: EngineParams) -> None:
        self.params = p = params
        outputs = {"a_address": byte_address_bits(p), "b_address": ceil_log(p.b_words), "row": ceil_log(p.depth) + 1}
        outputs |= {"load": p.rows, "inside": p.rows, "shown": p.cols} | dict.fromkeys((*_FLAGS, *_STATE), 1)
        super().__init__(
            {"step": In(stream.Signature(step_layout(p))), "next_layer": In(layer_layout(p))}
            | {name: In(1) for name in ("space", "a_held", "b_held")}
            | {name: Out(bits) for name, bits in outputs.items()}
        )

    def elaborate(self, platform: Any) -> Module:
        m, job = Module(), self.step.payload
        m.submodules.tiles = tiles = TileScheduler(self.params.rows)
        busy, swapped = Signal(name="busy"), Delay(m, tiles.swap, "swapped", control=True)
        m.d.sync += self.in_layer.eq(job.control.kind == Kind.LAYER)
        tile, done = self._next_tile(m, ~busy, swapped[1])
        m.d.sync += busy.eq(self.step.valid | (busy & ~done))
        m.d.comb += [self.step.ready.eq(~busy), self.reading.eq(busy | tiles.active)]

        # The counters move a cycle after a swap, and their marks a cycle after that.
        offering = Signal(name="offering")
        m.d.sync += offering.eq(self.step.valid | (busy & swapped[2]) | (offering & ~tiles.swap))
        b_outside = self._load(m, tiles, tile, offering, ~busy, swapped)
        rows_outside = self._pass(m, tiles, tile, ~busy, swapped[1])
        a_outside = self._gather(m, tile, ~busy, swapped[1])
        m.d.sync += self.out_of_range.eq(a_outside | b_outside | rows_outside)
        return m

    def _next_tile(self, m: Module, idle: Any, swapped: Any) -> tuple[_Tile, Any]:
        """Also a pulse once the last tile is in use."""
        p, job, layer = self.params, self.step.payload, self.next_layer
        ends_run, last_run, last_across, last_panel = (
            Signal(name=name, reset_less=True) for name in ("ends_run", "last_run", "last_across", "last_panel")
        )
        ends_panel = ends_run & last_run
        ends_line = ends_run & (last_run | last_across)

        def count(name: str, bits: int, step_on: Any, restart_on: Any, start: int = 0) -> Any:
            return counter(m, name, bits, step=swapped & step_on, restart=idle | (swapped & restart_on), start=start)

        index = count("tile", len(job.k) - 1, 1, ends_run)
        panel = count("panel", len(job.n) - 2, ends_panel, 0)
        runs = count("runs", len(layer.runs), ends_run, ends_panel, 1)
        across = count("across", len(layer.runs_across), ends_run, ends_line, 1)
        m.d.comb += ends_run.eq(is_last(m, index, job.k, p.rows, "last_tile"))
        m.d.comb += last_panel.eq(is_last(m, panel, job.n, p.cols, "last_of_panels"))
        m.d.sync += [last_run.eq(~self.in_layer | (runs == layer.runs)), last_across.eq(across == layer.runs_across)]
        return _Tile(index, panel, ends_run, ends_line, ends_panel), swapped & ends_panel & last_panel

    def _load(self, m: Module, tiles: TileScheduler, tile: _Tile, offering: Any, idle: Any, swapped: Delay) -> Any:
        """The rows of B. Returns a pulse for each that lies outside the memory."""
        p, job, second = self.params, self.step.payload, Signal(name="second_row")
        diagonal = register(m, self.in_layer & self.next_layer.mode.diagonal, "diagonal")
        taken = tiles.step & ~tiles.pad
        m.d.sync += [second.eq(second ^ tiles.step), self.load.eq(tiles.load)]
        m.d.comb += [
            tiles.b_valid.eq(offering & ~self.b_held),
            tiles.b_last.eq(tile.ends_run & (second | job.k[0])),
            self.b_wanted.eq(offering & tiles.b_ready),
            self.pad.eq(tiles.pad),
            self.swap.eq(tiles.swap),
        ]

        # A diagonal tile is one word, read once for each column: each time, all but one of its weights are hidden.
        column = Delay(m, Cat(second, tile.index[0]), "column")[B_ADDRESSED - 1]
        m.d.sync += self.shown.eq(Cat(~diagonal | (column == c) for c in range(p.cols)))

        # A multiply's panels lie side by side, and a layer's one after the other.
        rewind = register(m, idle | (swapped[1] & tile.ends_panel & ~self.in_layer), "rewind")
        onward = Delay(m, taken & (~diagonal | tiles.b_last), "onward")[B_ADDRESSED - 1]
        offset = counter(m, "b_offset", len(job.b) + 1, step=onward, restart=rewind, by=job.b_stride)
        start = register(m, job.b + masked(tile.panel[: len(offset)], ~self.in_layer), "b_start")
        address = register(m, start + offset, "b_at")
        m.d.comb += self.b_address.eq(address)
        return Delay(m, taken, "b_read", control=True)[B_ADDRESSED] & (address >= p.b_words)

    def _pass(self, m: Module, tiles: TileScheduler, tile: _Tile, idle: Any, swapped: Any) -> Any:
        """The visits, and their rows of the bank. Returns a pulse for each that lies outside it."""
        p, job = self.params, self.step.payload
        # AXI's writer waits for every row, even of a multiply that is too tall.
        rows = job.m if p.axi_bits else job.m[: len(self.row)]
        left, visits = Signal(signed(len(rows) + 1), name="m_left", reset_less=True), tiles.a_ready & tiles.a_valid
        with m.If(~tiles.active | visits):
            m.d.sync += left.eq(Mux(~tiles.active | left[-1], rows - 2, left - 1))
        m.d.comb += [tiles.space.eq(self.space), tiles.a_valid.eq(~self.a_held), tiles.a_last.eq(left[-1])]
        m.d.sync += [self.visit.eq(visits), self.pass_end.eq(left[-1]), self.blocked.eq(tiles.active & ~visits)]

        onward = swapped & tile.ends_panel & ~self.in_layer
        panel_row = counter(m, "panel_row", len(self.row), step=onward, restart=idle, by=rows)
        opening = register(m, idle | tile.ends_panel, "opening", enable=idle | swapped)
        with m.If(swapped):
            m.d.sync += [
                self.row.eq(panel_row),
                self.first.eq(opening & ~job.control.accumulate),
                self.final.eq(tile.ends_panel & (self.in_layer | ~job.control.hold)),
            ]
        with m.Elif(self.visit):
            m.d.sync += self.row.eq(self.row + 1)
        return self.visit & ((self.row >= p.depth) | job.m[len(self.row) :].any() | (rows > p.depth))

    def _gather(self, m: Module, tile: _Tile, idle: Any, swapped: Any) -> Any:
        """Each visit's bytes, as x within a line and y of that line. Returns a pulse for a multiply's stray ones."""
        p, job, layer, plain = self.params, self.step.payload, self.next_layer, ~self.in_layer
        offset = Int.of(layer.x_start)

        def run_start(axis: str, step_on: Any, restart_on: Any) -> Any:
            step, restart = swapped & step_on, idle | (swapped & restart_on)
            moved = counter(m, f"{axis}_run", offset.bits, step=step, restart=restart, by=layer[f"run_{axis}_step"])
            return register_or_zero(m, moved + layer[f"{axis}_start"], plain, f"{axis}_from", kind=offset)

        x_from, y_from = run_start("x", tile.ends_run, tile.ends_line), run_start("y", tile.ends_line, tile.ends_panel)
        own_columns = masked(tile.panel, self.in_layer & layer.mode.diagonal).shift_left(ceil_log(p.cols))
        into_run = tile.index.shift_left(ceil_log(p.rows)) | own_columns
        x_tile = register(m, x_from + into_run, "x_tile", kind=offset, enable=swapped)

        line_ends = Signal(name="line_ends", reset_less=True)
        new_line = self.visit & line_ends
        following = counter(m, "in_line", len(layer.width), step=self.visit, restart=swapped | new_line, start=2)
        with m.If(swapped | self.visit):
            m.d.sync += line_ends.eq(
                self.in_layer & Mux(swapped | line_ends, layer.width == 1, following == layer.width)
            )
        x_step = register(m, Mux(plain, job.a_stride.shift_left(ceil_log(p.rows)), layer.x_step), "x_step")
        x_window = counter(m, "x_window", offset.bits, step=self.visit, restart=swapped | new_line, by=x_step)
        y = Signal(offset.shape, name="y", reset_less=True)
        with m.If(swapped | new_line):
            m.d.sync += y.eq(Mux(swapped, y_from, y + layer.y_step))

        x = register(m, x_tile + x_window, "x", kind=offset)
        line = register(m, job.a.shift_left(ceil_log(p.rows)) + y, "line_at", kind=offset)
        address = (line + x)[: offset.bits]
        m.d.comb += self.a_address.eq(address)

        in_map = Delay(m, y.as_unsigned() < layer.map_bytes.as_unsigned(), "in_map")[2]
        beyond = register(m, x - layer.line_bytes, "beyond")
        ends = beyond[-1], beyond[-1] & ~beyond.all()
        starts = register(m, Cat(~x[-1], ~x[-1] | x.all()), "past_start")
        m.d.comb += self.inside.eq(Cat(plain | (in_map & a & b) for a, b in zip(starts, ends, strict=True)))
        outside = register(m, address >= p.a_words * p.rows, "a_outside")
        return Delay(m, self.visit & plain, "a_read", control=True)[2] & outside
