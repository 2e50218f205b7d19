"""Parameters of the `mesh` and `pe` cores, and the timing that follows from them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from typing import Any, ClassVar, Literal, Self

from systolith.hdl.arith.plan import SATURATE_LATENCY, RecodedPlan, adder_segments, select_latency, sum_segments
from systolith.hdl.errors import SystolithError
from systolith.hdl.floats.format import ACCUMULATOR_LATENCY, ADDER_LATENCY, BLOCK_TERMS, FP32, FloatMultiplierPlan
from systolith.hdl.integers import Int, ceil_div, ceil_log
from systolith.hdl.params import option
from systolith.hdl.primitives.plan import RAM_LATENCY, MultiplierPlan
from systolith.hdl.stream.plan import QUEUE_LATENCY
from systolith.hdl.stream.port import Port
from systolith.hdl.systolic.operands import FormatParams

BANK_LOOP = RAM_LATENCY + 3
"""Fewest cycles between two visits to one row of the accumulator bank: read, clear, add in one cycle, write."""

_WS_PROTOCOL = """\
One product is A (M x K) times B (K x {cols}), with M at most {depth} and K at most {max_k}.

- `b`: the K rows of B in order, with `tlast` on the last. The core cuts them into tiles of {rows} rows.
- `a`: one pass of M beats for each tile. Beat i of pass t holds A[i, {rows}t] to A[i, {rows}t + {top}], and `tlast`
  marks the end of every pass. Lanes past K are ignored.
- `c`: the M rows of C, with `tlast` on the last. Each comes {latency} cycles after its beat of the last pass.

A pass takes max(M, {period}) cycles, and the next tile loads meanwhile.
"""

_OS_PROTOCOL = """\
One product is A ({rows} x K) times B (K x {cols}), with K at most {max_k}.

- `a` and `b`: K beats each, with `tlast` on the last. Beat k holds column k of A and row k of B. The two are taken
  together, so each `tready` waits for both `tvalid`s.
- `c`: the {rows} rows of C, with `tlast` on the last. The first comes {latency} cycles after the last operands.

A product takes max(K, {period}) cycles, and its results drain during the next.
"""

_FLOAT_PROTOCOL = """
Every product and every sum is rounded to the nearest even fp32, and every NaN comes out as 0x7FC00000. {order}
"""

_PASSES = "The products of a beat are added in pairs, level by level, and the passes in order."
_BLOCKS = f"Products are added in pairs, level by level, over {BLOCK_TERMS} beats at a time, and those sums in order."


def bank_latency(total: Int) -> int:
    """Cycles that the accumulator bank's adders take."""
    return ADDER_LATENCY if total == FP32 else len(adder_segments(total))


