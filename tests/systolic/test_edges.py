import pytest

from systolith import MeshParams, TreeParams
from systolith.cocotb_tests.brief import Brief
from systolith.cocotb_tests.launch import run_bench


@pytest.mark.parametrize(
    "params", [MeshParams(rows=3, cols=2, multiplier="winograd", depth=16), TreeParams(size=2)], ids=["mesh", "tree"]
)
def test_inputs_that_the_framing_never_makes(params):
    outcome, _ = run_bench("systolith.cocotb_tests.systolic.edges", Brief(params=params), "icarus")
    assert outcome.passed, outcome.tests
