"""`run vector`, and passes with unequal fields from Python."""

from pathlib import Path

import numpy as np
import pytest

import systolith
from systolith import Int, SystolithError
from systolith.cores.vector import load
from systolith.hdl.vector.params import VectorParams, VectorRunOptions
from systolith.sim.backends.choose import play
from systolith.sim.vector.framing import Pass, Program
from systolith.sim.vector.model import Partition


def uniform(bits, *shape):
    return np.random.default_rng(shape).integers(-(2 ** (bits - 1)), 2 ** (bits - 1), shape)


@pytest.mark.parametrize(
    "x_bits, w_bits, out_bits, m, k, n, peak",
    [
        (2, 2, 7, 40, 32, 18, 288),
        (8, 8, 21, 600, 21, 7, 24),
        (32, 31, 64, 3, 3, 2, 2),
        (1, 1, 6, 2, 70, 11, 640),
        (5, 11, None, 1, 100, 1, 24),
        (40, 9, None, 7, 4, 3, 1),
    ],
)
def test_products_are_exact_and_on_time(x_bits, w_bits, out_bits, m, k, n, peak):
    x, w = uniform(x_bits, m, k), uniform(w_bits, k, n)
    job = load(VectorParams, {}, [x, w], VectorRunOptions(x_bits=x_bits, w_bits=w_bits, out_bits=out_bits))
    recording = play(job, "verilator")
    assert recording.difference(job.expected()) is None
    assert np.array_equal(job.result(recording.outputs), x.astype(object) @ w.astype(object))
    assert np.array_equal(recording.schedule["y"], job.schedule()["y"])
    assert job.figures(x, None)["macs_per_cycle"] == peak


@pytest.mark.parametrize("on", ["model", "amaranth", "icarus"])
def test_every_back_end(on):
    x, w = uniform(2, 10, 5), uniform(2, 5, 3)
    assert np.array_equal(systolith.run("vector", x, w, on=on, word_bits=8, depth=8, x_bits=2, w_bits=2), x @ w)


def test_the_command(cli):
    x, w = uniform(8, 9, 20), uniform(8, 20, 4)
    np.save("x.npy", x)
    np.savetxt("w.csv", w, fmt="%d", delimiter=",")
    report = cli("run vector x.npy w.csv --x-bits 8 --w-bits 8 --out-bits 21 -o y.npy --json").json
    assert np.array_equal(np.load("y.npy"), x @ w)
    assert (report["matches_model"], report["macs"], report["macs_per_cycle"]) == (True, 720, 24)
    assert report["utilisation"] == 720 / (24 * report["cycles"])


def test_unsigned_arrays_and_vectors():
    x, w = np.full(9, 255, np.uint8), np.full((9, 2), 200, np.uint8)
    assert systolith.run("vector", x, w).tolist() == [459_000] * 2
    assert systolith.run("vector", w.T.astype(int), -np.ones(9, int), x_unsigned=True).tolist() == [-1800] * 2
    bits = np.eye(3, dtype=bool)
    assert np.array_equal(systolith.run("vector", bits, ~bits, x_bits=1, w_bits=1), ~bits)


def test_the_widest_operands():
    x = np.array([[2**64 - 1]], np.uint64)
    assert systolith.run("vector", x, [[3]], x_bits=64, wrap=True).tolist() == [[-3]]
    assert systolith.run("vector", [[1]], [[-(2**63)]], w_bits=64).tolist() == [[-(2**63)]]


def test_shift_and_saturation_follow_the_whole_sum():
    x, w = uniform(8, 30, 50), uniform(8, 50, 5)
    y, shifted = systolith.run("vector", x, w, shift=9, saturate_bits=8), np.floor(x @ w / 512 + 0.5)
    assert np.array_equal(y, shifted.clip(-128, 127))
    assert y.report["saturated"] == np.count_nonzero(y != shifted) > 0


def test_only_the_final_sum_has_to_fit():
    x = np.array([[100] * 8 + [-100] * 8 + [1]])
    assert systolith.run("vector", x, np.full((17, 1), 127), out_bits=8).tolist() == [[127]]


@pytest.mark.parametrize(
    "x, w, options, words",
    [
        ([[100, 100]], [[100], [100]], "--out-bits 12", ["20000", "--out-bits 16", "--wrap"]),
        ([[2**40]], [[2**40]], "--x-bits 42 --w-bits 42", ["82 bits", "narrow the operands"]),
        ([[5]], [[1]], "--x-bits 3", ["X (x.npy) has 5", "--x-bits 3 --x-unsigned"]),
        ([[1]], [[-300]], "", ["W (w.npy) has -300", "--w-bits 10"]),
        ([[1.5]], [[1]], "", ["not an integer"]),
        ([[1, 2]], [[1]], "", ["W needs 2 rows"]),
        ([[[1]]], [[1]], "", ["reshape"]),
        ([[1]], [[1]], "--out-bits 7", ["--out-bits 8", "--w-bits"]),
        ([[1]], [[1]], "--word-bits 16 --out-bits 21", ["--out-bits 21", "--word-bits"]),
        ([[1]], [[1]], "--word-bits 16 --shift 16", ["--shift", "15"]),
        (np.ones((2**15, 1), np.int8), np.ones((1, 2**15), np.int8), "", ["limit", "split X"]),
    ],
)
def test_bad_input_is_refused(cli, x, w, options, words):
    np.save("x.npy", x)
    np.save("w.npy", w)
    cli(f"run vector x.npy w.npy {options} -o y.npy").refused(*words)
    assert not Path("y.npy").exists()


def test_unequal_fields():
    partition = Partition(
        x=[Int(3), Int(13), Int(1, signed=False)], out_bits=[5, 20, 39], saturate_bits=[4, None, None]
    )
    w, x = [[2, 100, 10**9], [0, -7, 5], [1, 1, 1]], [[-4, 4000, 1], [3, -1, 1]]
    job = Program(VectorParams(), [Pass(partition=partition, w=w, x=x, u=[[0, 0, 0], [2, 2, 2]])])
    (y,) = job.result(play(job, "verilator").outputs)
    assert y.tolist() == [[-7, -28399, -3_999_979_999], [7, 310, 2_999_999_998]]


@pytest.mark.parametrize(
    "change, words",
    [
        ({"x": [[4]]}, "x has 4"),
        ({"w": [[1, 1]]}, "w has shape"),
        ({"resume": True}, "holds no sums"),
        ({"keep": True}, "not keep"),
        ({"partition": Partition(x=[Int(3)], out_bits=[65])}, "word of 64 bits"),
    ],
)
def test_bad_passes_are_refused(change, words):
    good = {"partition": Partition(x=[Int(3)], out_bits=[8]), "w": [[1]], "x": [[1]]}
    with pytest.raises(SystolithError, match=words):
        Program(VectorParams(), [Pass(**good | change)]).expected()
