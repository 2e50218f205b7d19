"""Bitstreams for every board, and what the link costs on the wire."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

import systolith
from benchmarks.measure import show
from systolith.boards.catalogue import BOARDS
from systolith.hdl.shell.protocol import DEFAULT_BAUD
from systolith.host.line import BITS_PER_BYTE
from systolith.sim.backends.choose import stimulus_of
from systolith.sim.beats import record_bytes
from systolith.sim.systolic.framing import mesh_product

_SMALL: dict[str, Any] = {"rows": 2, "cols": 2}
_BUILDS: list[tuple[str, str, dict[str, Any]]] = [
    *((board, "mesh", _SMALL) for board in BOARDS),
    ("ulx3s-85f", "mesh", {"rows": 8, "cols": 8}),
    ("ulx3s-85f", "matrix-fft", {}),
    *((f"ulx3s-{size}f", "engine", {"clock_mhz": 140}) for size in (85, 45, 25)),
    ("tang-primer-20k", "engine", {"clock_mhz": 90}),
    ("tang-nano-9k", "engine", {}),
    ("icebreaker", "engine", {"clock_mhz": 40}),
    *(("icebreaker", core, {}) for core in ("vector", "matrix-fft", "cluster")),
]


def _bitstream(board: str, core: str, params: dict[str, Any]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        report = systolith.build(core, folder, board=board, **params)
    clocks = (f"{report[key]:.1f}" for key in ("clock_mhz", "fmax_mhz", "nextpnr_mhz"))
    return [board, f"`{report['holds']}`", *clocks, *(f"{report[key]:,}" for key in ("luts", "ffs", "dsps", "brams"))]


def _link() -> Iterator[list[str]]:
    """Only one direction is busy at a time, so the share of the bytes that are beats is the share of the line."""
    a, b = np.random.default_rng(0).integers(-128, 128, (2, 32, 32))
    for board in ("icebreaker", "ulx3s-85f"):
        with systolith.virtual("mesh", board=board, **_SMALL) as served, systolith.connect(served.port) as link:
            params: Any = link.identity.params
            job, start, before = mesh_product(params, a, b), time.perf_counter(), link.line.sent + link.line.received
            recording = link.simulate(stimulus := stimulus_of(job))
            seconds, wire = time.perf_counter() - start, link.line.sent + link.line.received - before
        if difference := recording.difference(job.expected()):
            raise systolith.CheckFailed(difference, {})
        beats = stimulus.inputs | recording.outputs
        useful = sum(len(beats[port.name]) * record_bytes(port) for port in params.ports)
        rates = useful / wire * DEFAULT_BAUD / BITS_PER_BYTE, useful / seconds
        yield [board, f"{useful:,}", f"{wire:,}", f"{useful / wire:.1%}", *(f"{rate / 1000:.1f}" for rate in rates)]


def main() -> None:
    show(
        "Link: a 32x32x32 product on a virtual 2x2 mesh",
        ["Board", "Bytes of beats", "Bytes on the wire", "Share", "Most kB/s at 1 Mbaud", "kB/s in simulation"],
        _link(),
    )
    show(
        "Boards: a core with its self-test and link",
        ["Board", "Holds", "Clock, MHz", "Highest MHz", "nextpnr's MHz", "LUT", "FF", "DSP", "BRAM"],
        (_bitstream(*build) for build in _BUILDS),
    )
