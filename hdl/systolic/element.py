"""The parts of a PE. Each adds its registers to the array's module, so a large mesh stays quick to generate."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Module, Signal

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.arith.recoded import recoded_product
from systolith.hdl.integers import Int
from systolith.hdl.primitives.multiplier import Multipliers
from systolith.hdl.probes import probe
from systolith.hdl.systolic.params import MeshParams


def probed_product(multipliers: Multipliers, a: Any, b: Any, name: str, *, at: int) -> Signal:
    """a * b in the PE `name`, whose operands come `at` cycles after their beat."""
    probe(f"{name}.a", a, at=at)
    probe(f"{name}.b", b, at=at)
    return multipliers.multiply(a, b, f"{name}_product")


def stationary_weight(m: Module, bus: Any, load: Any, swap: Any, name: str) -> Signal:
    """The weight in use. `load` takes the next one into its shadow, and `swap` makes that current."""
    return register(m, register(m, bus, f"{name}_shadow", enable=load), name, enable=swap)


def winograd_product(m: Module, multipliers: Multipliers, a: Sequence[Any], w: Sequence[Any], name: str) -> Signal:
    """(a0 + w1) * (a1 + w0), one cycle later than a multiplier: a0*w0 + a1*w1, plus a0*a1 + w0*w1."""
    kind = Int.of(a[0]).plus(Int.of(w[0]))
    return multipliers.multiply(*_winograd_sums(m, a, w, kind, kind, name), f"{name}_product")


def _winograd_sums(m: Module, a: Sequence[Any], w: Sequence[Any], left: Int, right: Int, name: str) -> tuple[Any, Any]:
    # The last PE of an odd column has one term; zeros stand in for the other.
    a0, a1, w0, w1 = *(*a, 0)[:2], *(*w, 0)[:2]
    return register(m, a0 + w1, f"{name}_left", kind=left), register(m, w0 + a1, f"{name}_right", kind=right)


def lut_product(m: Module, p: MeshParams, a: Sequence[Any], w: Sequence[Any], name: str, *, at: int) -> list[Any]:
    """A PE's product without a DSP, as a value and a carry, in step with the other PEs'. `w[0]` has the bias."""
    plan, x, biased = p.lut_multiplier, a[0], w[0]
    if p.winograd:
        x, biased = _winograd_sums(m, a, w, plan.x, plan.biased(plan.y), name)
    else:
        probe(f"{name}.a", x, at=at)
        probe(f"{name}.b", biased - plan.bias, at=at)
    parts = zip(recoded_product(m, plan, x, biased, name), ("product", "carry"), strict=True)
    return [Delay(m, value, f"{name}_{part}")[p.multiplier_latency - plan.latency] for value, part in parts]
