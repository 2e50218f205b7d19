"""The bench of `mesh`, and of the cores that are special meshes: `pe`, `chain` and `tree`."""

from __future__ import annotations

from typing import Any

import cocotb
import numpy as np

from systolith.cocotb_tests.bench import BURSTS, OFTEN, Bench, Stalls
from systolith.cocotb_tests.systolic.edges import *  # noqa: F403
from systolith.cocotb_tests.systolic.products import edge_operands, extreme_operands, random_matrix, random_operands
from systolith.hdl.floats.format import BLOCK_TERMS
from systolith.hdl.systolic.params import MeshParams
from systolith.sim.beats import Beats
from systolith.sim.systolic.framing import Product, as_mesh, mesh_product

_LONG = 300  # terms in a long reduction, unless --max-k is within reach
_REACH = 1100
_CASES = 17  # the most terms that are tried one by one, where each needs a pass of its own


async def _start(dut: Any) -> tuple[Bench, MeshParams]:
    bench = await Bench.start(dut)
    return bench, as_mesh(bench.params)


def _random(bench: Bench, m: int, k: int, n: int) -> Product:
    return mesh_product(bench.params, *random_operands(bench.rng, bench.params, m, k, n))


def _terms(p: MeshParams) -> int:
    """A length of K that fills the array: its rows, or a tree's lanes."""
    return p.port("a").lanes


def _exact(p: MeshParams, largest: int) -> bool:
    """Whether results up to `largest` come out unchanged."""
    return largest <= p.result.high


@cocotb.test()
async def known_products(dut: Any) -> None:
    """Answers that need no golden model: a textbook product, an identity B and a zero row of A."""
    bench, p = await _start(dut)
    if p.a.high >= 4 and p.b.high >= 8 and p.longest_k >= 2 and _exact(p, 50):
        (c,) = await bench.check([mesh_product(bench.params, np.array([[1, 2], [3, 4]]), np.array([[5, 6], [7, 8]]))])
        assert c.tolist() == [[19, 22], [43, 50]]

    k = min(_terms(p) + 1, p.longest_k)
    a = random_matrix(bench.rng, p.a, (3, k))
    a = a if p.floats else a.clip(p.result.low, p.result.high)
    a[1] = 0
    identity = np.eye(k)[:, -_CASES:]
    same, mixed = await bench.check(
        [mesh_product(bench.params, a, b) for b in (identity, random_matrix(bench.rng, p.b, (k, p.cols)))]
    )
    assert same.tolist() == a[:, -_CASES:].tolist()
    assert not mixed[1].any()


@cocotb.test()
async def timing(dut: Any) -> None:
    """Every output beat comes on its predicted cycle, whether or not the shape fills the array."""
    bench, p = await _start(dut)
    for shape in [
        (1, 1, 1),
        (p.rows, _terms(p), p.cols),
        (2 * p.rows + 5, 2 * _terms(p) + 1, p.cols + 1),
        (2, 3, 3 * p.cols),
    ]:
        await bench.check([_random(bench, *shape)])


