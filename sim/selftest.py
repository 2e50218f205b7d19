"""Plans a core's self-test: the operands that its PRBS will give, and the signature of the golden model's answer."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from systolith.hdl.params import CoreParams
from systolith.hdl.shell.prbs import LONG_TAP, SHORT_TAP, window_bits
from systolith.hdl.shell.selftest import SIGNATURE_MIN_BITS, Feed, SelfTestParams
from systolith.hdl.stream.port import Port
from systolith.sim.backends.choose import simulate
from systolith.sim.backends.recording import Stimulus
from systolith.sim.beats import Array, Beats
from systolith.sim.job import Draw, Job

_SETTLING = 16  # cycles for the last beat to pass through the signature and the comparison


def prbs_bits(seed: int, count: int) -> Array:
    """`count` bits of PRBS-31, from a place in the sequence that `seed` chooses."""
    bits = np.ones(max(count, LONG_TAP), np.uint8)
    bits[1:LONG_TAP] = np.random.RandomState(seed).randint(2, size=LONG_TAP - 1)
    for start in range(LONG_TAP, count, SHORT_TAP):
        end = min(count, start + SHORT_TAP)
        bits[start:end] = bits[start - LONG_TAP : end - LONG_TAP] ^ bits[start - SHORT_TAP : end - SHORT_TAP]
    return bits[:count]


def plan(params: CoreParams, job_from: Callable[[Draw], Job]) -> SelfTestParams:
    """`job_from` makes a job whose input beats are the ones that it draws, in packets of one length."""
    seeds = {port.name: seed for seed, port in enumerate(params.inputs)}

    def draw(name: str, beats: int) -> Array:
        port = params.port(name)
        weights = 1 << np.arange(port.element.bits)
        weights[-1] *= -1 if port.element.signed else 1
        return prbs_bits(seeds[name], beats * port.lanes * len(weights)).reshape(beats, port.lanes, -1) @ weights

    job = job_from(draw)
    inputs, feeds = job.inputs(), []
    for port in params.inputs:
        packets = int(inputs[port.name].last.sum())
        window = prbs_bits(seeds[port.name], window_bits(port.lanes * port.element.bits))
        start = int.from_bytes(np.packbits(window, bitorder="little").tobytes(), "little")
        feeds.append(Feed(packets, len(inputs[port.name]) // packets, start))
    (output,) = params.outputs
    signature = _signature(output, job.expected()[output.name])
    return SelfTestParams(
        family=params.family, tested=params, feeds=tuple(feeds), signature=signature, cycles=job.cycles + _SETTLING
    )


def _signature(port: Port, beats: Beats) -> int:
    bits = port.element.bits
    width = max(SIGNATURE_MIN_BITS, port.lanes * bits + 1 + port.user_bits)
    signature = 1
    for lanes, last, user in zip(beats.data.tolist(), beats.last.tolist(), beats.user.tolist(), strict=True):
        word = user << 1 | last
        for value in reversed(lanes):
            word = word << bits | value % (1 << bits)
        signature <<= 1
        signature ^= word ^ (signature >> width) * (1 << width | 0b11)
    return signature


def passes(test: SelfTestParams, on: str) -> bool:
    """Simulates the self-test and gives its verdict."""
    verdict = simulate(Stimulus(test, {}, {"verdict": 1}, limit=test.cycles + _SETTLING), on).outputs["verdict"]
    return verdict.data.tolist() == [[1]]
