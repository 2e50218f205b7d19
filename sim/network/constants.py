"""A sweep's biases and scales as words of the weight memory."""

from __future__ import annotations

import numpy as np

from systolith.hdl.compact.plan import DIGIT_BITS, DIGITS, POINT
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.errors import SystolithError
from systolith.hdl.network.format import GROUPS, MULTIPLIER_BITS, Mode
from systolith.sim.beats import Array
from systolith.sim.network.steps import Sweep
from systolith.sim.systolic.framing import tiles


def constants_of(p: EngineParams, name: str, sweep: Sweep) -> tuple[Mode, dict[str, Array]]:
    """The sweep's mode, and the words that each of its fields is to point at."""
    if (most := int(sweep.requantiser.shift.max())) > MULTIPLIER_BITS - 31:
        raise SystolithError(
            f"layer {name!r} scales its sums by 2**{most - 1} or more, past the engine's 32: quantise it again"
        )
    mode, words = (sweep.mode, {"biases": _in_digits(p, sweep)}) if p.compact else _in_lanes(p, sweep)
    if sweep.table is not None:
        words["table"] = np.pad(sweep.table.astype("<i4")[:, None], ((0, 0), (0, p.cols // GROUPS - 1)))
    return mode, words


def _in_lanes(p: EngineParams, sweep: Sweep) -> tuple[Mode, dict[str, Array]]:
    def panels(values: Array) -> Array:
        return tiles(values[None], p.requantisers if sweep.mode & Mode.POOL else p.cols).astype("<u4")

    shift = sweep.requantiser.shift.astype(np.int64)
    multiplier = sweep.requantiser.multiplier.astype(np.int64) << shift.clip(min=0)
    uniform = bool(np.ptp(multiplier) == 0 and np.ptp(shift) == 0)
    scales = np.concatenate([panels(multiplier % 2**32), panels(multiplier >> 32 << 8 | -shift.clip(max=0))], axis=1)
    words = {"biases": panels(sweep.bias.astype(np.int64) % 2**32), "scales": scales[:1] if uniform else scales}
    return sweep.mode | Mode.UNIFORM * uniform, words


def _in_digits(p: EngineParams, sweep: Sweep) -> Array:
    """For each output, its bias and then its digits. The bias takes off what the input's zero point adds to a sum."""
    zero = 0 if sweep.mode & Mode.MAXIMUM else sweep.input_zero + 128 * p.a_unsigned
    bias = sweep.bias - zero * sweep.words.sum(1, dtype=np.int64).ravel()[: len(sweep.bias)]
    shift = sweep.requantiser.shift.astype(object)
    multiplier = sweep.requantiser.multiplier.astype(object) << POINT - 31 + shift
    nudge = (shift < 0).astype(object) << POINT - 1 + shift
    places = np.arange(DIGITS).astype(object) * DIGIT_BITS
    low, high = ((value[:, None] >> places) % (1 << DIGIT_BITS) for value in (multiplier, nudge))
    words = np.column_stack([bias % 2**32, high << DIGIT_BITS | low]).astype("<u4")
    return np.pad(words, ((0, -len(words) % p.cols), (0, 0)))
