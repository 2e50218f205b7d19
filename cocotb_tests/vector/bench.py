"""The bench of `vector`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import cocotb
import numpy as np

from systolith.cocotb_tests.bench import Bench, Stalls
from systolith.hdl.integers import Int
from systolith.sim.beats import Beats
from systolith.sim.vector.framing import Pass, Program
from systolith.sim.vector.model import Partition
from systolith.sim.vector.programs import random_partition, random_pass, random_program, random_widths


@cocotb.test()
async def known_answers(dut: Any) -> None:
    """Answers that need no golden model: a product, a field that wraps beside another, ties, and both limits."""
    bench = await Bench.start(dut)
    one, rows = [Int(2)], [Int(3), Int(2, signed=False)]
    passes = [
        Pass(partition=Partition(x=rows, out_bits=[5, 3]), w=[[3, 1], [-2, 2]], x=[[-4, 3]], u=[[5, 1]]),
        Pass(partition=Partition(x=one, out_bits=[3, 5]), w=[[-1, 0]], x=[[1], [1]], u=[[-4, 0], [1, -1]]),
        Pass(partition=Partition(x=one, out_bits=[4, 4], shift=1), w=[[7, -3]], x=[[1], [-1]]),
        Pass(partition=Partition(x=one, out_bits=[5, 3], saturate_bits=[3, None]), w=[[6, 3]], x=[[1], [-1], [0]]),
    ]
    (results,) = await bench.check([Program(bench.params, passes)])
    expected = [[[-13, 3]], [[3, 0], [0, -1]], [[4, -1], [-3, 2]], [[3, 3], [-4, -3], [0, 0]]]
    assert [result.tolist() for result in results] == expected


@cocotb.test()
async def extreme_partitions(dut: Any) -> None:
    """The whole word as one field, and every bit as its own, in x and in y; and every shift."""
    bench = await Bench.start(dut)
    bits = bench.params.word_bits
    cuts = ([bits], [1] * bits)
    partitions = [Partition(x=[Int(b, s) for b in x], out_bits=y) for x in cuts for y in cuts for s in (False, True)]
    for shift in range(bits):
        partitions += [Partition(x=[Int(2)], out_bits=y, shift=shift) for y in ([bits], random_widths(bench.rng, bits))]
    await bench.check([Program(bench.params, [random_pass(bench.rng, partition, 2) for partition in partitions])])


@cocotb.test()
async def random_partitions(dut: Any) -> None:
    bench = await Bench.start(dut)
    await bench.check([random_program(bench.rng, bench.params, 20)])


@cocotb.test()
async def swaps_leave_no_bubble(dut: Any) -> None:
    """With as many beats as the next matrix has rows, down to one, a result comes on every cycle."""
    bench = await Bench.start(dut)
    bits = bench.params.word_bits
    partitions = [random_partition(bench.rng, bits) for _ in range(4)]
    partitions += [replace(random_partition(bench.rng, bits), x=[Int(bits)]) for _ in range(6)]
    beats = [len(partition.x) for partition in partitions[1:]]
    passes = [random_pass(bench.rng, p, count, last=False) for p, count in zip(partitions, beats, strict=False)]
    job = Program(bench.params, [*passes, random_pass(bench.rng, partitions[-1], 1)])
    assert (np.diff(job.schedule()["y"]) == 1).all()
    await bench.check([job])


@cocotb.test()
async def kept_sums(dut: Any) -> None:
    """Packets from one beat to the whole memory each add to the sums of the one before, at once."""
    bench = await Bench.start(dut)
    p, passes = bench.params, []
    partition = Partition(x=[Int(p.word_bits)], out_bits=random_widths(bench.rng, p.word_bits))
    for beats in (*range(1, 8), min(p.depth, 256)):
        passes += [random_pass(bench.rng, partition, beats, resume=n > 0, keep=n < 2) for n in range(3)]
    await bench.check([Program(p, passes)])


@cocotb.test()
async def what_is_ignored(dut: Any) -> None:
    """Bits of x that no row took, rows past the word, the settings of later rows, and `swap` on the first beat."""
    bench = await Bench.start(dut)
    p = bench.params
    short, whole = (replace(random_partition(bench.rng, p.word_bits), x=[Int(3), Int(b)]) for b in (2, p.word_bits - 3))
    job = Program(p, [random_pass(bench.rng, short, 4), random_pass(bench.rng, whole, 4)])
    w, x = job.inputs().values()
    x.data[:4, 0] |= np.uint64((1 << p.word_bits) - (1 << 5))
    w.data[1::2, 1:] ^= np.uint64((1 << p.word_bits) - 1)
    w = Beats.join([w[:2], Beats.of(w.data[2:], False, w.user[2:]), w[:2]])
    bench.send({"w": w, "x": Beats.of(x.data, x.last, np.where(np.arange(len(x)), x.user, 0))})
    difference = (await bench.receive(job.counts(), patience=2 * job.cycles))["y"].difference(job.expected()["y"])
    assert not difference, difference


@cocotb.test()
async def stalls(dut: Any) -> None:
    bench = await Bench.start(dut)
    await bench.check_under_stalls([random_program(bench.rng, bench.params, 3) for _ in range(2)])


@cocotb.test()
async def full_queue(dut: Any) -> None:
    """The sink stops for longer than the queue lasts. Nothing is lost."""
    bench = await Bench.start(dut)
    p = bench.params
    job = Program(p, [random_pass(bench.rng, Partition(x=[Int(4)], out_bits=[p.word_bits]), 4 * p.latency)])
    await bench.check([job], y=Stalls(0.3, first=4 * p.latency))


@cocotb.test()
async def reset_in_mid_program(dut: Any) -> None:
    bench = await Bench.start(dut)
    await bench.check_reset(random_program(bench.rng, bench.params, 3), random_program(bench.rng, bench.params, 2))
