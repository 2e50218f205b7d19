"""What the bench of faults is told."""

from __future__ import annotations

from dataclasses import dataclass

from systolith.cocotb_tests.brief import Brief


@dataclass(frozen=True, kw_only=True)
class FaultBrief(Brief):
    bench: str
    """The core's own test module."""
    faults: tuple[int, ...]
    """Values for the `fault` input. The first is 0, which is no fault."""
