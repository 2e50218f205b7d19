"""The bench, proof that it can fail, the self-test, and the parameters."""

from pathlib import Path

import pytest

import systolith
from systolith.cocotb_tests.brief import Brief
from systolith.cocotb_tests.launch import run_bench
from systolith.hdl.stream.axis import AxisTop
from systolith.hdl.vector import core, fields
from systolith.hdl.vector.params import VectorParams
from systolith.host.identity import shell_for
from systolith.registry import CORES
from systolith.sim import selftest
from systolith.toolchain.sources import TOP
from systolith.toolchain.verilog import convert

TINY = VectorParams(word_bits=8, depth=8)


def test_bench():
    assert len(systolith.verify("vector", word_bits=12, depth=32, family="ecp5", sim="icarus")["tests"]) == 9


@pytest.mark.parametrize(
    "owner, name, fault, failing",
    [
        (fields, "doubled", lambda word, tops: word.shift_left(1)[:-1], "random_partitions"),
        (core, "KEEP_CYCLES", 5, "kept_sums"),
    ],
    ids=["a carry that crosses", "a sum resumed too soon"],
)
def test_the_bench_catches(owner, name, fault, failing, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, fault)
        sources = {"core.v": convert(AxisTop(TINY), TOP)}
    outcome, _ = run_bench(CORES["vector"].bench_module, Brief(params=TINY), "icarus", sources)
    assert outcome.tests[failing] and not outcome.tests["full_queue"]


def test_the_self_test_passes():
    assert selftest.passes(shell_for(TINY, 8_000_000, board="virtual", baud=1_000_000), "icarus")


def test_a_core_that_does_not_fit_gets_a_narrower_word():
    assert VectorParams().smaller(0.25) == VectorParams(word_bits=32)
    assert TINY.smaller(0.5) is None


@pytest.mark.parametrize(
    "options, words",
    [("--word-bits 30", ["multiple of 4", "32"]), ("--word-bits 128", ["8 to 64"]), ("--depth 100", ["128"])],
)
def test_impossible_parameters_are_refused(cli, options, words):
    cli(f"generate vector {options} -o out").refused(*words)
    assert not Path("out").exists()
