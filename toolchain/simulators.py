"""Finding and installing Icarus Verilog and Verilator."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from filelock import FileLock
from platformdirs import user_data_path

from systolith.hdl.errors import SystolithError
from systolith.toolchain.progress import step

SimulatorName = Literal["icarus", "verilator"]


@dataclass(frozen=True)
class _Package:
    program: str
    version_flag: str
    oldest: tuple[int, int]
    conda: str


# cocotb 2.1 needs Verilator 5.036. conda-forge's Verilator brings its own compiler and make.
PACKAGES: dict[SimulatorName, _Package] = {
    "icarus": _Package("iverilog", "-V", (11, 0), "iverilog >=12"),
    "verilator": _Package("verilator", "--version", (5, 36), "verilator >=5.036"),
}


@dataclass(frozen=True)
class Simulator:
    name: SimulatorName
    program: Path
    version: str

    @property
    def env(self) -> dict[str, str]:
        """The environment for a child that uses it. A parent make's flags would leak into Verilator's make.

        That make refuses to work in a folder with a space in its name, though it is given only relative paths.
        """
        env = {name: value for name, value in os.environ.items() if name != "MFLAGS"}
        return env | {"MAKEFLAGS": "CURDIR=.", "PATH": f"{self.program.parent}{os.pathsep}{env.get('PATH', '')}"}


def _prefix(name: SimulatorName) -> Path:
    return Path(os.environ.get("SYSTOLITH_TOOLS") or user_data_path("systolith") / "tools").absolute() / name


def _installed(name: SimulatorName) -> Path:
    """A mark left by an installation that finished."""
    return _prefix(name) / ".complete"


@cache
def _probe(name: SimulatorName, program: Path) -> Simulator | None:
    package = PACKAGES[name]
    env = Simulator(name, program, "").env
    banner = subprocess.run([program, package.version_flag], capture_output=True, text=True, env=env).stdout
    found = re.search(r"(\d+)\.(\d+)", banner)
    return Simulator(name, program, found[0]) if found and (int(found[1]), int(found[2])) >= package.oldest else None


def find(name: SimulatorName) -> Simulator | None:
    """The copy that `install` made, or else one on PATH that is new enough."""
    folder = _prefix(name) / "bin" if _installed(name).exists() else None
    program = shutil.which(PACKAGES[name].program, path=folder)
    return _probe(name, Path(program)) if program else None


def require(name: SimulatorName) -> Simulator:
    if name not in PACKAGES:
        raise SystolithError(f"the simulator must be one of {', '.join(PACKAGES)}, not {name!r}")
    if simulator := find(name):
        return simulator
    raise SystolithError(f"{name} is missing or too old: run `systolith tools install`")


def install(name: SimulatorName) -> Simulator:
    """Installs conda-forge's build for this user alone, unless a usable copy is present."""
    prefix = _prefix(name)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix.with_suffix(".lock")):
        if not find(name):
            if name == "verilator" and re.search(r"\s", str(prefix.resolve())):
                raise SystolithError(f"Verilator cannot run from {prefix}: set SYSTOLITH_TOOLS to a path with no space")
            with step(f"Installing {name} from conda-forge into {prefix}"):
                _download(name, prefix)
            _installed(name).touch()
    return require(name)


def _download(name: SimulatorName, prefix: Path) -> None:
    import asyncio

    import rattler

    async def solve_and_install() -> None:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [PACKAGES[name].conda], virtual_packages=machine)
        await rattler.install(records, target_prefix=prefix, show_progress=False)

    try:
        asyncio.run(solve_and_install())
    except Exception as error:  # rattler's errors share no base class
        cause = " ".join(str(error).split())[:200]
        raise SystolithError(f"could not install {name} ({cause}): check the network, or put it on PATH") from error
