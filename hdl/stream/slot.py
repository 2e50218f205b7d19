"""Small stream parts for commands, which come a few cycles apart and so can keep every `ready` in a register."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from amaranth.hdl import Module, Signal
from amaranth.lib import fifo, stream


def fired(channel: Any) -> Any:
    return channel.valid & channel.ready


def new_stream(layout: Any, name: str) -> Any:
    """A stream whose payload, when it is a register, has no reset."""
    channel = stream.Signature(layout).create(path=(name,))
    channel.payload = Signal(layout, name=name, reset_less=True)
    return channel


@contextmanager
def slot(m: Module, source: Any, sink: Any) -> Iterator[None]:
    """A register between two streams that passes a beat every other cycle. Assign `sink.payload` in the body."""
    m.d.comb += source.ready.eq(~sink.valid)
    m.d.sync += sink.valid.eq((sink.valid & ~sink.ready) | (~sink.valid & source.valid))
    with m.If(~sink.valid):
        yield


def fork(m: Module, source: Any, *sinks: Any) -> None:
    """Offers each beat to all sinks. Their `ready` must not wait for `valid`. The caller wires payloads."""
    ready = Signal(name="all_ready")
    m.d.comb += source.ready.eq(ready)
    m.d.comb += ready.eq(1)
    for sink in sinks:
        with m.If(~sink.ready):
            m.d.comb += ready.eq(0)
        m.d.comb += sink.valid.eq(source.valid & ready)


def buffer(m: Module, layout: Any, depth: int, name: str) -> tuple[Any, Any, Any]:
    """A small FIFO: its input, its output, and whether it holds anything."""
    into, out = new_stream(layout, f"{name}_in"), new_stream(layout, f"{name}_out")
    m.submodules[name] = held = fifo.SyncFIFOBuffered(width=len(into.payload.as_value()), depth=depth)
    m.d.comb += [
        held.w_data.eq(into.payload),
        held.w_en.eq(into.valid),
        into.ready.eq(held.w_rdy),
        out.payload.eq(held.r_data),
        out.valid.eq(held.r_rdy),
        held.r_en.eq(out.ready),
    ]
    return into, out, held.level != 0