@dataclass(frozen=True, kw_only=True)
class MeshParams(FormatParams):
    """2-D systolic array for matrix products, weight- or output-stationary."""

    core: ClassVar[str] = "mesh"

    rows: int = option(8, "Rows of the array: terms of K (ws) or rows of C (os) at a time.", within=(1, 64))
    cols: int = option(8, "Columns of the array: columns of C at a time.", within=(1, 64))
    dataflow: Literal["ws", "os"] = option("ws", "Weight-stationary or output-stationary.")
    multiplier: Literal["auto", "plain", "winograd", "lut"] = option(
        "auto", "winograd does two MACs a multiplier, lut needs no DSP, auto takes whichever needs fewest DSPs."
    )
    depth: int = option(256, "Rows of C that the accumulator bank holds (ws).", within=(1, 16384))
    max_dsps: int | None = option(
        None, "Use no more DSPs than this, and give the other PEs multipliers of LUTs (ws).", within=(1, 1 << 16)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.multiplier == "winograd" and self.dataflow == "os":
            raise SystolithError("--multiplier winograd is weight-stationary: use --dataflow ws, or another multiplier")
        if self.floats and self.multiplier == "winograd":
            raise SystolithError(f"--multiplier winograd is inexact in {self.format}: use --multiplier plain or lut")
        if self.floats and self.dataflow == "os" and self.rows * self.cols > 1:
            raise SystolithError(f"a mesh of --format {self.format} is weight-stationary: use --dataflow ws")
        if self.max_dsps is None:
            return
        if self.floats or self.dataflow == "os":
            raise SystolithError("--max-dsps is for a weight-stationary mesh of integers: use --multiplier lut instead")
        if self.family == "generic":
            raise SystolithError("--family generic leaves the DSPs to your synthesiser: name a --family for --max-dsps")
        if self.max_dsps < (fewest := math.ceil(self._correction_blocks)):
            raise SystolithError(
                f"Winograd's corrections take {fewest} DSPs: raise --max-dsps, or use --multiplier plain"
            )

    @property
    def style(self) -> str:
        """`multiplier`, with `auto` worked out. One row has no pair for Winograd's form, and is plain."""
        if self.multiplier == "auto" and self.dataflow == "ws" and not self.floats:
            return _leanest_style(self)
        if self.multiplier == "auto" or (self.multiplier == "winograd" and self.rows == 1):
            return "plain"
        return self.multiplier

    @property
    def winograd(self) -> bool:
        return self.style == "winograd"

    @property
    def element_rows(self) -> int:
        """Rows of PEs. A Winograd PE takes two terms of K."""
        return ceil_div(self.rows, 2) if self.winograd else self.rows

    @property
    def element_multiplier(self) -> MultiplierPlan:
        a, b = (self.a.plus(self.b),) * 2 if self.winograd else (self.a, self.b)
        return MultiplierPlan(a=a, b=b, family=self.family, lut=self.style == "lut")

    @property
    def float_multiplier(self) -> FloatMultiplierPlan:
        assert self.floats
        return FloatMultiplierPlan(format=self.floats, family=self.family, lut=self.style == "lut")

    @property
    def lut_multiplier(self) -> RecodedPlan:
        """What the PEs have that `max_dsps` leaves without a DSP."""
        return RecodedPlan(self.element_multiplier.a, self.element_multiplier.b)

    @property
    def _element_blocks(self) -> Fraction:
        return (self.float_multiplier if self.floats else self.element_multiplier).blocks

    @property
    def _correction_blocks(self) -> Fraction:
        a, b = (replace(self.element_multiplier, a=kind, b=kind).blocks for kind in (self.a, self.b))
        return (a * (self.rows // 2) + b * ceil_div(self.cols, 2)) * self.winograd

    @property
    def lut_elements(self) -> int:
        """The PEs that `max_dsps` leaves without a DSP."""
        if self.max_dsps is None or not self._element_blocks:
            return 0
        return max(0, self.element_rows * self.cols - (self.max_dsps - self._correction_blocks) // self._element_blocks)

    def on_luts(self, row: int, col: int) -> bool:
        """Whether a PE is one of `lut_elements`. They are spread evenly, as the DSPs are over a chip."""
        index, elements = row * self.cols + (col + row) % self.cols, self.element_rows * self.cols
        return index * self.lut_elements % elements < self.lut_elements

    @property
    def dsp_blocks(self) -> int:
        elements = self.element_rows * self.cols - self.lut_elements
        return math.ceil(self._element_blocks * elements + self._correction_blocks)

    @property
    def macs_per_cycle(self) -> int:
        return self.rows * self.cols

    @property
    def operand_delay(self) -> int:
        """Cycles from a beat's handshake until PE(0,0) holds it. In ws, a weight passes through its shadow first."""
        return 2 if self.dataflow == "ws" else 1

    @property
    def multiplier_latency(self) -> int:
        """Where the PEs have two kinds of multiplier, the faster waits for the slower."""
        plan = self.float_multiplier if self.floats else self.element_multiplier
        return max(plan.latency, self.lut_multiplier.latency if self.lut_elements else 0)

    @property
    def product_delay(self) -> int:
        """Cycles from a beat's handshake until PE(0,0) has its product."""
        return self.operand_delay + self.winograd + self.multiplier_latency + self.product_registers

    @property
    def product_registers(self) -> int:
        """Output-stationary PEs are too large to lie beside their ECP5 multipliers, so the wire gets one more cycle."""
        return int(self.dataflow == "os" and self.family == "ecp5" and self.style != "lut" and not self.floats)

    @property
    def array_latency(self) -> int:
        """Cycles from a beat's handshake until its sum leaves column 0. Column c is c cycles later."""
        if self.floats:
            summed = self.product_delay + ceil_log(self.port("a").lanes) * ADDER_LATENCY
            return summed + (ACCUMULATOR_LATENCY if self.dataflow == "os" else 0)
        if self.dataflow == "ws":
            return self.product_delay + self.element_rows + self.winograd
        return self.product_delay + len(sum_segments(self.accumulator)) + select_latency(self.rows)

    @property
    def bank_loop(self) -> int:
        return BANK_LOOP - 1 + bank_latency(self.accumulator)

    @property
    def sum_latency(self) -> int:
        """Cycles from the last operands' handshake until column 0 has a finished sum."""
        return self.array_latency + bank_latency(self.accumulator) * (self.dataflow == "ws")

    @property
    def latency(self) -> int:
        """Cycles from the last operands of a row of C (ws), or of a tile (os), to its first output beat."""
        return self.sum_latency + SATURATE_LATENCY * self.saturates + self.cols - 1 + QUEUE_LATENCY

    @property
    def min_period(self) -> int:
        """Fewest cycles that a pass (ws) or a tile (os) takes, however short it is."""
        return max(self.rows, self.bank_loop) if self.dataflow == "ws" else self.rows

    @property
    def ports(self) -> tuple[Port, ...]:
        a_meaning = "a piece of a row of A" if self.dataflow == "ws" else "a column of A"
        return (
            Port(name="a", direction="in", lanes=self.rows, element=self.a, meaning=a_meaning),
            Port(name="b", direction="in", lanes=self.cols, element=self.b, meaning="a row of B"),
            self.result_port("c", self.cols, "a row of C"),
        )

    def component(self) -> Any:
        from systolith.hdl.systolic.mesh import Mesh

        return Mesh(self)

    def facts(self) -> dict[str, Any]:
        multipliers = {"multiplier": self.style} | ({"pes_on_luts": self.lut_elements} if self.max_dsps else {})
        return super().facts() | multipliers | {"latency": self.latency, "min_period": self.min_period}

    @property
    def rounding(self) -> str:
        """For the datasheet: how a floating-point sum is made."""
        return _FLOAT_PROTOCOL.format(order=_PASSES if self.dataflow == "ws" else _BLOCKS) if self.floats else ""

    def protocol(self) -> str:
        template = _WS_PROTOCOL if self.dataflow == "ws" else _OS_PROTOCOL
        sizes = {"rows": self.rows, "cols": self.cols, "top": self.rows - 1, "depth": self.depth}
        text = template.format(**sizes, max_k=self.longest_k, latency=self.latency, period=self.min_period)
        return text + self.rounding

    def smaller(self, fraction: float) -> Self | None:
        if self.macs_per_cycle == 1:
            return replace(self, depth=self.depth // 2) if self.dataflow == "ws" and self.depth > 256 else None
        rows, cols = self.rows, self.cols
        while rows * cols > max(1, min(fraction * self.macs_per_cycle, self.macs_per_cycle - 1)):
            rows, cols = (rows - 1, cols) if rows > cols else (rows, cols - 1)
        return replace(self, rows=rows, cols=cols)


@cache
def _leanest_style(params: MeshParams) -> str:
    """Kept, because every PE asks for it."""
    plain, winograd = (replace(params, multiplier=style, max_dsps=None) for style in ("plain", "winograd"))
    allowed = params.max_dsps is None or winograd._correction_blocks <= params.max_dsps
    return winograd.style if allowed and winograd.dsp_blocks < plain.dsp_blocks else "plain"


@dataclass(frozen=True, kw_only=True)
class PEParams(FormatParams):
    """One multiply-accumulate element."""

    core: ClassVar[str] = "pe"

    multiplier: Literal["auto", "plain", "lut"] = option("auto", "lut needs no DSP; auto is plain.")

    @property
    def mesh(self) -> MeshParams:
        """A PE with streams around it is the 1x1 output-stationary mesh."""
        return MeshParams(**self.changed(), rows=1, cols=1, dataflow="os")

    @property
    def ports(self) -> tuple[Port, ...]:
        meanings = "one term's a", "one term's b", "the sum of a*b"
        return tuple(replace(port, meaning=meaning) for port, meaning in zip(self.mesh.ports, meanings, strict=True))

    def component(self) -> Any:
        return self.mesh.component()

    @property
    def dsp_blocks(self) -> int:
        return self.mesh.dsp_blocks

    def facts(self) -> dict[str, Any]:
        return self.mesh.facts()

    def protocol(self) -> str:
        return (
            f"Send up to {self.longest_k} terms on `a` and `b`, one a clock, with `tlast` on the last of both.\n"
            "The two are taken together, so each `tready` waits for both `tvalid`s. The sum comes on `c`\n"
            f"{self.mesh.latency} cycles after the last term, and the next sum may start at once.\n"
        ) + self.mesh.rounding
