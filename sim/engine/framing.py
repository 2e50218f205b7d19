"""Matrix products for the `engine`: through its AXI master and a memory model, or as blocks on its streams."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from systolith.hdl.axi.rig import RigParams
from systolith.hdl.engine.blocking import Blocking
from systolith.hdl.engine.format import COUNTERS, DESCRIPTOR_BYTES, PRODUCT_SIZE_BITS, Flag, Kind
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.errors import SystolithError
from systolith.hdl.integers import ceil_div
from systolith.sim.beats import Array, Beats
from systolith.sim.engine.descriptors import MEANINGS, descriptor, profile
from systolith.sim.engine.rig import REPORT_BEATS, RigHost, Sequenced, read_reports
from systolith.sim.systolic.framing import Product, tiles, untile

STEP_CYCLES = 200  # more than the start and the end of any step take, memory latency aside


class EngineProduct(Product):
    """The engine's timing depends on its memory or its host, so `cycles` is an upper bound and there is no schedule."""

    meanings = MEANINGS

    def __init__(self, engine: Sequenced, a: Array, b: Array) -> None:
        super().__init__(engine, a, b)
        self.engine = engine
        self.front, self.blocking = front_of(engine)
        self.word = np.dtype("<i4" if engine.result.signed else "<u4")

    def schedule(self) -> dict[str, Array]:
        raise NotImplementedError("the engine's timing depends on its memory")

    @property
    def busy_cycles(self) -> int:
        """What the `busy` counter reaches."""
        p, deep = self.front, self.blocking.block.k
        passes = sum(ceil_div(min(deep, self.k - k), p.rows) for k in range(0, self.k, deep))
        return self.m * passes * ceil_div(self.n, p.cols)

    def _bound(self, word_bytes: int, latency: int) -> int:
        """As if nothing overlapped, and each line of each block waited for memory by itself."""
        p, block = self.front, self.blocking.block
        down, deep, across = ceil_div(self.m, block.m), ceil_div(self.k, block.k), ceil_div(self.n, block.n)
        panels, line = ceil_div(self.n, p.cols), 6 + latency // 16 + p.axi_bits // 4 // min(p.rows, p.cols)
        passes = (self.m + down * p.mesh.min_period) * (ceil_div(self.k, p.rows) + deep) * panels
        a = across * self.m * (self.k // min(word_bytes, p.rows) + deep * line)
        b = down * self.k * (self.n // min(word_bytes, p.cols) + across * line)
        c = self.m * (4 * self.n // word_bytes + panels * line)
        return passes + a + b + c + (3 * down * deep * across + 3) * (STEP_CYCLES + latency)

    def measured(self, outputs: dict[str, Beats]) -> dict[str, Any]:
        ((fault, *counters),) = read_reports(self.engine, outputs["report"]).tolist()
        return profile(fault, counters, ceil_div(self.m * self.k * self.n, self.engine.macs_per_cycle), self.meanings)


class MemoryProduct(EngineProduct):
    """One descriptor, with A, B and C row-major in memory. The engine does the blocking."""

    params: RigParams

    def __init__(self, engine: Sequenced, a: Array, b: Array, latency: int = 32) -> None:
        super().__init__(engine, a, b)
        if max(self.m, self.n) >> PRODUCT_SIZE_BITS:
            raise SystolithError(f"the {engine.core} takes M and N under 2**{PRODUCT_SIZE_BITS}: split the product")
        self.host, self.c_bytes = RigHost(engine, latency), 4 * self.m * self.n
        self.addresses = [
            self.host.allocate(size) for size in (DESCRIPTOR_BYTES, self.a.nbytes, self.b.nbytes, self.c_bytes)
        ]
        self.params = self.host.params

    def inputs(self) -> dict[str, Beats]:
        host, (start, a, b, c), m, k, n = self.host, self.addresses, self.m, self.k, self.n
        strides = {"a_stride": self.a[0].nbytes, "b_stride": self.b[0].nbytes, "c_stride": 4 * n}
        job = descriptor(Kind.PRODUCT, Flag.END, m=m, k=k, n=n, a=a, b=b, c=c, **strides)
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
        block = self.blocking.block
        for top, left in product(range(0, self.m, block.m), range(0, self.n, block.n)):
            yield slice(top, top + block.m), slice(left, left + block.n)

    def inputs(self) -> dict[str, Beats]:
        p, blocking, block = self.front, self.blocking, self.blocking.block
        size, starts = self.a.itemsize, range(0, self.k, block.k)

        @cache
        def descriptors(m: int, k: int, n: int, half: int, flags: int) -> list[Array]:
            place = {"a": half * blocking.a_half, "a_stride": blocking.a_stride}
            place |= {"b": half * blocking.b_half, "b_stride": blocking.b_stride}
            steps = (
                descriptor(Kind.LOAD_A, Flag.OVERLAP, m=m, k=k * size, **place),
                descriptor(Kind.LOAD_B, Flag.OVERLAP, m=k, k=n * size, **place),
                descriptor(Kind.MULTIPLY, flags, m=m, k=k, n=n, **place),
            )
            return [command_words(p, step) for step in steps]

        a = [command_lines(p, self.a[:, start : start + block.k], p.rows).reshape(self.m, -1) for start in starts]
        b = {
            (left, start): command_lines(p, self.b[start : start + block.k, left : left + block.n], p.cols)
            for left, start in product(range(0, self.n, block.n), starts)
        }
        flags = [int(Flag.ACCUMULATE * (start > 0) | Flag.HOLD * (start + block.k < self.k)) for start in starts]
        chunks, parts = list(product(self._blocks(), enumerate(starts))), []
        for index, ((rows, cols), (chunk, start)) in enumerate(chunks):
            lines, end = a[chunk][rows], int(Flag.END) * (index + 1 == len(chunks))
            shape = len(lines), min(block.k, self.k - start), min(block.n, self.n - cols.start)
            load_a, load_b, multiply = descriptors(*shape, index % 2, flags[chunk] | end)
            parts += [load_a, lines, load_b, b[cols.start, start], multiply]
        return {"command": Beats.packets(np.concatenate(parts, axis=None).reshape(-1, p.port("command").lanes))}

    def expected(self) -> dict[str, Beats]:
        c = self.golden.astype(self.word)
        return {"result": Beats.join([self._beats(c[block]) for block in self._blocks()])}

    def _beats(self, c: Array) -> Beats:
        return Beats.packets(tiles(c, self.engine.cols))

    def counts(self) -> dict[str, int]:
        return {"result": self.m * ceil_div(self.n, self.engine.port("result").lanes), "report": 1 + len(COUNTERS)}

    @property
    def cycles(self) -> int:
        return self._bound(4 * self.engine.cols * self.engine.rows, 0)

    def result(self, outputs: dict[str, Beats]) -> Array:
        return self.shaped(self.matrix(outputs["result"].data))

    def matrix(self, beats: Array) -> Array:
        """The data of `result`, as (M, N)."""
        c = np.empty((self.m, self.n), self.word)
        for block in self._blocks():
            m, n = c[block].shape
            c[block], beats = take_result(self.engine, beats, m, n)
        return c


def front_of(params: Sequenced) -> tuple[EngineParams, Blocking]:
    """The engine whose shell a core has, and how the core cuts a product."""
    return (params, Blocking.of(params)) if isinstance(params, EngineParams) else (params.front, params.blocking)


def take_result(params: Sequenced, beats: Array, m: int, n: int) -> tuple[Array, Array]:
    """The m x n sums of a multiply from the first of `result`'s beats, and the beats that are left."""
    lanes, panel = beats.shape[1], front_of(params)[1].panel
    own, rest = np.split(beats, [m * ceil_div(n, lanes)])
    return untile(own.reshape(ceil_div(n, panel), m, -1), n), rest


def command_lines(params: EngineParams, matrix: Array, word_bytes: int) -> Array:
    """The rows of a matrix of bytes as beats of `command`, a word of `word_bytes` in each."""
    words = tiles(np.ascontiguousarray(matrix).view(np.uint8), word_bytes).swapaxes(0, 1).reshape(-1, word_bytes)
    return tiles(words, params.port("command").lanes)[0]


def command_words(params: EngineParams, descriptors: bytes) -> Array:
    return command_lines(params, np.frombuffer(descriptors, np.uint8)[None], 4)


def engine_product(params: EngineParams, a: Array, b: Array, latency: int = 32) -> EngineProduct:
    return MemoryProduct(params, a, b, latency) if params.axi_bits else StreamedProduct(params, a, b)
