"""Arithmetic on every field of a word at once. `tops` has a one at the top bit of each field, and so of the word."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux

from systolith.hdl.arith.pipeline import gate, register

Tops = Callable[[int], Any]
"""The `tops` that belong to a word, so many cycles after it came."""


def bottoms(tops: Any) -> Any:
    """A one at the lowest bit of each field."""
    return Cat(Const(1, 1), tops[:-1])


def doubled(word: Any, tops: Any) -> Any:
    """Each field shifted up by a bit."""
    return Cat(Const(0, 1), (word & ~tops)[:-1])


def lowered(word: Any, bits: int) -> Any:
    """The whole word shifted down, with zeros coming in."""
    return Cat(word[bits:], Const(0, min(bits, len(word))))


def in_each_field(number: Any, tops: Any) -> Any:
    """An unsigned `number` in every field, cut to the field's width."""
    word: Any = Const(0, len(tops))
    for bit in reversed(range(len(number))):
        places = bottoms(tops).shift_left(bit)[: len(tops)]
        word = word & ~places | Mux(number[bit], places, 0)
    return word


def compress(m: Module, words: list[Any], tops: Any, name: str) -> list[Any]:
    """Two words with the sums of `words`, in a level of LUTs for each word past two."""
    a, b, *others = words
    for level, c in enumerate(others):
        carries = doubled(a & b | c & (a | b), tops)
        a, b = gate(m, a ^ b ^ c, f"{name}_sum{level}"), gate(m, carries, f"{name}_carry{level}")
    return [a, b]


def add(m: Module, a: Any, b: Any, tops: Any, name: str) -> Any:
    """The sums, `CHAIN_LATENCY` cycles later. The top bits stay out of the chain, so no carry gets past them."""
    low_a, low_b = register(m, a & ~tops, f"{name}_a"), register(m, b & ~tops, f"{name}_b")
    return register(m, (low_a + low_b)[:-1] ^ register(m, (a ^ b) & tops, f"{name}_tops"), name)


def smear(m: Module, marks: Any, tops: Any, name: str) -> Any:
    """Each one of `marks` copied into the rest of its field below it, `CHAIN_LATENCY` cycles later.

    It is the carry of an adder that runs from the top down: a mark makes one, and the top of a field stops one.
    """
    makes, passes = register(m, marks[::-1], f"{name}_makes"), register(m, (marks | ~tops)[::-1], f"{name}_passes")
    return register(m, (makes | passes & ~(makes + passes)[:-1])[::-1], name)
