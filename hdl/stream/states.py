"""A state machine with a flip-flop for each state. Amaranth's own is binary, and decoding it costs a level of logic."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Signal


class States:
    """`states[name]` is high in that state. The first is the one after reset."""

    def __init__(self, m: Module, *names: str) -> None:
        self._m = m
        self._bits = {name: Signal(init=name == names[0], name=f"in_{name}") for name in names}
        self._leaving = {name: Signal(name=f"leaving_{name}") for name in names}
        self._entering = {name: Signal(name=f"entering_{name}") for name in names}
        m.d.sync += [bit.eq((bit & ~self._leaving[name]) | self._entering[name]) for name, bit in self._bits.items()]

    def __getitem__(self, name: str) -> Signal:
        return self._bits[name]

    def move(self, source: str, target: str, when: Any = 1) -> Any:
        """Adds a transition, and returns when it is taken. Those from one state must exclude each other."""
        taken = self[source] & when
        with self._m.If(taken):
            self._m.d.comb += [self._leaving[source].eq(1), self._entering[target].eq(1)]
        return taken
