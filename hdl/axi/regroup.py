"""Changes the width of the words of a line."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import data

from systolith.hdl.arith.pipeline import Delay, masked
from systolith.hdl.stream.slot import fired, new_stream


def word_layout(size: int) -> Any:
    return data.StructLayout({"data": 8 * size, "last": 1})


def regroup(m: Module, words: Any, selected: Any, size: int, name: str) -> Any:
    """The aligned `words` of a line, while `selected`, as words of `size` bytes. The receiver is always ready.

    Words that are cut into pieces must come at least that many cycles apart.
    """
    out, word = new_stream(word_layout(size), name), words.payload
    have, offered = len(word.keep), words.valid & selected
    if size <= have:
        # A word is shifted out piece by piece. Bit i of `pieces` says that piece i of what is left belongs to the line.
        held, pieces = (
            Signal(8 * have, name=f"{name}_held", reset_less=True),
            Signal(have // size, name=f"{name}_pieces"),
        )
        last, ready = Signal(name=f"{name}_last"), ~pieces[1:2].any()
        with m.If(ready):
            m.d.sync += [held.eq(word.data), pieces.eq(masked(word.keep[::size], offered)), last.eq(word.last)]
        with m.Else():
            m.d.sync += [held[: -8 * size].eq(held[8 * size :]), pieces.eq(pieces[1:])]
        m.d.comb += [out.valid.eq(pieces[0]), out.payload.data.eq(held), out.payload.last.eq(last & ready)]
        return out

    part = Signal(size // have, init=1, name=f"{name}_part")
    m.d.sync += [out.valid.eq(offered & (word.last | part[-1])), out.payload.last.eq(word.last)]
    for index in range(len(part)):
        with m.If(offered & part[index]):
            m.d.sync += out.payload.data.word_select(index, 8 * have).eq(word.data)
    with m.If(offered):
        m.d.sync += part.eq(Mux(word.last, 1, part.rotate_left(1)))
    return out


def split_beats(m: Module, beats: Any, value: Any, words: Any, line_end: Any, lag: int) -> None:
    """Drives `words` with `value`, the bits of each of `beats`, a piece at a time. `line_end` drops the rest.

    Both `value` and the payload of `words` come `lag` cycles after their handshakes.
    """
    size = len(words.payload)
    part = Signal(range(max(1, len(value) // size)), name="piece")
    m.d.comb += [words.valid.eq(beats.valid), words.payload.eq(value.word_select(Delay(m, part, "piece")[lag], size))]
    m.d.comb += beats.ready.eq(words.ready & line_end)
    with m.If(fired(words)):
        m.d.sync += part.eq(part + 1)
        with m.If(line_end):
            m.d.sync += part.eq(0)
