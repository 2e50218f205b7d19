"""Two runs at once, Ctrl-C, a kill, a full disk and awkward names leave nothing that a later run would trust."""

import csv
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import systolith
from systolith.files.output import csv_text
from systolith.toolchain import simulators
from systolith.toolchain.cache import cache_root, cached
from systolith.toolchain.process import run_tool
from tests.network.onnx_models import Graph

GENERATE = [sys.executable, "-m", "systolith", "generate", "pe", "--max-k", "2", "-o"]

# Stands in for a tool: it starts a file, says so, and would take a minute to finish.
SLOW_BUILD = """
import sys
import systolith
from systolith.cli import main
from systolith.toolchain import simulators
from systolith.toolchain.cache import cached
from systolith.toolchain.process import run_tool

# The tool overfills its pipe, so its mark comes only once its output is being read.
tool = ["sh", "-c", 'seq 50000; echo half > file; echo $$ > "$0.new"; mv "$0.new" "$0"; exec sleep 60', sys.argv[1]]
systolith.tools = lambda install: cached("kind", [1], lambda work: run_tool("tool", tool, cwd=work))
main(["tools"])
"""


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    systolith.generate("pe", folder, max_k=2)
    return contents(folder)


@pytest.fixture
def home(tmp_path, monkeypatch, whole):
    """An empty cache and an empty temporary folder, under a name with a space and an accent."""
    folder = tmp_path / "mon dossier é"
    (folder / "tmp").mkdir(parents=True)
    monkeypatch.setenv("SYSTOLITH_CACHE", str(folder / "cache"))
    monkeypatch.setenv("TMPDIR", str(folder / "tmp"))
    monkeypatch.chdir(folder)
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def entries():
    return [path for path in cache_root().glob("*/*") if path.suffix != ".lock"]


def test_two_runs_at_once(home, whole):
    runs = [subprocess.Popen([*GENERATE, "out"], stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert contents("out") == whole and len(entries()) == 1


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda sent: sent.name)
def test_a_signal_in_mid_build(home, sent):
    mark = home / "started"
    with subprocess.Popen(
        [sys.executable, "-c", SLOW_BUILD, mark],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background jobs ignore it
    ) as run:
        while not mark.exists():
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.02)
        run.send_signal(sent)
        told, tool = run.stderr.read(), int(mark.read_text())
    if sent == signal.SIGKILL:
        os.kill(tool, signal.SIGKILL)
    else:
        assert (run.returncode, told) == (130, "systolith: interrupted\n")
        assert not list((home / "tmp").iterdir())
        with pytest.raises(ProcessLookupError):
            os.kill(tool, 0)
    assert not entries()
    assert contents(cached("kind", [1], lambda work: (work / "new").touch())) == {"new": b""}


def test_writes_that_fail(home, whole):
    def short_of_space():
        limit = len(whole["pe.v"]) // 2
        done = subprocess.run(
            [*GENERATE, "out"],
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        )
        assert done.returncode == 2 and len(done.stderr.splitlines()) == 1, done.stderr
        return done.stderr

    assert "File too large" in short_of_space() and not entries() and not Path("out").exists()
    systolith.generate("pe", "out", max_k=2)
    Path("out/pe.json").write_text("precious")
    assert "cannot write out/pe.v" in short_of_space()
    assert contents("out") == whole | {"pe.json": b"precious"}


def test_a_tool_that_does_not_notice_a_full_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0))
    with pytest.raises(systolith.SystolithError, match="is full"):
        run_tool("tool", ["true"], cwd=tmp_path)


def test_a_copy_into_the_cache_that_fails(home):
    def fill(work):
        (work / "file").write_text("whole")
        (work / "endless").symlink_to(work / "nowhere")

    with pytest.raises(systolith.SystolithError, match="cannot write to the cache"):
        cached("kind", [1], fill)
    assert not entries()


@pytest.mark.parametrize("on", ["icarus", "verilator"])
def test_simulators_under_an_awkward_folder(home, on):
    np.save("é à.npy", [-2, 1])
    line = f"run pe --a-bits 2 --b-bits 2 --max-k 2 --on {on}".split()
    subprocess.run([sys.executable, "-m", "systolith", *line, "é à.npy", "é à.npy", "-o", "ç 'a'/$y.csv"], check=True)
    assert Path("ç 'a'/$y.csv").read_text() == "5\n"


def test_verilator_is_not_installed_where_it_cannot_run(home, monkeypatch):
    monkeypatch.setenv("SYSTOLITH_TOOLS", str(home))
    monkeypatch.setenv("PATH", "")
    with pytest.raises(systolith.SystolithError, match="no space"):
        simulators.install("verilator")


@pytest.mark.parametrize("name", ["", "a b", "a-b", "é", "a\n", "../a", "a$b", "x" * 101, "module", "logic"])
def test_names_that_verilog_cannot_take(cli, name):
    cli("generate pe -o out", f"--name={name}").refused("--name")
    assert not list(Path().iterdir())


def test_names_in_a_model_stay_text(cli):
    name, g = "=cmd|'\x1b]0;x\x07<script>\u202e", Graph((4,))
    g.MatMul("x", g.random(4, 3), name=name)
    g.write("m.onnx")
    np.save("x.npy", g.samples())
    ended = cli("compile m.onnx --calibrate x.npy")
    assert "=cmd|'?]0;x?<script>?" in ended.out and (ended.out + ended.err).replace("\n", "").isprintable()
    assert cli("infer m.onnx x.npy --calibrate x.npy --on model -o y.csv").status == 0
    assert np.loadtxt("y.csv", delimiter=",").shape == (20, 3)
    cli("compile", "\x1b[2J.onnx").refused(r"\x1b[2J.onnx")


def test_text_is_no_formula_in_a_spreadsheet():
    cells = {"a": "=1+1", "b": " @SUM(A1)", "c": "-x", "d": -2, "e": 'say "hi",\nthen go'}
    _, row = csv.reader(csv_text([cells]).splitlines(keepends=True))
    assert row == ["'=1+1", "' @SUM(A1)", "'-x", "-2", cells["e"]]
