"""Changes the width of the words of a line."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import data

from systolith.hdl.stream.slot import fired, new_stream


def word_layout(size: int) -> Any:
    return data.StructLayout({"data": 8 * size, "last": 1})


def regroup(m: Module, words: Any, selected: Any, size: int, name: str) -> tuple[Any, Any]:
    """The aligned `words` of a line, while `selected`, as words of `size` bytes. The receiver is always ready.

    Returns the new stream, and the `ready` for `words`.
    """
    out, word = new_stream(word_layout(size), name), words.payload
    have, offered = len(word.keep), words.valid & selected
    part = Signal(range(max(have // size, size // have)), name=f"{name}_part")
    if size <= have:
        final = ~Cat(word.keep[size::size], 0).bit_select(part, 1)
        m.d.sync += [out.valid.eq(offered), out.payload.last.eq(word.last & final)]
        m.d.sync += out.payload.data.eq(word.data.as_value().word_select(part, 8 * size))
        ready = final
    else:
        final = word.last | part.all()
        m.d.sync += [out.valid.eq(offered & final), out.payload.last.eq(word.last)]
        for index in range(size // have):
            with m.If(offered & (part == index)):
                m.d.sync += out.payload.data.word_select(index, 8 * have).eq(word.data)
        ready = 1
    with m.If(offered):
        m.d.sync += part.eq(part + 1)
        with m.If(final):
            m.d.sync += part.eq(0)
    return out, ready


def split_beats(m: Module, beats: Any, value: Any, words: Any, line_end: Any) -> None:
    """Drives `words` with `value`, the bits of each of `beats`, a piece at a time. `line_end` drops the rest of a beat."""
    size = len(words.payload)
    part = Signal(range(max(1, len(value) // size)), name="piece")
    m.d.comb += [words.valid.eq(beats.valid), words.payload.eq(value.word_select(part, size))]
    m.d.comb += beats.ready.eq(words.ready & line_end)
    with m.If(fired(words)):
        m.d.sync += part.eq(part + 1)
        with m.If(line_end):
            m.d.sync += part.eq(0)
