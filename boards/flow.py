"""Yosys and nextpnr, each step cached with its log."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from systolith.boards import floorplan, tie_offs
from systolith.boards.devices import Device
from systolith.hdl.errors import SystolithError
from systolith.hdl.params import check_integer
from systolith.toolchain import yowasp
from systolith.toolchain.cache import cached
from systolith.toolchain.process import ToolError
from systolith.toolchain.progress import step

_CROWDED = 200  # multipliers and block RAMs together. nextpnr places a 16x16 mesh, with 176, better alone


@dataclass(frozen=True, kw_only=True)
class Design:
    """A module `top` in Verilog or RTLIL files, with any constraint files and the nextpnr options that name them."""

    device: Device
    sources: Mapping[str, str]
    constraints: Mapping[str, str]
    options: Sequence[str]
    routed_output: Sequence[str] = ()
    """nextpnr's options that write the routed design."""


@dataclass(frozen=True, kw_only=True)
class Synthesis:
    """Figures from place and route. `fmax_mhz` is nextpnr's clock, capped where it leaves a block untimed."""

    device: str
    seed: int
    fmax_mhz: float
    nextpnr_mhz: float
    luts: int
    ffs: int
    dsps: int
    brams: int
    log: Path


class DoesNotFit(SystolithError):
    def __init__(self, device: Device, resource: str, needed: int, present: int) -> None:
        super().__init__(f"the design needs {needed} {resource} and {device.name} has {present}")
        self.fraction = present / needed


def synthesis_script(device: Device, top: str, *, infer_dsps: bool) -> str:
    command = f"{device.synth} -top {top}"
    if device.family != "ice40":
        return command
    # Yosys 0.71 reorders a block RAM's contents with XORs, through which unused bits, which are x, wipe out used ones.
    zeroed = "memory_libmap -lib +/ice40/brams.txt; setundef -zero -params t:$__ICE40_RAM4K_"
    command += " -dsp" * infer_dsps
    return f"{command} -run :map_ram; {zeroed}; {command} -run map_ram:"


def synthesise(design: Design) -> Path:
    """The folder of `netlist.json`."""
    # -dsp infers multipliers, but it also rewrites an SB_MAC16 that is already there, and drops its mode.
    instantiated = any("SB_MAC16" in text for text in design.sources.values())
    command = synthesis_script(design.device, "top", infer_dsps=not instantiated)
    maps = {name: Path(__file__).with_name(name).read_text() for name in design.device.tools.techmaps}
    mended = "".join(f"techmap -map {name}; opt_clean; " for name in maps)
    script = f"{command}; {mended}write_json netlist.json; tee -q -o cells.json stat -json"

    def build(work: Path) -> None:
        for name, text in {**design.sources, **maps}.items():
            (work / name).write_text(text, encoding="utf-8")
        reads = "".join(f"read_{'rtlil' if name.endswith('.il') else 'verilog'} {name}; " for name in design.sources)
        with step(f"Synthesising for {design.device.name}"):
            log = yowasp.run("yosys", ["-p", reads + script], cwd=work)
        (work / "yosys.log").write_text(log, encoding="utf-8")

    return cached("yosys", [yowasp.version("yosys"), script, *design.sources.values(), *maps.values()], build)


def _cell_counts(synthesised: Path) -> dict[str, int]:
    return json.loads((synthesised / "cells.json").read_text())["design"]["num_cells_by_type"]


def _is_crowded(design: Design) -> bool:
    cells = _cell_counts(synthesise(design))
    return design.device.name == floorplan.DEVICE and cells.get("MULT18X18D", 0) + cells.get("DP16KD", 0) >= _CROWDED


def _floorplanned(content: bytes) -> bytes:
    netlist = json.loads(content)
    for edit in (floorplan.place_blocks, floorplan.place_reset, tie_offs.tie_off_multipliers):
        edit(netlist["modules"]["top"])
    return json.dumps(netlist).encode()


def _nextpnr(design: Design, options: Sequence[str], doing: str, *, planned: bool = False) -> Path:
    device, netlist = design.device, (synthesise(design) / "netlist.json").read_bytes()
    options = [*device.part, *design.options, "--json", "netlist.json", "--timing-allow-fail", *options]

    def build(work: Path) -> None:
        for name, text in design.constraints.items():
            (work / name).write_text(text, encoding="utf-8")
        (work / "netlist.json").write_bytes(_floorplanned(netlist) if planned else netlist)
        try:
            with step(doing):
                log = yowasp.run(device.tools.nextpnr, options, cwd=work)
        except ToolError as error:
            _check_utilisation(device, error.output)
            raise
        (work / "nextpnr.log").write_text(log, encoding="utf-8")
        (work / "netlist.json").unlink()

    plans = [inspect.getsource(module) for module in (floorplan, tie_offs)] if planned else []
    key = [yowasp.version(device.tools.nextpnr), netlist, options, *design.constraints.values(), *plans]
    return cached("nextpnr", key, build)


def _utilisation(log: str) -> dict[str, tuple[int, int]]:
    return {name: (int(used), int(has)) for name, used, has in re.findall(r"(\w+): +(\d+)/ *(\d+) +\d+%", log)}


def _check_utilisation(device: Device, log: str) -> None:
    over = [(used / has, name, used, has) for name, (used, has) in _utilisation(log).items() if used > has > 0]
    if over:
        _, name, used, has = max(over)
        tools = device.tools
        kinds = {"LUTs": tools.luts, "flip-flops": tools.ffs, "DSPs": tools.dsps, "block RAMs": tools.brams}
        resource = next((f"{kind} ({name})" for kind, names in kinds.items() if name in names), name)
        raise DoesNotFit(device, resource, used, has)


def check_fit(design: Design) -> None:
    """Packs the design, which is far quicker than placing it, and raises `DoesNotFit` if a resource runs out."""
    log = _nextpnr(design, ["--pack-only"], f"Packing for {design.device.name}") / "nextpnr.log"
    _check_utilisation(design.device, log.read_text(encoding="utf-8"))


def place_and_route(design: Design, seed: int) -> Synthesis:
    """The `routed_output` is beside the result's `log`."""
    device, tools = design.device, design.device.tools
    options = [
        "--seed",
        str(check_integer("seed", seed, 0, 2**31 - 1)),
        "--report",
        "report.json",
        *design.routed_output,
    ]
    folder = _nextpnr(design, options, f"Placing and routing on {device.name}", planned=_is_crowded(design))
    report = json.loads((folder / "report.json").read_text())

    def count(weights: Mapping[str, float]) -> int:
        total = sum(weight * report["utilization"].get(name, {"used": 0})["used"] for name, weight in weights.items())
        return int(-(-total // 1))

    cells = _cell_counts(synthesise(design))
    ffs = count(tools.ffs) or sum(number for cell, number in cells.items() if "DFF" in cell)
    dsps, brams = count(tools.dsps), count(tools.brams)
    achieved = round(min(clock["achieved"] for clock in report["fmax"].values()), 2)
    caps = [cap for used, cap in ((dsps, tools.dsp_cap_mhz), (brams, tools.bram_cap_mhz)) if used and cap]
    return Synthesis(
        device=device.name,
        seed=seed,
        fmax_mhz=float(min([achieved, *caps])),
        nextpnr_mhz=achieved,
        luts=count(tools.luts),
        ffs=ffs,
        dsps=dsps,
        brams=brams,
        log=folder / "nextpnr.log",
    )
