"""The memories of a frame at either end, which fill and empty while the layers work elsewhere."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Signal

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.fft.flow import swapped
from systolith.hdl.matrix_fft.params import MatrixFFTParams
from systolith.hdl.primitives.plan import RAM_LATENCY
from systolith.hdl.primitives.ram import Ram


def _count(m: Module, step: Any, points: int) -> tuple[Signal, Signal]:
    index, last = Signal(range(points), name="index"), Signal(name="last")
    with m.If(step):
        m.d.sync += [index.eq(masked(index + 1, ~last)), last.eq(index == points - 2)]
    return index, last


def fill(m: Module, params: MatrixFFTParams, x: Any, ram: Ram, free: Any) -> tuple[Any, Any, Any]:
    """Takes a frame from `x`, and no more until `free`. Returns whether it is all there, misframed, and inverse."""
    full, padding, first, step = Signal(name="full"), Signal(name="padding"), Signal(init=1, name="first"), Signal()
    m.d.comb += [x.ready.eq(~full & ~padding), step.eq(~full & (x.valid | padding))]
    index, last = _count(m, step, params.points)
    m.d.sync += full.eq(step & last | full & ~free)
    with m.If(step):
        m.d.sync += [padding.eq(~last & (padding | x.payload.last)), first.eq(last)]

    # Swapping the parts of both the samples and the bins makes the transform an inverse one.
    inverse = register(m, x.payload.inverse, "inverse", enable=first & ~full) if params.switchable else params.inverse
    sample = [register(m, masked(part, ~padding), "sample") for part in x.payload.data]
    m.d.comb += [
        ram.write.eq(Delay(m, step, "write", control=True)[1]),
        ram.write_address.eq(register(m, index, "address")),
        ram.write_data.eq(Cat(swapped(sample, inverse))),
    ]
    return full, register(m, padding | ~x.payload.last, "misframed", enable=~full), inverse


def drain(m: Module, params: MatrixFFTParams, y: Any, ram: Ram, filled: Any, misframed: Any) -> Any:
    """Sends the frame on `y` once it is `filled`. Returns whether the memory is still needed."""
    full, valid = Signal(name="full"), Signal(RAM_LATENCY, name="valid")
    read = full & ram.advance
    index, last = _count(m, read, params.points)
    m.d.sync += full.eq(filled | full & ~(read & last))
    with m.If(ram.advance):
        m.d.sync += valid.eq(Cat(full, valid))
    flags = Cat(last, register(m, misframed, "misframed", enable=filled))
    for _ in range(RAM_LATENCY):
        flags = register(m, flags, "flags", enable=ram.advance)
    m.d.comb += [
        ram.advance.eq(y.ready | ~y.valid),
        ram.read_address.eq(index),
        y.valid.eq(valid[-1]),
        y.payload.data.eq(ram.read_data),
        Cat(y.payload.last, y.payload.misframed).eq(flags),
    ]
    return full
