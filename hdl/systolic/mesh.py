"""The `mesh` core: an array between three streams. `MeshParams.protocol` says what they carry."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Const, Module
from amaranth.lib import wiring

from systolith.hdl.systolic.float_arrays import HeldFloats, StreamedFloats
from systolith.hdl.systolic.guards import too_long
from systolith.hdl.systolic.os_array import OutputStationaryArray
from systolith.hdl.systolic.os_control import output_stationary
from systolith.hdl.systolic.params import MeshParams
from systolith.hdl.systolic.ws_array import WeightStationaryArray
from systolith.hdl.systolic.ws_control import weight_stationary


class Mesh(wiring.Component):
    """C = A x B on the streams `a`, `b` and `c`: `macs_per_cycle` MACs a clock, `latency` cycles deep."""

    def __init__(self, params: MeshParams) -> None:
        self.params = params
        super().__init__(params.members)

    def elaborate(self, platform: Any) -> Module:
        m, p = Module(), self.params
        build = weight_stationary if p.dataflow == "ws" else output_stationary
        if p.floats:
            array = HeldFloats(p) if p.dataflow == "ws" else StreamedFloats(p)
            build(m, p, array, lambda *_: Const(0), self.a, self.b, self.c)
        else:
            build(m, p, self.array(), self.overlong, self.a, self.b, self.c)
        return m

    def array(self) -> Any:
        """The integer PEs that the handshakes feed."""
        return (WeightStationaryArray if self.params.dataflow == "ws" else OutputStationaryArray)(self.params)

    def overlong(self, m: Module, valid: Any, last: Any) -> Any:
        """`too_long` for the beats of `b`, from its handshakes a cycle late."""
        return too_long(m, self.params.longest_k, valid, last)
