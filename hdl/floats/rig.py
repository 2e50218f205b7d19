"""The operators alone behind streams, for the simulators and for `synth`'s harness. It takes no back-pressure."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

from amaranth.hdl import Module
from amaranth.lib import wiring

from systolith.hdl.arith.pipeline import Delay
from systolith.hdl.floats.adder import float_sum
from systolith.hdl.floats.format import ADDER_LATENCY, FORMATS, FP32, FloatMultiplierPlan
from systolith.hdl.floats.multiplier import float_product
from systolith.hdl.params import CoreParams, option
from systolith.hdl.stream.port import Port


@dataclass(frozen=True, kw_only=True)
class OperatorParams(CoreParams):
    """Operator i takes lanes 2i and 2i + 1 of `pairs`, and gives lane i of `results`."""

    core: ClassVar[str] = "operators"

    operators: tuple[str, ...] = option(("add", *FORMATS), "add, or the format of a multiplier.")
    lut: bool = option(False, "The multipliers use no DSP.")

    def plan(self, operator: str) -> FloatMultiplierPlan:
        return FloatMultiplierPlan(format=FORMATS[operator], family=self.family, lut=self.lut)

    @property
    def latencies(self) -> list[int]:
        return [ADDER_LATENCY if operator == "add" else self.plan(operator).latency for operator in self.operators]

    @property
    def ports(self) -> tuple[Port, ...]:
        count = len(self.operators)
        return (
            Port(name="pairs", direction="in", lanes=2 * count, element=FP32, meaning="operands, in the low bits"),
            Port(name="results", direction="out", lanes=count, element=FP32, meaning="their sums and products"),
        )

    def component(self) -> Any:
        return OperatorRig(self)


class OperatorRig(wiring.Component):
    """Every result comes as late as the slowest operator's."""

    def __init__(self, params: OperatorParams) -> None:
        self.params = params
        super().__init__(params.members)

    def elaborate(self, platform: Any) -> Module:
        m, p, latency = Module(), self.params, max(self.params.latencies)
        for lane, operator in enumerate(p.operators):
            a, b, name = self.pairs.payload.data[2 * lane], self.pairs.payload.data[2 * lane + 1], f"operator_{lane}"
            result = float_sum(m, a, b, name) if operator == "add" else float_product(m, p.plan(operator), a, b, name)
            m.d.comb += self.results.payload.data[lane].eq(Delay(m, result, name)[latency - p.latencies[lane]])
        m.d.comb += [
            self.pairs.ready.eq(1),
            self.results.valid.eq(Delay(m, self.pairs.valid, "valid", control=True)[latency]),
        ]
        return m
