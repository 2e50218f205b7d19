import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import systolith
from systolith import ChainParams, MeshParams, TreeParams
from systolith.sim.systolic.framing import mesh_product
from systolith.sim.systolic.roofline import cost
from systolith.sim.trace import record

SIZES = st.integers(1, 6)
FAMILIES = st.sampled_from(["generic", "ecp5"])
DEPTHS = st.integers(1, 12)


@pytest.mark.parametrize(
    "cores",
    [
        st.builds(ChainParams, size=SIZES, family=FAMILIES),
        st.builds(TreeParams, size=SIZES, family=FAMILIES, depth=DEPTHS),
        st.builds(TreeParams, size=SIZES, family=FAMILIES, vector=st.just("broadcast")),
        st.builds(MeshParams, rows=SIZES, cols=st.integers(1, 3), family=FAMILIES, depth=DEPTHS),
        st.builds(MeshParams, rows=SIZES, cols=st.integers(1, 3), family=FAMILIES, dataflow=st.just("os")),
    ],
    ids=["chain", "tree held", "tree broadcast", "mesh ws", "mesh os"],
)
@settings(max_examples=12)
@given(data=st.data(), m=st.integers(1, 15), k=st.integers(1, 14), n=st.integers(1, 4))
def test_every_formula_equals_the_count_in_the_rtl(cores, data, m, k, n):
    job = mesh_product(data.draw(cores), np.ones((m, k)), np.ones((k, n)))
    trace, formula = record(job), cost(job.tiling, bandwidth=1)
    # Every operand is 1 and padding is 0, so the beats that the core took add up to its reads.
    reads = [beats.data[: len(trace.handshakes[name])].sum() for name, beats in job.inputs().items()]
    counted = [trace.recording.cycles, trace.recording.schedule["c"][0], *reads]
    assert [formula[key] for key in ("cycles", "latency", "a_reads", "b_reads")] == counted


def test_the_printed_parameters_run_in_the_reported_cycles(cli):
    np.save("A.npy", np.ones((7, 11)))
    np.save("B.npy", np.ones((11, 2)))
    cores = cli("compare 7 11 2 --multipliers 6 --family ecp5 --json").json["cores"]
    assert list(cores) == ["chain", "tree", "mesh ws", "mesh os", "cluster"]
    for core in cores.values():
        ran = cli(f"run {core['parameters']} A.npy B.npy --on amaranth --json").json
        assert (ran["cycles"], ran["utilisation"], ran["macs_per_cycle"]) == (core["cycles"], core["utilisation"], 6)


def test_a_cluster_that_cannot_do_the_product_is_left_out(cli):
    assert "cluster  is left out: its --a-bits" in cli("compare 4 4 4 --a-bits 16").out
    assert list(systolith.compare(4, 70000, 4, a_bits=4, b_bits=4, acc_bits=32)["left_out"]) == ["cluster"]


def test_bandwidth_decides_the_bound():
    def chain(bandwidth):
        return systolith.compare(64, 32, 1, multipliers=8, bandwidth=bandwidth)["cores"]["chain"]

    # A once, x once for each of 8 passes, and 64 results of four bytes.
    assert chain(2)["bytes"] == 64 * 32 + 8 * 32 + 64 * 4 == 2 * chain(2)["cycles_with_memory"]
    assert (chain(2)["bound"], chain(16)["bound"]) == ("memory", "compute")
    assert chain(16)["cycles_with_memory"] == chain(16)["cycles"]


def test_a_matrix_favours_a_mesh_and_a_dot_product_a_broadcast_tree():
    assert systolith.compare(256, 256, 256)["fastest"] == "mesh ws"
    report = systolith.compare(1, 4096, 1, bandwidth=1000)
    assert report["fastest"] == "tree" and "--vector broadcast" in report["cores"]["tree"]["parameters"]


def test_any_multipliers_make_a_mesh_and_any_shape_an_answer():
    sizes = {
        n: systolith.compare(2**32, 2**32, 2**32, multipliers=n)["cores"]["mesh os"]["size"] for n in range(1, 257)
    }
    assert all(0.8 * n <= rows * cols <= n for n, (rows, cols) in sizes.items())
    assert [sizes[n] for n in (1, 31, 32, 256)] == [[1, 1], [5, 6], [4, 8], [16, 16]]


def test_the_table_and_the_plot(cli):
    ended = cli("compare 512 512 1 -o roof.svg")
    rows = {line.strip().split("  ")[0]: line.split()[-5:-1] for line in ended.out.splitlines()}
    assert rows["bound by"] == ["memory", "memory", "compute", "compute"] and rows["reads of A"] == ["262,144"] * 4
    assert "chain: memory-bound" in Path("roof.svg").read_text()


@pytest.mark.parametrize(
    "line, words",
    [
        ("0 1 1", ["systolith: M must", "1 to"]),
        ("4 4", ["N"]),
        ("4 4 4 --multipliers 257", ["--multipliers", "1 to 256"]),
        ("4 4 4 --bandwidth 0", ["--bandwidth", "bytes a cycle"]),
        ("4 4 4 --bandwidth nan", ["--bandwidth"]),
        ("4 40 4 --acc-bits 20", ["31 terms", "--acc-bits"]),
        ("4 4 4 -o roof.doc", [".png"]),
    ],
)
def test_refusals(cli, line, words):
    cli(f"compare {line}").refused(*words)
    assert not list(Path().iterdir())


def test_without_matplotlib_only_the_plot_is_refused(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    cli("compare 4 4 4 -o roof.png").refused("matplotlib", "plot")
    assert cli("compare 4 4 4").status == 0 and not Path("roof.png").exists()
