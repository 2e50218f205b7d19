"""The signals of AXI4 and AXI4-Lite, as flat ports."""

from __future__ import annotations

from typing import Any

from systolith.hdl.params import Wire

ADDRESS_BITS = 32


def _wires(prefix: str, widths: dict[str, dict[str, int]], *, master: bool) -> tuple[Wire, ...]:
    wires = []
    for channel, signals in widths.items():
        sends = (channel in ("aw", "w", "ar")) == master
        for name, bits in (signals | {"valid": 1, "ready": 1}).items():
            wires.append(Wire(f"{prefix}_{channel}{name}", "out" if sends != (name == "ready") else "in", bits))
    return tuple(wires)


def master_wires(prefix: str, data_bits: int) -> tuple[Wire, ...]:
    address = {"id": 1, "addr": ADDRESS_BITS, "len": 8, "size": 3, "burst": 2, "cache": 4, "prot": 3}
    widths = {
        "aw": address,
        "w": {"data": data_bits, "strb": data_bits // 8, "last": 1},
        "b": {"id": 1, "resp": 2},
        "ar": address,
        "r": {"id": 1, "data": data_bits, "resp": 2, "last": 1},
    }
    return _wires(prefix, widths, master=True)


def lite_slave_wires(prefix: str, address_bits: int) -> tuple[Wire, ...]:
    address = {"addr": address_bits}
    widths = {
        "aw": address,
        "w": {"data": 32, "strb": 4},
        "b": {"resp": 2},
        "ar": address,
        "r": {"data": 32, "resp": 2},
    }
    return _wires(prefix, widths, master=False)


class Channel:
    """One channel of a component's flat ports: `Channel(core, "m_axi_ar").valid` is `core.m_axi_arvalid`."""

    def __init__(self, component: Any, prefix: str) -> None:
        self._component, self._prefix = component, prefix

    def __getattr__(self, name: str) -> Any:
        return getattr(self._component, self._prefix + name)
