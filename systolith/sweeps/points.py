"""The points of a sweep: every combination of the values given."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping, Sized
from dataclasses import dataclass
from typing import Any

from systolith.boards.devices import find_device
from systolith.hdl.errors import SystolithError
from systolith.hdl.params import CoreParams, check_integer, flag
from systolith.registry import resolve

MAX_POINTS = 10_000


@dataclass(frozen=True)
class Point:
    """One run of `synth`. `given` holds only plain values, and they may be impossible ones."""

    core: str
    given: dict[str, Any]
    device: str
    seed: int

    def params(self) -> CoreParams:
        return resolve(self.core, self.given, family=find_device(self.device).family)[1]

    @property
    def settings(self) -> dict[str, Any]:
        return self.given | {"device": self.device, "seed": self.seed}


def _values(name: str, given: Any) -> list[Any]:
    """One value or several, as plain Python values, each once."""
    given = given.tolist() if hasattr(given, "tolist") else given
    several = isinstance(given, Iterable) and not isinstance(given, str)
    values = list(itertools.islice(given, MAX_POINTS + 1)) if several else [given]
    if not values:
        raise SystolithError(f"{flag(name)} has no values: give at least one")
    if len(values) > MAX_POINTS:
        raise SystolithError(f"{flag(name)} has more values than the {MAX_POINTS} points of a sweep: give fewer")
    values = [value.tolist() if hasattr(value, "tolist") else value for value in values]
    for value in values:
        if isinstance(value, Sized) and not isinstance(value, str):
            raise SystolithError(f"{flag(name)} must be one value or a flat list of them, and it holds {value!r}")
    return list(dict.fromkeys(values))


def points_of(core: str, given: Mapping[str, Any], device: Any, seed: Any) -> list[Point]:
    """In the order of nested loops, with the seed innermost."""
    axes = {name: _values(name, values) for name, values in given.items()}
    devices = [find_device(name).name for name in _values("device", device)]
    seeds = [check_integer("seed", value, 0, 2**31 - 1) for value in _values("seed", seed)]
    if (count := math.prod(map(len, (devices, *axes.values(), seeds)))) > MAX_POINTS:
        raise SystolithError(f"these lists make {count} points, past the limit of {MAX_POINTS}: give fewer values")
    return [
        Point(core, dict(zip(axes, values, strict=True)), part, placer_seed)
        for part, values, placer_seed in itertools.product(devices, itertools.product(*axes.values()), seeds)
    ]
