"""The bench of `matrix-fft`."""

from __future__ import annotations

from typing import Any

import cocotb
import numpy as np

from systolith.cocotb_tests.bench import BURSTS, OFTEN, Bench, Stalls
from systolith.sim.beats import Array, Beats
from systolith.sim.fft.signals import loud, noise
from systolith.sim.matrix_fft.framing import MatrixTransform
from systolith.sim.matrix_fft.model import error_bound


def _job(bench: Bench, frames: Array) -> MatrixTransform:
    """A switchable core changes direction at random."""
    return MatrixTransform(bench.params, frames, bench.rng.random(len(frames)) < 0.5)


def _noise(bench: Bench, frames: int) -> MatrixTransform:
    return _job(bench, noise(bench.rng, bench.params, frames))


@cocotb.test()
async def known_transform(dut: Any) -> None:
    """An answer that needs no golden model: a pulse at the first sample, which only the coefficient 1 meets."""
    bench = await Bench.start(dut)
    p = bench.params
    pulse = np.zeros((1, p.points), complex)
    pulse[0, 0] = complex(p.sample.low, p.sample.high // 3)
    (bins,) = await bench.check([MatrixTransform(p, pulse)])
    assert (bins == bins[0, 0]).all()
    assert abs(bins[0, 0] - pulse[0, 0] / p.points) <= 1.5 + error_bound(p) / p.points


@cocotb.test()
async def nothing_wraps(dut: Any) -> None:
    """At the corners of the range, each bin is near that of `numpy.fft`, and comes on its predicted cycle."""
    bench = await Bench.start(dut)
    job = _job(bench, loud(bench.rng, bench.params)[[0, 2, 4]])
    (bins,) = await bench.check([job])
    assert np.abs(bins - job.exact).max() <= error_bound(bench.params)


@cocotb.test()
async def stalls(dut: Any) -> None:
    """The sink stops until every memory is full, and both ends then pause at random."""
    bench = await Bench.start(dut)
    p = bench.params
    await bench.check([_noise(bench, 3)], x=BURSTS, y=Stalls(0.5, first=p.latency + p.period + 2 * p.points))


@cocotb.test()
async def misplaced_tlast(dut: Any) -> None:
    """A long packet is cut into a frame and a short one, which is filled with zeros. Both are flagged, and no other."""
    bench = await Bench.start(dut)
    p, short = bench.params, int(bench.rng.integers(1, bench.params.points))
    sent = np.arange(p.points) < np.array([[p.points], [short], [p.points]])
    job = _job(bench, noise(bench.rng, p, 3) * sent)
    whole, clean, count = job.inputs()["x"], job.expected()["y"], np.arange(1, sent.sum() + 1)
    # Only a frame's first beat may decide its direction.
    user = whole.user ^ (p.switchable & (np.arange(len(whole)) % p.points > 0))
    ends = np.isin(count, (p.points + short, count[-1]))
    bench.stall(x=OFTEN, y=BURSTS)
    bench.send({"x": Beats.of(whole.data[sent.ravel()], ends, user[sent.ravel()])})
    outputs = await bench.receive(job.counts(), patience=job.cycles + 1000)
    difference = outputs["y"].difference(Beats.of(clean.data, clean.last, np.repeat([1, 1, 0], p.points)))
    assert not difference, difference


@cocotb.test()
async def reset_in_mid_frame(dut: Any) -> None:
    bench = await Bench.start(dut)
    await bench.check_reset(_noise(bench, 1), _noise(bench, 1), moments=3)
