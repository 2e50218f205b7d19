"""`synth`: a core's clock and area on a device."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from systolith.boards.devices import find_device
from systolith.boards.synth import measure
from systolith.registry import CoreSpec, resolve


def synth(core: CoreSpec, *, device: str, seed: int = 1, **params: Any) -> dict[str, Any]:
    """Places and routes the core with every port registered. The device implies `family`."""
    part = find_device(device)
    _, chosen = resolve(core, params, family=part.family)
    result = measure(chosen, part, seed)
    return asdict(result) | chosen.rates(result.fmax_mhz)
