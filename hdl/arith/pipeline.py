"""Registers and delay lines. Data registers have no reset; control registers do."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Signal, Value

from systolith.hdl.integers import Int


def register(m: Module, value: Any, name: str, *, kind: Int | None = None, enable: Any = None) -> Signal:
    """`value` one cycle later, cut or extended to `kind`. It holds while `enable` is low."""
    value = Value.cast(value)
    stored = Signal(kind.shape if kind else value.shape(), name=name, reset_less=True)
    if enable is None:
        m.d.sync += stored.eq(value)
    else:
        with m.If(enable):
            m.d.sync += stored.eq(value)
    return stored


def register_or_zero(m: Module, value: Any, zero: Any, name: str, *, kind: Int | None = None) -> Signal:
    """`value` one cycle later, or 0 where `zero` was high. It maps to the flip-flop's own reset and costs no LUT."""
    stored = register(m, value, name, kind=kind)
    with m.If(zero):
        m.d.sync += stored.eq(0)
    return stored


def counter(m: Module, name: str, bits: int, *, step: Any, restart: Any, by: Any = 1, start: int = 0) -> Signal:
    """Adds `by` at each `step`. `restart` goes first, and is the flip-flops' own reset: each bit is one LUT."""
    count = Signal(bits, name=name, reset_less=True)
    with m.If(restart):
        m.d.sync += count.eq(start)
    with m.Elif(step):
        m.d.sync += count.eq(count + by)
    return count


def masked(value: Any, keep: Any) -> Any:
    """The bits of `value`, or zeros where `keep` is low. As gates, which synthesis does not turn into a reset."""
    return value.as_unsigned() & keep.replicate(len(value))


def gate(m: Module, value: Any, name: str) -> Signal:
    """`value` on a wire that synthesis keeps. ABC deepens all logic to match the slowest adder, unless it is cut so."""
    wire = Signal(Value.cast(value).shape(), name=name, attrs={"keep": 1})
    m.d.comb += wire.eq(value)
    return wire


class Delay:
    """A delay line that grows as it is tapped: `line[n]` is the value of `n` cycles ago.

    A `control` line is filled with `init` by reset.
    """

    def __init__(self, m: Module, value: Any, name: str, *, control: bool = False, init: int = 0) -> None:
        self._m, self._name, self._control, self._init = m, name, control, init
        self._taps = [Value.cast(value)]

    def __getitem__(self, cycles: int) -> Any:
        assert cycles >= 0, f"{self._name} is wanted {-cycles} cycles before it exists"
        while len(self._taps) <= cycles:
            assert not self._m.d._depth, f"a tap of {self._name} made inside an If would run only under its condition"
            tap = Signal(
                self._taps[0].shape(),
                name=f"{self._name}_d{len(self._taps)}",
                reset_less=not self._control,
                init=self._init,
            )
            self._m.d.sync += tap.eq(self._taps[-1])
            self._taps.append(tap)
        return self._taps[cycles]

    def branch(self, cycles: int, name: str) -> Delay:
        """A line of its own from tap `cycles` of a control line, to keep each tap's loads few and close together.

        The branch has no reset, which is also what stops synthesis from merging it back into this line.
        """
        assert self._control
        return Delay(self._m, self[cycles], name)
