"""Fixed places for the multipliers and RAMs of an array or a cluster that fills an ECP5-85F.

Left to itself, nextpnr scatters neighbours across the chip, and the wires no longer route. So an array
lies as it is drawn, with each column's weights and sums above and below it, and all else in a strip on the left:

    y = 82  RAM   tables   | queue, bank
        70  RAM            | bank, weights
        58  DSP   requant. | last rows of PEs
        46  RAM   features | weights
        34  DSP   requant. | PEs
        22  RAM   features | weights
        10  DSP            | first rows of PEs
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from systolith.hdl.integers import ceil_div

DEVICE = "ecp5-85f"

_BLOCKS = (*range(4, 59, 9), *range(69, 115, 9))
_SITES = {
    "MULT18X18D": [(x + i, y, f"MULT18_{i}") for y in (10, 34, 58) for x in _BLOCKS for i in (0, 1, 4, 5)],
    "DP16KD": [(x + 2 * i, y, f"EBR{i}") for y in (22, 46, 70, 82) for x in _BLOCKS for i in range(4)],
}
_ELEMENT = r"array\.pe_(\d+)_(\d+)_"
_LANE = r"\.core_(\d+)_(\d+)_(\d+)\.product_(\d+)"

_Wishes = dict[str, Callable[..., tuple[float, float]]]
"""From the numbers in a cell's name to where it would best be. A wish beyond the edge outbids the others."""


def _array_wishes(element_rows: int, cols: int, *, strip: bool) -> _Wishes:
    left, right = 18 if strip else 9, 121

    def x(column: float) -> float:
        return left + (right - left) * (column + 0.5) / cols

    def y(row: float) -> float:
        return 10 + 48 * (row + 1) / element_rows

    return {
        _ELEMENT: lambda row, column: (x(column), y(row)),
        r"array\.w_pair_(\d+)_": lambda column: (x(column + 0.5), -20),
        r"array\.a_pair_(\d+)_": lambda row: (x(-1), y(row)),
        r"\.lane_(\d+)_product": lambda lane: (-20, 52 + 60 * (lane // 2)),
        r"\.lane_(\d+)_table": lambda lane: (0, 80),
        r"weights\.bank_(\d+)_": lambda column: (x(column + 0.5), 44),
        r"activations\.lane_(\d+)\.": lambda lane: (-10, 26 + lane),
        r"activations\.bank_": lambda: (-10, 34),
        r"zero_map_": lambda: (0, 70),
        r"bank\.column_(\d+)\.": lambda column: (x(column), 90),
        r"queue\.bank_(\d+)\.": lambda column: (
            (x(column) / 3 + (20 if column else 45), 130) if strip else (x(column), 130)
        ),
    }


def _cluster_wishes(rows: int, cols: int, cascade: int, lanes: int) -> _Wishes:
    """Each place of the grid gets an upright strip. Its lanes fill that row by row, with their memories among them."""
    width, across = 117 / (rows * cols), ceil_div(lanes * cascade, 3)

    def place(row: int, col: int, stage: float, lane: float) -> tuple[float, float]:
        y, x = divmod(round(lane * cascade + stage), across)
        return 2 + width * (row * cols + col + (x + 0.5) / across), 10 + 24 * y

    def beside(row: int, col: int, stage: float, lane: float) -> tuple[float, float]:
        x, y = place(row, col, stage, min(lane, lanes - 1))
        return x, y + 6

    return {
        _LANE: place,
        r"\.core_(\d+)_(\d+)_(\d+)\.a_": lambda row, col, stage: beside(row, col, stage, lanes / 2),
        r"\.core_(\d+)_(\d+)_(\d+)\.b_(\d+)\.block_(\d+)": lambda row, col, stage, bank, bit: beside(
            row, col, stage, 4 * bank + bit / 32
        ),
        r"\.keeper_(\d+)_(\d+)\.\w+\.block_(\d+)": lambda row, col, bit: beside(row, col, 0, bit / 32),
    }


def _assign(wishes: list[tuple[float, float]], sites: list[tuple[int, int, str]]) -> list[int]:
    """A site for each wish. Two cells trade places for as long as that lowers their squared distances."""
    cost = np.zeros((len(sites), len(sites)))
    cost[: len(wishes)] = np.square(np.reshape(wishes, (-1, 1, 2)) - [site[:2] for site in sites]).sum(2)
    chosen = np.arange(len(sites))
    while True:
        saving = cost[:, chosen].diagonal()[:, None] - cost[:, chosen]
        first, second = divmod(int((saving + saving.T).argmax()), len(sites))
        if saving[first, second] + saving[second, first] < 1e-6:
            return chosen[: len(wishes)].tolist()
        chosen[[first, second]] = chosen[[second, first]]


def _plan(names: list[str]) -> _Wishes:
    def found(pattern: str) -> list[tuple[int, ...]]:
        return [tuple(map(int, match.groups())) for name in names if (match := re.search(pattern, name))]

    if lanes := found(_LANE):
        return _cluster_wishes(*(np.max(lanes, axis=0) + 1).tolist())
    elements = found(_ELEMENT)
    if not elements or len(set(elements)) < len(elements):
        return {}
    element_rows, cols = (np.max(elements, axis=0) + 1).tolist()
    return _array_wishes(element_rows, cols, strip=any("activations." in name for name in names))


def place_reset(module: dict[str, Any]) -> None:
    """A board's shell lies in a corner, by its pins. The reset that it sends all over the core starts mid-chip."""
    wires = [net["bits"] for name, net in module["netnames"].items() if name.endswith(".core_rst")]
    for cell in module["cells"].values():
        if cell["type"] == "TRELLIS_FF" and cell["connections"]["Q"] in wires:
            cell["attributes"]["BEL"] = "X60/Y44/SLICEA.FF0"


def place_blocks(module: dict[str, Any]) -> None:
    """In a module of Yosys's JSON with one array or cluster, fixes each block that the plan knows."""
    blocks = {name: cell for name, cell in module["cells"].items() if cell["type"] in _SITES}
    wishes = _plan(list(blocks))
    for kind, sites in _SITES.items():
        wanted = [
            (cell, wish(*map(int, match.groups())))
            for name, cell in blocks.items()
            for pattern, wish in wishes.items()
            if cell["type"] == kind and (match := re.search(pattern, name))
        ][: len(sites)]  # nextpnr says so if the blocks run out
        for (cell, _), site in zip(wanted, _assign([place for _, place in wanted], sites), strict=True):
            cell["attributes"]["BEL"] = "X{}/Y{}/{}".format(*sites[site])
