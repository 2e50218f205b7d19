"""A board as one more back end: a `Stimulus` in, a `Recording` out."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from systolith.hdl.errors import SystolithError
from systolith.hdl.params import CoreParams, flag
from systolith.hdl.shell.protocol import Address, State, stream_address
from systolith.host.frames import Frame
from systolith.host.identity import VIRTUAL, Identity, read_identity, values_of
from systolith.host.line import BITS_PER_BYTE, Line, open_line
from systolith.host.streams import Collector, Sender
from systolith.sim.backends.choose import stimulus_of
from systolith.sim.backends.recording import Recording, Stimulus
from systolith.sim.beats import to_records
from systolith.sim.job import Job
from systolith.toolchain.progress import step
from systolith.toolchain.verilog import command_line

_ATTEMPTS = 50  # damaged rounds in a row that move nothing
_VIRTUAL_PATIENCE_SECONDS = 120  # a large simulated core takes seconds over one round

PortName = str | os.PathLike[str]


class Connection:
    """A bitstream that has said what it holds. `passed` is its self-test's verdict."""

    def __init__(self, line: Line) -> None:
        self.line = line
        self.identity, self.passed = self._identify()
        if self.identity.board == VIRTUAL:
            line.patience = _VIRTUAL_PATIENCE_SECONDS

    def _identify(self) -> tuple[Identity, bool]:
        text = b""
        for _ in range(_ATTEMPTS):
            frames = [frame for frame in self.line.exchange(Address.IDENTIFY) if frame.intact]
            for frame in frames:
                if frame.address == Address.IDENTITY and frame.position == len(text):
                    text += frame.payload
            if text.endswith(b"\n") and (state := _state(frames)) is not None:
                return read_identity(text, self.line.name), bool(state & State.PASSED)
        raise SystolithError(f"{self.line.name} does not say what it holds: load a bitstream from `systolith build`")

    def parameters(self, core: str, given: Mapping[str, Any]) -> CoreParams:
        """The bitstream's parameters, if it holds `core` and agrees with each that is `given`."""
        held = self.identity.params
        if core != held.core:
            raise SystolithError(f"{self.holds}, not {core}: load a bitstream from `systolith build {core}`")
        for name, value in given.items():
            if value != getattr(held, name):
                raise SystolithError(
                    f"{self.holds}, whose {flag(name)} is {getattr(held, name)}, not {value}: "
                    f"leave {flag(name)} out, or build the bitstream again with it"
                )
        return held

    @property
    def holds(self) -> str:
        return f"{self.line.name} holds `{command_line(self.identity.params)}`"

    def simulate(self, stimulus: Stimulus) -> Recording:
        """Resets the core and plays the beats. The recording has no schedule, for the board counts no cycles.

        As in a simulator, a core that moves nothing for `limit` cycles leaves the recording short.
        """
        params = self.parameters(stimulus.params.core, values_of(stimulus.params))
        if not self.passed:
            raise SystolithError(
                f"the bitstream on {self.line.name} failed its self-test: build it again with a lower --clock-mhz"
            )
        size = self.identity.buffer_bytes
        senders = [
            Sender(stream_address(params, port), to_records(port, stimulus.inputs[port.name]).tobytes(), size)
            for port in params.inputs
        ]
        collectors = {
            port.name: Collector(stream_address(params, port), port, stimulus.counts[port.name])
            for port in params.outputs
        }
        with step(f"Running on {self.line.name}"):
            self.line.exchange(Address.RESET)
            self._transfer(senders, list(collectors.values()), stimulus.limit)
        return Recording({name: collector.beats() for name, collector in collectors.items()}, {})

    def _transfer(self, senders: list[Sender], collectors: list[Collector], limit: int) -> None:
        streams: list[Sender | Collector] = [*senders, *collectors]
        cycles_per_byte = BITS_PER_BYTE * self.identity.clock_hz / self.identity.baud
        failures, idle_cycles = 0, 0.0
        while not all(collector.complete for collector in collectors):
            progress, received = sum(stream.progress for stream in streams), self.line.received
            reply = self.line.exchange(Address.POLL, b"".join(stream.frames() for stream in streams))
            frames = [frame for frame in reply if frame.intact]
            if (state := _state(frames)) is not None and not state & State.STARTED:
                raise SystolithError(f"the board on {self.line.name} restarted: check its power, and run again")
            for frame in frames:
                for stream in streams:
                    stream.hear(frame)

            if sum(stream.progress for stream in streams) > progress:
                failures, idle_cycles = 0, 0
            elif not all(stream.waits_for_core(frames) for stream in streams):
                if (failures := failures + 1) == _ATTEMPTS:
                    raise SystolithError(
                        f"too many frames on {self.line.name} are damaged: check the cable with "
                        "`systolith link-test`, or build with a lower --baud"
                    )
            elif idle_cycles > limit:
                return
            else:
                # Bytes on the wire are a clock that a slow host cannot make run fast.
                failures, idle_cycles = 0, idle_cycles + (self.line.received - received) * cycles_per_byte


def _state(frames: list[Frame]) -> int | None:
    return next((frame.position for frame in reversed(frames) if frame.address == Address.STATE), None)


@contextmanager
def connect(port: PortName) -> Iterator[Connection]:
    """`port` is PORT or PORT@BAUD."""
    with open_line(port) as line:
        yield Connection(line)


def load_for(port: PortName, core: str, given: Mapping[str, Any], load: Callable[[dict[str, Any]], Job]) -> Job:
    """The job that `load` makes from the parameters of the bitstream on `port`."""
    with connect(port) as board:
        held = board.parameters(core, given)
    try:
        return load(values_of(held))
    except SystolithError as error:
        if any(flag(name) in str(error) for name in values_of(held)):
            raise SystolithError(f"{error} in a new `systolith build`, because {board.holds}") from None
        raise


def play(job: Job, port: PortName) -> Recording:
    stimulus = stimulus_of(job)
    with connect(port) as board:
        return board.simulate(stimulus)
