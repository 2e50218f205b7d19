from pathlib import Path

import numpy as np
import pytest

import systolith
from systolith.sim.systolic import framing
from systolith.toolchain import simulators

A, B = np.array([[1, 2], [3, 4]]), np.array([[5, 6], [7, 8]])
SMALL = "--rows 2 --cols 2 --on amaranth"


@pytest.fixture(autouse=True)
def operands(cli):
    np.save("A.npy", A)
    np.save("B.npy", B)


def test_run_reports_what_scripts_rely_on(cli):
    report = cli(f"run mesh A.npy B.npy -o C.npy --json {SMALL}").json
    assert np.load("C.npy").tolist() == [[19, 22], [43, 50]] and np.load("C.npy").dtype == np.int32
    assert (report["macs"], report["macs_per_cycle"], report["matches_model"]) == (8, 4, True)
    assert report["utilisation"] == 2 / report["cycles"]


def test_uint8_is_unsigned_without_being_told(cli):
    np.save("A.npy", np.full((1, 2), 255, np.uint8))
    assert cli(f"run mesh A.npy B.npy -o C.csv {SMALL}").status == 0
    assert Path("C.csv").read_text() == "3060,3570\n"


def test_results_past_64_bits_go_to_csv_only(cli):
    np.save("A.npy", np.full(5, -(2**31)))
    wide = "run pe A.npy A.npy --a-bits 32 --b-bits 32 --on amaranth -o"
    cli(wide, "C.npy").refused("64 bits", ".csv")
    assert cli(wide, "C.csv").status == 0 and int(Path("C.csv").read_text()) == 5 * 2**62


@pytest.mark.parametrize(
    "a, words",
    [
        (np.ones((2, 3)), ["(2, 3)", "(2, 2)"]),
        (np.array([[1, 200]]), ["200 at [0, 1]", "--a-bits 8 --a-unsigned"]),
        (np.array([[-129, 0]]), ["-129", "--a-bits 9"]),
        (np.array([[2**64 - 1, 0]], np.uint64), ["18446744073709551615"]),
        (np.array([[1, 0.5]]), ["0.5", "not an integer"]),
        (np.array([[1, np.nan]]), ["nan"]),
        (np.array([[1j, 1]]), ["complex"]),
        (np.array([["1", "2"]]), ["give integers"]),
        (np.zeros((0, 2)), ["empty"]),
        (np.zeros((2, 2, 2)), ["(2, 2, 2)"]),
        (np.array(3), ["shape ()"]),
    ],
)
def test_bad_operands_leave_the_output_alone(cli, a, words):
    np.save("A.npy", a)
    Path("C.npy").write_text("precious")
    cli("run mesh A.npy B.npy -o C.npy").refused("A.npy", *words)
    assert Path("C.npy").read_text() == "precious"


@pytest.mark.parametrize(
    "line, words",
    [
        ("run mesh A.npy missing.npy", ["no file missing.npy"]),
        ("run mesh A.npy", ["B"]),
        ("run mesh A.npy B.npy -o A.npy", ["is an input"]),
        ("run mesh A.npy B.npy -o C.dat", [".npy or .csv"]),
        ("run mesh A.npy B.npy -o A.npy/C.npy", ["not a folder"]),
        ("run mesh A.npy B.npy --on abacus", ["abacus", "verilator"]),
        ("run mesh A.npy B.npy --max-k 1", ["2 terms", "--max-k 2"]),
        ("run mesh A.npy B.npy --acc-bits 16", ["17 bits", "--acc-bits 17"]),
        ("generate mesh -o out --rows 65", ["--rows", "1 to 64"]),
        ("generate mesh -o out --rows many", ["many"]),
        ("generate mesh -o out --acc-bits 24 --max-k 65536", ["32 bits"]),
        ("generate mesh -o out --dataflow os --multiplier winograd", ["weight-stationary"]),
        ("generate mesh -o out --name 8x8", ["not a Verilog identifier"]),
        ("generate mesh -o out --name wire", ["keyword"]),
        ("generate grid -o out", ["grid"]),
        ("synth mesh --device xc7", ["ecp5-85f"]),
        ("synth mesh --device ecp5-85f --family ice40", ["--family ice40"]),
        ("build mesh --board arty -o out", ["ulx3s-85f"]),
        ("build pe --board icebreaker -o out --clock-mhz 1", ["16 to 275"]),
    ],
)
def test_refusals(cli, line, words):
    cli(line).refused(*words)
    assert sorted(path.name for path in Path().iterdir()) == ["A.npy", "B.npy"]


def test_without_other_simulators_run_uses_amaranths_and_verify_refuses(cli, monkeypatch):
    monkeypatch.setenv("SYSTOLITH_TOOLS", "nowhere")
    monkeypatch.setenv("PATH", "")
    assert cli("run pe A.npy B.npy --json").json["on"] == "amaranth"
    assert cli("tools --json").json["verilator"] is None
    cli("verify pe").refused("icarus", "systolith tools install")
    cli("run pe A.npy B.npy --on verilator").refused("verilator", "systolith tools install")
    cli("build pe --board icebreaker -o out --program").refused("openFPGALoader")


def test_tools_finds_both_simulators(cli):
    report = cli("tools install --json").json
    assert all(report[name].startswith(simulators.require(name).version) for name in ("icarus", "verilator"))


def test_a_mismatch_is_status_1_and_writes_nothing(cli, monkeypatch):
    monkeypatch.setattr(framing, "matmul", lambda params, a, b: a @ b + 1)
    ended = cli(f"run mesh A.npy B.npy -o C.npy --json {SMALL}")
    assert (ended.status, ended.json["matches_model"]) == (1, False)
    assert "beat 0 is [19, 22]" in ended.err and not Path("C.npy").exists()


def test_the_python_api_takes_and_returns_arrays():
    c = systolith.run(systolith.MeshParams(rows=2), A.tolist(), B[:, 0], cols=np.int8(3), on="amaranth")
    assert isinstance(c, np.ndarray) and c.tolist() == [19, 43] and c.report["macs_per_cycle"] == 6
    assert type(c + 1) is np.ndarray and c.sum() == 62
    with pytest.raises(systolith.SystolithError, match="is it rows"):
        systolith.run("mesh", A, B, row=2)
