"""A picture that changes with the clock, on a grid of characters. It knows nothing of any core."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from systolith.sim.beats import Array

Style = Literal["plain", "label", "idle", "a", "b", "used", "busy", "padding", "queued", "done", "wrong"]


class Look(NamedTuple):
    style: Style
    lines: tuple[str, ...]


BUBBLE = Look("idle", ("·",))

_LEGEND: Mapping[Style, str] = {
    "plain": "Click a PE to list its terms.",
    "busy": "at work",
    "used": "in use",
    "idle": "· bubble",
    "padding": "padding",
    "queued": "summed",
    "done": "delivered",
    "wrong": "wrong",
}


@dataclass(frozen=True)
class Listing:
    """What a click on a box lists. Each row has its cycle, its style and one cell for each heading."""

    title: str
    headings: Sequence[str]
    rows: Sequence[tuple[int, Style, Sequence[str]]]


@dataclass(frozen=True)
class Box:
    """`track` has the cycles in which the box changes its look, from cycle 0. A box with a `listing` has a frame."""

    x: int
    y: int
    width: int
    track: Sequence[tuple[int, Look]]
    height: int = 1
    align: Literal["left", "centre", "right"] = "centre"
    listing: Listing | None = None

    def look(self, cycle: int) -> Look:
        return self.track[bisect_right(self.track, cycle, key=lambda change: change[0]) - 1][1]


def changes(looks: Iterable[tuple[int, Look]]) -> list[tuple[int, Look]]:
    """A track, from looks in order of cycle."""
    track: list[tuple[int, Look]] = []
    for cycle, look in looks:
        if not track or track[-1][1] != look:
            track.append((cycle, look))
    return track


def flashes(looks: Mapping[int, Look], otherwise: Look) -> list[tuple[int, Look]]:
    """A track that has each of `looks` for its one cycle."""
    cycles = sorted({0, *looks, *(cycle + 1 for cycle in looks)})
    return changes((cycle, looks.get(cycle, otherwise)) for cycle in cycles if cycle >= 0)


def label(x: int, y: int, text: str, style: Style = "label") -> Box:
    return Box(x, y, len(text), [(0, Look(style, (text,)))], align="left")


@dataclass(frozen=True)
class Wire:
    """Straight runs between characters, down or sideways, under the boxes."""

    points: Sequence[tuple[int, int]]
    style: Style = "plain"


@dataclass(frozen=True)
class Fault:
    """Where a run first left the golden model. `box` is an index into the scene's boxes."""

    cycle: int
    where: str
    error: str
    box: int

    def __str__(self) -> str:
        return f"{self.where} leaves the golden model in cycle {self.cycle}: {self.error}"


@dataclass(frozen=True, kw_only=True)
class Scene:
    """`busy` counts, for each cycle, how many of the `elements` did useful work. `notes` end the captions.

    A player moves `stride` cycles at a time.
    """

    title: str
    boxes: Sequence[Box]
    wires: Sequence[Wire]
    elements: int
    busy: Sequence[int]
    notes: Sequence[str]
    result: Array
    fault: Fault | None = None
    figures: Mapping[str, Any] = field(default_factory=dict)
    element_name: str = "PE"
    legend: Mapping[Style, str] = field(default_factory=lambda: _LEGEND)
    stride: int = 1

    @property
    def cycles(self) -> int:
        return len(self.busy)

    @property
    def width(self) -> int:
        return max(box.x + box.width for box in self.boxes)

    @property
    def height(self) -> int:
        return max(box.y + box.height for box in self.boxes)

    @property
    def opening(self) -> int:
        """The cycle that a player starts on."""
        return self.fault.cycle if self.fault else 0

    @property
    def verdict(self) -> str:
        share = self.figures.get("utilisation") or sum(self.busy) / (self.elements * self.cycles)
        return str(self.fault or f"Matches the golden model: {self.cycles} cycles, {share:.0%} utilisation")

    def caption(self, cycle: int) -> str:
        parts = f"cycle {cycle}", f"{self.busy[cycle]} of {self.elements} {self.element_name}s busy", self.notes[cycle]
        return ", ".join(filter(None, parts))
