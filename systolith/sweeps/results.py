"""The figures of finished points, kept in the cache of the machine that runs the sweep."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import Any

import systolith.boards
from systolith.sweeps.points import Point
from systolith.toolchain import yowasp
from systolith.toolchain.cache import cache_entry, cached, digest
from systolith.toolchain.verilog import generator_digest

Figures = dict[str, Any]
"""The fields of a `Synthesis` and the `rates` at its clock, or else an `error`."""


@cache
def flow_digest() -> str:
    """Changes with anything that could change a point's figures."""
    sources = sorted(Path(systolith.boards.__file__).parent.glob("*.py"))
    return digest([generator_digest(), *map(yowasp.version, yowasp.PACKAGES), *(path.read_bytes() for path in sources)])


def _key(point: Point) -> list[object]:
    return [flow_digest(), repr(point.params()), point.device, point.seed]


def recall(point: Point) -> Figures | None:
    entry = cache_entry("sweep", _key(point))
    return json.loads((entry / "figures.json").read_text()) if entry.is_dir() else None


def remember(point: Point, figures: Figures) -> None:
    cached("sweep", _key(point), lambda work: (work / "figures.json").write_text(json.dumps(figures)))
