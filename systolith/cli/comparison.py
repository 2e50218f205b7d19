"""`compare`'s report as a table, one core to a column."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

_ROWS = {
    "cycles": "{cycles:,}",
    "latency to first result": "{latency:,}",
    "utilisation": "{utilisation:.1%}",
    "reads of A": "{a_reads:,}",
    "reads of B": "{b_reads:,}",
    "uses of each read": "{reuse:.2f}",
    "MACs a byte": "{macs_per_byte:.2f}",
    "cycles with this memory": "{cycles_with_memory:,}",
    "bound by": "{bound}",
}


def print_comparison(report: Mapping[str, Any]) -> None:
    cores = report["cores"]
    table = Table("", *(Column(name, justify="right") for name in cores), box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_row("multipliers", *(" x ".join(map(str, core["size"])) for core in cores.values()))
    for heading, cell in _ROWS.items():
        table.add_row(heading, *(cell.format(**core) for core in cores.values()))
    (m, k, n), fastest = report["shape"], report["fastest"]
    print(f"A ({m} x {k}) times B ({k} x {n}), with a memory of {report['bandwidth']:g} bytes a cycle")
    # Wide enough that no figure is ever cut short.
    Console(width=240).print(table)
    for name, core in cores.items():
        print(f"{name:8} {core['parameters']}" + "   <- fastest" * (name == fastest))
    for name, cause in report["left_out"].items():
        print(f"{name:8} is left out: its {cause}")
    if "output" in report:
        print(f"roofline {report['output']}")
