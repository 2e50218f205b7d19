"""The description of a stream port, shared by the component, the Verilog export, the simulators and the datasheet."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from systolith.hdl.integers import Int, ceil_div


@dataclass(frozen=True)
class UserField:
    """A side-band field of a beat. A port's fields fill `tuser` from bit 0 up."""

    name: str
    meaning: str
    bits: int = 1


@dataclass(frozen=True, kw_only=True)
class Port:
    """A stream whose beats carry `lanes` integers, a `last` mark and any user fields."""

    name: str
    direction: Literal["in", "out"]
    lanes: int
    element: Int
    meaning: str
    user: tuple[UserField, ...] = ()

    @property
    def lane_bytes(self) -> int:
        """The bytes of `tdata` that one lane takes."""
        return ceil_div(self.element.bits, 8)

    @property
    def user_bits(self) -> int:
        return sum(field.bits for field in self.user)

    @property
    def wires(self) -> dict[str, int]:
        """The widths of the AXI-Stream signals that carry a beat."""
        wires = {"tdata": 8 * self.lane_bytes * self.lanes, "tlast": 1, "tuser": self.user_bits}
        return {name: bits for name, bits in wires.items() if bits}

    def user_value(self, **fields: Any) -> Any:
        """`tuser` with these fields set, from integers or integer arrays."""
        value, offset = 0, 0
        for field in self.user:
            value = value + fields.pop(field.name, 0) * (1 << offset)
            offset += field.bits
        assert not fields, f"port {self.name} has no field {list(fields)}"
        return value

    @property
    def layout(self) -> Any:
        """The payload in Amaranth: `data[lane]`, `last`, and each user field by its name."""
        from amaranth.lib import data

        fields = {"data": data.ArrayLayout(self.element.shape, self.lanes), "last": 1}
        return data.StructLayout(fields | {field.name: field.bits for field in self.user})

    @property
    def member(self) -> Any:
        """This port as a member of a component's signature."""
        from amaranth.lib import stream, wiring

        return (wiring.In if self.direction == "in" else wiring.Out)(stream.Signature(self.layout))


def axis_prefix(port: Port, ports: tuple[Port, ...]) -> str:
    """A port's name in Verilog: `s_axis` or `m_axis`, with its own name added where there are several."""
    prefix = "s_axis" if port.direction == "in" else "m_axis"
    alone = sum(other.direction == port.direction for other in ports) == 1
    return prefix if alone else f"{prefix}_{port.name}"
