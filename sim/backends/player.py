"""The stream driver of the simulators that Python steps, cycle by cycle."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from systolith.hdl.stream.port import axis_prefix
from systolith.sim.backends.recording import Recording, Stimulus
from systolith.sim.beats import from_words, to_words


class Player:
    """In each cycle: put the values from `drive` on the `driven` signals, let them settle, `sample`, and clock."""

    def __init__(self, stimulus: Stimulus) -> None:
        self._stimulus, params = stimulus, stimulus.params
        self._prefix = {port: axis_prefix(port, params.ports) for port in params.ports}
        self._words = {port: to_words(port, stimulus.inputs[port.name]) for port in params.inputs}
        self.handshakes: dict[str, list[int]] = {port.name: [] for port in params.inputs}
        """The cycle of each input beat taken so far. The first is cycle 0."""
        self._taken: dict[str, list[tuple[int, ...]]] = {port.name: [] for port in params.outputs}
        self._times: dict[str, list[int]] = {port.name: [] for port in params.outputs}
        self._cycle, self._start = 0, 0
        self.driven = [f"{self._prefix[port]}_{wire}" for port in params.inputs for wire in ("tvalid", *port.wires)]
        self.driven += [f"{self._prefix[port]}_tready" for port in params.outputs]

    @property
    def running(self) -> bool:
        wanted = any(len(self._taken[name]) < count for name, count in self._stimulus.counts.items())
        return wanted and self._cycle < self._stimulus.limit

    def drive(self) -> list[int]:
        values: list[int] = []
        for port, words in self._words.items():
            sent = len(self.handshakes[port.name])
            values += (1, *words[sent]) if sent < len(words) else [0] * (1 + len(port.wires))
        return values + [1] * len(self._taken)

    def sample(self, read: Callable[[str], int]) -> None:
        if self.handshakes and not any(self.handshakes.values()):
            self._start = self._cycle
        for port, words in self._words.items():
            if len(self.handshakes[port.name]) < len(words) and read(f"{self._prefix[port]}_tready"):
                self.handshakes[port.name].append(self._cycle - self._start)
        for port in self._stimulus.params.outputs:
            if read(f"{self._prefix[port]}_tvalid"):
                self._taken[port.name].append(tuple(read(f"{self._prefix[port]}_{wire}") for wire in port.wires))
                self._times[port.name].append(self._cycle - self._start)
        self._cycle += 1

    def recording(self) -> Recording:
        outputs = {port.name: from_words(port, self._taken[port.name]) for port in self._stimulus.params.outputs}
        return Recording(outputs, {name: np.array(times, np.int64) for name, times in self._times.items()})
