from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from systolith import MeshParams, PEParams
from systolith.boards.clocks import pll_at_most
from systolith.hdl.shell.params import Feed
from systolith.sim import selftest
from systolith.sim.systolic.framing import drawn_product, mesh_product


def plan(params):
    return selftest.plan(params, partial(drawn_product, params))


@pytest.mark.parametrize(
    "params, on",
    [
        (MeshParams(family="ecp5"), "icarus"),
        (MeshParams(rows=3, cols=2, dataflow="os", a_bits=5, b_unsigned=True), "amaranth"),
        (MeshParams(rows=3, cols=1, max_k=2, depth=1, a_bits=32, b_bits=32), "amaranth"),
        (PEParams(a_bits=2, b_bits=2), "amaranth"),
    ],
)
def test_the_self_test_passes(params, on):
    assert selftest.passes(plan(params), on)


def test_the_self_test_fails_on_wrong_or_missing_results():
    test = plan(MeshParams(rows=2, cols=2))
    assert not selftest.passes(replace(test, tested=replace(test.tested, a_unsigned=True)), "amaranth")
    assert not selftest.passes(replace(test, cycles=test.cycles // 2), "amaranth")


def test_the_prbs_is_prbs_31():
    bits = selftest.prbs_bits(3, 500)
    assert (bits[31:] == bits[:-31] ^ bits[3:-28]).all() and 200 < bits.sum() < 300


def test_a_job_that_is_not_the_drawn_one_comes_from_a_rom():
    params = MeshParams(rows=2, cols=2)
    test = selftest.plan(params, lambda draw: mesh_product(params, np.arange(6).reshape(2, 3), draw("b", 3)))
    stored, drawn = test.feeds
    assert isinstance(stored, bytes) and isinstance(drawn, Feed) and selftest.passes(test, "amaranth")
    assert not selftest.passes(replace(test, feeds=(b"\7" + stored[1:], drawn)), "amaranth")


@pytest.mark.parametrize(
    "family, reference, wanted, got",
    [
        ("ecp5", 25, 200, 200),
        ("ecp5", 25, 190, 187.5),
        ("ice40", 12, 48, 48),
        ("ice40", 12, 40, 39.75),
        ("gowin", 27, 100, 99),
        ("ecp5", 100, 190, 175),
    ],
)
def test_the_pll_never_runs_fast(family, reference, wanted, got):
    assert pll_at_most(family, reference, wanted).mhz == got


@pytest.mark.parametrize("board, magic", [("ulx3s-12f", b"\xff\xff\xbd\xb3"), ("icebreaker", b"\x7e\xaa\x99\x7e")])
def test_a_bitstream_that_meets_its_clock(cli, board, magic):
    report = cli(f"build pe --max-k 64 --board {board} -o out --json").json
    assert magic in Path(report["bitstream"]).read_bytes()[:100]
    assert report["clock_mhz"] <= report["fmax_mhz"] and report["dsps"] == 1
    assert f"PASS at {report['clock_mhz']:.2f} MHz" in Path(report["log"]).read_text()


def test_a_missed_clock_is_status_1_and_no_bitstream(cli):
    ended = cli("build pe --max-k 64 --board icebreaker -o out --clock-mhz 100")
    assert ended.status == 1 and "lower --clock-mhz" in ended.err and not Path("out").exists()