@cocotb.test()
async def short_tiles(dut: Any) -> None:
    """Tiles of every length from 1, back to back: in order, shuffled, and under stalls."""
    bench, p = await _start(dut)
    lengths = range(1, (2 * BLOCK_TERMS if p.floats and p.dataflow == "os" else p.min_period) + 3)
    jobs = [_random(bench, p.rows if p.dataflow == "os" else n, n * _terms(p) // p.rows, p.cols) for n in lengths]
    jobs += [_random(bench, m, 2 * _terms(p) + 1, 1) for m in (1, 2, 3, 4) if p.dataflow == "ws"]
    await bench.check(jobs)
    await bench.check([jobs[i] for i in bench.rng.permutation(len(jobs))], a=OFTEN)
    await bench.check_under_stalls(jobs[:4] + jobs[-4:])


@cocotb.test()
async def full_queue(dut: Any) -> None:
    """With the sink stopped, the core fills its queue and then waits, losing nothing."""
    bench, p = await _start(dut)
    beats = 2 * max(min(p.depth, _REACH) * (p.dataflow == "ws"), 2 * (p.latency + p.rows)) + 8
    await bench.check([_random(bench, beats, 1, p.cols)], c=Stalls(0.2, first=beats))


@cocotb.test()
async def extremes(dut: Any) -> None:
    """The most negative and most positive operands, in sums as long as the accumulator allows or time permits.

    With floats: signed zeros, subnormals, overflow, infinities and NaN.
    """
    bench, p = await _start(dut)
    k = p.longest_k if p.longest_k <= _REACH else 2 * _terms(p) + 1
    cases = edge_operands(bench.rng, p.floats, k, p.cols) if p.floats else extreme_operands(p, 2, k, p.cols)
    await bench.check([mesh_product(bench.params, a, b) for a, b in cases])


@cocotb.test()
async def long_reduction(dut: Any) -> None:
    bench, p = await _start(dut)
    await bench.check([_random(bench, min(p.rows, 6), _LONG, p.cols)], b=OFTEN)


@cocotb.test()
async def every_term_once(dut: Any) -> None:
    """Only term k is not zero, and it is 1 in every result: a lost term gives 0, and a repeated one 2."""
    bench, p = await _start(dut)
    k = min(2 * _terms(p) + 1, p.longest_k)
    if p.dataflow == "ws":  # every row of A meets every PE, so one product holds all the cases
        jobs = [mesh_product(bench.params, np.eye(k), np.ones((k, p.cols)))]
    else:
        cases = np.eye(k)[-_CASES if p.rows > 1 else 0 :]
        jobs = [mesh_product(bench.params, np.tile(hot, (p.rows, 1)), np.ones((k, p.cols))) for hot in cases]
    for c in await bench.check(jobs, a=OFTEN):
        assert (c == 1).all()


@cocotb.test()
async def reset_in_mid_tile(dut: Any) -> None:
    bench, p = await _start(dut)
    await bench.check_reset(
        _random(bench, p.rows + 2, 2 * _terms(p) + 3, p.cols + 1), _random(bench, 2, _terms(p) + 1, p.cols)
    )


@cocotb.test()
async def flags(dut: Any) -> None:
    """A reduction past `max_k` and a misplaced `tlast` are flagged, and the next product is clean."""
    bench, p = await _start(dut)
    clean = _random(bench, 2, p.rows + 1, p.cols)
    if p.longest_k <= _REACH:
        k = p.longest_k + 1

        def overlong(terms: int, end: int) -> Product:
            b = random_matrix(bench.rng, p.b, (terms, 1))
            b[p.longest_k :] = end
            return mesh_product(bench.params, random_matrix(bench.rng, p.a, (2, terms)), b)

        # Zeros past the limit may be a tree's padding, but not if they need a beat of their own.
        flagged = [overlong(k, 1), overlong(k + _terms(p), 0)]
        assert all(job.expected()["c"].user.all() for job in flagged)
        await bench.check([flagged[0], _random(bench, 2, k - 1, 1), overlong(k, 0), *flagged, clean], c=BURSTS)

    def zeros(lanes: int, *lengths: int) -> Beats:
        return Beats.join([Beats.packets(np.zeros((length, lanes), int)) for length in lengths])

    if p.dataflow == "os":
        cases = [([2], [1, 1], p.rows)]
    else:
        cases = [([2, 1], [p.rows + 1], 1), ([1, 2], [p.rows + 1], 2)]
        cases += [([p.depth + 1], [1], p.depth + 1)] * (p.depth <= _REACH)
    misframed = p.port("c").user_value(misframed=1)
    for a_lengths, b_lengths, beats in cases:
        bench.stall()
        bench.send({"a": zeros(_terms(p), *a_lengths), "b": zeros(p.port("b").lanes, *b_lengths)})
        outputs = await bench.receive({"c": beats}, patience=4 * (p.latency + p.min_period))
        assert outputs["c"].user[-1] & misframed, f"A in runs of {a_lengths} and B in {b_lengths} went unflagged"
        await bench.check([clean])
