"""A memory small enough for LUT RAM."""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Module, Value
from amaranth.lib import memory


def small_table(m: Module, name: str, value: Any, *, write: Any, to: Any, read: Any) -> Any:
    """Keeps `value` at `to` on `write`. Returns the entry at `read`, a cycle later, unless it was being written."""
    shape, attrs = len(Value.cast(value)), {"no_rw_check": 1}
    m.submodules[name] = ram = memory.Memory(shape=shape, depth=1 << len(to), init=[], attrs=attrs)
    writer, reader = ram.write_port(), ram.read_port()
    m.d.comb += [writer.en.eq(write), writer.addr.eq(to), writer.data.eq(value), reader.addr.eq(read)]
    return reader.data
