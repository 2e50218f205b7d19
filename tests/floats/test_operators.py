"""The floating-point operators against NumPy, bit for bit."""

import numpy as np
import pytest

from systolith.hdl.floats.format import BF16, FORMATS, FP32
from systolith.hdl.floats.rig import OperatorParams
from systolith.sim.backends.choose import simulate
from systolith.sim.backends.recording import Stimulus
from systolith.sim.beats import Beats
from systolith.sim.floats import cases, model
from systolith.sim.floats.convert import from_bits, nearest, result_bits, to_bits


def check(params, on, rng, count, keep=slice(None)):
    lanes, expected = [], []
    for operator in params.operators:
        kind = FORMATS.get(operator, FP32)
        a, b = (x[keep] for x in cases.pairs(rng, kind, count, adding=operator == "add"))
        arithmetic = model.add if operator == "add" else model.multiply
        lanes += [a, b]
        expected.append(result_bits(arithmetic(from_bits(a, kind), from_bits(b, kind))))
    beats = Beats.packets(np.stack(lanes, axis=1))
    recording = simulate(Stimulus(params, {"pairs": beats}, {"results": len(beats)}, len(beats) + 100), on)
    assert recording.cycles == len(beats) + max(params.latencies)
    for lane, (operator, want) in enumerate(zip(params.operators, expected, strict=True)):
        got = recording.outputs["results"].data[:, lane]
        wrong = np.flatnonzero(got != want)
        shown = [[f"{x[i]:08x}" for x in (*lanes[2 * lane : 2 * lane + 2], got, want)] for i in wrong[:3]]
        assert not len(wrong), f"{operator}: {len(wrong)} wrong; a, b, result, expected: {shown}"


def test_ten_million_pairs_for_each_operator():
    rng = np.random.default_rng(0)
    for _ in range(10):
        check(OperatorParams(family="ecp5"), "verilator", rng, 1_000_000)


@pytest.mark.parametrize("options", [{}, {"family": "ice40"}, {"family": "gowin"}, {"lut": True}], ids=str)
def test_every_kind_of_multiplier(options):
    params = OperatorParams(operators=tuple(FORMATS), **options)
    check(params, "icarus", np.random.default_rng(1), 60_000, slice(None, None, 149))


@pytest.mark.parametrize("adding", [False, True])
def test_the_pairs_reach_every_kind_of_result(adding):
    a, b = (from_bits(x[50_000:]) for x in cases.pairs(np.random.default_rng(0), FP32, 250_000, adding=adding))
    with np.errstate(all="ignore"):
        exact = a.astype(float) + b if adding else a.astype(float) * b
        result = exact.astype(np.float32)
        kinds = {
            "tie": abs(exact - result) == abs(np.spacing(result)).astype(float) / 2,
            "subnormal": (result != 0) & (abs(result) < np.finfo(np.float32).tiny),
            "overflow": np.isinf(result) & np.isfinite(exact),
            "vanished": (result == 0) & (a != 0) & (b != 0),
            "nan": np.isnan(result),
        }
    assert not [name for name, found in kinds.items() if found.sum() < 100]


def test_bf16_is_rounded_once():
    just_over_a_tie = 1 + 2.0**-8 + 2.0**-40
    values = np.array([just_over_a_tie, 1 + 2.0**-8, 1 + 3 * 2.0**-8, 2.0**-134, 2.0**-134 * 1.0000000001, -0.0, 1e39])
    assert to_bits(values, BF16).tolist() == [0x3F81, 0x3F80, 0x3F82, 0, 1, 0x8000, 0x7F80]
    assert np.isnan(nearest(np.array([np.nan]), BF16)).all()
