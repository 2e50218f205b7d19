"""The vector unit without its handshakes. It never stalls, and a result comes `unit_latency` cycles after its beat.

row ──▶ partition ──▶ array ──▶ + ──▶ round ──▶ clamp ──▶ result
beat ───────────────────▲       ▲ │
                                │ ▼
                             kept sums
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import Delay, masked, register
from systolith.hdl.primitives.plan import RAM_LATENCY
from systolith.hdl.primitives.ram import Ram
from systolith.hdl.vector.array import Rows, multiply
from systolith.hdl.vector.fields import add, compress, in_each_field
from systolith.hdl.vector.finish import CLAMP_LATENCY, ROUND_LATENCY, clamped, rounded
from systolith.hdl.vector.params import VectorParams
from systolith.hdl.vector.plan import CHAIN_LATENCY, FIRST_SUM, FIRST_SWAP, RECALL_LATENCY, array_latency, unit_latency

_SETTINGS = 2  # the cycle from which a beat has the partition, limits and shift of its matrix


class VectorUnit(wiring.Component):
    """`row`, `beat` and `result` are the payloads of `Vector`'s streams, taken or given when `load`, `step` or `done`.

    A swap takes the rows of earlier cycles, and the next matrix may start in the same cycle. A kept sum can be resumed
    `KEEP_CYCLES` later. Unless `saturating`, the limits are ignored.
    """

    def __init__(self, params: VectorParams, *, saturating: bool = True) -> None:
        self.params, self.saturating = params, saturating
        w, x, y = (params.port(name).layout for name in "wxy")
        super().__init__({"load": In(1), "row": In(w), "step": In(1), "beat": In(x), "done": Out(1), "result": Out(y)})

    def elaborate(self, platform: Any) -> Module:
        m, bits, beat = Module(), self.params.word_bits, self.beat
        step, swap = Delay(m, self.step, "step", control=True), Delay(m, self.step & beat.swap, "swapping")
        last, keep = Delay(m, beat.last, "last"), Delay(m, beat.keep, "keep")
        row = self.params.port("w").layout(register(m, self.row, "row"))
        rows, first = self._place(m, row)

        def setting(value: Any, name: str) -> Delay:
            return Delay(m, register(m, register(m, value, f"shadow_{name}", enable=first), name, enable=swap[1]), name)

        line = setting(Cat(row.data[1][:-1], Const(1, 1)), "tops")

        def tops(cycle: int) -> Any:
            return line[cycle - _SETTINGS]

        signed_rows = Signal(range(bits + 1), reset_less=True)
        m.d.sync += signed_rows.eq(masked(signed_rows, ~rows.first[0]) + rows.signed[0])
        ones = Delay(m, register(m, signed_rows, "ones", enable=swap[2]), "ones")[FIRST_SUM - FIRST_SWAP - 1]
        highest = register(m, register(m, rows.high[0], "shadow_highest", enable=rows.valid[0]), "high", enable=swap[2])
        x = Delay(m, beat.data[0], "x")[FIRST_SWAP] & Cat(highest >= bit for bit in range(bits))
        sums = [Delay(m, beat.data[1], "u")[FIRST_SUM], register(m, in_each_field(ones, tops(FIRST_SUM - 1)), "bias")]
        sums = multiply(
            m, rows, swap[FIRST_SWAP], lambda later: tops(FIRST_SWAP + later), register(m, x, "used_x"), sums
        )

        now = array_latency(bits)
        m.submodules.kept = kept = Ram(width=bits, depth=self.params.depth, family=self.params.family)
        place = Signal.like(kept.read_address, name="place")
        moves, ends = step[now - RECALL_LATENCY], last[now - RECALL_LATENCY]
        with m.If(moves):
            m.d.sync += place.eq(masked(place + 1, ~ends))
        recalled = register(m, masked(kept.read_data, Delay(m, beat.resume, "resume")[now - 1]), "recalled")
        a, b = compress(m, [*sums, recalled], tops(now), "resumed")
        total, now = add(m, a, b, tops(now), "total"), now + CHAIN_LATENCY
        m.d.comb += [
            kept.read_address.eq(place),
            kept.write.eq(register(m, step[now - 1] & keep[now - 1], "keeping")),
            kept.write_address.eq(Delay(m, place, "place")[RECALL_LATENCY + CHAIN_LATENCY]),
            kept.write_data.eq(total),
        ]

        word = rounded(m, total, lambda later: tops(now + later), setting(row.shift, "shift")[now - _SETTINGS])
        now += ROUND_LATENCY
        if self.saturating:
            limits = self._stored_delay(m, setting(row.data[2], "limits")[0], now - _SETTINGS)
            word, saturated = clamped(m, word, tops(now), limits)
            m.d.comb += self.result.saturated.eq(saturated)
        else:
            word = Delay(m, word, "unclamped")[CLAMP_LATENCY]
        now += CLAMP_LATENCY
        assert now == unit_latency(bits)
        m.d.sync += self.done.eq(step[now - 1] & ~keep[now - 1])
        m.d.comb += [self.result.data.eq(word), self.result.last.eq(last[now])]
        return m

    def _place(self, m: Module, row: Any) -> tuple[Rows, Any]:
        """Gives each row the next bits of x. Also returns whether `row`, a cycle old, is the first of its matrix."""
        bits, load = self.params.word_bits, Delay(m, self.load, "load", control=True)[1]
        low, fresh = Signal(range(bits + 1), name="low"), Signal(init=1, name="fresh")
        top = low + row.top
        high = Mux(top < bits, top, bits - 1)[: len(row.top)]
        with m.If(load):
            m.d.sync += [low.eq(Mux(row.last, 0, Mux(top < bits, top + 1, bits))), fresh.eq(row.last)]
        # From the payload's own cycle, so that the wide enable comes straight from a register.
        first = register(m, self.load & Mux(load, row.last, fresh), "first")
        valid = load & (low < bits)
        fields = {"valid": valid, "first": first, "signed": valid & ~row.unsigned}
        fields |= {"low": low[: len(high)], "high": high, "word": row.data[0]}
        lines = {name: Delay(m, register(m, value, f"row_{name}"), f"row_{name}") for name, value in fields.items()}
        return Rows(**lines), first

    def _stored_delay(self, m: Module, word: Any, cycles: int) -> Any:
        """`word` so many cycles later, through a RAM."""
        m.submodules.delay = ram = Ram(width=len(word), depth=1 << cycles.bit_length(), family=self.params.family)
        tail = Signal.like(ram.read_address, name="delay_tail")
        head = Signal.like(tail, name="delay_head", init=cycles - RAM_LATENCY - 1)
        m.d.sync += [head.eq(head + 1), tail.eq(tail + 1)]
        m.d.comb += [ram.write.eq(1), ram.write_address.eq(head), ram.write_data.eq(word), ram.read_address.eq(tail)]
        return register(m, ram.read_data, "delayed")
