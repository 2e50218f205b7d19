"""Reading and writing blocks of memory over AXI4. Every burst is aligned to the bus, and none crosses 4 KiB."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Module, Signal
from amaranth.lib import wiring

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.axi.lines import BLOCK, LINE, lines_of, request_bursts
from systolith.hdl.axi.realign import Realigner, move_layout, words_port
from systolith.hdl.axi.regroup import split_beats
from systolith.hdl.params import Family
from systolith.hdl.stream.queue import OutputQueue
from systolith.hdl.stream.slot import buffer, fired, fork, new_stream, slot

LINES_IN_FLIGHT = 32
_UNANSWERED_BITS = 8


def _realigned_lines(m: Module, lines: Any, realigner: Realigner, side: str, name: str) -> Any:
    """Gives `realigner` a move for each line, whose address is its `side`. Returns the lines, for the address
    channel.
    """
    m.submodules[f"{name}_realigner"] = realigner
    moves, waiting, _ = buffer(m, move_layout(realigner.bus_bytes), LINES_IN_FLIGHT, f"{name}_moves")
    held, requests = new_stream(LINE, f"{name}_line"), new_stream(LINE, f"{name}_request")
    with slot(m, lines, held):
        m.d.sync += held.payload.eq(lines.payload)
    fork(m, held, requests, moves)
    m.d.comb += requests.payload.eq(held.payload)
    m.d.comb += [moves.payload.bytes.eq(held.payload.bytes), moves.payload[side].eq(held.payload.address)]
    wiring.connect(m, waiting, realigner.moves)
    return requests


@dataclass(frozen=True)
class Reader:
    blocks: Any
    words: Any
    """Each line, from byte 0 of its first word."""
    failed: Any
    """A pulse, before the word that it spoils comes out."""


def read_blocks(m: Module, ar: Any, r: Any, pause: Any) -> Reader:
    """Words cannot be stalled once they are read. Instead, each is followed by a cycle for each high bit of `pause`."""
    bus_bytes, blocks = len(r.data) // 8, new_stream(BLOCK, "read_block")
    held = new_stream(BLOCK, "read_held")
    with slot(m, blocks, held):
        m.d.sync += held.payload.eq(blocks.payload)
    realigner, pausing = Realigner(bus_bytes), Signal(len(pause), name="pausing")
    m.d.sync += pausing.eq(pausing[1:] | masked(pause, realigner.step))
    m.d.comb += realigner.space.eq(~pausing[:1].any())
    request_bursts(m, _realigned_lines(m, lines_of(m, held), realigner, "source", "read"), ar, bus_bytes)
    m.d.comb += [
        realigner.source.valid.eq(r.valid),
        realigner.source.payload.eq(r.data),
        r.ready.eq(realigner.source.ready),
    ]
    return Reader(blocks, realigner.words, Delay(m, fired(r) & r.resp[1], "read_failed", control=True)[1])


@dataclass(frozen=True)
class Writer:
    blocks: Any
    busy: Any
    """From the cycle after a block is taken until its last response."""
    failed: Any


def write_blocks(
    m: Module,
    aw: Any,
    w: Any,
    b: Any,
    family: Family,
    *,
    beats: Any,
    value: Any,
    lag: int,
    promised: Any,
    muted: Any,
    whole_lines: bool,
) -> Writer:
    """Each line is the low bytes of `value` in one of `beats`, `lag` cycles after its handshake. Without
    `whole_lines`, `value` is one bus word, and a line takes as many beats as it needs.

    A line's address waits for a `promised` pulse, which says that its data is on its way, so the bus is never held for
    data that is not coming. While `muted`, bursts go on but write nothing.
    """
    bus_bytes, blocks = len(w.data) // 8, new_stream(BLOCK, "write_block")
    lines, released = lines_of(m, blocks), new_stream(LINE, "released")
    owed, taken = Signal(16, init=-1 & 0xFFFF), Signal()  # promises not yet used, less one
    m.d.comb += [taken.eq(fired(released)), lines.ready.eq(released.ready & ~owed[-1])]
    m.d.comb += [released.valid.eq(lines.valid & ~owed[-1]), released.payload.eq(lines.payload)]
    # A line is taken every other cycle at most, so the count may learn of it a cycle late.
    m.d.sync += owed.eq(owed + promised - Delay(m, taken, "line_taken", control=True)[1])

    realigner = Realigner(bus_bytes, lag)
    m.submodules.write_queue = queue = OutputQueue(
        words_port(bus_bytes), family=family, in_flight=realigner.latency, slack=1
    )
    m.d.comb += [queue.reserve.eq(realigner.promised), realigner.space.eq(queue.space)]
    m.d.comb += [queue.write.eq(realigner.words.valid), queue.beat.eq(realigner.words.payload)]
    requests = _realigned_lines(m, released, realigner, "target", "write")
    split_beats(m, beats, value, realigner.source, realigner.line_end if whole_lines else 1, lag)

    unanswered = Signal(_UNANSWERED_BITS)
    sent, answered = (Delay(m, fired(channel), "bursts", control=True)[1] for channel in (aw, b))
    m.d.sync += unanswered.eq(unanswered + sent - answered)
    requesting = request_bursts(m, requests, aw, bus_bytes, allowed=~unanswered[-1])

    # AXI forbids a waiting beat to change, so muting starts and ends between beats.
    words, silent = queue.out, Signal()
    with m.If(~w.valid | w.ready):
        m.d.sync += silent.eq(muted)
    m.d.comb += [
        w.valid.eq(words.valid),
        w.data.eq(words.payload.data),
        w.strb.eq(masked(words.payload.keep, ~silent)),
        w.last.eq(words.payload.page_end),
        words.ready.eq(w.ready),
        b.ready.eq(1),
    ]
    busy = lines.valid | register(m, lines.valid | ~released.ready | requesting | sent | unanswered.any(), "writing")
    return Writer(blocks, busy, Delay(m, fired(b) & b.resp[1], "write_failed", control=True)[1])
