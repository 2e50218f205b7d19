"""The UART against a line that is timed in real numbers, at clocks that the baud rate does not divide."""

import numpy as np
import pytest
from amaranth.sim import Simulator

from systolith.hdl.shell.uart import Receiver, Transmitter

DATA = [0x00, 0xFF, 0x55, 0xAA, 0x80, 0x01, 0x7E, 0x00]


def bits_of(data):
    return [bit for byte in data for bit in (0, *(byte >> i & 1 for i in range(8)), 1)]


def simulate(part, bench):
    simulator = Simulator(part)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()


def received(cycles_per_bit, levels):
    receiver, got = Receiver(cycles_per_bit), []

    async def bench(ctx):
        for level in levels:
            ctx.set(receiver.line, level)
            *_, came, byte = await ctx.tick().sample(receiver.came, receiver.byte)
            got.extend([byte] * came)

    simulate(receiver, bench)
    return got


@pytest.mark.parametrize("error", [-0.025, 0.025])
@pytest.mark.parametrize("cycles_per_bit", [8, 8.5, 13.25, 66.67])
def test_the_receiver_takes_a_rate_that_is_a_little_off(cycles_per_bit, error):
    bits, period = [1, *bits_of(DATA), 1, 1], cycles_per_bit * (1 + error)
    assert received(cycles_per_bit, [bits[int(t / period)] for t in range(int(len(bits) * period))]) == DATA


def test_a_glitch_and_a_break_are_not_bytes():
    idle, byte = [1] * 100, np.repeat(bits_of([0x42]), 8).tolist()
    assert received(8, [*idle, 0, 0, *idle, *[0] * 78, *idle, *byte, *idle]) == [0x42]


@pytest.mark.parametrize("cycles_per_bit", [8, 8.5, 66.67])
def test_the_transmitter_keeps_time_with_no_gaps(cycles_per_bit):
    transmitter, levels, bits = Transmitter(cycles_per_bit), [], bits_of(DATA)

    async def bench(ctx):
        left = list(DATA)
        for _ in range(int((len(bits) + 3) * cycles_per_bit)):
            ctx.set(transmitter.bytes.valid, bool(left))
            ctx.set(transmitter.bytes.payload, left[0] if left else 0)
            *_, ready, level = await ctx.tick().sample(transmitter.bytes.ready, transmitter.line)
            left = left[ready:]
            levels.append(level)

    simulate(transmitter, bench)
    assert [levels[levels.index(0) + int((i + 0.5) * cycles_per_bit)] for i in range(len(bits))] == bits
