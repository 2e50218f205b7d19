"""Descriptors as bytes, and what the engine says of a run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from systolith.hdl.engine.format import CAUSES, FIELDS, Fault, Flag, Kind
from systolith.hdl.network.format import LAYER_FIELDS

MEANINGS = CAUSES | {"padding": "K or N did not fill the array"}


def descriptor(kind: Kind, flags: Flag | int = 0, **fields: int) -> bytes:
    """One descriptor. Fields that are left out are 0."""
    words = dict.fromkeys(FIELDS, 0) | fields | {"control": int(kind) | int(flags)}
    assert len(words) == len(FIELDS), f"no such field among {list(fields)}"
    return np.array(list(words.values()), "<u4").tobytes()


def layer_descriptor(
    flags: int, mode: int, limits: Sequence[int], shape: dict[str, int], fields: dict[str, int]
) -> bytes:
    """A `LAYER`. `shape` has fields of its first ten words, and `fields` those of the rest, which may be negative."""
    packed = int.from_bytes(np.array(limits, np.int8).tobytes(), "little")
    words = dict.fromkeys(LAYER_FIELDS, 0) | fields | {"mode": int(mode), "limits": packed}
    assert len(words) == len(LAYER_FIELDS), f"no such field among {list(fields)}"
    return descriptor(Kind.LAYER, flags, **shape) + np.array(list(words.values()), np.int64).astype("<u4").tobytes()


def ending(descriptors: Sequence[bytes]) -> list[bytes]:
    """The same, with `END` on the last."""
    *earlier, last = descriptors
    return [*earlier, bytes([last[0] | Flag.END]) + last[1:]]


def profile(
    fault: int, counters: Sequence[int], full_cycles: int, meanings: Mapping[str, str] = MEANINGS
) -> dict[str, Any]:
    """The cycles of a run by cause, and the cause that lost most. `full_cycles` is what the MACs would take at peak."""
    counters = counters[: len(CAUSES)]
    cycles = dict(zip(CAUSES, counters, strict=True))
    causes = {"busy": full_cycles, "padding": cycles.pop("busy") - full_cycles} | cycles
    worst = max(list(causes)[1:], key=causes.__getitem__)
    lost = f"{worst}, {causes[worst] / sum(counters):.1%} of cycles: {meanings[worst]}"
    return {
        "cycles": sum(counters),
        "fault": Fault(fault).name.lower() if fault else None,
        "cycles_by_cause": causes,
        "bottleneck": lost,
    }
