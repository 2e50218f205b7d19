"""Parameters of the `chain` and `tree` cores. Each is a special mesh, whose handshakes and timing it shares."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

from systolith.hdl.arith.plan import sum_segments
from systolith.hdl.errors import SystolithError
from systolith.hdl.integers import Int, ceil_log
from systolith.hdl.params import option
from systolith.hdl.stream.port import Port
from systolith.hdl.systolic.params import MeshParams, PEParams

MAX_SIZE = 256

_CHAIN_PROTOCOL = """\
One pass is {size} rows of A times x, with K at most {max_k}. Pad the last pass of a matrix with rows of any value.

- `a` and `b`: K beats each, with `tlast` on the last. Beat k holds column k of those rows, and x[k]. The two are taken
  together, so each `tready` waits for both `tvalid`s.
- `c`: the pass's {size} elements of y, with `tlast` on the last. The first comes {latency} cycles after the last
  operands.

A pass takes max(K, {period}) cycles, and its results drain during the next.
"""

_HELD_PROTOCOL = """\
One product is A (M x K) times x, with M at most {depth} and K at most {max_k}.

- `b`: x in pieces of {size}, with `tlast` on the last. Pad that one with zeros.
- `a`: one pass of M beats for each piece of x. Beat i holds the same piece of row i, and `tlast` marks the end of
  every pass.
- `c`: the M elements of y, with `tlast` on the last. Each comes {latency} cycles after its beat of the last pass.

A pass takes max(M, {period}) cycles, and the next piece of x loads meanwhile.
"""

_BROADCAST_PROTOCOL = """\
One product is a row of A times x, with K at most {max_k}.

- `a` and `b`: the row and x in pieces of {size}, with `tlast` on the last of both. Pad the last piece of x with zeros.
  The two are taken together, so each `tready` waits for both `tvalid`s.
- `c`: the dot product, {latency} cycles after the last pieces. The next may start at once.
"""


@dataclass(frozen=True, kw_only=True)
class ChainMesh(MeshParams):
    """One output-stationary column, which may be taller than a mesh."""

    rows: int = option(8, "PEs in the line.", within=(1, MAX_SIZE))


@dataclass(frozen=True, kw_only=True)
class TreeMesh(MeshParams):
    """A 1x1 mesh whose operands are vectors of `size` terms, and whose product is their dot product."""

    size: int = option(8, "Terms in a beat.", within=(1, MAX_SIZE))

    @property
    def style(self) -> str:
        return "lut" if self.multiplier == "lut" else "plain"

    @property
    def dsp_blocks(self) -> int:
        return math.ceil(self._element_blocks * self.size)

    @property
    def macs_per_cycle(self) -> int:
        return self.size

    @property
    def dot(self) -> Int:
        """The type of one beat's dot product."""
        return self.a.times(self.b, self.size)

    @property
    def dot_delay(self) -> int:
        """Cycles from a beat's handshake until its dot product leaves the adders."""
        return self.product_delay + ceil_log(self.size)

    @property
    def array_latency(self) -> int:
        if self.floats:
            return super().array_latency
        return self.dot_delay + (0 if self.dataflow == "ws" else len(sum_segments(self.accumulator)))

    @property
    def ports(self) -> tuple[Port, ...]:
        a, b, c = super().ports
        return replace(a, lanes=self.size), replace(b, lanes=self.size), c

    def component(self) -> Any:
        from systolith.hdl.systolic.tree import Tree

        return Tree(self)


@dataclass(frozen=True, kw_only=True)
class LineParams(PEParams):
    """`size` PEs for y = Ax. The stream `b` carries x, and `c` carries y."""

    _meanings: ClassVar[tuple[str, str, str]]

    size: int = option(8, "Multipliers.", within=(1, MAX_SIZE))

    @property
    def macs_per_cycle(self) -> int:
        return self.size

    @property
    def ports(self) -> tuple[Port, ...]:
        return tuple(replace(port, meaning=text) for port, text in zip(self.mesh.ports, self._meanings, strict=True))

    def smaller(self, fraction: float) -> Self | None:
        return replace(self, size=max(1, min(int(fraction * self.size), self.size - 1))) if self.size > 1 else None

    def _filled(self, protocol: str) -> str:
        timing = {"latency": self.mesh.latency, "period": self.mesh.min_period}
        return protocol.format(size=self.size, depth=self.mesh.depth, max_k=self.longest_k, **timing)


@dataclass(frozen=True, kw_only=True)
class ChainParams(LineParams):
    """1-D systolic array for matrix-vector products: each PE sums one row, and hands x on to the next."""

    core: ClassVar[str] = "chain"
    _meanings = "a column of A, one row to a lane", "an element of x", "an element of y"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.floats:
            raise SystolithError(f"the chain takes integers only: use the tree for --format {self.format}")

    @property
    def mesh(self) -> MeshParams:
        shared = {name: value for name, value in self.changed().items() if name != "size"}
        return ChainMesh(**shared, rows=self.size, cols=1, dataflow="os")

    def protocol(self) -> str:
        return self._filled(_CHAIN_PROTOCOL)


@dataclass(frozen=True, kw_only=True)
class TreeParams(LineParams):
    """Multipliers and a pipelined adder tree for matrix-vector products: one dot product a clock."""

    core: ClassVar[str] = "tree"
    _meanings = "a piece of a row of A", "a piece of x", "an element of y"

    vector: Literal["held", "broadcast"] = option(
        "held", "held keeps a piece of x while the rows pass; broadcast takes x again beside every row."
    )
    depth: int = option(256, "Rows whose sums are kept between the pieces of a held x.", within=(1, 16384))

    @property
    def mesh(self) -> MeshParams:
        shared = {name: value for name, value in self.changed().items() if name != "vector"}
        return TreeMesh(**shared, rows=1, cols=1, dataflow="ws" if self.vector == "held" else "os")

    def protocol(self) -> str:
        text = self._filled(_HELD_PROTOCOL if self.vector == "held" else _BROADCAST_PROTOCOL)
        if self.floats:
            return (
                text + self.mesh.rounding + "\nPadding of +0 in A and -0 in x keeps even the sign of a zero result.\n"
            )
        return text + "\nZeros at the end of the last piece of x are padding, and do not count towards `too_long`.\n"
