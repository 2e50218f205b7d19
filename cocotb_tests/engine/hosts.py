"""Running a list of steps on an engine or a cluster, through whichever ports it has."""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, First

from systolith.cocotb_tests.axi_memory import MEMORY_BYTES, AxiMemory
from systolith.cocotb_tests.bench import CLOCK_NS, Bench, Stalls
from systolith.hdl.cluster.params import ClusterParams
from systolith.hdl.engine import format
from systolith.hdl.engine.format import (
    CAUSES,
    COUNTERS,
    DESCRIPTOR_BYTES,
    FIELDS,
    KIND_BITS,
    Fault,
    Flag,
    Kind,
    Register,
)
from systolith.hdl.integers import ceil_div
from systolith.sim.beats import Array, Beats
from systolith.sim.cluster.framing import cluster_product
from systolith.sim.engine.descriptors import descriptor
from systolith.sim.engine.framing import (
    EngineProduct,
    StreamedProduct,
    command_lines,
    command_words,
    engine_product,
    front_of,
    take_result,
)
from systolith.sim.engine.rig import Sequenced
from systolith.sim.floats.convert import to_bits
from systolith.toolchain.cocotb_runner import read_brief

_PATIENCE = 200_000
_UNCOUNTED = 6  # cycles of a run's start and end that only the host sees


@dataclass(frozen=True)
class Step:
    """A descriptor without its addresses in external memory. A load has the matrix that it `loads`."""

    kind: Any
    flags: int = 0
    fields: dict[str, int] = field(default_factory=dict)
    loads: Array | None = None
    extension: bytes = b""
    """A layer's further words."""

    @classmethod
    def of(cls, packed: bytes, loads: Array | None = None) -> Step:
        control, *words = np.frombuffer(packed, "<u4", len(FIELDS)).tolist()
        flags, kind = divmod(control, 1 << KIND_BITS)
        fields = dict(zip(FIELDS[1:], words, strict=True))
        return cls(Kind(kind), flags << KIND_BITS, fields, loads, packed[DESCRIPTOR_BYTES:])

    def packed(self, *, end: bool, **addresses: int) -> bytes:
        return descriptor(self.kind, self.flags | Flag.END * end, **self.fields | addresses) + self.extension

    @property
    def emits(self) -> bool:
        return self.kind == Kind.MULTIPLY and not self.flags & Flag.HOLD


@dataclass(frozen=True)
class Run:
    """`results` has a matrix for each step that emits one, unless there was a fault."""

    fault: Fault
    counters: dict[str, int]
    results: list[Array]


class Host(ABC):
    def __init__(self, bench: Bench) -> None:
        self.bench, self.rng, self.stalled = bench, bench.rng, False
        self.params: Sequenced = bench.params
        self.front, self.blocking = front_of(self.params)
        self.operand = np.dtype(f"<u{self.blocking.element_bytes}")
        self.word = np.dtype("<i4" if self.params.result.signed else "<u4")

    def job(self, a: Array, b: Array) -> EngineProduct:
        p = self.params
        return cluster_product(p, a, b) if isinstance(p, ClusterParams) else engine_product(p, a, b)

    def stored(self, values: Array) -> Array:
        """An operand as it lies in memory."""
        return (to_bits(values, self.params.floats) if self.params.floats else values).astype(self.operand)

    def golden(self, a: Array, b: Array) -> list[list[int]]:
        return list(self.job(a, b).golden.tolist())

    def stall(self, stalls: Stalls | None) -> None:
        """Pauses every port."""
        self.stalled = stalls is not None

    @abstractmethod
    async def run(self, steps: Sequence[Step]) -> Run:
        """The last step gets `END`."""

    @abstractmethod
    async def product(self, a: Array, b: Array) -> Run:
        """A whole product, blocked by the engine if it can and by the host if not."""


class StreamHost(Host):
    def stall(self, stalls: Stalls | None) -> None:
        super().stall(stalls)
        self.bench.stall(**{port.name: stalls for port in self.params.ports if stalls})

    async def _exchange(self, command: Beats) -> tuple[Fault, dict[str, int], Beats]:
        self.bench.send({"command": command})
        outputs = await self.bench.receive({"report": 1 + len(COUNTERS)}, _PATIENCE)
        fault, *counters = outputs["report"].data.ravel().tolist()[: 1 + len(CAUSES)]
        uncounted = self.bench.arrivals("report")[0] - sum(counters)
        assert uncounted >= 0 and (uncounted <= _UNCOUNTED or fault or self.stalled), f"{counters} do not add up"
        return Fault(fault), dict(zip(CAUSES, counters, strict=True)), outputs["result"]

    def words(self, steps: Sequence[Step]) -> Array:
        p, parts = self.front, []
        for step in steps:
            parts.append(command_words(p, step.packed(end=step is steps[-1])))
            if step.loads is not None:
                parts.append(command_lines(p, self.stored(step.loads), p.rows if step.kind == Kind.LOAD_A else p.cols))
        return np.concatenate(parts)

    async def run(self, steps: Sequence[Step]) -> Run:
        fault, counters, beats = await self._exchange(Beats.packets(self.words(steps)))
        results, data = [], beats.data
        for m, n in ((step.fields["m"], step.fields["n"]) for step in steps if step.emits and not fault):
            result, data = take_result(self.params, data, m, n)
            results.append(result)
        assert fault or not len(data), "there were more results than the list asked for"
        return Run(fault, counters, results)

    async def product(self, a: Array, b: Array) -> Run:
        job = self.job(a, b)
        assert isinstance(job, StreamedProduct)
        fault, counters, beats = await self._exchange(job.inputs()["command"])
        difference = beats.difference(job.expected()["result"])
        assert not difference, difference
        return Run(fault, counters, [job.matrix(beats.data)])


