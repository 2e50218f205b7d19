"""The host's side of the rig that holds an AXI engine and its memory."""

from __future__ import annotations

import numpy as np

from systolith.hdl.axi.rig import Action, RigParams
from systolith.hdl.cluster.params import ClusterParams
from systolith.hdl.engine import format
from systolith.hdl.engine.format import COUNTERS, Register
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.errors import SystolithError
from systolith.hdl.integers import ceil_div
from systolith.sim.beats import Array, Beats
from systolith.sim.systolic.framing import tiles

_MEMORY_SIZES = (1 << 22, 1 << 26, 1 << 30)  # few, because each needs a simulator of its own
_REPORTED = (Register.STATUS, *range(Register.COUNTERS, Register.COUNTERS + 8 * len(COUNTERS), 4))
REPORT_BEATS = len(_REPORTED)

Sequenced = EngineParams | ClusterParams
"""The cores that run lists of descriptors."""


class RigHost:
    """Lays out the memory, and makes the beats of `host`. Addresses are in bytes, at the start of a bus word."""

    def __init__(self, engine: Sequenced, latency: int) -> None:
        self.engine, self.latency, self.bus, self.used = engine, latency, engine.axi_bits // 8, 0

    def allocate(self, size: int) -> int:
        address, self.used = self.used, self.used + ceil_div(size, self.bus) * self.bus
        if self.used > _MEMORY_SIZES[-1]:
            raise SystolithError(
                f"the work needs more than the {_MEMORY_SIZES[-1] >> 20} MiB of simulated memory: split it"
            )
        return address

    @property
    def params(self) -> RigParams:
        size = next(size for size in _MEMORY_SIZES if size >= self.used)
        return RigParams(family=self.engine.family, tested=self.engine, memory_bytes=size, latency=self.latency)

    def words(self, content: bytes) -> Array:
        return tiles(np.frombuffer(content, np.uint8)[None], self.bus)[:, 0]

    def _action(self, action: Action, value: int = 0, register: int = 0) -> Beats:
        user = self.params.port("host").user_value(action=int(action), register=int(register))
        return Beats.of(self.words(value.to_bytes(4, "little")), True, user)

    def store(self, address: int, content: bytes) -> list[Beats]:
        return [self._action(Action.POINT, address // self.bus), Beats.of(self.words(content), False)]

    def run(self, address: int) -> list[Beats]:
        """Runs the list at `address`, and then puts `REPORT_BEATS` beats on `report`."""
        return [
            self._action(Action.SET, address, Register.LIST),
            self._action(Action.SET, format.START | format.INTERRUPT_ENABLE, Register.CONTROL),
            self._action(Action.WAIT),
            *(self._action(Action.GET, 0, register) for register in _REPORTED),
        ]

    def dump(self, address: int, size: int) -> list[Beats]:
        return [self._action(Action.POINT, address // self.bus), self._action(Action.DUMP, ceil_div(size, self.bus))]


def read_reports(engine: Sequenced, report: Beats) -> Array:
    """For each run: the fault, then the counters."""
    values = report.data.astype(np.int64).ravel()
    if not engine.axi_bits:
        return values.reshape(-1, 1 + len(COUNTERS))
    runs = values.reshape(-1, REPORT_BEATS)
    return np.hstack([runs[:, :1] >> format.FAULT_SHIFT, runs[:, 1::2] | runs[:, 2::2] << 32])
