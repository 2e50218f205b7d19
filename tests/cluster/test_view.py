import numpy as np
import pytest
from amaranth.hdl import Mux

import systolith
from systolith.hdl.primitives.multiplier import Multipliers
from tests.view.test_page import SPILLING, browser, visit  # noqa: F401
from tests.view.test_show import TIMES

SMALL = {"rows": 2, "cols": 2, "block": 4, "lanes": 1}


@pytest.fixture(scope="module")
def view():
    return systolith.show("cluster", **SMALL)


def test_blocks_load_and_leave_while_the_cores_work(view):
    frames = [view.frame(cycle) for cycle in range(0, view.scene.cycles, 4)]
    assert any(f"A1,0 {TIMES} B0,1" in frame and "A1,1 █" in frame for frame in frames)
    assert any("4 of 4 cores busy" in frame and "C leaving" in frame for frame in frames)
    assert view.report["matches_model"] and sum(view.scene.busy) * SMALL["lanes"] == view.report["macs"]


def test_the_page(view, visit):  # noqa: F811
    page = visit(view.html())
    page.get_by_role("button", name="Step").click()
    assert page.inner_text("#caption").startswith(f"cycle {view.scene.stride},")
    page.get_by_role("button", name="core(1,0)").click()
    page.locator("tbody tr").last.click()
    assert f"A1,1 {TIMES} B1,2" in page.get_by_role("button", name="core(1,0)").text_content()
    assert page.evaluate(SPILLING) == []


def test_ragged_floats_on_a_cascade_behind_axi():
    a, b = np.arange(15.0).reshape(3, 5), np.ones((5, 1))
    view = systolith.show("cluster", a, b, rows=1, cols=1, block=2, lanes=1, cascade=2, axi_bits=32, format="fp16")
    assert view.report["matches_model"] and np.array_equal(view.result, a @ b)


def test_a_wrong_sum_is_traced_to_its_core(monkeypatch):
    multiply = Multipliers.multiply

    def faulty(self, a, b, name):
        right = multiply(self, a, b, name)
        return Mux(right == 35, 36, right)

    monkeypatch.setattr(Multipliers, "multiply", faulty)
    a, b = np.ones((5, 2), int), np.ones((2, 3), int)
    a[4, 1], b[1, 2] = 5, 7
    fault = systolith.show("cluster", a, b, **SMALL).report["fault"]
    assert (fault["where"], fault["error"]) == ("core(1,0)", "the sum for C[4,2] is 37, expected 36")


def test_too_large_a_run_is_refused(cli):
    cli("show cluster --block 32").refused("20000 cycles", "run")
