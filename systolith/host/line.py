"""A serial port, and one request and its reply at a time on it."""

from __future__ import annotations

import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from systolith.hdl.errors import SystolithError
from systolith.hdl.shell.protocol import DEFAULT_BAUD, HIGHEST_BAUD, LOWEST_BAUD, Address
from systolith.host.frames import END, POSITIONS, Frame, Parser, encode
from systolith.toolchain.extras import needs_extra

PATIENCE_SECONDS = 5.0
BITS_PER_BYTE = 10

_FIRST_WAIT, _LONGEST_WAIT = 0.05, 0.5  # seconds of silence before asking again; USB bridges hold bytes for 16 ms
_READ_SECONDS, _WRITE_SECONDS = 0.01, 30


def is_port(on: object) -> bool:
    """Whether `--on` names a serial port rather than a simulator."""
    return isinstance(on, os.PathLike) or (isinstance(on, str) and bool(re.search(r"(?i)[/\\]|^COM\d", on)))


class Line:
    """`sent`, `received` and `retries` count bytes and repeated requests."""

    def __init__(self, name: str, port: Any) -> None:
        self.name, self.patience, self.sent, self.received, self.retries = name, PATIENCE_SECONDS, 0, 0, 0
        self._port, self._parser = port, Parser()
        self._tag = secrets.randbelow(POSITIONS)  # so that a reply to an earlier host is not taken for ours

    def exchange(self, request: Address, before: bytes = b"", payload: bytes = b"") -> list[Frame]:
        """Sends the frames in `before` and then a request. Gives every frame up to the end of its reply.

        Silence is met by asking again, which is harmless. A test block is not repeated: a poll shows it to be lost.
        """
        try:
            return self._exchange(request, before, payload)
        except OSError as error:
            raise SystolithError(f"lost {self.name} ({error}): check the cable, and run again") from None

    def _exchange(self, request: Address, before: bytes, payload: bytes) -> list[Frame]:
        self._tag = tag = (self._tag + 1) % POSITIONS
        again = Address.POLL if request == Address.TEST else request
        frames: list[Frame] = []
        wait, earlier = _FIRST_WAIT, self.received
        quiet_from = self._send(before + encode(request, tag, payload))
        deadline = quiet_from + self.patience
        while True:
            data = self._port.read(self._port.in_waiting or 1)
            self.received += len(data)
            frames += (fresh := self._parser.feed(data))
            if any(f.intact and f.position == tag and f.address in (request, again) for f in fresh):
                return frames
            now = time.monotonic()
            # A long reply at a low rate needs its time, but noise earns none.
            deadline += sum(self._seconds(2 * len(frame.payload)) for frame in fresh if frame.intact)
            if now > deadline:
                raise self._no_answer(self.received > earlier)
            if data:
                quiet_from = max(quiet_from, now)
            elif now > quiet_from + wait:
                quiet_from, wait = self._send(encode(again, tag)), min(2 * wait, _LONGEST_WAIT)
                self.retries += 1

    def _seconds(self, size: int) -> float:
        return float(size * BITS_PER_BYTE / self._port.baudrate)

    def _send(self, frames: bytes) -> float:
        """Gives the time by which they will have left. The first flag ends whatever noise came before."""
        start = time.monotonic()
        self._port.write(END + frames)
        self.sent += len(END + frames)
        return start + self._seconds(len(frames))

    def _no_answer(self, noise: bool) -> SystolithError:
        cause = "sends bytes, but no reply" if noise else "does not answer"
        return SystolithError(
            f"{self.name} {cause} at {self._port.baudrate} baud: check the cable, load a bitstream from "
            "`systolith build`, and write the port as PORT@BAUD if that was given --baud"
        )


@contextmanager
def open_line(on: str | os.PathLike[str]) -> Iterator[Line]:
    """`on` is PORT or PORT@BAUD."""
    with needs_extra("serial", "a serial port"):
        import serial
    name, at, baud = os.fspath(on).partition("@")
    if at and not (baud.isdecimal() and LOWEST_BAUD <= int(baud) <= HIGHEST_BAUD):
        raise SystolithError(f"the baud rate after @ must be from {LOWEST_BAUD} to {HIGHEST_BAUD}, not {baud!r}")
    try:
        port = serial.Serial(
            name, int(baud or DEFAULT_BAUD), timeout=_READ_SECONDS, write_timeout=_WRITE_SECONDS, exclusive=True
        )
    except (OSError, ValueError) as error:
        raise SystolithError(
            f"cannot use {name} as a serial port ({error.args[-1]}): "
            "check its name and permissions, and that no other program has it open"
        ) from None
    with port:
        yield Line(name, port)
