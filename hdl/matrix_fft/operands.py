"""The two operands of the vector unit: samples as its rows, and coefficients as its x.

The wide operand sits in the weights, so the narrow one cuts the array into many rows:

    c.re * ( d.re, d.im)
    c.im * (-d.im, d.re)    for each sample d and its coefficient c, summed
"""

from __future__ import annotations

import cmath
from typing import Any

from amaranth.hdl import Cat, Module, Mux

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.integers import Int
from systolith.hdl.matrix_fft.params import MatrixFFTParams
from systolith.hdl.matrix_fft.plan import OPERAND_LATENCY
from systolith.hdl.matrix_fft.sequencer import Beats, Layers, Reads
from systolith.hdl.primitives.plan import RAM_LATENCY
from systolith.hdl.primitives.ram import Ram
from systolith.hdl.vector.unit import VectorUnit


def parts(word: Any) -> list[Any]:
    """The real and the imaginary half of a word."""
    return [word.word_select(index, len(word) // 2).as_signed() for index in range(2)]


def load_rows(m: Module, params: MatrixFFTParams, layers: Layers, reads: Reads, sample: Any, unit: VectorUnit) -> None:
    """`sample` is the pair of parts that a memory gives for `reads.address`."""
    wanted = ~Delay(m, reads.padding, "padding")[RAM_LATENCY]
    re, im = (register(m, masked(part, wanted).as_signed(), "sample") for part in sample)
    imaginary = Delay(m, reads.imaginary, "imaginary_row")[RAM_LATENCY + 1]
    row = [Mux(imaginary, -im, re), Mux(imaginary, re, im)][: params.fields]
    m.d.comb += [
        unit.load.eq(Delay(m, reads.valid, "load", control=True)[OPERAND_LATENCY]),
        unit.row.last.eq(Delay(m, reads.last, "last_row")[OPERAND_LATENCY]),
        unit.row.data[0].eq(Cat(register(m, field, "row", kind=Int(params.field_bits)) for field in row)),
        unit.row.data[1].eq(1 << params.field_bits - 1),
        unit.row.top.eq(params.twiddle_bits - 1),
        unit.row.shift.eq(layers.constant(lambda layer: layer.scale.shift, "shift")),
    ]


def _roots(points: int, magnitude: float, bits: int) -> list[int]:
    roots = (cmath.rect(magnitude, -2 * cmath.pi * entry / points) for entry in range(points))
    return [round(root.real) % (1 << bits) | round(root.imag) % (1 << bits) << bits for root in roots]


def send_coefficients(m: Module, params: MatrixFFTParams, layers: Layers, beats: Beats, unit: VectorUnit) -> None:
    """Each term has a ROM, with a table for each magnitude that a layer needs. Powers of two all share one."""
    bits, size = params.twiddle_bits, 1 << layers.address.bits
    magnitudes = sorted({scale.magnitude for scale in params.scales})
    words = [word for one in magnitudes for word in _roots(params.points, one, bits) + [0] * (size - params.points)]
    table = layers.constant(lambda layer: magnitudes.index(layer.scale.magnitude), "table")
    imaginary, x = Delay(m, beats.imaginary, "imaginary_beat")[RAM_LATENCY + 1], []
    for term, entry in enumerate(beats.entries):
        m.submodules[f"roots_{term}"] = rom = Ram(width=2 * bits, depth=len(words), family=params.family, init=words)
        m.d.comb += rom.read_address.eq(Cat(entry, table))
        re, im = parts(register(m, rom.read_data, "root"))
        # The imaginary part of cd is the real part of -jcd.
        turned = (Mux(imaginary, im, re), Mux(imaginary, -re, im))
        x += [register(m, part, "coefficient", kind=Int(bits)) for part in turned]
    m.d.comb += [unit.beat[name].eq(Delay(m, flag, name)[OPERAND_LATENCY]) for name, flag in beats.flags.items()]
    m.d.comb += [
        unit.step.eq(Delay(m, beats.valid, "step", control=True)[OPERAND_LATENCY]),
        unit.beat.data[0].eq(Cat(x)),
    ]
