"""What the benchmarks share."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import systolith
from systolith.sim.beats import Array
from systolith.toolchain.datasheet import markdown_table

SEEDS = (1, 2, 3)

DATA = Path(os.environ.get("SYSTOLITH_DATA", Path(__file__).parents[2] / "shared" / "data"))
"""Public data sets and models. Rows that need them are left out where the folder is absent."""

SMALL: dict[str, dict[str, Any]] = {
    "pe": {"max_k": 64},
    "mesh": {"rows": 3, "cols": 2, "multiplier": "winograd", "max_k": 32, "depth": 16},
    "chain": {"size": 3, "max_k": 32},
    "tree": {"size": 3, "max_k": 32},
    "engine": {"rows": 2, "cols": 2, "weight_kib": 1, "activation_kib": 1, "depth": 16, "axi_bits": 32, "max_k": 300},
    "fft": {"points": 256, "bits": 8},  # a frame longer than the output queue's slack
    "cluster": {"rows": 2, "cols": 2, "block": 2, "lanes": 1, "axi_bits": 0, "max_k": 21},
    "vector": {"word_bits": 12, "depth": 8},
    "matrix-fft": {"radices": "2x3", "bits": 8, "twiddle_bits": 4, "word_bits": 28},
}
"""Small parameters for each core, which still have all of its parts."""


def operands(m: int, n: int, k: int) -> tuple[Array, Array]:
    """Uniform int8 matrices A and B."""
    rng = np.random.default_rng(0)
    return rng.integers(-128, 128, (m, k), np.int8), rng.integers(-128, 128, (k, n), np.int8)


def cycle_rows(designs: Mapping[str, Mapping[str, Any]], inputs: Sequence[Sequence[Array]]) -> Iterator[list[str]]:
    """For each design on ECP5, its cycles and utilisation on each set of inputs. A design names its `core`."""
    for name, design in designs.items():
        params = {key: value for key, value in design.items() if key != "core"}
        reports = (systolith.run(design["core"], *arrays, family="ecp5", **params).report for arrays in inputs)
        yield [name, *(f"{report['cycles']:,} ({report['utilisation']:.2%})" for report in reports)]


def median_synth(core: str, *, device: str = "ecp5-85f", seeds: Sequence[int] = SEEDS, **params: Any) -> dict[str, Any]:
    """`synth`'s report for the seed with the median clock, and under `seeds` nextpnr's clock for each."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        reports = list(pool.map(lambda seed: systolith.synth(core, device=device, seed=seed, **params), seeds))
    median = sorted(reports, key=lambda report: report["nextpnr_mhz"])[len(reports) // 2]
    return median | {"seeds": " / ".join(f"{report['nextpnr_mhz']:.0f}" for report in reports)}


AREA = ("MHz", "nextpnr's MHz by seed", "LUT", "FF", "DSP", "BRAM")


def area(report: dict[str, Any]) -> list[str]:
    """The cells under the `AREA` headings."""
    return [
        f"{report['fmax_mhz']:.0f}",
        report["seeds"],
        *(f"{report[key]:,}" for key in ("luts", "ffs", "dsps", "brams")),
    ]


def show(title: str, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    print(f"\n### {title}\n\n{markdown_table(header, rows)}", flush=True)
