"""Matrix products for the `engine`: through its AXI master and a memory model, or as blocks on its streams."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from systolith.hdl.axi.rig import Action, RigParams
from systolith.hdl.engine import format
from systolith.hdl.engine.format import CAUSES, DESCRIPTOR_BYTES, Flag, Kind, Register
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.errors import SystolithError
from systolith.hdl.integers import ceil_div
from systolith.sim.beats import Array, Beats
from systolith.sim.engine.descriptors import descriptor, profile
from systolith.sim.systolic.framing import Product, tiles, untile

_MEMORY_SIZES = (1 << 22, 1 << 26, 1 << 30)  # few, because each needs a simulator of its own
_STEP_CYCLES = 200  # more than the start and the end of any step take, memory latency aside


class EngineProduct(Product):
    """The engine's timing depends on its memory or its host, so `cycles` is an upper bound and there is no schedule."""

    def __init__(self, engine: EngineParams, a: Array, b: Array) -> None:
        super().__init__(engine, a, b)
        self.engine = engine
        self.word = np.dtype("<i4" if engine.result.signed else "<u4")

    def schedule(self) -> dict[str, Array]:
        raise NotImplementedError("the engine's timing depends on its memory")

    def _bound(self, word_bytes: int, latency: int) -> int:
        """As if nothing overlapped, and each line of each block waited for memory by itself."""
        p, block = self.engine, self.engine.block
        down, deep, across = ceil_div(self.m, block.m), ceil_div(self.k, block.k), ceil_div(self.n, block.n)
        panels, line = ceil_div(self.n, p.cols), 6 + latency // 16
        passes = (self.m + down * p.mesh.min_period) * (ceil_div(self.k, p.rows) + deep) * panels
        a = across * self.m * (self.k // min(word_bytes, p.rows) + deep * line)
        b = down * self.k * (self.n // min(word_bytes, p.cols) + across * line)
        c = self.m * (4 * self.n // word_bytes + panels * line)
        return passes + a + b + c + (3 * down * deep * across + 3) * (_STEP_CYCLES + latency)

    def _profile(self, fault: int, counters: list[int]) -> dict[str, Any]:
        return profile(fault, counters, ceil_div(self.m * self.k * self.n, self.engine.macs_per_cycle))


class MemoryProduct(EngineProduct):
    """One descriptor, with A, B and C row-major in memory. The engine does the blocking."""

    params: RigParams

    def __init__(self, engine: EngineParams, a: Array, b: Array, latency: int = 32) -> None:
        super().__init__(engine, a, b)
        self.bus = engine.axi_bits // 8
        self.sizes = [ceil_div(size, self.bus) for size in (DESCRIPTOR_BYTES, a.size, b.size, 4 * self.m * self.n)]
        needed = self.bus * sum(self.sizes)
        if needed > _MEMORY_SIZES[-1] or max(self.m, self.n) >> format.PRODUCT_SIZE_BITS:
            raise SystolithError(
                f"A, B and C take {needed >> 20} MiB: the simulated memory holds {_MEMORY_SIZES[-1] >> 20}, "
                f"and M and N must be under 2**{format.PRODUCT_SIZE_BITS}; split A"
            )
        size = next(size for size in _MEMORY_SIZES if size >= needed)
        self.params = RigParams(family=engine.family, tested=engine, memory_bytes=size, latency=latency)

    def _words(self, content: bytes) -> Array:
        return tiles(np.frombuffer(content, np.uint8)[None], self.bus)[:, 0]

    def _action(self, action: Action, value: int = 0, register: int = 0) -> Beats:
        user = self.params.port("host").user_value(action=int(action), register=int(register))
        return Beats.of(self._words(value.to_bytes(4, "little")), True, user)

    def inputs(self) -> dict[str, Beats]:
        m, k, n = self.m, self.k, self.n
        _, a, b, c = (self.bus * sum(self.sizes[:index]) for index in range(4))
        job = descriptor(Kind.PRODUCT, Flag.END, m=m, k=k, n=n, a=a, a_stride=k, b=b, b_stride=n, c=c, c_stride=4 * n)
        stored = (job, self.a.tobytes(), self.b.tobytes())
        registers = [Register.STATUS, *range(Register.COUNTERS, Register.COUNTERS + 8 * len(CAUSES), 4)]
        actions = [
            self._action(Action.POINT, 0),
            *(Beats.of(self._words(content), False) for content in stored),
            self._action(Action.POINT, sum(self.sizes) - 1),  # C may fill only part of its last word
            self._action(Action.STORE),
            self._action(Action.SET, 0, Register.LIST),
            self._action(Action.SET, format.START | format.INTERRUPT_ENABLE, Register.CONTROL),
            self._action(Action.WAIT),
            *(self._action(Action.GET, 0, register) for register in registers),
            self._action(Action.POINT, c // self.bus),
            self._action(Action.DUMP, self.sizes[-1]),
        ]
        return {"host": Beats.join(actions)}

    def expected(self) -> dict[str, Beats]:
        return {"memory": Beats.packets(self._words(self.golden.astype(self.word).tobytes()))}

    def counts(self) -> dict[str, int]:
        return {"memory": self.sizes[-1], "report": 1 + 2 * len(CAUSES)}

    @property
    def cycles(self) -> int:
        return self._bound(self.bus, self.params.latency) + sum(self.sizes)

    def result(self, outputs: dict[str, Beats]) -> Array:
        return self.shaped(np.frombuffer(outputs["memory"].data.tobytes(), self.word, self.m * self.n))

    def measured(self, outputs: dict[str, Beats]) -> dict[str, Any]:
        status, *halves = outputs["report"].data.ravel().tolist()
        return self._profile(
            status >> format.FAULT_SHIFT, [lo | hi << 32 for lo, hi in zip(halves[::2], halves[1::2], strict=True)]
        )


class StreamedProduct(EngineProduct):
    """The host cuts the product into the engine's blocks, and sends each behind its descriptor."""

    def _blocks(self) -> Iterator[tuple[slice, slice]]:
        block = self.engine.block
        for top, left in product(range(0, self.m, block.m), range(0, self.n, block.n)):
            yield slice(top, top + block.m), slice(left, left + block.n)

    def inputs(self) -> dict[str, Beats]:
        p, block = self.engine, self.engine.block
        a_stride, b_stride = ceil_div(block.k, p.rows), block.n // p.cols
        chunks, parts = list(product(self._blocks(), range(0, self.k, block.k))), []
        for index, ((rows, cols), start) in enumerate(chunks):
            a, b = self.a[rows, start : start + block.k], self.b[start : start + block.k, cols]
            (m, k), n, half = a.shape, b.shape[1], index % 2
            place = {
                "a": half * block.m * a_stride,
                "a_stride": a_stride,
                "b": half * block.k * b_stride,
                "b_stride": b_stride,
            }
            flags = (
                Flag.ACCUMULATE * (start > 0) | Flag.HOLD * (start + k < self.k) | Flag.END * (index + 1 == len(chunks))
            )
            parts += [
                command_words(p, descriptor(Kind.LOAD_A, Flag.OVERLAP, m=m, k=k, **place)),
                command_lines(p, a, p.rows),
                command_words(p, descriptor(Kind.LOAD_B, Flag.OVERLAP, m=k, k=n, **place)),
                command_lines(p, b, p.cols),
                command_words(p, descriptor(Kind.MULTIPLY, flags, m=m, k=k, n=n, **place)),
            ]
        return {"command": Beats.packets(np.concatenate(parts))}

    def expected(self) -> dict[str, Beats]:
        c = self.golden.astype(self.word)
        return {"result": Beats.join([Beats.packets(tiles(c[block], self.engine.cols)) for block in self._blocks()])}

    def counts(self) -> dict[str, int]:
        return {"result": self.m * ceil_div(self.n, self.engine.cols), "report": 1 + len(CAUSES)}

    @property
    def cycles(self) -> int:
        return self._bound(4 * self.engine.cols * self.engine.rows, 0)

    def result(self, outputs: dict[str, Beats]) -> Array:
        c, beats = np.empty((self.m, self.n), self.word), outputs["result"].data
        for block in self._blocks():
            m, n = c[block].shape
            panels, beats = np.split(beats, [m * ceil_div(n, self.engine.cols)])
            c[block] = untile(panels.reshape(-1, m, self.engine.cols), n)
        return self.shaped(c)

    def measured(self, outputs: dict[str, Beats]) -> dict[str, Any]:
        fault, *counters = outputs["report"].data.ravel().tolist()
        return self._profile(fault, counters)


def command_lines(params: EngineParams, matrix: Array, word_bytes: int) -> Array:
    """The rows of a matrix of bytes as beats of `command`, a word of `word_bytes` in each."""
    words = tiles(matrix.view(np.uint8), word_bytes).swapaxes(0, 1).reshape(-1, word_bytes)
    return tiles(words, params.port("command").lanes)[0]


def command_words(params: EngineParams, descriptors: bytes) -> Array:
    return command_lines(params, np.frombuffer(descriptors, np.uint8)[None], 4)


def engine_product(params: EngineParams, a: Array, b: Array, latency: int = 32) -> EngineProduct:
    return MemoryProduct(params, a, b, latency) if params.axi_bits else StreamedProduct(params, a, b)
