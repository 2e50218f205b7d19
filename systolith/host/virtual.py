"""A shell in Verilator, with its UART pins on a pseudo-terminal."""

from __future__ import annotations

import os
import select
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from systolith.hdl.errors import SystolithError
from systolith.hdl.shell.params import FAILED, PASSED, TX, ShellParams
from systolith.host.line import BITS_PER_BYTE
from systolith.sim.backends import verilator
from systolith.sim.beats import Array, Beats, to_records
from systolith.toolchain.progress import step

_BURST_CYCLES = 2048
_AHEAD_CYCLES = 8192  # more than the loop's output buffer holds back
_QUIET_CYCLES = 2048  # more than the shell takes to start a reply


@dataclass(frozen=True)
class VirtualBoard:
    """`port` is the pseudo-terminal, and `passed` is what the LEDs show."""

    port: str
    passed: bool


class _Uart:
    """The host's end of the wires: bytes to a level for each cycle, and back."""

    def __init__(self, cycles_per_bit: int) -> None:
        self._cycles_per_bit, self._levels = cycles_per_bit, b""

    def levels(self, data: bytes) -> Array:
        words = (np.frombuffer(data, np.uint8).astype(np.uint16) | 0x100) << 1
        return (words[:, None] >> np.arange(BITS_PER_BYTE) & 1).astype(np.uint8).repeat(self._cycles_per_bit)

    def data(self, levels: Array) -> bytes:
        line, middles = self._levels + levels.tobytes(), (np.arange(BITS_PER_BYTE) + 0.5) * self._cycles_per_bit
        starts, stop = [], int(middles[-1])
        start = line.find(0)
        while 0 <= start < len(line) - stop:
            starts.append(start)
            start = line.find(0, start + stop)
        self._levels = line[start:] if start >= 0 else b""
        bits = np.frombuffer(line, np.uint8)[np.add.outer(starts, middles[1:-1]).astype(int)]
        return np.packbits(bits, axis=1, bitorder="little").tobytes()


class _Bridge:
    """Simulates from power-up until an LED lights, and after that only while a wire is busy."""

    def __init__(self, shell: ShellParams, loop: Any, terminal: int) -> None:
        self.shell, self.loop, self.terminal, self.uart = shell, loop, terminal, _Uart(int(shell.cycles_per_bit))
        self.passed: bool | None = None
        self.ready, self.stop = threading.Event(), threading.Event()
        self._to_send, self._unread = bytearray(), b""
        self._offered = self._simulated = self._busy_until = 0

    def serve(self) -> None:
        try:
            with suppress(BrokenPipeError, EOFError):
                while not self.stop.is_set():
                    self._turn()
        finally:
            os.close(self.terminal)
            self.ready.set()

    def _turn(self) -> None:
        awake = self._to_send or self.passed is None or self._simulated < self._busy_until + _QUIET_CYCLES
        if awake and self._offered < self._simulated + _AHEAD_CYCLES:
            self._offer()
            timeout = 0.0
        else:
            timeout = 0.1
        readable, _, _ = select.select([self.terminal, self.loop.stdout], [], [], timeout)
        if self.terminal in readable:
            self._to_send += self.uart.levels(os.read(self.terminal, 4096)).data
        if self.loop.stdout in readable:
            self._watch(self.loop.stdout.read(1 << 16))

    def _offer(self) -> None:
        self._offered += _BURST_CYCLES
        if self._to_send:
            self._busy_until = self._offered
        levels = np.frombuffer(self._to_send[:_BURST_CYCLES].ljust(_BURST_CYCLES, b"\1"), np.uint8)
        del self._to_send[:_BURST_CYCLES]
        self.loop.stdin.write(to_records(self.shell.port("rx"), Beats.of(levels[:, None], last=False)).tobytes())

    def _watch(self, output: bytes) -> None:
        if not output:
            raise EOFError
        kind, output = verilator.stamped(self.shell.port("pins")), self._unread + output
        pins = np.frombuffer(output, kind, len(output) // kind.itemsize)["beat"]
        self._unread, self._simulated = output[len(pins) * kind.itemsize :], self._simulated + len(pins)
        if data := self.uart.data(pins[:, TX]):
            self._busy_until = max(self._busy_until, self._simulated)
            with suppress(BlockingIOError):  # as on a wire, what nobody reads is lost
                os.write(self.terminal, data)
        if self.passed is None and pins[:, [FAILED, PASSED]].any():
            self.passed = bool(pins[-1, PASSED])
            self.ready.set()


@contextmanager
def serve(shell: ShellParams) -> Iterator[VirtualBoard]:
    """Yields once the self-test is over. `shell` has a whole number of cycles a bit."""
    import tty

    with ExitStack() as stack:
        loop = stack.enter_context(verilator.piped(shell))
        terminal, port = os.openpty()
        stack.callback(os.close, port)  # held open, so that the terminal outlives each host
        tty.setraw(port)
        os.set_blocking(terminal, False)
        bridge = _Bridge(shell, loop, terminal)
        thread = threading.Thread(target=bridge.serve, daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(bridge.stop.set)
        with step("Running the self-test"):
            bridge.ready.wait()
        if bridge.passed is None:
            raise SystolithError("the virtual board's simulator stopped: `systolith verify` may show why")
        yield VirtualBoard(os.ttyname(port), bridge.passed)
