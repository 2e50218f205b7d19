"""One piece of work for a core: its golden result, and its framing for every simulator, bench and board."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

from systolith.hdl.params import CoreParams
from systolith.sim.beats import Array, Beats

Draw = Callable[[str, int], Array]
"""Gives the data of the first n pseudo-random beats that a board's self-test feeds to the named port."""


class Job(ABC):
    """Streams are named by port. The host only orders and pads: the core does all of the arithmetic."""

    params: CoreParams

    @abstractmethod
    def inputs(self) -> dict[str, Beats]: ...

    @abstractmethod
    def expected(self) -> dict[str, Beats]:
        """The golden model's output beats."""

    @abstractmethod
    def result(self, outputs: dict[str, Beats]) -> Array:
        """The array that output beats stand for."""

    @abstractmethod
    def schedule(self) -> dict[str, Array]:
        """The cycle of each output beat when nothing stalls. The first input beat is in cycle 0."""

    @property
    def cycles(self) -> int:
        """Predicted cycles from the first input beat to the last output beat, both included."""
        return max(int(cycles[-1]) for cycles in self.schedule().values()) + 1

    def counts(self) -> dict[str, int]:
        """The beats to wait for on each output, also on one of measurements, which `expected` leaves out."""
        return {name: len(cycles) for name, cycles in self.schedule().items()}

    def measured(self, outputs: dict[str, Beats]) -> dict[str, Any]:
        """What the core reported of itself. A `cycles` here replaces the simulator's count."""
        return {}

    @abstractmethod
    def figures(self, result: Array, cycles: int | None) -> dict[str, Any]:
        """What `run` reports of this kind of work. `cycles` is None if only the model ran."""

    def files(self, result: Array) -> dict[str, tuple[Path, bytes]]:
        """What `run` writes besides the result, each file under its key in the report."""
        return {}
