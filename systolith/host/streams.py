"""The host's end of each stream. Every frame states a position, so a lost or repeated one changes nothing."""

from __future__ import annotations

import numpy as np

from systolith.hdl.shell.protocol import PAYLOAD_BYTES
from systolith.hdl.stream.port import Port
from systolith.host.frames import POSITIONS, Frame, encode
from systolith.sim.beats import Beats, from_records, record_bytes


class Sender:
    """The board has `accepted` this many bytes, and its core `consumed` this many. The buffer's rest is credit."""

    def __init__(self, address: int, data: bytes, buffer_bytes: int) -> None:
        self._address, self._data, self._buffer_bytes = address, data, buffer_bytes
        self.accepted = self.consumed = 0

    def frames(self) -> bytes:
        end = min(len(self._data), self.consumed + self._buffer_bytes)
        starts = range(self.accepted, end, PAYLOAD_BYTES)
        return b"".join(encode(self._address, at, self._data[at : min(end, at + PAYLOAD_BYTES)]) for at in starts)

    def hear(self, frame: Frame) -> None:
        if frame.address == self._address:
            self.accepted += (frame.position - self.accepted) % POSITIONS
        elif frame.address == self._address + 1:
            self.consumed += (frame.position - self.consumed) % POSITIONS

    def waits_for_core(self, reply: list[Frame]) -> bool:
        """Whether the reply shows that the link is not what holds this stream up."""
        return Frame(self._address + 1, self.consumed % POSITIONS) in reply and not self.frames()

    @property
    def progress(self) -> int:
        return self.accepted + self.consumed


class Collector:
    """The board sends an output's bytes again and again, until it hears that they have come."""

    def __init__(self, address: int, port: Port, count: int) -> None:
        self._address, self._port, self._count, self._data = address, port, count, bytearray()

    def frames(self) -> bytes:
        return encode(self._address, len(self._data))

    def hear(self, frame: Frame) -> None:
        if frame.address == self._address:
            # After a lost frame this wraps round to far more than a payload, and nothing is taken.
            known = (len(self._data) - frame.position) % POSITIONS
            self._data += frame.payload[known:]

    def waits_for_core(self, reply: list[Frame]) -> bool:
        return Frame(self._address, len(self._data) % POSITIONS) in reply

    @property
    def progress(self) -> int:
        return len(self._data)

    @property
    def complete(self) -> bool:
        return len(self._data) >= self._count * record_bytes(self._port)

    def beats(self) -> Beats:
        size = record_bytes(self._port)
        records = np.frombuffer(self._data, np.uint8, len(self._data) // size * size)
        return from_records(self._port, records.reshape(-1, size))
