"""The accumulator bank: adds up the passes of a weight-stationary array, one RAM for each column."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Mux
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.accumulator import add_in_segments
from systolith.hdl.arith.pipeline import Delay, masked, register, register_or_zero
from systolith.hdl.floats.adder import float_sum
from systolith.hdl.floats.format import FP32
from systolith.hdl.floats.sums import register_or_identity
from systolith.hdl.integers import Int, ceil_log
from systolith.hdl.params import Family
from systolith.hdl.primitives.plan import RAM_LATENCY
from systolith.hdl.primitives.ram import Ram
from systolith.hdl.systolic.params import bank_latency

BANK_LEAD = RAM_LATENCY + 1
"""Cycles by which the bank's control comes before column 0's term."""


class AccumulatorBank(wiring.Component):
    """Adds `terms` to row `row`, or to zero if `first`. A row may be visited once in `bank_loop` cycles.

    The term of column c comes `BANK_LEAD + c` cycles after the control, and its new total is on `totals[c]`
    `bank_latency` cycles after that. The control travels along the columns, so the data keeps its skew.
    Unless it is `skewed`, every column has column 0's timing.
    An fp32 `total` starts from -0.
    With `maxima`, a visit with `maximum` keeps the larger of the two instead; both must be from 0 to 255.
    """

    def __init__(
        self, *, cols: int, depth: int, term: Int, total: Int, family: Family, maxima: bool = False, skewed: bool = True
    ) -> None:
        self.maxima, self.skewed = maxima, skewed
        self.cols, self.depth, self.total, self.family = cols, 1 << max(1, ceil_log(depth)), total, family
        super().__init__(
            {
                "valid": In(1),
                "first": In(1),
                "maximum": In(1),
                "row": In(range(self.depth)),
                "terms": In(data.ArrayLayout(term.shape, cols)),
                "totals": Out(data.ArrayLayout(total.shape, cols)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        valid, first, row = Delay(m, self.valid, "valid"), Delay(m, self.first, "first"), Delay(m, self.row, "row")
        line = Delay(m, self.maximum, "maximum")
        maximum = [line[tap] for tap in range((self.cols + BANK_LEAD) * self.maxima)]
        # An iCE40 has no register to spare for the old sum, and an input of each adder's LUT to leave it out with.
        direct = self.family == "ice40" and self.total != FP32 and bank_latency(self.total) == 1
        for c, term in enumerate(self.terms):
            ram = Ram(width=self.total.bits, depth=self.depth, family=self.family, late=True)
            m.submodules[f"column_{c}"], at = ram, c * self.skewed
            if self.total == FP32:
                old = register_or_identity(m, ram.read_data, first[at + RAM_LATENCY], f"old_{c}")
                new = float_sum(m, old, term, f"adder_{c}")
            elif direct:
                old, fresh = masked(ram.read_data, ~first[at + BANK_LEAD]), first[at + BANK_LEAD]
                new = register(m, Mux(fresh, term, ram.read_data + term), f"new_{c}", kind=self.total)
            else:
                old = register_or_zero(m, ram.read_data, first[at + RAM_LATENCY], f"old_{c}", kind=self.total)
                new = add_in_segments(m, old, term, self.total, f"new_{c}")
            written = at + BANK_LEAD + bank_latency(self.total)
            if self.maxima:
                with m.If(maximum[at + BANK_LEAD]):
                    m.d.sync += new[:9].eq(Mux(old[:8] < term[:8], term[:8], old[:8]))
            m.d.comb += [
                ram.read_address.eq(row[at + direct]),
                ram.write.eq(valid[written]),
                ram.write_address.eq(row[written]),
                ram.write_data.eq(new),
                self.totals[c].eq(new),
            ]
        return m
