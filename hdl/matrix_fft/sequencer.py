"""The order of a layer's work: which samples are loaded as rows, which coefficients meet them, and where bins go.

Layers follow Stockham's order, so frames go in and come out in natural order. With radix R and stride M, DFT number
j = kM + m reads the samples at kMR + m + rM. Its bin q goes to K + m, where K = kM + qN/R, and the coefficient of
sample r in it is entry rK mod N of a table of the Nth roots of unity: the twiddle and the DFT's own factor in one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

from amaranth.hdl import Module, Mux, Signal

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.integers import Int, ceil_log
from systolith.hdl.matrix_fft.plan import Layer


class Layers:
    """Which layer is at work. It moves on at `done`, and its constants follow a cycle later."""

    def __init__(self, m: Module, layers: Sequence[Layer], done: Any) -> None:
        self._m, self.all = m, layers
        self.at = Signal(len(layers), init=1, name="layer")
        self.address = Int(ceil_log(layers[0].points), signed=False)
        with m.If(done):
            m.d.sync += self.at.eq(self.at.rotate_left(1))

    def constant(self, of: Callable[[Layer], int], name: str) -> Signal:
        values = [of(layer) for layer in self.all]
        chosen = reduce(or_, (Mux(at, value, 0) for at, value in zip(self.at, values, strict=True)))
        return register(self._m, chosen, name, kind=Int.holding(0, max(values)))

    def count(self, step: Any, length: Callable[[Layer], int], name: str) -> tuple[Signal, Signal]:
        """A counter of `step` that wraps at the layer's `length`, and a register that is high at its last value."""
        m, counter = self._m, Signal(range(max(2, *map(length, self.all))), name=name)
        before_last = self.constant(lambda layer: max(0, length(layer) - 2), f"{name}_before_last")
        single = self.constant(lambda layer: length(layer) == 1, f"{name}_single")
        reached, last = Signal(name=f"{name}_reached"), Signal(name=f"{name}_last")
        m.d.comb += last.eq(reached | single)
        with m.If(step):
            m.d.sync += [counter.eq(masked(counter + 1, ~last)), reached.eq(~last & (counter == before_last))]
        return counter, last

    def summed(self, step: Any, by: Any, clear: Any, name: str, start: Any = 0) -> Signal:
        """An address that grows `by` at each `step`, and goes to `start` at `clear`."""
        total = Signal(self.address.shape, name=name, reset_less=True)
        with self._m.If(step | clear):
            self._m.d.sync += total.eq(Mux(clear, start, total + by))
        return total


@dataclass(frozen=True)
class Reads:
    """A sample is read twice, for the rows that meet the real and the `imaginary` part of its coefficient."""

    address: Any
    valid: Any
    imaginary: Any
    last: Any
    padding: Any
    """The row only fills the last tile of a DFT, and is to be zero."""


@dataclass(frozen=True)
class Beats:
    """The table entries of one operation. With one field a word, every other beat is for the `imaginary` part."""

    entries: list[Any]
    valid: Any
    imaginary: Any
    flags: dict[str, Any]


def sequence(m: Module, layers: Layers, start: Any) -> tuple[Reads, Beats]:
    """Runs a layer from the cycle after `start`. A tile's first beat follows its last row by a cycle."""
    running, loading = Signal(name="running"), Signal(name="loading")
    tick, tick_last = layers.count(running, lambda layer: layer.tile_cycles, "tick")
    _, row_last = layers.count(loading, lambda layer: layer.rows, "row")
    tile, tile_last = layers.count(tick_last, lambda layer: layer.tiles, "tile")
    next_dft = tick_last & tile_last
    _, group_last = layers.count(next_dft, lambda layer: layer.stride, "offset")
    _, dft_last = layers.count(next_dft, lambda layer: layer.transforms, "dft")
    ends = next_dft & dft_last
    m.d.sync += [running.eq(start | running & ~ends), loading.eq(start | tick_last & ~ends | loading & ~row_last)]

    # What the next DFT starts from is worked out during this one, which lasts four cycles or more.
    stride, spread = layers.constant(lambda layer: layer.stride, "stride"), _spread(layers)
    jump = layers.constant(lambda layer: layer.stride * (layer.radix - 1) + 1, "jump")
    following, clear = Signal(layers.address.shape, name="following", reset_less=True), start | next_dft
    origin = layers.summed(0, 0, clear, "origin", Mux(start, 0, following))
    m.d.sync += following.eq(origin + register(m, Mux(group_last, jump, 1), "hop"))
    group = layers.summed(next_dft & group_last, stride, start, "group")

    next_sample = loading & tick[0]
    address = layers.summed(next_sample, stride, clear, "address", Mux(start, 0, following))
    entry, turn = (layers.summed(next_sample, by, clear, name) for by, name in ((group, "entry"), (spread, "turn")))
    padded = layers.constant(lambda layer: 2 * ((layer.radix - 1) % layer.terms + 1), "padded_from")
    reads = Reads(address, loading, tick[0], row_last, tile_last & (tick >= padded))

    terms = max(layer.terms for layer in layers.all)
    writes = [loading & (tick == 2 * term) for term in range(terms)]
    shadows = [[register(m, value, "shadow", enable=write) for value in (entry, turn)] for write in writes]
    return reads, _beats(m, layers, shadows, go=row_last, resume=tile.any(), keep=~tile_last)


def _spread(layers: Layers) -> Signal:
    """N/R: the distance between the bins of a DFT."""
    return layers.constant(lambda layer: layer.transforms, "spread")


def _beats(m: Module, layers: Layers, shadows: list[list[Signal]], go: Any, **flags: Any) -> Beats:
    """`shadows` has each sample's entry for bin 0, and what to add for each further bin."""
    points, fields = layers.all[0].points, layers.all[0].fields
    valid = Signal(name="beating")
    beat, last = layers.count(valid, lambda layer: layer.beats, "beat")
    m.d.sync += valid.eq(go | valid & ~last)
    imaginary, entries = beat[0] & (fields == 1), []
    for first, turn in shadows:
        entry = Signal.like(first, name="term_entry")
        total = entry + register(m, turn, "term_turn", enable=go)
        if points & points - 1:
            total = Mux(total >= points, total - points, total)
        with m.If(go | imaginary | (fields == 2)):
            m.d.sync += entry.eq(Mux(go, first, total))
        entries.append(entry)
    flags = {name: register(m, value, name, enable=go) for name, value in flags.items()}
    return Beats(entries, valid, imaginary, flags | {"swap": Delay(m, go, "swap")[1], "last": last})


def places(m: Module, layers: Layers, write: Any) -> tuple[Any, Any]:
    """The address of the bin that is written at `write`, and whether it is the layer's last."""
    _, bin_last = layers.count(write, lambda layer: layer.radix, "bin")
    dft, dft_last = layers.count(write & bin_last, lambda layer: layer.transforms, "written")
    address, spread = Signal(layers.address.shape, name="place"), _spread(layers)
    with m.If(write):
        m.d.sync += address.eq(Mux(bin_last, masked(dft + 1, ~dft_last), address + spread))
    return address, write & bin_last & dft_last
