"""What passes from one block of the FFT to the next, and the small operations that the blocks share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal

from systolith.hdl.arith.pipeline import Delay
from systolith.hdl.fft.plan import Word

_CARRY_CHAIN_BITS = 8  # a shorter counter is smaller in plain LUTs: a chain spends cells to start and to end


@dataclass(frozen=True)
class Flow:
    """One lane of complex samples. `valid` and `go` run `LEAD` cycles ahead of `parts` and `turn`.

    Nothing stalls. A block that holds samples starts a burst of them only while `go` is high, and `go` is high
    whenever a burst starts. So the block empties as fast as it can fill, and stops soon after `go` falls.
    """

    valid: Any
    go: Any
    parts: Sequence[Any]
    """Real, then imaginary."""
    word: Word
    turn: Any = None
    """Quarter turns that the next butterfly is to apply first, as `turn_code` gives them."""

    def later(self, m: Module, cycles: int, parts: Sequence[Any], word: Word, turn: Any = None) -> Flow:
        """The flow of `parts`, which come so many cycles after this one's."""
        valid, go = (Delay(m, getattr(self, name), name, control=True)[cycles] for name in ("valid", "go"))
        return Flow(valid, go, parts, word, turn)

    def turned(self) -> list[tuple[Any, Any]]:
        """Each part after the turn, as bits and a carry still to be added: -x is ~x + 1. One LUT4 deep."""
        swap, *negate = Const(0, 3) if self.turn is None else self.turn
        return [(flipped(part, sign), sign) for part, sign in zip(swapped(self.parts, swap), negate, strict=True)]


def turn_code(quarters: int) -> int:
    """Multiplication by (-j)**quarters. From bit 0: swap the parts, then negate the real one, and the imaginary one."""
    return (0b000, 0b101, 0b110, 0b011)[quarters % 4]


def swapped(parts: Sequence[Any], swap: Any) -> list[Any]:
    return [Mux(swap, other, part) for part, other in zip(parts, reversed(parts), strict=True)]


def flipped(value: Any, flip: Any) -> Any:
    return (value.as_unsigned() ^ flip.replicate(len(value))).as_signed()


def add(a: Any, b: Any, carry: Any) -> Any:
    """`a + b + carry` on one carry chain."""
    return (Cat(carry, a).as_signed() + Cat(carry, b).as_signed())[1:].as_signed()


def round_to_odd(value: Any, lsb: int, word: Word) -> Any:
    """Cuts `value`, whose lowest bit is `lsb`, to `word`, and sets the new lowest bit if anything was lost.

    It needs no adder, cannot overflow, and treats x and -x alike, so it has no bias and commutes with a quarter turn.
    """
    cut = word.lsb - lsb
    return Cat(value[: cut + 1].any(), value[cut + 1 : cut + word.kind.bits]).as_signed()


def count(m: Module, step: Any, bits: int, name: str) -> Any:
    """The earlier cycles in which `step` was high, modulo `2**bits`."""
    if bits == 0:
        return Cat()  # Verilog has no empty wire
    counter = Signal(bits, name=name)
    toggles = Cat(counter[:bit].all() for bit in range(bits))
    with m.If(step):
        m.d.sync += counter.eq(counter ^ toggles if bits < _CARRY_CHAIN_BITS else counter + 1)
    return counter


def at_last(m: Module, step: Any, counter: Any, name: str) -> Signal:
    """A register that is high while `counter`, which counts `step`, is all ones."""
    last = Signal(name=name)
    with m.If(step):
        m.d.sync += last.eq(counter == (1 << len(counter)) - 2)
    return last


def lookup(index: Any, bits: int, entry: Callable[[int], int]) -> Any:
    """`entry(index)`, as a truth table for each of its bits."""
    entries = [entry(value) for value in range(1 << len(index))]
    columns = (sum((word >> bit & 1) << row for row, word in enumerate(entries)) for bit in range(bits))
    return Cat(Const(column, len(entries)).bit_select(index, 1) for column in columns)
