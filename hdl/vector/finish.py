"""What becomes of a finished sum, field by field: a right shift that rounds, then saturation."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Module, Mux

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.integers import ceil_div
from systolith.hdl.vector.fields import Tops, add, bottoms, lowered, smear
from systolith.hdl.vector.plan import CHAIN_LATENCY, SHIFT_LATENCY

ROUND_LATENCY = 2 * CHAIN_LATENCY + SHIFT_LATENCY
CLAMP_LATENCY = CHAIN_LATENCY + 1


def rounded(m: Module, sums: Any, tops: Tops, shift: Any) -> Any:
    """Each field over `2**shift`, to nearest with ties up, `ROUND_LATENCY` cycles later.

    The fields move by one bit less than `shift`. The last bit to go is then added to the rest, which cannot overflow.
    """
    now, shifting = CHAIN_LATENCY, Delay(m, shift.any(), "shifting")
    distance = Delay(m, Mux(shifting[0], shift - 1, 0)[: len(shift)], "distance")
    signs = Delay(m, smear(m, sums & tops(0), tops(0), "signs"), "signs")

    # With negative fields complemented, zeros come in at every top. `near` marks bits that would come from past one.
    word, near = Delay(m, sums, "sums")[now] ^ signs[0], tops(now)
    steps = ceil_div(len(shift), SHIFT_LATENCY)
    for stage in range(SHIFT_LATENCY):
        for bit in range(stage * steps, min(len(shift), (stage + 1) * steps)):
            word = Mux(distance[now][bit], lowered(word, 1 << bit) & ~near, word)
            near = near | lowered(near, 1 << bit)
        word, near, now = register(m, word, f"shifted{stage}"), register(m, near, f"near{stage}"), now + 1

    whole = Mux(shifting[now], lowered(word, 1) & ~tops(now), word) ^ signs[SHIFT_LATENCY]
    half = Mux(shifting[now], (word ^ signs[SHIFT_LATENCY]) & bottoms(tops(now)), 0)
    return add(m, whole, half, tops(now), "rounded")


def clamped(m: Module, word: Any, tops: Any, limits: Any) -> tuple[Any, Any]:
    """The fields, with every bit under `limits` made a sign bit, and whether any changed: `CLAMP_LATENCY` later."""
    differing = (word ^ lowered(word, 1)) & limits & ~tops
    signs, over = smear(m, word & tops, tops, "result_signs"), smear(m, differing, tops, "over")
    word, limits = Delay(m, word, "unclamped")[CHAIN_LATENCY], Delay(m, limits, "limits")[CHAIN_LATENCY]
    result = limits & signs | ~limits & (over & ~signs | ~over & word)

    changed = differing
    for level in range(CHAIN_LATENCY):
        fan_in = 8 if level else 2
        changed = register(m, Cat(changed[i : i + fan_in].any() for i in range(0, len(changed), fan_in)), "changed")
    return register(m, result, "clamped"), register(m, changed.any(), "saturated")
