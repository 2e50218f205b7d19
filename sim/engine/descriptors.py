"""Descriptors as bytes, and what the engine says of a run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from systolith.hdl.engine.format import CAUSES, FIELDS, Fault, Flag, Kind


def descriptor(kind: Kind, flags: Flag | int = 0, **fields: int) -> bytes:
    """One descriptor. Fields that are left out are 0."""
    words = dict.fromkeys(FIELDS, 0) | fields | {"control": int(kind) | int(flags)}
    assert len(words) == len(FIELDS), f"no such field among {list(fields)}"
    return np.array(list(words.values()), "<u4").tobytes()


def profile(fault: int, counters: Sequence[int], full_cycles: int) -> dict[str, Any]:
    """The cycles of a run by cause, and the cause that lost most. `full_cycles` is what the MACs would take at peak."""
    cycles = dict(zip(CAUSES, counters, strict=True))
    causes = {"busy": full_cycles, "padding": cycles.pop("busy") - full_cycles} | cycles
    meanings = CAUSES | {"padding": "K or N did not fill the array"}
    worst = max(list(causes)[1:], key=causes.__getitem__)
    lost = f"{worst}, {causes[worst] / sum(counters):.1%} of cycles: {meanings[worst]}"
    return {
        "cycles": sum(counters),
        "fault": Fault(fault).name.lower() if fault else None,
        "cycles_by_cause": causes,
        "bottleneck": lost,
    }
