"""Systolith in other people's flows: installed from a wheel, and the examples of docs/integration.md."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from pathlib import Path

import numpy as np

from systolith.toolchain import simulators

ROOT = Path(__file__).parents[2]


def call(*command, **settings):
    done = subprocess.run(command, capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_commands_of_the_page(tmp_path):
    script = "".join(re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs" / "integration.md").read_text()))
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    programs = [
        sysconfig.get_path("scripts"),
        *(simulators.require(name).program.parent for name in simulators.PACKAGES),
    ]
    env = os.environ | {"PATH": os.pathsep.join(map(str, [*programs, os.environ["PATH"]]))}
    printed = call("bash", "-ec", script, cwd=tmp_path, env=env)
    assert re.findall(r"loudest bin is (\d+)", printed) == ["3", "11", "6"]
    assert printed.count("400 of 400 samples came back, 0 wrong") == 2


def test_the_wheel_works_outside_the_checkout(tmp_path):
    mounts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"]
    source, home = tmp_path / "source", tmp_path / "mon dossier é"
    for folder in mounts.values():
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    wanted = {
        Path(*package.split("."), file.relative_to(source / folder)).as_posix()
        for package, folder in mounts.items()
        for file in (source / folder).rglob("*")
        if file.is_file()
    }
    call(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, source)
    (wheel,) = tmp_path.glob("*.whl")
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == wanted
    shutil.rmtree(source)

    # The libraries are this environment's. Its own .pth files are not read, so neither is the checkout.
    venv.create(home, symlinks=True)
    call(
        sys.executable, "-m", "pip", "--python", home / "bin" / "python", "install", "--no-deps", "--no-compile", wheel
    )
    (next(home.glob("lib/*/site-packages")) / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    assert str(home) in call(home / "bin" / "python", "-c", "import systolith.hdl; print(systolith.hdl)", cwd=home)

    def systolith(line):
        tiny = "--a-bits 2 --b-bits 2 --max-k 2 --multiplier lut --json"
        return json.loads(call(home / "bin" / "systolith", *f"{line} {tiny}".split(), cwd=home))

    np.save(home / "x.npy", [-2, 1])
    assert systolith("generate pe -o rtl")["files"][0] == "rtl/pe.v" and (home / "rtl" / "pe.v").exists()
    assert systolith("verify pe --family ecp5")["passed"]
    assert systolith("run pe x.npy x.npy -o y.npy --on icarus")["matches_model"] and np.load(home / "y.npy") == 5
    assert systolith("synth pe --device ice40-up5k")["luts"] > 10


def test_the_core_of_the_page_on_adding_one(tmp_path):
    printed = call(sys.executable, ROOT / "examples" / "new_core.py", cwd=tmp_path)
    assert printed == "{'random_samples': 'passed'}\n[ 25 169]\n"
