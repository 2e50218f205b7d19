"""Seeded properties over parameters and shapes. The reference here is Python's own integers."""

from dataclasses import replace

import numpy as np
from hypothesis import given, reject, settings
from hypothesis import strategies as st

import systolith
from systolith import MeshParams, SystolithError
from systolith.cocotb_tests.systolic.products import random_operands
from systolith.sim.backends.choose import play
from systolith.sim.systolic.framing import mesh_product
from systolith.sim.systolic.model import matmul

BITS = st.one_of(st.integers(2, 9), st.integers(2, 32))
SHAPES = st.tuples(st.integers(1, 13), st.integers(1, 13), st.integers(1, 7))


@st.composite
def meshes(draw):
    dataflow, overflow = draw(st.sampled_from(["ws", "os"])), draw(st.sampled_from(["refuse", "saturate", "wrap"]))
    return MeshParams(
        rows=draw(st.integers(1, 6)),
        cols=draw(st.integers(1, 4)),
        dataflow=dataflow,
        multiplier=draw(st.sampled_from(["winograd"] * (dataflow == "ws") + ["auto", "plain", "lut"])),
        family=draw(st.sampled_from(["generic", "ecp5", "ice40", "gowin"])),
        depth=draw(st.integers(1, 20)),
        a_bits=draw(BITS),
        b_bits=draw(BITS),
        a_unsigned=draw(st.booleans()),
        b_unsigned=draw(st.booleans()),
        max_k=draw(st.sampled_from([13, 1, 2, 16, None])),
        overflow=overflow,
        acc_bits=draw(st.sampled_from([None, 90]) if overflow == "refuse" else st.integers(2, 70)),
    )


@st.composite
def mixed_meshes(draw):
    """Too few DSPs for the PEs. Winograd's corrections must have theirs."""
    params = replace(draw(meshes()), dataflow="ws", family=draw(st.sampled_from(["ecp5", "ice40", "gowin"])))
    try:
        return replace(params, max_dsps=draw(st.integers(1, max(1, params.dsp_blocks - 1))))
    except SystolithError:
        reject()


def reference(params, a, b):
    low, high = params.result.low, params.result.high
    sums = [[sum(x * y for x, y in zip(row, col, strict=True)) for col in b.T.tolist()] for row in a.tolist()]
    if params.overflow == "wrap":
        return [[(total - low) % (high - low + 1) + low for total in row] for row in sums]
    return [[max(low, min(total, high)) for total in row] for row in sums] if params.overflow == "saturate" else sums


@settings(max_examples=400)
@given(meshes(), SHAPES, st.integers(0, 99))
def test_the_model_is_exact(params, shape, seed):
    a, b = random_operands(np.random.default_rng(seed), params, *shape)
    assert matmul(params, a, b).tolist() == reference(params, a, b)


@settings(max_examples=80)
@given(meshes() | mixed_meshes(), SHAPES, st.integers(0, 99))
def test_the_rtl_is_right_and_on_time(params, shape, seed):
    a, b = random_operands(np.random.default_rng(seed), params, *shape)
    job = mesh_product(params, a, b)
    recording = play(job, "amaranth")
    assert recording.difference(job.expected()) is None
    assert job.result(recording.outputs).tolist() == reference(params, a, b)
    assert recording.schedule["c"].tolist() == job.schedule()["c"].tolist()


@settings(max_examples=6)
@given(meshes())
def test_the_bench_passes_at_any_parameters(params):
    assert systolith.verify(params, sim="icarus")["passed"]
