"""What `show` draws, and what it refuses."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import systolith
from systolith.cocotb_tests.systolic.products import random_operands
from systolith.hdl.stream import queue
from systolith.hdl.systolic import results
from tests.systolic.test_line import lines
from tests.systolic.test_properties import meshes, reference

TIMES = "\N{MULTIPLICATION SIGN}"


def listing(view, title):
    return next(
        [cells for *_, cells in b.listing.rows] for b in view.scene.boxes if b.listing and b.listing.title == title
    )


def test_the_seeded_tree_gives_25_and_then_23():
    random = np.random.RandomState(42)
    a, b, v = (random.randint(1, 5, shape) for shape in [(4, 4), (4, 4), (4, 1)])
    view = systolith.show("tree", a, v, size=4)
    (first, *_, top), (second, *_, next_top) = listing(view, "adder 0 of level 2")[:2]
    assert (top, next_top, int(second) - int(first)) == ("25", "23", 1)
    assert view.result[:2].tolist() == [[25], [23]] and "[ 25]" in view.frame(int(first))
    assert systolith.show("tree").result.tolist() == view.result.ravel().tolist()
    assert systolith.show("mesh").result.tolist() == (a @ b).tolist()


def test_the_chain_hands_x_on_and_its_passes_overlap():
    view = systolith.show("chain", np.ones((6, 3)), [5, 6, 7], size=3)
    first, last = listing(view, "PE 0"), listing(view, "PE 2")
    assert [row[3] for row in first] == [row[3] for row in last] == [f"1{TIMES}{x}" for x in (5, 6, 7)] * 2
    start = int(first[0][0])
    assert [[int(row[0]) - start for row in rows] for rows in (first, last)] == [[*range(6)], [*range(2, 8)]]


def test_operands_wait_in_a_skew_with_bubbles_as_dots():
    view = systolith.show("mesh", [[1, 2], [3, 4]], [[5, 6], [7, 8]], rows=2, cols=2, dataflow="os")
    before = int(listing(view, "PE(0,0)")[0][0]) - 1
    rows = [line.split("─")[0].split() for line in view.frame(before).splitlines() if "─" in line]
    assert rows == [list("···21"), list("··43·")]
    assert f"┌2{TIMES}7┐─┌1{TIMES}6┐" in view.frame(before + 2) and "└ 19┘ └ 6 ┘" in view.frame(before + 2)


@settings(max_examples=40)
@given(
    st.one_of(meshes().filter(lambda mesh: mesh.multiplier != "winograd"), lines()),
    st.tuples(st.integers(1, 7), st.integers(1, 11), st.integers(1, 3)),
)
def test_any_core_is_drawn_true_and_without_overlaps(params, shape):
    a, b = random_operands(np.random.default_rng(0), params, *shape)
    view = systolith.show(params, a, b)
    assert view.report["fault"] is None and view.result.tolist() == reference(params, a, b)
    assert sum(view.scene.busy) == a.size * b.shape[1]
    places = [(box.x + x, box.y + y) for box in view.scene.boxes for x, y in np.ndindex(box.width, box.height)]
    assert len(set(places)) == len(places) and min(map(min, places)) == 0
    for box in view.scene.boxes:
        assert all(len(line) <= box.width - 2 * bool(box.listing) for _, look in box.track for line in look.lines)


@pytest.mark.parametrize(
    "line, pe, title, product",
    [
        ("mesh --dataflow os", "pe_1_2", "PE(1,2)", 8),
        ("mesh", "pe_2_1", "PE(2,1)", 6),
        ("chain", "pe_2_0", "PE 2", 6),
        ("tree", "pe_1", "PE 1", 4),
    ],
)
def test_a_wrong_result_is_shown_where_it_starts(cli, break_pe, line, pe, title, product):
    core, *dataflow = line.split()
    healthy = listing(systolith.show(core, **{"dataflow": "os"} if dataflow else {}), title)
    cycle, *_, total = next(row for row in healthy if np.prod([*map(int, row[3].split(TIMES))]) == product)
    assert cycle != healthy[0][0]
    break_pe(pe, product)
    error = f"the sum is {int(total) + 1}, expected {total}"
    ended = cli(f"show {line} --json -o wrong.html")
    assert ended.status == 1 and ended.json["fault"] == {"where": title, "cycle": int(cycle), "error": error}
    assert error in Path("wrong.html").read_text()
    frames = re.split(r"(?m)^.*: cycle \d+,.*$", cli(f"show {line}").out)[1:]
    assert next(n for n, frame in enumerate(frames) if "!" in frame) == int(cycle)


def test_a_fault_after_the_last_pe_is_shown_at_the_output(monkeypatch):
    monkeypatch.setattr(results, "saturate", lambda value, kind: value)
    fault = systolith.show("tree", acc_bits=5, overflow="saturate").report["fault"]
    assert (fault["where"], fault["error"]) == ("the output", "y[0] is -7, expected 15")


def test_results_that_never_come_are_a_fault(monkeypatch):
    tokens = queue.tokens
    monkeypatch.setattr(
        queue, "tokens", lambda m, **kw: tokens(m, **kw | ({"give": 0} if kw["name"] == "stored" else {}))
    )
    assert systolith.show("chain").report["fault"]["error"] == "y[0] is none, expected 25"


def test_piped_output_is_one_plain_frame_for_each_cycle_of_the_run(cli):
    np.save("A.npy", [[-1, 2, 3]])
    np.save("x.npy", [4, -5, 6])
    out, cycles = cli("show tree A.npy x.npy").out, cli("run tree A.npy x.npy --on amaranth --json").json["cycles"]
    assert re.findall(r": cycle (\d+),", out) == [str(cycle) for cycle in range(cycles)]
    assert "\x1b" not in out and f"2{TIMES}-5" in out and "level 3" in out


@pytest.mark.parametrize(
    "line, words",
    [
        ("pe", ["cannot draw pe", "mesh, chain, tree"]),
        ("mesh --multiplier winograd", ["--multiplier plain"]),
        ("mesh A.npy", ["A and B"]),
        ("mesh A.npy missing.npy", ["no file missing.npy"]),
        ("mesh A.npy A.npy", ["64 rows or columns", "65"]),
        ("mesh --rows 64 --cols 17", ["1024 PEs"]),
        ("mesh --rows 64 --cols 1 --depth 1", ["5000 cycles"]),
        ("mesh --rows 64 --cols 16", ["300000 PE-cycles"]),
        ("tree --seed -1", ["--seed"]),
        ("tree -o A.npy", [".html"]),
    ],
)
def test_refusals(cli, line, words):
    np.save("A.npy", np.ones((65, 65)))
    cli(f"show {line}" + " -o page.html" * ("-o" not in line.split())).refused(*words)
    assert [path.name for path in Path().iterdir()] == ["A.npy"]
