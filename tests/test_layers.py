"""The shape of the package: imports run one way, and the command line starts light."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
RANK = {"hdl": 0, "toolchain": 1, "sim": 2, "boards": 3, "cocotb_tests": 3}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", RANK)
def test_imports_run_one_way(folder):
    files = list((ROOT / folder).rglob("*.py"))
    assert files
    for path in files:
        for package, layer, *_ in (f"{name}.".split(".") for name in imported(path)):
            if package == "systolith":
                assert layer == folder or RANK.get(layer, 4) < RANK[folder], f"{path} imports {layer}"


def test_hdl_touches_no_files_or_processes():
    for path in (ROOT / "hdl").rglob("*.py"):
        assert not {name.split(".")[0] for name in imported(path)} & {"os", "pathlib", "subprocess", "shutil"}, path


def test_only_the_primitives_layer_names_vendor_blocks():
    naming = {p.parent.name for p in (ROOT / "hdl").rglob("*.py") if re.search(r'"(MULT\d|DP16KD|SB_)', p.read_text())}
    assert naming == {"primitives"}


@pytest.mark.parametrize("command", ["--help", "run mesh --help"])
def test_help_imports_nothing_heavy(command):
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "systolith", *command.split()], capture_output=True, text=True
    )
    assert ran.returncode == 0 and "Usage" in ran.stdout
    assert not re.findall(r"\| +(numpy|amaranth|cocotb|rattler)$", ran.stderr, re.MULTILINE)
