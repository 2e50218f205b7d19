"""A core's clock and area on a device, measured on its exported Verilog with every port registered."""

from __future__ import annotations

from systolith.boards.devices import Device
from systolith.boards.fit import require_fit
from systolith.boards.flow import Design, Synthesis, place_and_route
from systolith.hdl.params import CoreParams
from systolith.hdl.shell.harness import TimingHarness
from systolith.toolchain.sources import TOP
from systolith.toolchain.verilog import convert, export


def harnessed(params: CoreParams, device: Device) -> Design:
    out_of_context = device.family == "ecp5"
    harness = convert(TimingHarness(params, TOP, few_pins=not out_of_context), "top")
    options, constraints = ["--freq", str(device.tools.target_mhz)], {}
    if out_of_context:
        options.append("--out-of-context")
    if device.harness_pins:
        constraints["top.cst"] = "".join(f'IO_LOC "{name}" {pin};\n' for name, pin in device.harness_pins.items())
        options += ["--vopt", "cst=top.cst"]
    sources = {"core.v": export(params, TOP), "top.v": harness}
    return Design(device=device, sources=sources, constraints=constraints, options=options)


def measure(params: CoreParams, device: Device, seed: int, *, suggest: bool = True) -> Synthesis:
    require_fit(params, device, lambda candidate: harnessed(candidate, device), suggest=suggest)
    return place_and_route(harnessed(params, device), seed)
