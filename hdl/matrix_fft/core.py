"""The `matrix-fft` core. `MatrixFFTParams.protocol` says what its streams carry.

x ──▶ samples ──┬─▶ rows ──▶ vector unit ──┬─▶ bins ──▶ y
                │   roots ──▶              │
                └──────── between ◀────────┘

The first layer reads `samples` and the last writes `bins`. The others use the halves of `between` by turns.
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import wiring

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.fft.flow import swapped
from systolith.hdl.matrix_fft.buffers import drain, fill
from systolith.hdl.matrix_fft.operands import load_rows, parts, send_coefficients
from systolith.hdl.matrix_fft.params import MatrixFFTParams
from systolith.hdl.matrix_fft.sequencer import Layers, places, sequence
from systolith.hdl.primitives.ram import Ram
from systolith.hdl.vector.unit import VectorUnit


class MatrixFFT(wiring.Component):
    """The transform of each frame on `x`, on `y`: one every `period` cycles, `latency` cycles deep."""

    def __init__(self, params: MatrixFFTParams) -> None:
        self.params = params
        super().__init__(params.members)

    def elaborate(self, platform: Any) -> Module:
        m, p = Module(), self.params
        m.submodules.unit = unit = VectorUnit(p.unit, saturating=False)
        m.submodules.samples = samples = Ram(width=2 * p.bits, depth=p.points, family=p.family)
        m.submodules.bins = bins = Ram(width=2 * p.result.bits, depth=p.points, family=p.family)
        m.submodules.fill, m.submodules.drain = filling, draining = Module(), Module()

        done, waiting = Signal(name="done"), Signal(init=1, name="waiting")
        layers = Layers(m, p.layers, done)
        first, last = layers.at[0], layers.at[-1]
        arrived, *flags = fill(filling, p, self.x, samples, free=done & first)
        misframed, inverse = (register(m, flag, "frame_flag", enable=first & waiting) for flag in flags)
        sending = drain(draining, p, self.y, bins, done & last, misframed)
        start = waiting & (arrived | ~first) & ~(sending & last)
        m.d.sync += waiting.eq(done | waiting & ~start)

        reads, beats = sequence(m, layers, start)
        write, result = self._result(m, unit)
        place, finished = places(m, layers, write)
        m.d.comb += [
            done.eq(finished),
            samples.read_address.eq(reads.address),
            bins.write.eq(write & last),
            bins.write_address.eq(place),
            bins.write_data.eq(Cat(swapped(result, inverse))),
        ]
        sample = parts(samples.read_data)
        if halves := min(2, len(p.layers) - 1):
            depth = (halves - 1 << len(place)) + p.points
            m.submodules.between = between = Ram(width=bins.width, depth=depth, family=p.family)
            odd = register(m, layers.at[1::2].any(), "odd")
            m.d.comb += [
                between.read_address.eq(Cat(reads.address, ~odd)),
                between.write.eq(write & ~last),
                between.write_address.eq(Cat(place, odd)),
                between.write_data.eq(Cat(result)),
            ]
            fresh = register(m, first, "from_samples")
            sample = [Mux(fresh, *choices) for choices in zip(sample, parts(between.read_data), strict=True)]
        load_rows(m, p, layers, reads, sample, unit)
        send_coefficients(m, p, layers, beats, unit)
        return m

    def _result(self, m: Module, unit: VectorUnit) -> tuple[Any, list[Any]]:
        """A bin's two parts and when they are there: a cycle after the unit gives the second."""
        p, word = self.params, unit.result.data[0]
        fields = [Delay(m, word[i * p.field_bits :][: p.result.bits], "part") for i in range(p.fields)]
        if p.fields == 2:
            return Delay(m, unit.done, "write", control=True)[1], [field[1] for field in fields]
        second = Signal(name="second")
        m.d.sync += second.eq(second ^ unit.done)
        return Delay(m, unit.done & second, "write", control=True)[1], [fields[0][2], fields[0][1]]
