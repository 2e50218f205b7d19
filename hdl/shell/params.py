"""Parameters of a board's shell: a core, the plan of its self-test, and the link."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

from systolith.hdl.errors import SystolithError
from systolith.hdl.integers import Int
from systolith.hdl.params import CoreParams, option
from systolith.hdl.shell.protocol import DEFAULT_BAUD, HIGHEST_BAUD, LOWEST_BAUD, MIN_CYCLES_PER_BIT
from systolith.hdl.stream.port import Port

SIGNATURE_BITS = 46  # x^46 + x + 1 is irreducible

STEP_CYCLES = 8
"""The shell moves a byte at most this often, so that every comparison and multiplexer has time to be registered."""

TX, FAILED, PASSED = range(3)
"""The lanes of the `pins` stream."""


@dataclass(frozen=True)
class Feed:
    """What the self-test sends to one input: `packets` runs of `length` beats of the PRBS that begins with `start`."""

    packets: int
    length: int
    start: int


@dataclass(frozen=True, kw_only=True)
class ShellParams(CoreParams):
    """All of a bitstream but its PLL and pads. Its pins are streams that move a beat in every cycle."""

    core: ClassVar[str] = "shell"

    tested: CoreParams = option(None, "The core inside.")
    feeds: tuple[Feed | bytes, ...] = option((), "The self-test of each input: a PRBS, or records for a ROM.")
    signatures: tuple[int | None, ...] = option((), "Of the golden model's beats on each output; None is unchecked.")
    cycles: int = option(0, "How long the self-test waits before it compares signatures.")
    identity: bytes = option(b"\n", "What the host is told that the bitstream holds.")
    clock_hz: int = option(MIN_CYCLES_PER_BIT * DEFAULT_BAUD, "The clock.")
    baud: int = option(DEFAULT_BAUD, "The UART's bits a second.", within=(LOWEST_BAUD, HIGHEST_BAUD))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.cycles_per_bit < MIN_CYCLES_PER_BIT:
            raise SystolithError(
                f"a clock of {self.clock_hz / 1e6:g} MHz is too slow for {self.baud} baud: "
                f"use --baud {self.clock_hz // MIN_CYCLES_PER_BIT} or less"
            )

    @property
    def cycles_per_bit(self) -> float:
        return self.clock_hz / self.baud

    @property
    def buffer_bytes(self) -> int:
        """Each stream's buffer is one block RAM."""
        return 512 if self.family == "ice40" else 2048

    @property
    def ports(self) -> tuple[Port, ...]:
        level = Int(1, signed=False)
        return (
            Port(name="rx", direction="in", lanes=1, element=level, meaning="the UART's input"),
            Port(name="pins", direction="out", lanes=3, element=level, meaning="the UART's output and two LEDs"),
        )

    def component(self) -> Any:
        from systolith.hdl.shell.shell import Shell

        return Shell(self)
