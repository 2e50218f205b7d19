"""What a core's named probes held in every cycle of a job, recorded from its RTL on Amaranth's simulator."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from systolith.hdl.probes import Probe, collecting
from systolith.sim.backends.amaranth import perform
from systolith.sim.backends.choose import stimulus_of
from systolith.sim.backends.recording import Recording
from systolith.sim.job import Job
from systolith.toolchain.progress import step


@dataclass(frozen=True)
class Trace:
    """Cycle 0 is the first input beat. `handshakes` has the cycle of each beat that an input took."""

    recording: Recording
    handshakes: dict[str, list[int]]
    probes: dict[str, Probe]
    values: dict[str, list[int]]
    cycles: int


def record(job: Job) -> Trace:
    samples: list[list[list[int]]] = []
    with collecting() as probes, step("Tracing the RTL"):

        def watch(read: Callable[[Any], int]) -> None:
            samples.append([[read(segment) for segment in probe.segments] for probe in probes.values()])

        player = perform(stimulus_of(job), watch)
    values = {name: _joined(probe, [row[i] for row in samples]) for i, (name, probe) in enumerate(probes.items())}
    return Trace(player.recording(), player.handshakes, probes, values, len(samples))


def _joined(probe: Probe, samples: list[list[int]]) -> list[int]:
    """Each cycle's value, with its later segments taken from the cycles that follow."""
    bits, offset = [0] * len(samples), 0
    for late, segment in enumerate(probe.segments):
        for cycle, sample in enumerate(samples[late:]):
            bits[cycle] |= sample[late] % (1 << len(segment)) << offset
        offset += len(segment)
    return [value - (1 << probe.kind.bits) if value > probe.kind.high else value for value in bits]
