import random
from collections import Counter

import pytest
import serial

import systolith

MESH = {"rows": 2, "cols": 3, "dataflow": "os"}


@pytest.fixture(scope="session")
def mesh_port():
    """A virtual board whose core takes its two inputs only together, with the smallest buffers."""
    with systolith.virtual("mesh", board="icebreaker", **MESH) as board:
        assert board.passed
        yield board.port


@pytest.fixture
def wires(monkeypatch):
    """Passes all that the driver writes through `to_board`, and all that it reads through `from_board`."""
    read, write = serial.Serial.read, serial.Serial.write

    def tap(to_board=bytes, from_board=bytes):
        monkeypatch.setattr(serial.Serial, "write", lambda port, data: write(port, to_board(data)))
        monkeypatch.setattr(serial.Serial, "read", lambda port, size: from_board(read(port, size)))

    return tap


class Noise:
    """Damages, loses, repeats or invents bytes, each at a seeded place in the stream. `made` counts the faults."""

    def __init__(self, seed, rate):
        self.random, self.rate, self.made = random.Random(seed), rate, Counter()

    def __call__(self, data):
        return b"".join(self.spoil(byte) if self.random.random() < self.rate else bytes([byte]) for byte in data)

    def spoil(self, byte):
        faults = {
            "damaged": [byte ^ 1 << self.random.randrange(8)],
            "lost": [],
            "repeated": [byte, byte],
            "invented": [byte, *self.random.choices([0x7E, 0x7D, 1, 2, 3, 4, 16, 18, 20, 0, 255], k=12)],
        }
        kind = list(faults)[self.made.total() % len(faults)]
        self.made[kind] += 1
        return bytes(faults[kind])
