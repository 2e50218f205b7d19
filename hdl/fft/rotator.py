"""The rotations between butterflies.

Each angle is split into whole quarter turns, which the next butterfly applies to its operands for one LUT a bit, and
a rest under a quarter. The rest is an exact complex product, rounded once.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.fft.constants import twiddle
from systolith.hdl.fft.flow import Flow, add, at_last, count, lookup, round_to_odd, swapped, turn_code
from systolith.hdl.fft.plan import LEAD, Pipeline, Stage
from systolith.hdl.fft.shift_add import ConstantProducts
from systolith.hdl.integers import Int, ceil_log
from systolith.hdl.primitives.multiplier import Multipliers
from systolith.hdl.primitives.ram import Ram


def count_beats(m: Module, plan: Pipeline, stage: Stage, flow: Flow) -> Any:
    """A counter of the flow's beats, wide enough to tell the angle of `stage`."""
    return count(m, flow.valid, max(0, stage.remaining + stage.k_bits - ceil_log(plan.lanes)), "beat")


def _factors(plan: Pipeline, stage: Stage, lane: int, beat: Any) -> tuple[Any, Any]:
    """The stage's k and n."""
    position = Cat(Const(lane, ceil_log(plan.lanes)), beat)
    return position[stage.remaining :][: stage.k_bits][::-1], position[stage.remaining - stage.n_bits : stage.remaining]


def _by_angle(plan: Pipeline, stage: Stage, lane: int, beat: Any, bits: int, entry: Callable[[int], int]) -> Any:
    """`entry` of the angle in sixteenths of a turn."""
    index = Cat(*_factors(plan, stage, lane, beat))
    return lookup(index, bits, lambda i: entry(i % (1 << stage.k_bits) * (i >> stage.k_bits) * 16 // stage.order))


def quarter_rotator(m: Module, plan: Pipeline, stage: Stage, lane: int, flow: Flow, beat: Any) -> Flow:
    turn = _by_angle(plan, stage, lane, beat, 3, lambda angle: turn_code(angle // 4))
    return replace(flow, turn=Delay(m, turn, "turn")[LEAD])


def constant_rotator(m: Module, plan: Pipeline, stage: Stage, lane: int, flow: Flow) -> Flow:
    """Sixteenths of a turn, with no multiplier. Three sixteenths are a quarter less one."""
    beat = count_beats(m, plan, stage, flow)
    rest = Delay(m, _by_angle(plan, stage, lane, beat, 2, lambda angle: angle % 4), "rest")
    rest = rest[LEAD + plan.product_latency(stage) - 1]
    turn = _by_angle(plan, stage, lane, beat, 3, lambda angle: turn_code((angle + 1) // 4))

    cosines, sines = [], []
    for part, name in zip(flow.parts, ("re", "im"), strict=True):
        products = ConstantProducts(m, plan, part, name)
        whole, cosine, sine, diagonal = map(products.times, (((1, 1, plan.fraction),), *plan.sixteenths))
        cosines.append(register(m, Mux(rest[0], cosine, Mux(rest[1], diagonal, whole)), f"{name}_cos"))
        sines.append((Mux(rest[0], sine, Mux(rest[1], diagonal, 0)), rest.all()))
    # The real part gains im * sin and the imaginary part loses re * sin, unless the angle is negative.
    (re_sin, negative), (im_sin, _) = sines
    sums = [
        add(cosine, register(m, Mux(minus, ~sine, sine), "sin"), register(m, minus, "carry"))
        for cosine, sine, minus in zip(cosines, (im_sin, re_sin), (negative, ~negative), strict=True)
    ]
    return _rounded(m, plan, stage, flow, sums, turn)


def table_rotator(m: Module, platform: Any, plan: Pipeline, stage: Stage, lane: int, flow: Flow) -> Flow:
    """Any angle, on four multipliers."""
    angle = _angle(m, plan, stage, lane, flow)
    cosine, sine = _twiddle(m, plan, stage.order, angle[:-2])
    re, im = (Delay(m, part, "operand")[plan.twiddle_latency - LEAD] for part in flow.parts)
    multiply = Multipliers(m, platform, plan.family).multiply
    sums = [
        multiply(re, cosine, "re_cos") + multiply(im, sine, "im_sin"),
        multiply(im, cosine, "im_cos") - multiply(re, sine, "re_sin"),
    ]
    return _rounded(m, plan, stage, flow, sums, lookup(angle[-2:], 3, turn_code))


def _rounded(m: Module, plan: Pipeline, stage: Stage, flow: Flow, sums: Sequence[Any], turn: Any) -> Flow:
    lsb, latency = flow.word.lsb - plan.fraction, plan.rotation_latency(stage)
    exact = (register(m, total, "exact", kind=Int(stage.rotated.top - lsb)) for total in sums)
    parts = [Delay(m, round_to_odd(total, lsb, stage.rotated), "rounded")[plan.deep] for total in exact]
    return flow.later(m, latency, parts, stage.rotated, Delay(m, turn, "turn")[LEAD + latency])


def _angle(m: Module, plan: Pipeline, stage: Stage, lane: int, flow: Flow) -> Signal:
    """k * n, in step with `valid`. It grows by addition while k stays the same."""
    beat = count_beats(m, plan, stage, flow)
    k, _ = _factors(plan, stage, lane, beat)
    angle = Signal(range(stage.order), name="angle")
    last = at_last(m, flow.valid, beat[: -stage.k_bits], "last_of_k")
    following = lookup(k[::-1], len(angle), lambda i: lane * _reversed(i + 1, stage.k_bits))
    with m.If(flow.valid):
        m.d.sync += angle.eq(Mux(last, following, angle + k.shift_left(ceil_log(plan.lanes))))
    return angle


def _reversed(value: int, bits: int) -> int:
    return sum((value >> bit & 1) << bits - 1 - bit for bit in range(bits))


def _twiddle(m: Module, plan: Pipeline, order: int, angle: Any) -> list[Signal]:
    """The cosine and sine of an angle under a quarter turn, from a table of the first eighth. They have no sign."""
    bits, offset, mirrored = plan.fraction + 1, angle[:-1], angle[-1]
    entries = (twiddle(exponent, order, plan.fraction) for exponent in range(order // 8))
    words = [cosine | sine << bits for cosine, sine in entries]
    m.submodules.table = table = Ram(width=2 * bits, depth=len(words), family=plan.family, init=words)
    m.d.comb += table.read_address.eq(register(m, Mux(mirrored, -offset, offset)[: len(offset)], "entry"))

    word, read = Delay(m, table.read_data, "word")[plan.deep], plan.twiddle_latency - 1
    parts = swapped([word[:bits], word[bits:]], Delay(m, mirrored, "mirrored")[read])
    # The eighth itself would be one entry past a power of two.
    diagonal = Delay(m, mirrored & (offset == 0), "diagonal")[read]
    return [register(m, Mux(diagonal, twiddle(1, 8, plan.fraction)[0], part), "twiddle") for part in parts]
