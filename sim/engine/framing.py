"""Matrix products for the `engine`: through its AXI master and a memory model, or as blocks on its streams."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from systolith.hdl.axi.rig import RigParams
from systolith.hdl.engine.format import CAUSES, DESCRIPTOR_BYTES, PRODUCT_SIZE_BITS, Flag, Kind
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.errors import SystolithError
from systolith.hdl.integers import ceil_div
from systolith.sim.beats import Array, Beats
from systolith.sim.engine.descriptors import descriptor, profile
from systolith.sim.engine.rig import REPORT_BEATS, RigHost, read_reports
from systolith.sim.systolic.framing import Product, tiles, untile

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
        panels, line = ceil_div(self.n, p.cols), 6 + latency // 16 + p.axi_bits // 4 // min(p.rows, p.cols)
        passes = (self.m + down * p.mesh.min_period) * (ceil_div(self.k, p.rows) + deep) * panels
        a = across * self.m * (self.k // min(word_bytes, p.rows) + deep * line)
        b = down * self.k * (self.n // min(word_bytes, p.cols) + across * line)
        c = self.m * (4 * self.n // word_bytes + panels * line)
        return passes + a + b + c + (3 * down * deep * across + 3) * (_STEP_CYCLES + latency)

    def measured(self, outputs: dict[str, Beats]) -> dict[str, Any]:
        ((fault, *counters),) = read_reports(self.engine, outputs["report"]).tolist()
        return profile(fault, counters, ceil_div(self.m * self.k * self.n, self.engine.macs_per_cycle))


class MemoryProduct(EngineProduct):
    """One descriptor, with A, B and C row-major in memory. The engine does the blocking."""

    params: RigParams

    def __init__(self, engine: EngineParams, a: Array, b: Array, latency: int = 32) -> None:
        super().__init__(engine, a, b)
        if max(self.m, self.n) >> PRODUCT_SIZE_BITS:
            raise SystolithError(f"the engine takes M and N under 2**{PRODUCT_SIZE_BITS}: split the product")
        self.host, self.c_bytes = RigHost(engine, latency), 4 * self.m * self.n
        self.addresses = [self.host.allocate(size) for size in (DESCRIPTOR_BYTES, a.size, b.size, self.c_bytes)]
        self.params = self.host.params

    def inputs(self) -> dict[str, Beats]:
        host, (start, a, b, c), m, k, n = self.host, self.addresses, self.m, self.k, self.n
        job = descriptor(Kind.PRODUCT, Flag.END, m=m, k=k, n=n, a=a, a_stride=k, b=b, b_stride=n, c=c, c_stride=4 * n)
        stores = host.store(start, job) + host.store(a, self.a.tobytes()) + host.store(b, self.b.tobytes())
        stores += host.store(host.used - host.bus, bytes(1))  # C may fill only part of its last word
        return {"host": Beats.join(stores + host.run(start) + host.dump(c, self.c_bytes))}

    def expected(self) -> dict[str, Beats]:
        return {"memory": Beats.packets(self.host.words(self.golden.astype(self.word).tobytes()))}

    def counts(self) -> dict[str, int]:
        return {"memory": ceil_div(self.c_bytes, self.host.bus), "report": REPORT_BEATS}

    @property
    def cycles(self) -> int:
        return self._bound(self.host.bus, self.host.latency) + self.host.used // self.host.bus

    def result(self, outputs: dict[str, Beats]) -> Array:
        return self.shaped(np.frombuffer(outputs["memory"].data.tobytes(), self.word, self.m * self.n))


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


def command_lines(params: EngineParams, matrix: Array, word_bytes: int) -> Array:
    """The rows of a matrix of bytes as beats of `command`, a word of `word_bytes` in each."""
    words = tiles(matrix.view(np.uint8), word_bytes).swapaxes(0, 1).reshape(-1, word_bytes)
    return tiles(words, params.port("command").lanes)[0]


def command_words(params: EngineParams, descriptors: bytes) -> Array:
    return command_lines(params, np.frombuffer(descriptors, np.uint8)[None], 4)


def engine_product(params: EngineParams, a: Array, b: Array, latency: int = 32) -> EngineProduct:
    return MemoryProduct(params, a, b, latency) if params.axi_bits else StreamedProduct(params, a, b)
