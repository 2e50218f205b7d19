"""The bench of `fft`."""

from __future__ import annotations

from typing import Any

import cocotb
import numpy as np

from systolith.cocotb_tests.bench import BURSTS, NEVER, OFTEN, Bench, Stalls
from systolith.hdl.fft.params import FFTParams
from systolith.sim.beats import Array, Beats
from systolith.sim.fft.framing import Transform
from systolith.sim.fft.model import bin_order, error_bound
from systolith.sim.fft.signals import loud, noise


def _job(bench: Bench, frames: Array) -> Transform:
    """A switchable core changes direction at random."""
    return Transform(bench.params, frames, bench.rng.random(len(frames)) < 0.5)


def _noise(bench: Bench, beats: int = 0, frames: int = 1) -> Transform:
    """At least so many beats, and so many frames."""
    return _job(bench, noise(bench.rng, bench.params, max(frames, -(-beats // bench.params.beats))))


def _clipped(p: FFTParams, bins: Array) -> Array:
    return np.ascontiguousarray(bins, complex).view(float).clip(p.result.low, p.result.high).view(complex)


@cocotb.test()
async def known_transforms(dut: Any) -> None:
    """Answers that need no golden model: a constant, a tone at a quarter of the rate, and silence."""
    bench = await Bench.start(dut)
    p, n, value = bench.params, np.arange(bench.params.points), 100 - 37j
    frames = np.array([np.full(p.points, value), value * np.array([1, 1j, -1, -1j])[n % 4], 0 * n])
    expected = np.zeros((3, p.points), complex)
    expected[0, 0] = expected[1, (-1 if p.inverse else 1) * p.points // 4] = value * (p.points >> p.shift)
    (bins,) = await bench.check([Transform(p, frames)])
    assert np.array_equal(bins, _clipped(p, expected[:, bin_order(p)]))


@cocotb.test()
async def timing(dut: Any) -> None:
    """Every beat comes on its predicted cycle: of a frame with nothing after it, and of frames back to back."""
    bench = await Bench.start(dut)
    await bench.check([_noise(bench)])
    await bench.check([_noise(bench, beats=3 * bench.params.overrun, frames=2)])


@cocotb.test()
async def nothing_wraps(dut: Any) -> None:
    """At the corners of the range, each bin is near that of `numpy.fft`, or at the limit on its side."""
    bench = await Bench.start(dut)
    p, job = bench.params, _job(bench, loud(bench.rng, bench.params))
    (bins,) = await bench.check([job])
    assert np.abs((bins - _clipped(p, job.exact)).view(float)).max() <= error_bound(p)


@cocotb.test()
async def stalls(dut: Any) -> None:
    bench = await Bench.start(dut)
    await bench.check_under_stalls([_noise(bench, beats=2 * bench.params.overrun, frames=2)])


@cocotb.test()
async def full_queue(dut: Any) -> None:
    """The sink stops for longer than the queue lasts, then takes beats slowly, in runs. Nothing is lost."""
    bench = await Bench.start(dut)
    p = bench.params
    job, wait = _noise(bench, beats=4 * p.overrun, frames=2), p.latency + 3 * p.overrun
    await bench.check([job], y=Stalls(0.6, first=wait))
    await bench.check([job], x=Stalls(0.1, run=3), y=Stalls(0.5, run=p.overrun))


@cocotb.test()
async def misplaced_tlast(dut: Any) -> None:
    """A short packet is filled with zeros, and a long one is cut into frames. They are flagged, and no other is."""
    bench = await Bench.start(dut)
    p = bench.params
    lengths = [1, p.beats, p.beats - 1, p.beats + p.beats // 2, p.beats]
    sizes = [size for length in lengths for size in (min(length, p.beats), length - p.beats) if size > 0]
    wrong = np.repeat([length != p.beats for length in lengths], [1 + (length > p.beats) for length in lengths])
    sent = np.arange(p.beats) < np.array(sizes)[:, None]
    job = _job(bench, noise(bench.rng, p, len(sizes)) * sent.repeat(p.lanes, axis=1))
    whole, clean = job.inputs()["x"], job.expected()["y"]
    ends = np.isin(np.arange(1, sum(lengths) + 1), np.cumsum(lengths))
    # Only a frame's first beat may decide its direction.
    user = whole.user ^ (p.switchable & (np.arange(len(whole)) % p.beats > 0))
    flagged = Beats.of(clean.data, clean.last, clean.user + p.port("y").user_value(misframed=wrong.repeat(p.beats)))
    for source, sink in ((NEVER, NEVER), (OFTEN, BURSTS)):
        bench.stall(x=source, y=sink)
        bench.send({"x": Beats.of(whole.data[sent.ravel()], ends, user[sent.ravel()])})
        outputs = await bench.receive({"y": len(flagged)}, patience=job.cycles + 1000)
        difference = outputs["y"].difference(flagged)
        assert not difference, difference


@cocotb.test()
async def reset_in_mid_frame(dut: Any) -> None:
    bench = await Bench.start(dut)
    await bench.check_reset(_noise(bench, frames=2), _noise(bench))
