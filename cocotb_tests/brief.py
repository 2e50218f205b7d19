"""What a bench is told."""

from __future__ import annotations

from dataclasses import dataclass

from systolith.hdl.params import CoreParams


@dataclass(frozen=True, kw_only=True)
class Brief:
    params: CoreParams
    seed: int = 0
    reset_low: bool = False
    waves: bool = False
    """The top module then has `expected_*` inputs too, which the bench drives for the viewer's sake."""
