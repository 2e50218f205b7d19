"""The one driver of every bench: clock, reset, stream sources and sinks, and the checks that hold for any core."""

from __future__ import annotations

import itertools
import logging
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSource

from systolith.cocotb_tests.brief import Brief
from systolith.cocotb_tests.waves import expected_name
from systolith.hdl.stream.axis import clock_names
from systolith.hdl.stream.port import Port, axis_prefix
from systolith.sim.beats import Beats, from_words, to_words
from systolith.sim.job import Job
from systolith.toolchain.cocotb_runner import read_brief

CLOCK_NS = 10
_QUIET_CYCLES = 8  # how long to watch for a beat too many


@dataclass(frozen=True)
class Stalls:
    """A port pauses for `share` of the time, in runs of `run` cycles on average, and for the `first` cycles."""

    share: float = 0
    run: int = 1
    first: int = 0

    def pauses(self, rng: random.Random) -> Iterator[bool]:
        yield from [True] * self.first
        while True:
            yield from [rng.random() < self.share] * rng.randint(1, 2 * self.run - 1)


NEVER, OFTEN, BURSTS = Stalls(), Stalls(0.5), Stalls(0.5, run=12)


@dataclass
class _Sink:
    port: Port
    signals: dict[str, Any]
    pauses: Iterator[bool]
    expected: list[tuple[int, ...]] = field(default_factory=list)
    words: list[tuple[int, ...]] = field(default_factory=list)
    cycles: list[int] = field(default_factory=list)
    waiting: tuple[int, ...] | None = None


