"""Inference on the engine: the weights once, then one list of descriptors for each input."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from systolith.hdl.engine.format import CAUSES, COUNTERS, Flag, Kind
from systolith.hdl.integers import ceil_div
from systolith.sim.beats import Array, Beats
from systolith.sim.engine.descriptors import descriptor, ending
from systolith.sim.engine.framing import command_lines, command_words
from systolith.sim.engine.rig import REPORT_BEATS, RigHost, read_reports
from systolith.sim.job import Job
from systolith.sim.network.model import run_network
from systolith.sim.network.program import Program
from systolith.sim.systolic.framing import tiles

_LONGEST_LINE = 1 << 16
_PROFILED_CYCLES = 200_000  # the first inputs, up to about this much work, are run once more a layer at a time


class Inference(Job):
    """The output tensor leaves as a product with an identity matrix, each byte as a 32-bit word."""

    def __init__(self, program: Program, inputs: Array) -> None:
        self.program, self.engine, self.count = program, program.engine, len(inputs)
        network = program.network
        self.golden = run_network(network, inputs).reshape(self.count, -1)
        self.input_zero = network.tensors[network.input.tensor].zero_point
        zero = np.full((self.count, 1), self.input_zero, np.int8)
        self.stored = np.hstack([inputs.reshape(self.count, -1), zero])[:, program.input_order]
        self.layer_cycles = sum(layer.predicted_cycles for layer in program.layers)
        self.profiled = min(self.count, max(1, _PROFILED_CYCLES // self.layer_cycles))
        self.runs = 1 + self.count + self.profiled * (1 + len(program.layers))

    def loads(self, kind: Kind, content: bytes, word: int, source: int = 0) -> Iterator[tuple[bytes, bytes]]:
        """Descriptors that put `content` at `word` from external address `source`, each with its part of it."""
        side, size = ("a", self.engine.rows) if kind == Kind.LOAD_A else ("b", self.engine.cols)
        for start in range(0, len(content), _LONGEST_LINE):
            part = content[start : start + _LONGEST_LINE]
            yield (
                descriptor(
                    kind, m=1, k=len(part), n=self.input_zero % 256, c=source + start, **{side: word + start // size}
                ),
                part,
            )

    def copies(self, target: int = 0) -> list[tuple[bytes, int, int]]:
        """Descriptors that deliver the output tensor, each with its rows and columns. They touch no byte past it."""
        p, program, steps, done = self.engine, self.program, [], 0
        panels, size = ceil_div(p.rows, p.cols), self.golden.shape[1]
        while done < size:
            n = min(p.rows, size - done)
            m = min((size - done) // n, max(1, p.depth // panels))
            places = {"a": (program.output_address + done) // p.rows, "b": program.identity, "c": target + 4 * done}
            step = descriptor(Kind.MULTIPLY, m=m, k=n, n=n, a_stride=1, b_stride=panels, c_stride=4 * n, **places)
            steps.append((step, m, n))
            done += m * n
        return steps

    @property
    def sums(self) -> Array:
        """What the copies give for the golden model's bytes."""
        return (self.golden if self.engine.a.signed else self.golden.view(np.uint8)).astype("<i4")

    def schedule(self) -> dict[str, Array]:
        raise NotImplementedError("a network's timing depends on its data")

    @property
    def cycles(self) -> int:
        """An upper bound."""
        each = self.layer_cycles + 200 * len(self.program.blocks) + self.stored.shape[1] + 20 * self.golden.shape[1]
        return self.program.weights.size + (self.count + self.profiled) * each + 1000 * self.runs

    def measured(self, outputs: dict[str, Beats]) -> dict[str, Any]:
        """A layer that runs alone waits for its first descriptor, which a whole list hides: that is left out."""
        counters = read_reports(self.engine, outputs["report"])[1:, 1:]
        parts = counters[self.count :].reshape(self.profiled, -1, counters.shape[1])[:, 1:]
        means = counters[: self.count].mean(0), *parts.mean(0)
        whole, *alone = (dict(zip(COUNTERS, run.tolist(), strict=True)) for run in means)

        def cycles(run: dict[str, float]) -> float:
            return sum(run[cause] for cause in CAUSES)

        def still(run: dict[str, float]) -> dict[str, float]:
            share = run["still"] / run["busy"] / self.engine.mesh.element_rows
            return {} if self.engine.compact else {"multipliers_still": share}

        layers = [
            {"name": layer.name, "cycles": round(cycles(run) - run["sequencing"])} | still(run)
            for layer, run in zip(self.program.layers, alone, strict=True)
        ]
        return {"cycles_per_inference": cycles(whole)} | still(whole) | {"layers": layers}

    def figures(self, result: Array, cycles: int | None) -> dict[str, Any]:
        return {}


