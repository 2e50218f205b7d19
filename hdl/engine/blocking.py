"""How a core behind the engine's sequencer takes a product."""

from __future__ import annotations

from dataclasses import dataclass

from systolith.hdl.engine.params import Block, EngineParams
from systolith.hdl.integers import ceil_div


@dataclass(frozen=True, kw_only=True)
class Blocking:
    block: Block
    grid: tuple[int, int]
    """The rows and columns that the `SHAPE` register gives."""
    element_bytes: int = 1
    a_half: int
    b_half: int
    """Where the second of each memory's two blocks starts."""
    a_stride: int = 0
    b_stride: int = 0
    panel: int
    """Results leave in panels of so many columns, each line by line."""
    whole_lines: bool
    """A line of a panel is one beat. Otherwise it is as many bus words as it needs."""

    @classmethod
    def of(cls, p: EngineParams) -> Blocking:
        block = p.block
        a_stride, b_stride = ceil_div(block.k, p.rows), block.n // p.cols
        return cls(
            block=block,
            grid=(p.rows, p.cols),
            a_half=block.m * a_stride,
            b_half=block.k * b_stride,
            a_stride=a_stride,
            b_stride=b_stride,
            panel=p.cols,
            whole_lines=True,
        )
