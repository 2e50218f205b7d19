"""The files that go with exported Verilog: a JSON description, a datasheet and a FuseSoC core file."""

from __future__ import annotations

import dataclasses
import importlib.metadata
import json
from collections.abc import Iterable
from typing import Any

from systolith.hdl.params import CoreParams, flag
from systolith.hdl.stream.axis import clock_names
from systolith.hdl.stream.port import Port, axis_prefix
from systolith.toolchain.verilog import command_line, export

_PORTS = """\
## Ports

The clock is `{clock}`. `{reset}` is synchronous and active {reset_active}; one cycle is enough.
"""

_STREAMS = """\
The streams are AXI4-Stream, with `tdata`, `tlast`, `tvalid` and `tready`. Lane 0 is in the low bits.
Padding is ignored on inputs; outputs are extended by their sign, or by zeros if unsigned.
"""


def bundle(params: CoreParams, name: str, *, reset_low: bool = False) -> dict[str, str]:
    """Every file of an export, by file name."""
    verilog, about = export(params, name, reset_low=reset_low), describe(params, name, reset_low=reset_low)
    return {
        f"{name}.v": verilog,
        f"{name}.json": json.dumps(about, indent=2) + "\n",
        f"{name}.md": _datasheet(params, about),
        f"{name}.core": _fusesoc(about),
    }


def describe(params: CoreParams, name: str, *, reset_low: bool = False) -> dict[str, Any]:
    clock, reset = clock_names(reset_low)
    return {
        "name": name,
        "core": params.core,
        "version": importlib.metadata.version("systolith"),
        "command": f"systolith generate {command_line(params)} --name {name}" + " --reset-low" * reset_low,
        "parameters": dataclasses.asdict(params),
        "derived": params.facts(),
        "clock": clock,
        "reset": reset,
        "reset_active": "low" if reset_low else "high",
        "streams": [_stream(port, axis_prefix(port, params.ports)) for port in params.ports],
        "wires": [dataclasses.asdict(wire) for wire in params.wires],
    }


def _stream(port: Port, prefix: str) -> dict[str, Any]:
    return {
        "name": port.name,
        "prefix": prefix,
        "direction": port.direction,
        "meaning": port.meaning,
        "lanes": port.lanes,
        "element": str(port.element),
        "lane_bits": 8 * port.lane_bytes,
        "widths": port.wires,
        "user": [dataclasses.asdict(field) for field in port.user],
    }


def markdown_table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    header = list(header)
    return "".join("| " + " | ".join(map(str, row)) + " |\n" for row in [header, ["---"] * len(header), *rows])


def _datasheet(params: CoreParams, about: dict[str, Any]) -> str:
    streams, flags = [], []
    for stream in about["streams"]:
        lanes = f"{stream['lanes']} x {stream['element']}, {stream['lane_bits']} bits apart"
        streams.append(
            (f"`{stream['name']}`", f"`{stream['prefix']}_*`", stream["widths"]["tdata"], lanes, stream["meaning"])
        )
        bit = 0
        for field in stream["user"]:
            bits = f"{bit + field['bits'] - 1}:{bit}" if field["bits"] > 1 else bit
            flags.append((f"`{stream['prefix']}_tuser[{bits}]`", field["name"], field["meaning"]))
            bit += field["bits"]
    options = [
        (f"`{flag(field.name)}`", "derived" if value is None else value, field.metadata["help"])
        for field, value in zip(dataclasses.fields(params), about["parameters"].values(), strict=True)
    ]
    wires = [(f"`{wire.name}`", wire.direction, wire.bits) for wire in params.wires]
    sections = [
        f"# {about['name']}\n\n{(type(params).__doc__ or '').splitlines()[0]}\n",
        f"Made by Systolith {about['version']}: `{about['command']}`\n",
        "## Figures\n\nLatencies and periods are in clock cycles.\n",
        markdown_table(["Figure", "Value"], about["derived"].items()),
        _PORTS.format(**about),
        _STREAMS if streams else "",
        markdown_table(["Stream", "Signals", "`tdata` bits", "Lanes", "One beat is"], streams) if streams else "",
        markdown_table(["Signal", "Direction", "Bits"], wires) if wires else "",
        markdown_table(["Signal", "Field", "Meaning"], flags) if flags else "",
        f"## Protocol\n\n{params.protocol()}",
        "## Parameters\n",
        markdown_table(["Option", "Value", "Meaning"], options),
    ]
    return "\n".join(filter(None, sections))


def _fusesoc(about: dict[str, Any]) -> str:
    name = about["name"]
    return f"""CAPI=2:
name: "systolith:{about["core"]}:{name}:{about["version"]}"
description: {json.dumps(about["command"])}

filesets:
  rtl:
    files: ["{name}.v"]
    file_type: verilogSource

targets:
  default:
    filesets: [rtl]
    toplevel: "{name}"
"""