class MemoryInference(Inference):
    """Through the AXI master. Each input in turn is put at the same address."""

    def __init__(self, program: Program, inputs: Array, latency: int) -> None:
        super().__init__(program, inputs)
        self.host = host = RigHost(self.engine, latency)
        weights = program.weights.tobytes()
        self.output_bytes = 4 * self.golden.shape[1]
        self.input_at, self.output_at = host.allocate(self.stored.shape[1]), host.allocate(self.output_bytes)
        self.contents = {host.allocate(len(weights)): weights, self.output_at: bytes(self.output_bytes)}

        def listed(steps: list[bytes]) -> int:
            content = b"".join(ending(steps))
            self.contents[address := host.allocate(len(content))] = content
            return address

        self.setup = listed([step for step, _ in self.loads(Kind.LOAD_B, weights, 0, next(iter(self.contents)))])
        word = program.input_address // self.engine.rows
        load = [step for step, _ in self.loads(Kind.LOAD_A, self.stored[0].tobytes(), word, self.input_at)]
        self.whole = listed([*load, *program.blocks, *(step for step, _, _ in self.copies(self.output_at))])
        self.parts = [listed(load), *(listed(layer.blocks) for layer in program.layers)]
        self.params = host.params

    def inputs(self) -> dict[str, Beats]:
        host, beats = self.host, []
        for address, content in self.contents.items():
            beats += host.store(address, content)
        beats += host.run(self.setup)
        whole = Beats.join(host.run(self.whole) + host.dump(self.output_at, self.output_bytes))
        parts = Beats.join([beat for address in self.parts for beat in host.run(address)])
        for samples, script in ((self.stored, whole), (self.stored[: self.profiled], parts)):
            for sample in samples:
                beats += [*host.store(self.input_at, sample.tobytes()), script]
        return {"host": Beats.join(beats)}

    def expected(self) -> dict[str, Beats]:
        return {"memory": Beats.packets(tiles(self.sums.view(np.uint8), self.host.bus).swapaxes(0, 1))}

    def counts(self) -> dict[str, int]:
        return {"memory": self.count * ceil_div(self.output_bytes, self.host.bus), "report": self.runs * REPORT_BEATS}

    def result(self, outputs: dict[str, Beats]) -> Array:
        return outputs["memory"].data.reshape(self.count, -1)[:, : self.output_bytes : 4].view(np.int8)


class StreamedInference(Inference):
    """Over streams, as on a board. The descriptors are sent again with each input."""

    def __init__(self, program: Program, inputs: Array) -> None:
        super().__init__(program, inputs)
        self.params = self.engine

    def _list(self, steps: list[tuple[bytes, bytes]]) -> Beats:
        p, parts = self.engine, []
        for step, (_, data) in zip(ending([step for step, _ in steps]), steps, strict=True):
            parts.append(command_words(p, step))
            if data:
                size = p.rows if step[0] & ~int(Flag.END) == Kind.LOAD_A else p.cols
                parts.append(command_lines(p, np.frombuffer(data, np.uint8)[None], size))
        return Beats.packets(np.concatenate(parts))

    def inputs(self) -> dict[str, Beats]:
        program = self.program
        layers = [[(block, b"") for block in layer.blocks] for layer in program.layers]
        rest = [(step, b"") for step in (*program.blocks, *(step for step, _, _ in self.copies()))]
        word = program.input_address // self.engine.rows
        loads = [list(self.loads(Kind.LOAD_A, sample.tobytes(), word)) for sample in self.stored]
        lists = [list(self.loads(Kind.LOAD_B, program.weights.tobytes(), 0)), *(load + rest for load in loads)]
        lists += [steps for load in loads[: self.profiled] for steps in (load, *layers)]
        return {"command": Beats.join([self._list(steps) for steps in lists])}

    def _places(self) -> Beats:
        """One input's result beats, each lane holding one more than its place in the output, or 0."""
        parts, done = [], 1
        for _, m, n in self.copies():
            parts.append(Beats.packets(tiles(np.arange(done, done + m * n).reshape(m, n), self.engine.cols)))
            done += m * n
        return Beats.join(parts)

    def expected(self) -> dict[str, Beats]:
        places = self._places()
        return {"result": Beats.of(np.pad(self.sums, ((0, 0), (1, 0)))[:, places.data], places.last)}

    def counts(self) -> dict[str, int]:
        return {"result": self.count * len(self._places()), "report": self.runs * (1 + len(COUNTERS))}

    def result(self, outputs: dict[str, Beats]) -> Array:
        order = np.argsort(self._places().data, axis=None)[-self.golden.shape[1] :]
        return outputs["result"].data.reshape(self.count, -1)[:, order].astype(np.int8)


def inference(program: Program, inputs: Array, latency: int = 32) -> Inference:
    return MemoryInference(program, inputs, latency) if program.engine.axi_bits else StreamedInference(program, inputs)
