"""What every core's parameters have in common."""

from __future__ import annotations

import dataclasses
import operator
import typing
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Literal, Self

from systolith.hdl.errors import SystolithError
from systolith.hdl.stream.port import Port

Family = Literal["generic", "ecp5", "ice40", "gowin"]

_type_hints: Any = cache(typing.get_type_hints)  # it evaluates every annotation anew


def option(default: Any, help: str, *, within: tuple[int, int] | None = None) -> Any:
    """A dataclass field that is also a command-line option. `within` bounds an integer, both ends included."""
    return dataclasses.field(default=default, metadata={"help": help, "within": within})


def flag(name: str) -> str:
    """A parameter's name as the command line spells it."""
    return "--" + name.replace("_", "-")


def typed(name: str, value: Any) -> str:
    """A parameter with its value, as the command line spells them."""
    return flag(name if value else f"no_{name}") if isinstance(value, bool) else f"{flag(name)} {value}"


def check_integer(name: str, value: Any, low: int, high: int) -> int:
    """`value` as a Python integer: a NumPy one would overflow in width arithmetic."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or not low <= value <= high:
        raise SystolithError(f"{flag(name)} must be an integer from {low} to {high}, not {value!r}")
    return operator.index(value)


@dataclass(frozen=True, kw_only=True)
class Options:
    """Fields declared with `option`, checked against their types and bounds."""

    def __post_init__(self) -> None:
        hints = _type_hints(type(self))
        for field in dataclasses.fields(self):
            value, hint, within = getattr(self, field.name), hints[field.name], field.metadata.get("within")
            if value is None and field.default is None:
                continue
            if typing.get_origin(hint) is Literal and value not in typing.get_args(hint):
                choices = ", ".join(map(str, typing.get_args(hint)))
                raise SystolithError(f"{flag(field.name)} must be one of {choices}, not {value!r}")
            if hint is bool and value not in (False, True):
                raise SystolithError(f"{flag(field.name)} must be True or False, not {value!r}")
            if within:
                object.__setattr__(self, field.name, check_integer(field.name, value, *within))

    def limits(self, name: str) -> tuple[int, int]:
        """The `within` of a field."""
        return next(field.metadata["within"] for field in dataclasses.fields(self) if field.name == name)

    def changed(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        values = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        return {field.name: value for field, value in values if value != field.default}


@dataclass(frozen=True)
class Wire:
    """A port that is not part of a stream. It has the same name in Amaranth and in Verilog."""

    name: str
    direction: Literal["in", "out"]
    bits: int

    @property
    def member(self) -> Any:
        from amaranth.lib import wiring

        return (wiring.In if self.direction == "in" else wiring.Out)(self.bits)


@dataclass(frozen=True, kw_only=True)
class CoreParams(Options, ABC):
    """The parameters of one core. Equal parameters give the same Verilog, so `repr` is a cache key."""

    core: ClassVar[str]

    family: Family = option("generic", "FPGA family whose multipliers and RAM to use; generic uses no primitive.")

    @property
    @abstractmethod
    def ports(self) -> tuple[Port, ...]:
        """The component's streams."""

    @abstractmethod
    def component(self) -> Any:
        """A new `wiring.Component`, with one stream attribute for each port."""

    @property
    def wires(self) -> tuple[Wire, ...]:
        """The component's other ports."""
        return ()

    @property
    def members(self) -> dict[str, Any]:
        """The component's signature."""
        return {port.name: port.member for port in self.ports} | {wire.name: wire.member for wire in self.wires}

    @property
    def inputs(self) -> tuple[Port, ...]:
        return tuple(port for port in self.ports if port.direction == "in")

    @property
    def outputs(self) -> tuple[Port, ...]:
        return tuple(port for port in self.ports if port.direction == "out")

    def port(self, name: str) -> Port:
        return next(port for port in self.ports if port.name == name)

    @property
    def dsp_blocks(self) -> int:
        """The family's multiplier blocks that the core instantiates."""
        return 0

    def facts(self) -> dict[str, Any]:
        """Derived widths, latency and throughput, for the datasheet."""
        return {}

    def rates(self, mhz: float) -> dict[str, float]:
        """Peak throughput at a clock, each rate named with its unit."""
        return {}

    def protocol(self) -> str:
        """Markdown that says what to send on the streams and what comes back, for the datasheet."""
        return ""

    @classmethod
    def on_board(cls, device: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """What `build` implies on this device, for the parameters that are not `given`."""
        return {}

    def smaller(self, fraction: float) -> Self | None:
        """A strictly smaller core with about `fraction` of this one's hardware, or None if there is none."""
        return None
