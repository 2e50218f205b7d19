"""Parameters of the `cluster` core."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

from systolith.hdl.engine.blocking import Blocking
from systolith.hdl.engine.format import PRODUCT_SIZE_BITS
from systolith.hdl.engine.params import Block, EngineParams
from systolith.hdl.errors import SystolithError
from systolith.hdl.floats.format import ADDER_LATENCY, FloatMultiplierPlan
from systolith.hdl.integers import Int, ceil_div, ceil_log
from systolith.hdl.params import Wire, flag, option
from systolith.hdl.primitives.plan import RAM_LATENCY, MultiplierPlan
from systolith.hdl.stream.port import Port, UserField
from systolith.hdl.systolic.operands import FormatParams

MAX_SIDE, MAX_MACS = 16, 4096

FETCH_LATENCY = RAM_LATENCY + 1
"""Cycles from an address to the register behind a local memory."""

_STREAM_BYTES = 16  # the widest word on a stream

# Rows, columns, block and lanes that leave room for the board's shell.
_ON_BOARD = {
    "ecp5-85f": (2, 2, 32, 8),
    "ecp5-45f": (2, 2, 32, 4),
    "ecp5-25f": (2, 2, 32, 2),
    "ecp5-12f": (2, 2, 32, 2),
    "ice40-up5k": (1, 2, 8, 1),
    "gw1nr-9": (1, 2, 16, 2),
    "gw2a-18": (2, 2, 16, 2),
}


@dataclass(frozen=True, kw_only=True)
class Front(EngineParams):
    """The engine as its decoder, sequencer and shells see a cluster.

    `rows` and `cols` are the bytes in a word of A and of B. Each memory has two addresses, one for each buffer.
    """

    terms: int = 1 << 16

    @property
    def longest_k(self) -> int:
        return self.terms

    @property
    def a_words(self) -> int:
        return 2

    @property
    def b_words(self) -> int:
        return 2

    @property
    def sum_lag(self) -> int:
        return 0

    @property
    def single_port(self) -> bool:
        return False


@dataclass(frozen=True, kw_only=True)
class ClusterParams(FormatParams):
    """A systolic array of block processors with local memories, behind the engine's sequencer and DMA."""

    core: ClassVar[str] = "cluster"

    a_bits: int = option(8, "Width of A's integers, each stored in a byte.", within=(2, 8))
    b_bits: int = option(8, "Width of B's integers, each stored in a byte.", within=(2, 8))
    max_k: int | None = option(None, "Longest reduction: 65536, or all that --acc-bits holds.", within=(1, 1 << 16))
    acc_bits: int | None = option(None, "Width of integer results, each stored in four bytes.", within=(2, 32))
    rows: int = option(4, "Rows of the grid of cores.", within=(1, MAX_SIDE))
    cols: int = option(4, "Columns of the grid of cores.", within=(1, MAX_SIDE))
    block: int = option(32, "Side of the blocks that a core multiplies, a power of two.", within=(2, 128))
    lanes: int = option(8, "MACs a clock in each core, a power of two up to --block.", within=(1, 64))
    cascade: int = option(1, "Cores at each place of the grid, which split K and hand on the sum.", within=(1, 8))
    axi_bits: Literal[0, 32, 64, 128, 256] = option(128, "Width of the AXI4 master; 0 gives streams in its place.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("block", "lanes"):
            if (size := getattr(self, name)) & size - 1:
                raise SystolithError(f"the cluster's {flag(name)} must be a power of two, not {size}")
        if self.lanes > self.block:
            raise SystolithError(
                f"{self.lanes} lanes are more than a row of a block: use --lanes {self.block} or fewer"
            )
        if self.axi_bits > 32 * self.block:
            raise SystolithError(
                f"a row of a block of C must fill a bus word: use --axi-bits {32 * self.block}, or a larger --block"
            )
        if self.macs_per_cycle > MAX_MACS:
            raise SystolithError(
                f"{self.macs_per_cycle} MACs a clock are past the cluster's limit of {MAX_MACS}: "
                "lower --rows, --cols, --lanes or --cascade"
            )

    @property
    def longest_k(self) -> int:
        return (1 << PRODUCT_SIZE_BITS) - 1 if self.floats else min(super().longest_k, 1 << 16)

    def limits(self, name: str) -> tuple[int, int]:
        return (1, self.longest_k) if self.floats and name == "max_k" else super().limits(name)

    @property
    def tile(self) -> Block:
        """What the whole grid multiplies in one step."""
        return Block(self.rows * self.block, self.cascade * self.block, self.cols * self.block)

    @property
    def element_bytes(self) -> int:
        return ceil_div(self.a.bits, 8)

    @property
    def link_lanes(self) -> int:
        """The operands in a word that moves from core to core."""
        return min(self.lanes, (self.axi_bits // 8 or _STREAM_BYTES) // self.element_bytes)

    @property
    def result_lanes(self) -> int:
        """The sums in a word of the merged stream."""
        return self.axi_bits // 32 or min(self.lanes, _STREAM_BYTES // 4)

    @property
    def multiplier_plan(self) -> MultiplierPlan:
        return MultiplierPlan(a=self.a, b=self.b, family=self.family)

    @property
    def float_plan(self) -> FloatMultiplierPlan | None:
        return FloatMultiplierPlan(format=self.floats, family=self.family) if self.floats else None

    @property
    def multiplier_latency(self) -> int:
        return (self.float_plan or self.multiplier_plan).latency

    @property
    def adder_latency(self) -> int:
        return ADDER_LATENCY if self.floats else 1

    @property
    def sum_latency(self) -> int:
        """Cycles from a term's command to the write of its sum."""
        return FETCH_LATENCY + self.multiplier_latency + self.cascade * self.adder_latency

    @property
    def merge_latency(self) -> int:
        """Cycles from the call for a word of results to its leaving the grid."""
        return FETCH_LATENCY + self.rows + self.cols

    @property
    def shortest_pass(self) -> int:
        """Cycles from reading a sum until it can be read again with its next terms added."""
        return FETCH_LATENCY + self.cascade * self.adder_latency + 1

    @property
    def front(self) -> Front:
        word = self.link_lanes * self.element_bytes
        return Front(family=self.family, axi_bits=self.axi_bits, rows=word, cols=word, depth=1, terms=self.longest_k)

    @property
    def blocking(self) -> Blocking:
        return Blocking(
            block=self.tile,
            grid=(self.rows, self.cols),
            element_bytes=self.element_bytes,
            a_half=1,
            b_half=1,
            panel=self.tile.n,
            whole_lines=False,
        )

    @property
    def cores(self) -> int:
        return self.rows * self.cols * self.cascade

    @property
    def macs_per_cycle(self) -> int:
        return self.cores * self.lanes

    @property
    def dsp_blocks(self) -> int:
        if self.float_plan:  # each is a module of its own, so none shares a block
            return self.macs_per_cycle * math.ceil(self.float_plan.significands.blocks)
        return self.cores * math.ceil(self.lanes * self.multiplier_plan.blocks)

    @property
    def merged(self) -> Port:
        """The stream in which the finished blocks leave the grid."""
        tag = (
            UserField("row", "the row of the core that made these sums", max(1, ceil_log(self.rows))),
            UserField("col", "its column", max(1, ceil_log(self.cols))),
        )
        word, meaning = Int(32, self.result.signed), "a piece of a row of C"
        return Port(name="result", direction="out", lanes=self.result_lanes, element=word, meaning=meaning, user=tag)

    @property
    def ports(self) -> tuple[Port, ...]:
        return tuple(self.merged if port.name == "result" else port for port in self.front.ports)

    @property
    def wires(self) -> tuple[Wire, ...]:
        return self.front.wires

    def component(self) -> Any:
        from systolith.hdl.cluster.cluster import Cluster

        return Cluster(self)

    def facts(self) -> dict[str, Any]:
        tile = f"{self.tile.m} x {self.tile.k} x {self.tile.n}"
        step = self.block**3 // self.lanes
        return super().facts() | {"cores": self.cores, "tile_m_k_n": tile, "cycles_per_block": step}

    def protocol(self) -> str:
        return self.front.protocol() + "docs/cluster.md says how the cluster differs.\n"

    @classmethod
    def on_board(cls, device: str, given: Mapping[str, Any]) -> dict[str, Any]:
        return dict(zip(("rows", "cols", "block", "lanes"), _ON_BOARD[device], strict=True)) | {"axi_bits": 0}

    def smaller(self, fraction: float) -> Self | None:
        """The grid shrinks first, then the cascade, the lanes and the blocks."""
        core = self
        while core is self or core.macs_per_cycle > max(1, fraction * self.macs_per_cycle):
            if core.rows * core.cols > 1:
                side = "rows" if core.rows >= core.cols else "cols"
                core = replace(core, **{side: getattr(core, side) - 1})
            elif core.cascade > 1:
                core = replace(core, cascade=core.cascade - 1)
            elif core.lanes > 1:
                core = replace(core, lanes=core.lanes // 2)
            else:
                return replace(core, block=core.block // 2) if core.block > 8 else None
        return core
