"""The picture of a cluster: the matrices as blocks on top, and under them the grid with the blocks that cross it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import numpy as np

from systolith.hdl.errors import SystolithError
from systolith.hdl.integers import ceil_div
from systolith.sim.cluster.events import Events, Visit
from systolith.sim.cluster.framing import ClusterProduct
from systolith.sim.cluster.timing import Timing
from systolith.sim.trace import record
from systolith.sim.view.scene import BUBBLE, Box, Fault, Listing, Look, Scene, Style, Wire, changes, label

MAX_BLOCKS, MAX_CYCLES, MAX_MAC_CYCLES = 16, 20_000, 1_000_000

_FLOAT_COST = 10  # how many integer MACs take as long to trace as one in floating point
_FRAMES = 100
_BAR, _PITCH = 4, 6  # the cells of a bar, and the lines from core to core
_TIMES = "\N{MULTIPLICATION SIGN}"
_LEGEND: Mapping[Style, str] = {
    "plain": "Click a core to list its blocks.",
    "a": "A in a spare buffer",
    "b": "B in a spare buffer",
    "used": "in use",
    "busy": "being summed",
    "queued": "finished, and leaving",
    "done": "delivered",
    "wrong": "wrong",
}

_NOTHING = Look("idle", ("",))

_Looks = list[tuple[int, Look]]


def draw(job: ClusterProduct) -> Scene:
    """Runs the job on its RTL, and lays out what happened."""
    p = job.engine
    cycles = Timing(p, job.m, job.k, job.n).cycles
    for what, amount, limit in (
        ("blocks along a matrix", ceil_div(max(job.m, job.k, job.n), p.block), MAX_BLOCKS),
        ("cycles", cycles, MAX_CYCLES),
        ("MAC-cycles", cycles * p.macs_per_cycle, MAX_MAC_CYCLES // (_FLOAT_COST if p.floats else 1)),
    ):
        if amount > limit:
            raise SystolithError(f"show draws up to {limit} {what}, not {amount}: make it smaller, or use `run`")
    return _Drawing(job).scene()


def _filling(style: Style, name: str, cycles: Sequence[int], cells: int = _BAR, above: Sequence[str] = ()) -> _Looks:
    """A name and a bar that is full at the last of `cycles`."""
    filled = ((cycle, (done + 1) * cells // len(cycles)) for done, cycle in enumerate(cycles))
    return [(cycle, Look(style, (*above, f"{name} {'█' * full}{'░' * (cells - full)}"))) for cycle, full in filled]


def _track(looks: Iterable[tuple[int, Look]], first: Look = BUBBLE) -> _Looks:
    """Of the looks for one cycle, the last counts."""
    return changes(sorted(dict([(0, first), *looks]).items()))


class _Drawing:
    def __init__(self, job: ClusterProduct) -> None:
        self.job, self.params, self.trace = job, job.engine, record(job)
        self.events = Events(job, self.trace)
        self.visits = {at: self.events.visits(*at) for at in product(range(job.engine.rows), range(job.engine.cols))}
        self.blocks = [ceil_div(job.m, self.params.block), ceil_div(job.k, self.params.tile.k)]
        self.blocks.append(ceil_div(job.n, self.params.block))
        self.name = len("A,") + 2 * len(str(max(self.blocks) - 1))
        self.boxes: list[Box] = []
        self.wires: list[Wire] = []
        self.faults: list[Fault] = []

    def scene(self) -> Scene:
        job, p, cycles, recording = self.job, self.params, self.events.cycles, self.trace.recording
        top = self._matrices() + 1
        for row, col in self.visits:
            self._place(row, col, top)
        difference = recording.difference(job.expected())
        if difference and not self.faults:
            self.faults.append(Fault(cycles - 1, "the output", difference, 0))
        whole = all(len(recording.outputs[name]) == count for name, count in job.counts().items())
        result = job.result(recording.outputs) if whole else np.zeros_like(job.result(job.expected()))

        visits = [visit for place in self.visits.values() for visit in place]
        busy = Counter(cycle for visit in visits for cycle in visit.terms)
        traffic = {
            "A moving right": {cycle for visit in visits for cycle in visit.a_words},
            "B moving down": {cycle for visit in visits for cycle in visit.b_words},
            "C leaving": {cycle for visit in visits for cycle in visit.results},
        }
        cascade = f", in cascades of {p.cascade}" * (p.cascade > 1)
        return Scene(
            title=f"Cluster of {p.rows}{_TIMES}{p.cols}{cascade}, blocks of {p.block}",
            boxes=self.boxes,
            wires=self.wires,
            elements=p.cores,
            element_name="core",
            busy=[busy[cycle] * p.cascade for cycle in range(cycles)],
            notes=[", ".join(name for name in traffic if cycle in traffic[name]) for cycle in range(cycles)],
            result=result,
            fault=min(self.faults, key=lambda fault: fault.cycle, default=None),
            figures=job.figures(result, cycles),
            legend=_LEGEND,
            stride=ceil_div(cycles, _FRAMES),
        )

    def _matrices(self) -> int:
        """Returns their height."""
        styles: dict[str, list[tuple[int, Style]]] = defaultdict(list)
        for visit in (visit for place in self.visits.values() for visit in place):
            (a, b, c), start, end = _names(visit), visit.terms[0], visit.terms[-1] + 1
            styles[a] += [(start, "used"), (end, "a")]
            styles[b] += [(start, "used"), (end, "b")]
            styles[c].append((start, "busy"))
            if visit.results:
                styles[c] += [(end, "queued"), (visit.results[-1] + 1, "done")]
            if visit.error:
                styles[c] = [change for change in styles[c] if change[0] < visit.error[0]]
                styles[c] += [(visit.error[0], "wrong")]
        (m, k, n), x = self.blocks, 0
        shown: list[tuple[str, int, int, Style]] = [("A", m, k, "a"), ("B", k, n, "b"), ("C", m, n, "idle")]
        for matrix, rows, cols, style in shown:
            self.boxes.append(label(x, 0, matrix))
            for i, j in np.ndindex(rows, cols):
                name = f"{matrix}{i},{j}"
                track = _track(((at, Look(now, (name,))) for at, now in styles[name]), Look(style, (name,)))
                self.boxes.append(Box(x + j * (self.name + 1), 1 + i, self.name, track))
            x += cols * (self.name + 1) + 4
        return 1 + max(m, k)

    def _place(self, row: int, col: int, top: int) -> None:
        """The core, with its spare buffer of A on the left, that of B above, and its finished block below."""
        spare, core, title = self.name + 1 + _BAR, 2 * self.name + 7, f"core({row},{col})"
        x, y = col * (spare + core + 6) + 2, top + row * _PITCH + 2
        left, middle = x + spare + 3, x + spare + 5
        looks: dict[str, _Looks] = {part: [] for part in ("a", "b", "core", "c")}
        rows: list[tuple[int, Style, list[str]]] = []
        for visit in self.visits[row, col]:
            (a, b, c), start, end = _names(visit), visit.terms[0], visit.terms[-1]
            style: Style = "wrong" if visit.error else "busy"
            looks["a"] += [*_filling("a", a, visit.a_words), (start, BUBBLE)]
            looks["b"] += [*_filling("b", b, visit.b_words), (start, BUBBLE)]
            looks["core"] += _filling(style, c, visit.terms, core - self.name - 5, [f"{a} {_TIMES} {b}"])
            looks["core"].append((end + 1, BUBBLE))
            if visit.results:
                looks["c"] += [*_filling("queued", c, [end + 1, *visit.results]), (visit.results[-1] + 1, _NOTHING)]
            if visit.error:
                self.faults.append(Fault(visit.error[0], title, visit.error[1], len(self.boxes)))
            rows.append(
                (start, style, [f"{start}-{end}", c, f"{a} {_TIMES} {b}", visit.error[1] if visit.error else ""])
            )
        if faults := [fault for fault in self.faults if fault.box == len(self.boxes)]:
            looks["core"] = [look for look in looks["core"] if look[0] < faults[0].cycle]
            looks["core"].append((faults[0].cycle, Look("wrong", ("wrong",))))
        listing = Listing(title, ["cycles", "for", "blocks", ""], rows)
        self.boxes += [
            Box(left, y, core, _track(looks["core"]), height=2, listing=listing),
            Box(x, y, spare, _track(looks["a"])),
            Box(middle - spare // 2, y - 2, spare, _track(looks["b"])),
            Box(left + core - spare, y + 2, spare, _track(looks["c"], _NOTHING)),
        ]
        self.boxes += [label(x - 2, y, "→", "a"), label(left - 2, y, "→", "a"), label(middle, y - 1, "↓", "b")]
        if row + 1 < self.params.rows:
            self.wires.append(Wire([(middle, y + 1), (middle, y + _PITCH - 3)], "b"))


def _names(visit: Visit) -> tuple[str, str, str]:
    return f"A{visit.i},{visit.k}", f"B{visit.k},{visit.j}", f"C{visit.i},{visit.j}"