class Bench:
    """Fails a test whose core shows X while `tvalid` is high, changes or withdraws a waiting beat, or hangs."""

    def __init__(self, dut: Any) -> None:
        self.dut = dut
        self.brief: Brief = read_brief()
        self.params: Any = self.brief.params
        self.rng = np.random.default_rng(self.brief.seed)
        self._stall_rng = random.Random(self.brief.seed)
        self.clock, self._reset = (dut[name] for name in clock_names(self.brief.reset_low))
        self._sources: dict[str, AxiStreamSource] = {}
        self._sinks: dict[str, _Sink] = {}
        self._cycle = self._moved = 0
        self._start: int | None = None

    @classmethod
    async def start(cls, dut: Any) -> Bench:
        bench = cls(dut)
        ports, active = bench.params.ports, not bench.brief.reset_low
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        for port in bench.params.inputs:
            bus = AxiStreamBus.from_prefix(dut, axis_prefix(port, ports))
            bench._sources[port.name] = AxiStreamSource(bus, bench.clock, bench._reset, active, byte_lanes=1)
        for port in bench.params.outputs:
            signals = {wire: dut[f"{axis_prefix(port, ports)}_{wire}"] for wire in (*port.wires, "tvalid", "tready")}
            signals["tready"].value = 0
            bench._sinks[port.name] = _Sink(port, signals, NEVER.pauses(bench._stall_rng))
        Clock(bench.clock, CLOCK_NS, "ns").start(start_high=False)
        await bench.reset()
        cocotb.start_soon(bench._watch())
        return bench

    async def reset(self) -> None:
        """One cycle of reset. Beats not yet sent are dropped."""
        for source in self._sources.values():
            source.clear()
        self._reset.value = not self.brief.reset_low
        await self.clock.rising_edge
        self._reset.value = self.brief.reset_low
        await self.clock.rising_edge

    def stall(self, **stalls: Stalls) -> None:
        """Sets how each named port pauses. The others never do."""
        for name, source in self._sources.items():
            source.set_pause_generator(stalls[name].pauses(self._stall_rng) if name in stalls else None)
            source.pause = False
        for name, sink in self._sinks.items():
            sink.pauses = stalls.get(name, NEVER).pauses(self._stall_rng)

    def send(self, inputs: dict[str, Beats]) -> None:
        """Queues beats, which end with a `last`, and starts a new recording."""
        self._start = None
        for sink in self._sinks.values():
            sink.words, sink.cycles, sink.expected = [], [], []
        for name, beats in inputs.items():
            words, start = to_words(self.params.port(name), beats), 0
            for end in (np.flatnonzero(beats.last) + 1).tolist():
                tdata, _, *tuser = map(list, zip(*words[start:end], strict=True))
                self._sources[name].send_nowait(AxiStreamFrame(tdata, tuser=tuser[0] if tuser else None))
                start = end

    async def receive(self, counts: dict[str, int], patience: int) -> dict[str, Beats]:
        """Waits for so many beats, and a little longer. The core may keep every port waiting for `patience` cycles."""
        self._moved = self._cycle
        while any(len(self._sinks[name].words) < count for name, count in counts.items()):
            await ClockCycles(self.clock, _QUIET_CYCLES)
            got = {name: len(sink.words) for name, sink in self._sinks.items()}
            assert self._cycle - self._moved <= patience, f"the core hangs after {got} of {counts} beats"
        await ClockCycles(self.clock, _QUIET_CYCLES)
        return {name: from_words(sink.port, sink.words) for name, sink in self._sinks.items()}

    def arrivals(self, port: str) -> list[int]:
        """The cycle of each beat that was received, counted from the first that was sent."""
        return self._sinks[port].cycles

    async def check(self, jobs: Sequence[Job], **stalls: Stalls) -> list[Any]:
        """Runs jobs back to back against the golden model, and returns their results.

        A single job without stalls is also held to its predicted cycles, beat by beat.
        """
        inputs, parts = [job.inputs() for job in jobs], [job.expected() for job in jobs]
        expected = {name: Beats.join([part[name] for part in parts]) for name in self._sinks}
        self.stall(**stalls)
        self.send({name: Beats.join([beats[name] for beats in inputs]) for name in self._sources})
        if self.brief.waves:
            for name, sink in self._sinks.items():
                sink.expected = to_words(sink.port, expected[name])

        longest_pause = max((stall.first + 60 * stall.run for stall in stalls.values()), default=0)
        patience = max(job.cycles for job in jobs) + longest_pause + 2 * _QUIET_CYCLES
        outputs = await self.receive({name: len(beats) for name, beats in expected.items()}, patience)
        for name, beats in outputs.items():
            difference = beats.difference(expected[name])
            assert not difference, f"stream {name}: {difference}"
        assert all(source.idle() for source in self._sources.values()), "the core left some of its input untaken"
        if len(jobs) == 1 and not stalls:
            for name, predicted in jobs[0].schedule().items():
                late = np.array(self.arrivals(name)) - predicted
                assert not late.any(), f"stream {name}: beat {late.nonzero()[0][0]} is {late[late != 0][0]} cycles late"

        results = []
        for job, part in zip(jobs, parts, strict=True):
            results.append(job.result({name: beats[: len(part[name])] for name, beats in outputs.items()}))
            outputs = {name: beats[len(part[name]) :] for name, beats in outputs.items()}
        return results

    async def check_under_stalls(self, jobs: Sequence[Job]) -> None:
        """Crosses idle inputs with back-pressure: each port alone, then all together."""
        names = [port.name for port in self.params.ports]
        for name in names:
            await self.check(jobs, **{name: BURSTS})
        await self.check(jobs, **dict.fromkeys(names, OFTEN))

    async def check_reset(self, interrupted: Job, following: Job, moments: int = 4) -> None:
        """Resets the core at moments spread over one job. The next must then be right, and on time."""
        edges = np.linspace(1, interrupted.cycles + 1, moments + 1).astype(int)
        for start, end in itertools.pairwise(edges):
            self.stall(**dict.fromkeys(self._sinks, OFTEN))
            self.send(interrupted.inputs())
            await ClockCycles(self.clock, int(self.rng.integers(start, end + 1)))
            await self.reset()
            await self.check([following])

    async def _watch(self) -> None:
        handshakes = [(source.bus.tvalid, source.bus.tready) for source in self._sources.values()]
        while True:
            await self.clock.rising_edge
            self._cycle += 1
            in_reset = bool(self._reset.value) != self.brief.reset_low
            if not in_reset and any(valid.value and ready.value for valid, ready in handshakes):
                self._moved = self._cycle
                self._start = self._cycle if self._start is None else self._start
            for sink in self._sinks.values():
                if in_reset:
                    sink.waiting = None
                else:
                    self._sample(sink)
                sink.signals["tready"].value = not next(sink.pauses)

    def _sample(self, sink: _Sink) -> None:
        signals, name, word = sink.signals, sink.port.name, None
        if signals["tvalid"].value:
            values = [signals[wire].value for wire in sink.port.wires]
            assert all(value.is_resolvable for value in values), f"stream {name} shows X while tvalid is high"
            word = tuple(map(int, values))
        assert sink.waiting in (None, word), f"stream {name} changed a beat before it was taken"
        sink.waiting = word
        if word and signals["tready"].value:
            sink.words.append(word)
            sink.cycles.append(self._cycle - (self._start or 0))
            sink.waiting, self._moved = None, self._cycle
        if len(sink.words) < len(sink.expected):
            for wire, value in zip(sink.port.wires, sink.expected[len(sink.words)], strict=True):
                self.dut[expected_name(signals[wire]._name)].value = value
