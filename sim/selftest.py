"""Plans a core's self-test: the operands that its PRBS will give, and the signature of the golden model's answer."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from systolith.hdl.params import CoreParams
from systolith.hdl.shell.params import FAILED, PASSED, SIGNATURE_BITS, STEP_CYCLES, Feed, ShellParams
from systolith.hdl.shell.prbs import LONG_TAP, SHORT_TAP, window_bits
from systolith.hdl.shell.protocol import POSITION_BITS
from systolith.hdl.stream.port import Port
from systolith.sim.backends.choose import simulate
from systolith.sim.backends.recording import Stimulus
from systolith.sim.beats import Array, Beats, to_records
from systolith.sim.job import Draw, Job

_SETTLING = 24  # cycles for the way into the core, and from it through the signature and the comparison


def prbs_bits(seed: int, count: int) -> Array:
    """`count` bits of PRBS-31, from a place in the sequence that `seed` chooses."""
    bits = np.ones(max(count, LONG_TAP), np.uint8)
    bits[1:LONG_TAP] = np.random.RandomState(seed).randint(2, size=LONG_TAP - 1)
    for start in range(LONG_TAP, count, SHORT_TAP):
        end = min(count, start + SHORT_TAP)
        bits[start:end] = bits[start - LONG_TAP : end - LONG_TAP] ^ bits[start - SHORT_TAP : end - SHORT_TAP]
    return bits[:count]


def plan(params: CoreParams, job_from: Callable[[Draw], Job]) -> ShellParams:
    """The shell whose self-test is the job that `job_from` makes.

    An input whose beats are the drawn ones, in packets of one length, gets them from a PRBS at full rate. Any other
    gets its beats from a ROM, a byte at a time.
    """
    seeds = {port.name: seed for seed, port in enumerate(params.inputs)}

    def draw(name: str, beats: int) -> Array:
        port = params.port(name)
        weights = 1 << np.arange(port.element.bits)
        weights[-1] *= -1 if port.element.signed else 1
        return prbs_bits(seeds[name], beats * port.lanes * len(weights)).reshape(beats, port.lanes, -1) @ weights

    def feed(port: Port, beats: Beats) -> Feed | bytes:
        packets = int(beats.last.sum())
        if packets and len(beats) % packets == 0:
            drawn = Beats.packets(draw(port.name, len(beats)).reshape(packets, -1, port.lanes))
            if beats.difference(drawn) is None:
                window = prbs_bits(seeds[port.name], window_bits(port.lanes * port.element.bits))
                start = int.from_bytes(np.packbits(window, bitorder="little").tobytes(), "little")
                return Feed(packets, len(beats) // packets, start)
        records = to_records(port, beats).tobytes()
        assert len(records) < 1 << POSITION_BITS, f"the self-test of {params.core} is too long for a ROM"
        return records

    job = job_from(draw)
    inputs, expected = job.inputs(), job.expected()
    feeds = tuple(feed(port, inputs[port.name]) for port in params.inputs)
    signatures = tuple(_signature(p, expected[p.name]) if p.name in expected else None for p in params.outputs)
    reading = sum((len(records) + 1) * STEP_CYCLES for records in feeds if isinstance(records, bytes))
    return ShellParams(
        family=params.family, tested=params, feeds=feeds, signatures=signatures, cycles=job.cycles + reading + _SETTLING
    )


def _signature(port: Port, beats: Beats) -> int:
    bits = port.element.bits
    signature = 1
    for lanes, last, user in zip(beats.data.tolist(), beats.last.tolist(), beats.user.tolist(), strict=True):
        word = user << 1 | last
        for value in reversed(lanes):
            word = word << bits | value % (1 << bits)
        signature <<= 1
        signature ^= (signature >> SIGNATURE_BITS) * (1 << SIGNATURE_BITS | 0b11)
        while word:
            word, piece = divmod(word, 1 << SIGNATURE_BITS)
            signature ^= piece
    return signature


def passes(shell: ShellParams, on: str) -> bool:
    """Simulates the shell from power-up with its UART idle, and reads the LEDs."""
    cycles = shell.cycles + _SETTLING
    idle = Beats.of(np.ones((cycles, 1), np.uint8), last=False)
    pins = simulate(Stimulus(shell, {"rx": idle}, {"pins": cycles}, limit=cycles), on).outputs["pins"].data
    return bool(pins[-1, PASSED] and not pins[:, FAILED].any())
