"""The RTL over random partitions, against whole words in Python integers. Nothing here uses the golden model."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, pairwise
from math import floor

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from systolith.hdl.vector.params import VectorParams
from systolith.sim.backends.choose import simulate
from systolith.sim.backends.recording import Stimulus
from systolith.sim.beats import Beats

PARAMS = VectorParams()
BITS = PARAMS.word_bits
WORDS = st.integers(0, 2**BITS - 1) | st.binary(min_size=8, max_size=8).map(lambda raw: int.from_bytes(raw, "little"))
CUTS = st.sets(st.integers(1, BITS - 1), max_size=5) | WORDS.map(lambda w: {b for b in range(1, BITS) if w >> b & 1})
WIDTHS = CUTS.map(lambda cuts: [high - low for low, high in pairwise([0, *sorted(cuts), BITS])])


def signed(value, bits):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def fields(word, widths):
    return [word // 2**low % 2**bits for low, bits in zip(accumulate(widths, initial=0), widths, strict=False)]


def word(values, widths):
    lows = accumulate(widths, initial=0)
    return sum(value % 2**bits * 2**low for value, bits, low in zip(values, widths, lows, strict=False))


@dataclass
class Case:
    x_bits: list
    unsigned: list
    y_bits: list
    kept_bits: list
    shift: int
    rows: list
    beats: list

    def answer(self, x, u):
        xs = zip(fields(x, self.x_bits), self.x_bits, self.unsigned, strict=True)
        xs = [value if unsigned else signed(value, bits) for value, bits, unsigned in xs]
        results, saturated = [], False
        for j, (bits, kept) in enumerate(zip(self.y_bits, self.kept_bits, strict=True)):
            column = [signed(fields(row, self.y_bits)[j], bits) for row in self.rows]
            total = signed(fields(u, self.y_bits)[j] + sum(a * b for a, b in zip(xs, column, strict=True)), bits)
            total = floor(Fraction(total, 2**self.shift) + Fraction(1, 2))
            results.append(max(-(2 ** (kept - 1)), min(2 ** (kept - 1) - 1, total)))
            saturated |= results[-1] != total
        return word(results, self.y_bits), saturated

    def matrix(self):
        tops = word([2 ** (bits - 1) for bits in self.y_bits], self.y_bits)
        limits = word([-(2 ** (kept - 1)) for kept in self.kept_bits], self.y_bits)
        user = PARAMS.port("w").user_value(
            top=np.array(self.x_bits) - 1, unsigned=np.array(self.unsigned), shift=self.shift
        )
        return Beats.packets(np.array([[row, tops, limits] for row in self.rows], np.uint64), user)

    def vectors(self):
        swap = np.arange(len(self.beats)) == 0
        return Beats.packets(np.array(self.beats, np.uint64), PARAMS.port("x").user_value(swap=swap))


@st.composite
def cases(draw):
    x_bits, y_bits = draw(WIDTHS), draw(WIDTHS)
    return Case(
        x_bits=x_bits,
        unsigned=[draw(st.booleans()) for _ in x_bits],
        y_bits=y_bits,
        kept_bits=[draw(st.just(bits) | st.integers(1, bits)) for bits in y_bits],
        shift=draw(st.just(0) | st.integers(0, 4) | st.integers(0, BITS - 1)),
        rows=[draw(WORDS) for _ in x_bits],
        beats=draw(st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=4)),
    )


@settings(max_examples=150)
@given(st.lists(cases(), min_size=1, max_size=3))
def test_every_field_is_its_own_sum_whatever_the_partitions(program):
    inputs = {"w": Beats.join([c.matrix() for c in program]), "x": Beats.join([c.vectors() for c in program])}
    expected = [case.answer(x, u) for case in program for x, u in case.beats]
    y = simulate(Stimulus(PARAMS, inputs, {"y": len(expected)}, limit=1000), "verilator").outputs["y"]
    assert list(zip(y.data[:, 0].tolist(), y.user.tolist(), strict=True)) == expected
