"""A byte buffer for each of a core's streams, and the change between bytes and beats.

A beat travels as a record: `tdata`, `tlast` and `tuser`, each padded to whole bytes. Positions count a stream's
bytes from the reset, so a frame that comes twice, or after a lost one, shows by its position.
"""

from __future__ import annotations

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from systolith.hdl.arith.pipeline import Delay, register
from systolith.hdl.integers import Int, ceil_div, ceil_log
from systolith.hdl.primitives.ram import Ram
from systolith.hdl.shell.compare import unequal
from systolith.hdl.shell.frames import Heard
from systolith.hdl.shell.params import ShellParams
from systolith.hdl.shell.protocol import POSITION_BITS, stream_address
from systolith.hdl.stream.port import Port


def rom(m: Module, content: bytes, address: Any, shell: ShellParams) -> Any:
    """The byte at `address`, as late as a RAM's."""
    m.submodules.rom = memory = Ram(width=8, depth=len(content), family=shell.family, init=list(content))
    m.d.comb += memory.read_address.eq(address)
    return memory.read_data


class _Buffer(wiring.Component):
    """`head` counts the bytes put in and `tail` those whose places are free again."""

    def __init__(self, shell: ShellParams, port: Port, members: dict[str, Any]) -> None:
        self.shell, self.port, self.address = shell, port, stream_address(shell.tested, port)
        self.record_bytes = sum(ceil_div(bits, 8) for bits in port.wires.values())
        positions = {"head": Out(POSITION_BITS), "tail": Out(POSITION_BITS)}
        super().__init__({"heard": In(Heard), "step": In(1)} | positions | members)

    def _ram(self, m: Module, write: Any, at: Any, byte: Any, read_at: Any) -> tuple[Any, Any]:
        """The byte at `read_at`, and whether there is room to write `at`."""
        m.submodules.ram = ram = Ram(width=8, depth=self.shell.buffer_bytes, family=self.shell.family)
        m.d.comb += [ram.write.eq(write), ram.write_address.eq(at), ram.write_data.eq(byte)]
        m.d.comb += ram.read_address.eq(read_at)
        with m.If(write):
            m.d.sync += at.eq(at + 1)
        apart = (at ^ self.tail)[: ceil_log(self.shell.buffer_bytes) + 1]
        return ram.read_data, unequal(m, apart, self.shell.buffer_bytes, "room")

    def _place(self, m: Module, move: Any) -> tuple[Any, Any]:
        """Which byte of its record is next, and whether that is the last."""
        place = Signal(range(self.record_bytes))
        last = register(m, place == self.record_bytes - 1, "last")
        with m.If(move):
            m.d.sync += place.eq(Mux(last, 0, place + 1))
        return place, last


class Inlet(_Buffer):
    """Frames to beats. A frame is written past `head`, which moves only if it proves whole and in its turn.

    While `testing`, the bytes are those of `stored`, once.
    """

    def __init__(self, shell: ShellParams, port: Port, stored: bytes) -> None:
        self.stored = stored
        super().__init__(shell, port, {"testing": In(1), "beats": Out(stream.Signature(port.layout))})

    def elaborate(self, platform: Any) -> Module:
        m, heard = Module(), self.heard
        cursor, write, commit = Signal(POSITION_BITS), Signal(), Signal()
        byte, room = self._ram(m, write, cursor, heard.byte, self.tail)
        mine = register(m, heard.address == self.address, "mine")
        in_turn = ~unequal(m, heard.position, self.head, "out_of_turn")
        whole = Signal()  # low from reset, because a frame may be half over by then
        fits = register(m, mine & in_turn & room, "fits")
        m.d.sync += [
            write.eq(heard.payload & fits & whole),
            commit.eq(heard.good & whole),
            whole.eq(heard.over | (whole & (fits | ~heard.payload))),
        ]
        with m.If(commit):
            m.d.sync += self.head.eq(cursor)
        with m.If(heard.over):
            m.d.sync += cursor.eq(self.head)

        waiting = unequal(m, self.tail, self.head, "waiting")
        if self.stored:
            byte = register(m, Mux(self.testing, rom(m, self.stored, self.tail, self.shell), byte), "byte")
            waiting = Mux(self.testing, unequal(m, self.tail, len(self.stored), "unread"), waiting)
        shift = Delay(m, self.step & waiting & ~self.beats.valid, "shift", control=True)[1]
        record, (_, last) = Signal(8 * self.record_bytes, reset_less=True), self._place(m, shift)
        with m.If(shift):
            m.d.sync += [record.eq(Cat(record[8:], byte)), self.tail.eq(self.tail + 1)]
        m.d.sync += self.beats.valid.eq((shift & last) | (self.beats.valid & ~self.beats.ready))

        port, marks = self.port, record[self.port.wires["tdata"] :]
        lanes = (record.word_select(i, 8 * port.lane_bytes)[: port.element.bits] for i in range(port.lanes))
        m.d.comb += self.beats.payload.eq(Cat(*lanes, marks[0], marks[8:]))
        return m


class Outlet(_Buffer):
    """Beats to bytes, which are kept until the host says that it has them. `byte` is the one at `cursor`.

    A beat is read where it waits, and taken afterwards. While `testing`, every beat is taken at once.
    """

    def __init__(self, shell: ShellParams, port: Port) -> None:
        members = {"testing": In(1), "listening": In(1), "cursor": In(POSITION_BITS), "byte": Out(8)}
        super().__init__(shell, port, members | {"beats": In(stream.Signature(port.layout))})

    def elaborate(self, platform: Any) -> Module:
        m, heard, port = Module(), self.heard, self.port
        mine = register(m, heard.address == self.address, "mine")
        with m.If(Delay(m, heard.good & mine & self.listening, "received", control=True)[1]):
            m.d.sync += self.tail.eq(heard.position)

        beat = self.beats.payload
        if self.shell.family == "ecp5":  # at its clock, the way from RAMs all over the chip needs a cycle to itself
            beat = port.layout(register(m, beat, "beat"))
        padded = Int(8 * port.lane_bytes, port.element.signed)
        lanes = [Signal(padded.shape, name=f"lane_{i}") for i in range(port.lanes)]
        m.d.comb += [lane.eq(beat.data[i]) for i, lane in enumerate(lanes)]
        record = Cat(*lanes, beat.last, Const(0, 7), *(beat[field.name] for field in port.user), Const(0, 7))

        write = Signal()
        place, last = self._place(m, write)
        choices = [record.word_select(i, 8) for i in range(self.record_bytes)]
        for bit in range(0, len(place), 2):
            select = register(m, place[bit : bit + 2], "select")
            groups = (Cat(choices[i : i + 4]) for i in range(0, len(choices), 4))
            choices = [register(m, group.word_select(select, 8), "choice") for group in groups]
        byte, room = self._ram(m, write, self.head, choices[0], self.cursor)

        settled, valid = Signal(), Delay(m, self.beats.valid, "valid", control=True)[1]
        with m.If(self.step):
            m.d.sync += settled.eq(valid & ~(settled & room & last))
        m.d.sync += [write.eq(self.step & settled & room), self.beats.ready.eq(self.testing | (write & last))]
        m.d.comb += self.byte.eq(byte)
        return m
