import csv
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster
from hypothesis import given
from hypothesis import strategies as st

import systolith
from systolith.cli.sweep import parse_list
from systolith.registry import CORES
from systolith.sweeps import pools
from systolith.sweeps.pareto import Design, designs_of, front
from systolith.sweeps.points import Point, points_of
from systolith.toolchain.cache import cache_root

TINY = {"a_bits": 2, "b_bits": 2, "max_k": 2, "device": "ice40-up5k"}
LINE = "sweep pe --a-bits 2 --b-bits 2 --max-k 2 --device ice40-up5k"


@pytest.fixture(autouse=True)
def no_earlier_sweep(tmp_path_factory, monkeypatch):
    """The tools' own results are still shared, which is all that makes a repeated point cheap."""
    cache = tmp_path_factory.mktemp("cache")
    for kind in ("warm", "verilog", "yosys", "nextpnr"):
        (cache_root() / kind).mkdir(parents=True, exist_ok=True)
        (cache / kind).symlink_to(cache_root() / kind)
    monkeypatch.setenv("SYSTOLITH_CACHE", str(cache))


@pytest.mark.filterwarnings("error::UserWarning")
def test_table_csv_and_plot_with_points_that_fail(cli):
    line = f"{LINE} --multiplier lut,plain abacus --family ice40,ecp5 -o é/t.csv --plot é/p.svg"
    ended = cli(line)
    assert ended.status == 0 and "6 points, 0 from the cache, 4 failed" in ended.out
    assert "cannot be built for ice40-up5k" in ended.out and "not 'abacus'" in ended.out
    rows = [row for row in csv.DictReader(Path("é/t.csv").read_text().splitlines()) if not row["error"]]
    assert [(row["multiplier"], row["dsps"]) for row in rows] == [("lut", "0"), ("plain", "1")]
    alone = systolith.synth("pe", multiplier="lut", **TINY)
    assert [float(rows[0][key]) for key in ("luts", "fmax_mhz", "peak_gmac_per_s")] == [
        alone[key] for key in ("luts", "fmax_mhz", "peak_gmac_per_s")
    ]
    assert rows[0]["pareto"] == "True" and "multiplier lut" in Path("é/p.svg").read_text()
    assert cli(line, "--json").json["cached"] == 2


def test_an_interrupted_sweep_resumes(tmp_path):
    command = [sys.executable, "-m", "systolith", *f"{LINE} --multiplier lut --seed 1,2 -j 1 -o t.csv".split()]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, process_group=0) as sweep:
        next(line for line in sweep.stderr if line.startswith("[1/2]"))
        sweep.send_signal(signal.SIGTERM)
        assert sweep.wait() == 130 and not list(tmp_path.iterdir())
    with pytest.raises(ProcessLookupError):
        os.killpg(sweep.pid, 0)
    report = systolith.sweep("pe", multiplier="lut", seed=np.arange(1, 3), **TINY)
    assert (report["cached"], report["failed"], [point["seed"] for point in report["points"]]) == (1, 0, [1, 2])


def test_a_dask_cluster_gives_the_same_figures(cli):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        report = cli(f"{LINE} --multiplier lut --seed 1 2 --json --scheduler {cluster.scheduler_address}").json
        assert cluster.scheduler.n_tasks == 2
    alone = [systolith.synth("pe", multiplier="lut", seed=seed, **TINY)["nextpnr_mhz"] for seed in (1, 2)]
    assert [point["nextpnr_mhz"] for point in report["points"]] == alone


def test_a_scheduler_that_does_not_answer(cli, monkeypatch):
    monkeypatch.setattr(pools, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        cli(f"{LINE} --scheduler 127.0.0.1:{deaf.getsockname()[1]}").refused("no Dask scheduler answers")


def test_a_slow_point_a_crash_and_a_worker_of_another_version():
    with pytest.raises(systolith.SystolithError, match=r"not routed in .* --timeout"):
        systolith.sweep("pe", timeout=1e-4, **TINY)
    assert "another version" in pools.measure_apart(Point("pe", {}, "ice40-up5k", 1), "other", 5)["error"]
    crash = pools.measure_apart(Point("pe", None, "ice40-up5k", 1), pools.flow_digest(), 5)
    assert "ended early (AttributeError" in crash["error"]


@pytest.mark.parametrize(
    "more, words",
    [
        ("--acc-bits many", ["--acc-bits takes integers", "many"]),
        ("--acc-bits", ["no values"]),
        ("--acc-bits 0,1", ["no point", "2 to 256"]),
        ("--a-unsigned maybe", ["yes or no"]),
        ("--device xc7", ["ecp5-85f"]),
        ("--seed -1", ["--seed"]),
        ("--jobs 0", ["--jobs"]),
        ("--timeout 0", ["--timeout"]),
        ("-o table.xls", [".csv"]),
        ("--plot front.gif", [".png"]),
        (f"--seed {' '.join(map(str, range(101)))} --acc-bits {' '.join(map(str, range(100)))}", ["10100 points"]),
    ],
    ids=range(11),
)
def test_refusals(cli, more, words):
    cli(f"{LINE} {more}").refused(*words)


@pytest.mark.parametrize("core", CORES)
def test_every_core_can_be_swept(cli, core):
    assert "--scheduler" in cli(f"sweep {core} --help").out
    (point,) = points_of(core, {}, "ecp5-85f", 1)
    assert point.params() == CORES[core].params(family="ecp5")


def test_lists_of_each_kind():
    assert parse_list("x", bool, []) == [True] and parse_list("x", bool, ["no,yes"]) == [False, True]
    assert parse_list("x", int | None, ["8,", "default", "9"]) == [8, None, 9]
    assert parse_list("x", str | None, ["0110,1110"]) == ["0110", "1110"]


def test_a_design_stands_by_its_median_seed():
    points = points_of("pe", {}, "ecp5-85f", [1, 2, 3, 4])
    results = [{"nextpnr_mhz": f, "fmax_mhz": f, "luts": 9, "dsps": 1, "rates": {"r": f / 2}} for f in (200, 100, 160)]
    (design,) = designs_of(points, [*results, {"error": "lost"}])
    assert (design.index, design.throughput, design.spread) == (2, 80, (50, 100))


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), max_size=12))
def test_the_front_is_what_nothing_beats(triples):
    common = {"given": {}, "device": "d", "unit": "u", "spread": (0, 0)}
    designs = [Design(index=i, throughput=-t, luts=x, dsps=y, **common) for i, (t, x, y) in enumerate(triples)]
    beaten = {
        i for i, mine in enumerate(triples) for other in triples if other != mine and all(np.less_equal(other, mine))
    }
    assert {design.index for design in front(designs)} == set(range(len(triples))) - beaten
