"""Parameters of the `engine` core."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Literal, Self

from systolith.hdl.axi.wires import lite_slave_wires, master_wires
from systolith.hdl.compact import plan as compact
from systolith.hdl.engine.format import COUNTER_BITS, COUNTERS, REGISTER_ADDRESS_BITS
from systolith.hdl.errors import SystolithError
from systolith.hdl.integers import Int, ceil_div, ceil_log
from systolith.hdl.network.format import GROUPS, MULTIPLIER_BITS
from systolith.hdl.params import Options, Wire, flag, option
from systolith.hdl.primitives.plan import MultiplierPlan
from systolith.hdl.stream.port import Port
from systolith.hdl.systolic.operands import OperandParams
from systolith.hdl.systolic.params import MeshParams

_CHUNK = 64  # terms of K in a block: enough for bursts of useful length, few enough for a quick start

# The largest engine that leaves room for the board's shell: rows, columns, KiB of weights and of activations, depth.
_ON_BOARD = {
    "ecp5-85f": (16, 16, 256, 64, 512),
    "ecp5-45f": (8, 8, 128, 32, 512),
    "ecp5-25f": (4, 8, 48, 16, 512),
    "ecp5-12f": (4, 8, 48, 16, 512),
    "ice40-up5k": (2, 4, 64, 32, 256),
    "gw1nr-9": (4, 4, 16, 8, 256),
    "gw2a-18": (8, 8, 32, 16, 256),
}
# What gives way to the hardware for networks.
_BESIDE_NETWORKS = {
    "ecp5-25f": {"weight_kib": 40},
    "ecp5-12f": {"weight_kib": 40},
    "gw1nr-9": {"rows": 2},
    "gw2a-18": {"rows": 4, "cols": 4},
}


@dataclass(frozen=True)
class Block:
    """The piece of a product that is worked on at once. Each size is a power of two."""

    m: int
    k: int
    n: int


@dataclass(frozen=True, kw_only=True)
class EngineParams(OperandParams):
    """A mesh with memories, a sequencer and DMA: whole matrix products of any size."""

    core: ClassVar[str] = "engine"

    a_bits: int = option(8, "Width of A's elements, each stored in a byte.", within=(2, 8))
    b_bits: int = option(8, "Width of B's elements, each stored in a byte.", within=(2, 8))
    max_k: int | None = option(None, "Longest reduction: 65536, or all that --acc-bits holds.", within=(1, 1 << 16))
    acc_bits: int | None = option(None, "Width of the results, each stored in four bytes.", within=(2, 32))
    rows: int = option(16, "Rows of the array, a power of two.", within=(1, 64))
    cols: int = option(16, "Columns of the array, a power of two.", within=(1, 64))
    multiplier: Literal["auto", "plain", "winograd", "lut"] = option("auto", "As for the mesh.")
    depth: int = option(512, "Rows of the accumulator bank.", within=(1, 16384))
    weight_kib: int = option(272, "On-chip memory for B.", within=(1, 4096))
    activation_kib: int = option(64, "On-chip memory for A.", within=(1, 4096))
    axi_bits: Literal[0, 32, 64, 128, 256] = option(128, "Width of the AXI4 master; 0 gives streams in its place.")
    networks: bool = option(False, "Add the hardware for int8 networks; `infer`, `compile` and boards imply it.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("rows", "cols"):
            if (size := getattr(self, name)) & size - 1:
                raise SystolithError(f"the engine's {flag(name)} must be a power of two, not {size}")
        if self.networks and (cause := self._why_no_networks()):
            raise SystolithError(f"this engine does not run networks: {cause}")

    @property
    def longest_k(self) -> int:
        return min(super().longest_k, 1 << 16)

    def _why_no_networks(self) -> str | None:
        if self.family == "ice40" and not self._compact_size:
            return f"an iCE40 has room for them only with --rows {compact.ROWS} --cols {compact.COLS}"
        if self.multiplier == "winograd" and self._compact_size:
            return "at this size its multipliers are plain: leave --multiplier out"
        if not 4 <= self.cols <= 4 * self.rows:
            return "--cols must be at least 4, and at most four times --rows"
        if (self.a_bits, self.b, self.result, self.longest_k) != (8, Int(8), Int(32), 1 << 16):
            return "it needs 8-bit operands, a signed B and the default sums"
        return None

    @property
    def _compact_size(self) -> bool:
        return (self.rows, self.cols) == (compact.ROWS, compact.COLS)

    @property
    def compact(self) -> bool:
        """At this one size, the hardware for networks is built for area."""
        return self.networks and self._compact_size

    @property
    def requantisers(self) -> int:
        return self.cols // GROUPS * self.networks

    @property
    def requantiser_multiplier(self) -> MultiplierPlan:
        scale = Int(compact.DIGIT_BITS if self.compact else MULTIPLIER_BITS, signed=False)
        return MultiplierPlan(a=Int(32), b=scale, family=self.family, lut=self.multiplier == "lut")

    @property
    def lut_corrections(self) -> int:
        """Winograd's corrections are the smallest multipliers, so they make room for the requantisers on an ECP5."""
        return min(self.requantisers, self.rows // 2) if self.family == "ecp5" and self.mesh.winograd else 0

    @property
    def mesh(self) -> MeshParams:
        shared = {field.name for field in fields(MeshParams)} & vars(self).keys()
        mesh = replace(MeshParams(**{name: getattr(self, name) for name in shared}), max_k=self.longest_k)
        if self.compact:
            return replace(mesh, multiplier="lut" if self.multiplier == "lut" else "plain")
        if not self.networks:
            return mesh
        # An activation less its zero point has nine bits. The sums are still known to fit, so they never wrap.
        return replace(mesh, a_bits=9, a_unsigned=False, acc_bits=32, overflow="wrap")

    @property
    def a_words(self) -> int:
        """The activation memory has words of `rows` bytes."""
        return self.activation_kib * 1024 // self.rows

    @property
    def b_words(self) -> int:
        """The weight memory has words of `cols` bytes."""
        return self.weight_kib * 1024 // self.cols

    @property
    def sum_lag(self) -> int:
        """Cycles from the handshake of a row of sums to its data. A wide queue's RAMs lie all across the chip."""
        return 3 if self.cols >= 8 else 0

    @property
    def single_port(self) -> bool:
        """iCE40's SPRAM cannot be loaded while it is read, and the compact engine is built for it."""
        return self.family == "ice40" or self.compact

    @property
    def block(self) -> Block:
        """As square as the accumulator bank allows, which reads least. Each memory holds two blocks."""
        sums = 1 << self.depth.bit_length() - 1
        m, k = min(sums, 1 << ceil_log(sums * self.cols) // 2), max(_CHUNK, self.rows)
        while 2 * m * ceil_div(k, self.rows) > self.a_words:
            m, k = (m, k // 2) if k > max(m, self.rows) else (m // 2, k) if m > 1 else (m, k // 2)
        panels = sums // m
        while 2 * k * panels > self.b_words:
            panels, k = (panels // 2, k) if panels > 1 else (panels, k // 2)
        return Block(m, k, min(panels * self.cols, 1 << 14))

    @property
    def macs_per_cycle(self) -> int:
        return self.rows * self.cols

    @property
    def dsp_blocks(self) -> int:
        return self.mesh.dsp_blocks - self.lut_corrections + int(self.requantisers * self.requantiser_multiplier.blocks)

    @property
    def ports(self) -> tuple[Port, ...]:
        if self.axi_bits:
            return ()
        lanes, word, counter = (
            max(4, self.rows, self.cols),
            Int(32, self.result.signed),
            Int(COUNTER_BITS, signed=False),
        )
        return (
            Port(name="command", direction="in", lanes=lanes, element=Int(8, False), meaning="a word of the list"),
            Port(name="result", direction="out", lanes=self.cols, element=word, meaning="a piece of a row of C"),
            Port(name="report", direction="out", lanes=1, element=counter, meaning="the fault, or a counter"),
        )

    @property
    def wires(self) -> tuple[Wire, ...]:
        if not self.axi_bits:
            return ()
        registers = lite_slave_wires("s_axil", REGISTER_ADDRESS_BITS)
        return (*master_wires("m_axi", self.axi_bits), *registers, Wire("irq", "out", 1))

    def component(self) -> Any:
        from systolith.hdl.engine.engine import Engine

        return Engine(self)

    def facts(self) -> dict[str, Any]:
        block = f"{self.block.m} x {self.block.k} x {self.block.n}"
        memories = {"activation_words": self.a_words, "weight_words": self.b_words, "block_m_k_n": block}
        return super().facts() | {"multiplier": self.mesh.style} | memories

    def protocol(self) -> str:
        if self.axi_bits:
            return (
                "Put a list of descriptors in memory, write its address to `LIST` (0x08) and 3 to `CONTROL` (0x00),\n"
                "and wait for `irq`. `STATUS` (0x04) then holds any fault.\n"
                "Systolith's docs/engine.md gives the formats.\n"
            )
        return (
            "Send a list of descriptors on `command`, a 32-bit word a beat, each load followed by its data, a memory\n"
            "word a beat, with `tlast` on the list's last beat. `report` then gives the fault and the counters\n"
            f"({', '.join(COUNTERS)}). Systolith's docs/engine.md gives the formats.\n"
        )

    @classmethod
    def on_board(cls, device: str, given: Mapping[str, Any]) -> dict[str, Any]:
        names = "rows", "cols", "weight_kib", "activation_kib", "depth"
        sizes: dict[str, Any] = dict(zip(names, _ON_BOARD[device], strict=True)) | {"axi_bits": 0}
        beside = sizes | _BESIDE_NETWORKS.get(device, {})
        runs_them = given.get("networks", not cls(**{**beside, **given, "networks": False})._why_no_networks())
        return (beside if runs_them else sizes) | {"networks": runs_them}

    def smaller(self, fraction: float) -> Self | None:
        rows, cols = self.rows, self.cols
        while rows * cols > max(1, fraction * self.macs_per_cycle):
            rows, cols = (rows // 2, cols) if rows >= cols else (rows, cols // 2)
        weights, activations = (max(1, int(kib * fraction)) for kib in (self.weight_kib, self.activation_kib))
        sizes: dict[str, Any] = {"rows": rows, "cols": cols, "weight_kib": weights, "activation_kib": activations}
        smaller = replace(self, **sizes, depth=min(self.depth, 512), networks=False)
        smaller = replace(smaller, networks=self.networks and not smaller._why_no_networks())
        return None if smaller == self else smaller


@dataclass(frozen=True, kw_only=True)
class EngineRunOptions(Options):
    memory_latency: int = option(32, "Cycles that the simulated memory takes to answer.", within=(3, 1000))