@dataclass(frozen=True)
class Placed:
    """A matrix in external memory."""

    address: int
    stride: int
    view: Array

    def fields(self, name: str) -> dict[str, int]:
        return {name: self.address, f"{name}_stride": self.stride}


class AxiHost(Host):
    """Puts each matrix at an odd address just under a 4 KiB boundary, with gaps between its rows.

    Addresses and strides have random high bits, and the engine may touch only the pages that they name.
    """

    def __init__(self, bench: Bench, memory: AxiMemory) -> None:
        super().__init__(bench)
        self.memory, self.registers, self._free = memory, memory.registers, int(self.rng.integers(MEMORY_BYTES))
        self.list_address = 0

    def stall(self, stalls: Stalls | None) -> None:
        super().stall(stalls)
        self.memory.stall(stalls)

    def place(self, shape: tuple[int, ...], dtype: Any, values: Array | None = None) -> Placed:
        size = np.dtype(dtype).itemsize
        stride = shape[1] * size + int(self.rng.choice([0, 1, 7, 16]))
        address = ceil_div(self._free + 128, 4096) * 4096 - int(self.rng.integers(100))
        if address + shape[0] * stride > MEMORY_BYTES:
            address = 4096
        self._free = address + shape[0] * stride
        view: Array = np.ndarray(shape, dtype, self.memory.contents, address, (stride, size))
        if values is not None:
            view[:] = values.astype(dtype)
        skipped = int(self.rng.integers(repeats := (1 << 32) // MEMORY_BYTES))
        address += MEMORY_BYTES * skipped
        stride += MEMORY_BYTES * int(self.rng.integers(ceil_div(repeats - skipped, shape[0])))
        for start in range(address, address + shape[0] * stride, stride):
            self.memory.allow(start, shape[1] * size)
        return Placed(address, stride, view)

    def place_operand(self, values: Array) -> Placed:
        return self.place(values.shape, self.operand, self.stored(values))

    async def start(self, descriptors: bytes) -> None:
        self.list_address = self.place((1, len(descriptors)), np.uint8, np.frombuffer(descriptors, np.uint8)).address
        await self.registers.write_dword(Register.LIST, self.list_address)
        await self.registers.write_dword(Register.CONTROL, format.START | format.INTERRUPT_ENABLE)

    async def execute(self, descriptors: bytes, outputs: Sequence[Placed]) -> Run:
        """Fails if any byte outside `outputs` changes, or if the interrupt comes before the bus is quiet."""
        irq, contents = self.bench.dut.irq, self.memory.contents
        await self.start(descriptors)
        before, started = np.array(contents), get_sim_time("ns")
        if not irq.value:
            await First(irq.rising_edge, ClockCycles(self.bench.clock, _PATIENCE))
        assert irq.value, "the engine hangs"
        assert not self.memory.open_bursts, "the interrupt came with bursts still open"
        results, elapsed = [output.view.copy() for output in outputs], (get_sim_time("ns") - started) / CLOCK_NS

        status = await self.registers.read_dword(Register.STATUS)
        assert status & (format.BUSY | format.DONE) == format.DONE
        counters = await self.registers.read_qwords(Register.COUNTERS, len(CAUSES))
        uncounted = elapsed - sum(counters)
        assert uncounted <= _UNCOUNTED and (uncounted >= -_UNCOUNTED or self.stalled), f"{counters} do not add up"
        changed = np.array(contents) != before
        for output in outputs:
            rows, columns = output.view.shape
            start, stride = output.address % MEMORY_BYTES, output.stride % MEMORY_BYTES
            np.ndarray((rows, 4 * columns), bool, changed, start, (stride, 1))[:] = False
        assert not changed.any(), f"byte {changed.argmax():#x}, outside C, was written"
        return Run(Fault(status >> format.FAULT_SHIFT), dict(zip(CAUSES, counters, strict=True)), results)

    async def run(self, steps: Sequence[Step]) -> Run:
        descriptors, outputs = b"", []
        for step in steps:
            fields = step.fields
            if step.loads is not None:
                fields = fields | self.place_operand(step.loads).fields("c")
            elif step.emits:
                outputs.append(self.place((max(1, min(fields["m"], 1 << 15)), min(fields["n"], 1 << 10)), self.word))
                fields = fields | outputs[-1].fields("c")
            descriptors += step.packed(end=step is steps[-1], **fields)
        return await self.execute(descriptors, outputs)

    def product_of(self, a: Placed, b: Placed, flags: int = Flag.END) -> tuple[bytes, Placed]:
        (m, k), n = a.view.shape, b.view.shape[1]
        c = self.place((m, n), self.word)
        return descriptor(Kind.PRODUCT, flags, m=m, k=k, n=n, **a.fields("a"), **b.fields("b"), **c.fields("c")), c

    async def product(self, a: Array, b: Array) -> Run:
        job, c = self.product_of(self.place_operand(a), self.place_operand(b))
        return await self.execute(job, [c])


async def start_host(dut: Any) -> Any:
    brief = read_brief()
    logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
    if not brief.params.axi_bits:
        return StreamHost(await Bench.start(dut))
    memory = AxiMemory(dut, brief)
    host = AxiHost(await Bench.start(dut), memory)
    memory.watch()
    return host
