"""Frames to and from bytes."""

from __future__ import annotations

import re
import struct
import zlib
from dataclasses import dataclass

from systolith.hdl.shell.protocol import CRC_BYTES, ESCAPE, ESCAPE_FLIP, FLAG, HEADER_BYTES, POSITION_BITS

END = bytes([FLAG])
POSITIONS = 1 << POSITION_BITS

_HEADER = struct.Struct("<BH")
_SPECIAL = re.compile(b"[%s]" % re.escape(bytes([FLAG, ESCAPE])))
_ESCAPED = re.compile(re.escape(bytes([ESCAPE])) + b"(.)", re.DOTALL)
_LONGEST = 4096  # no frame is this long, so bytes that go on without a flag need not be kept


@dataclass(frozen=True)
class Frame:
    """Nothing in a frame that is not `intact` can be trusted."""

    address: int
    position: int
    payload: bytes = b""
    intact: bool = True


def _crc(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(CRC_BYTES, "little")


def encode(address: int, position: int, payload: bytes = b"") -> bytes:
    body = _HEADER.pack(address, position % POSITIONS) + payload
    return _SPECIAL.sub(lambda byte: bytes([ESCAPE, byte[0][0] ^ ESCAPE_FLIP]), body + _crc(body)) + END


def _decode(raw: bytes) -> Frame:
    plain = _ESCAPED.sub(lambda pair: bytes([pair[1][0] ^ ESCAPE_FLIP]), raw)
    if len(plain) < HEADER_BYTES + CRC_BYTES:
        return Frame(0, 0, intact=False)
    body, crc = plain[:-CRC_BYTES], plain[-CRC_BYTES:]
    address, position = _HEADER.unpack_from(body)
    return Frame(address, position, body[HEADER_BYTES:], intact=crc == _crc(body))


class Parser:
    """Takes bytes in pieces of any size."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[Frame]:
        *finished, rest = (self._unfinished + data).split(END)
        self._unfinished = rest[:_LONGEST]
        return [_decode(raw) for raw in finished if raw]
