"""What a simulator is asked, and what it answers."""

from __future__ import annotations

from dataclasses import dataclass

from systolith.hdl.params import CoreParams
from systolith.sim.beats import Array, Beats


@dataclass(frozen=True)
class Stimulus:
    """Offer `inputs` without a pause, and take outputs until each port has given its count or `limit` cycles pass."""

    params: CoreParams
    inputs: dict[str, Beats]
    counts: dict[str, int]
    limit: int


@dataclass(frozen=True)
class Recording:
    """The output beats, and the cycle of each. The first input beat is in cycle 0."""

    outputs: dict[str, Beats]
    schedule: dict[str, Array]

    @property
    def cycles(self) -> int:
        """From the first input beat to the last output beat, both included."""
        return max((int(cycles[-1]) + 1 for cycles in self.schedule.values() if len(cycles)), default=0)

    def difference(self, expected: dict[str, Beats]) -> str | None:
        """The first output that is not as expected, in words, or None."""
        differences = ((name, self.outputs[name].difference(beats)) for name, beats in expected.items())
        return next((f"stream {name}: {text}" for name, text in differences if text), None)
