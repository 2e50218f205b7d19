"""From bit-reversed to natural order, in one frame of RAM.

Each frame is written where the one before it was just read, so the addresses are plain and bit-reversed by turns.
With several lanes there is a bank for each. Bit i of a sample's bank is the XOR of bit i of its position and the bit
that reversal puts there. Reversal does not change that, so in both orders the lanes of a beat lie in different banks.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.fft.finish import Bins
from systolith.hdl.fft.flow import at_last, count
from systolith.hdl.fft.params import FFTParams
from systolith.hdl.fft.plan import REORDER_LATENCY
from systolith.hdl.integers import ceil_log
from systolith.hdl.primitives.ram import Ram


def reorder(m: Module, params: FFTParams, bins: Bins) -> Bins:
    """A frame starts to leave once all of it is in. A read is never later than the write that takes its place."""
    bits, lane_bits = ceil_log(params.beats), ceil_log(params.lanes)
    full, read = Signal(name="full"), Signal(name="read")
    written, taken = count(m, bins.valid, bits + 1, "written"), count(m, read, bits + 1, "taken")
    last, filled = at_last(m, read, taken[:bits], "last"), bins.valid & bins.last
    m.d.comb += read.eq(full & (bins.go | bins.valid))
    m.d.sync += full.eq(filled | full & ~(read & last))

    def skew(beat: Any) -> list[Any]:
        """Lane XOR bank."""
        return [beat[bits - 1 - i] if i < bits else Const(0, 1) for i in range(lane_bits)]

    # A write follows the read of the same address by a cycle, as `Ram` needs. In a frame so short that its first beat
    # out needs its last beat in, there is no cycle to spare, and frames take two halves of the RAM by turns instead.
    halves = params.beats <= params.lanes
    lag = 0 if halves else 1

    def row(counter: Any, bank: int, reverse: Any) -> Signal:
        beat = counter[:bits]
        position = Cat(*(bit ^ (bank >> i & 1) for i, bit in enumerate(skew(beat))), beat)
        return register(m, Cat(Mux(reverse, position[::-1][lane_bits:], beat), counter[bits:][:halves]), "row")

    write, words = Delay(m, bins.valid, "write", control=True)[1 + lag], []
    for bank, word in enumerate(_crossed(bins.lanes, skew(written[:bits]))):
        m.submodules[f"bank_{bank}"] = ram = Ram(width=len(word), depth=params.beats << halves, family=params.family)
        m.d.comb += [
            ram.write.eq(write),
            ram.write_address.eq(Delay(m, row(written, bank, written[-1]), "write_row")[lag]),
            ram.write_data.eq(Delay(m, word, "word")[1 + lag]),
            ram.read_address.eq(row(taken, bank, ~taken[-1])),
        ]
        words.append(ram.read_data)

    chosen = _crossed(words, [Delay(m, bit, "skew")[REORDER_LATENCY - 1] for bit in skew(taken[:bits])])
    misframed = register(m, bins.misframed, "misframed", enable=filled)
    valid = Delay(m, read, "read", control=True)[REORDER_LATENCY]
    last, misframed = (Delay(m, flag, "flag")[REORDER_LATENCY] for flag in (last, misframed))
    return Bins(valid, valid, last, misframed, [register(m, word, "lane") for word in chosen])


def _crossed(words: Sequence[Any], skew: Sequence[Any]) -> Sequence[Any]:
    """Word i XOR `skew` in place i."""
    for bit, cross in enumerate(skew):
        words = [Mux(cross, words[i ^ 1 << bit], word) for i, word in enumerate(words)]
    return words
