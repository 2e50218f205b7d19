"""The picture of a mesh, a chain or a tree: the matrices on top, and under them the array and its results."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from systolith.hdl.errors import SystolithError
from systolith.hdl.integers import Int
from systolith.hdl.systolic.line_params import LineParams, TreeParams
from systolith.sim.beats import Array
from systolith.sim.systolic.framing import MeshProduct
from systolith.sim.systolic.steps import Reader, Step, Unit, difference, mesh_units, shown, tree_units
from systolith.sim.trace import record
from systolith.sim.view.scene import BUBBLE, Box, Fault, Listing, Look, Scene, Style, Wire, changes, flashes, label

MAX_SIDE, MAX_ELEMENTS, MAX_CYCLES, MAX_ELEMENT_CYCLES = 64, 1024, 5000, 300_000

_SHORTEST_QUEUE, _LONGEST_QUEUE = 4, 19
_BESIDE = 130  # the widest picture that has its results beside the array
_TIMES = "\N{MULTIPLICATION SIGN}"

_Tracks = dict[tuple[int, int], list[tuple[int, Look]]]


def draw(job: MeshProduct) -> Scene:
    """Runs the job on its RTL, and lays out what happened."""
    elements = job.params.macs_per_cycle
    for what, amount, limit in (
        ("rows or columns in a matrix", max(job.m, job.k, job.n), MAX_SIDE),
        ("PEs", elements, MAX_ELEMENTS),
        ("cycles", job.tiling.cycles, MAX_CYCLES),
        ("PE-cycles", job.tiling.cycles * elements, MAX_ELEMENT_CYCLES),
    ):
        if amount > limit:
            raise SystolithError(f"show draws up to {limit} {what}, not {amount}: make it smaller, or use `run`")
    return _Drawing(job).scene()


def _widest(values: Iterable[Any]) -> int:
    return max((len(str(value)) for value in values), default=1)


def _texts(matrix: Array, kind: Int) -> Array:
    return np.array([str(shown(value, kind)) for value in matrix.flat]).reshape(matrix.shape)


def _style(step: Step) -> Style:
    return "wrong" if step.error else "padding" if step.padding else "busy"


def _product(step: Step) -> list[str]:
    return [_TIMES.join(map(str, step.operands))] if step.operands else []


class _Drawing:
    def __init__(self, job: MeshProduct) -> None:
        self.job, self.trace = job, record(job)
        self.reader, self.tree = Reader(job, self.trace), isinstance(job.params, TreeParams)
        self.rows = (tree_units if self.tree else mesh_units)(job.tiling)
        self.steps = {unit: self.reader.steps(unit) for row in self.rows for unit in row}
        self.expected = _texts(job.golden, job.params.result)
        self.holds = job.mesh.dataflow == "ws"
        self.b_name, self.c_name = "xy" if isinstance(job.params, LineParams) else "BC"
        self.boxes: list[Box] = []
        self.wires: list[Wire] = []
        self.faults: list[Fault] = []

        steps = [step for unit in self.steps.values() for step in unit]
        self.work = [step for step in steps if step.operands and not step.padding]
        self.slot = _widest(value for step in steps for value in step.operands) + 1
        self.cell = max(2 * self.slot - 1, _widest(step.sum for step in steps)) + 2
        self.cell += self.cell % 2 == 0  # odd, so that a wire meets the middle

    def scene(self) -> Scene:
        job, top = self.job, self._operands() + 1
        values, tracks = self._results()
        result = job.shaped(values)
        width = max(
            _widest(look.lines[0] for track in tracks.values() for _, look in track), _widest(self.expected.flat)
        )
        x = self._tree(top) if self.tree else self._mesh(top, job.n * (width + 1))
        self.faults += self._wrong_results(values, tracks, first_box=len(self.boxes) + 1)
        self._matrix(x, top, f"{self.c_name} so far", job.golden, lambda i, j: tracks[i, j], width)
        busy = Counter(step.cycle for step in self.work)
        return Scene(
            title=self._title(),
            boxes=self.boxes,
            wires=self.wires,
            elements=job.params.macs_per_cycle,
            busy=[busy[cycle] for cycle in range(self.trace.cycles)],
            notes=self._traffic(),
            result=result,
            fault=min(self.faults, key=lambda fault: fault.cycle, default=None),
            figures=job.figures(result, self.trace.cycles),
        )

    def _title(self) -> str:
        params, mesh = self.job.params, self.job.mesh
        if isinstance(params, TreeParams):
            return f"Adder tree of {params.size}, x {params.vector}"
        if isinstance(params, LineParams):
            return f"Chain of {params.size}"
        return f"{'Weight' if self.holds else 'Output'}-stationary {mesh.rows}{_TIMES}{mesh.cols} mesh"

    def _traffic(self) -> list[str]:
        """What crosses the ports in each cycle."""
        ports = {
            "A in": set(self.trace.handshakes["a"]),
            f"{self.b_name} in": set(self.trace.handshakes["b"]),
            f"{self.c_name} out": set(self.trace.recording.schedule["c"].tolist()),
        }
        return [", ".join(name for name in ports if cycle in ports[name]) for cycle in range(self.trace.cycles)]

    def _matrix(self, x: int, y: int, title: str, matrix: Array, track: Callable[..., Any], width: int) -> int:
        """Returns where the next may start."""
        self.boxes.append(label(x, y, title))
        for i, j in np.ndindex(matrix.shape):
            self.boxes.append(Box(x + j * (width + 1), y + 1 + i, width, track(i, j), align="right"))
        return x + max(len(title), matrix.shape[1] * (width + 1)) + 3

    def _operands(self) -> int:
        """A, B and the expected product, with the elements in use marked. Returns their height."""
        job, x = self.job, 0
        used: dict[tuple[str, int, int], list[int]] = defaultdict(list)
        for step in self.work:
            used["a", step.i, step.terms[-1]].append(step.cycle)
            used["b", step.terms[-1], step.j].append(step.cycle)
        matrices: list[tuple[str, Array, Style]] = [
            ("A", _texts(job.a, job.params.a), "a"),
            (self.b_name, _texts(job.b, job.params.b), "b"),
            (f"expected {self.c_name}", self.expected, "plain"),
        ]
        for title, matrix, style in matrices:

            def track(i: int, j: int, matrix: Array = matrix, style: Style = style) -> Any:
                lines = (str(matrix[i, j]),)
                return flashes(dict.fromkeys(used[style, i, j], Look("used", lines)), Look(style, lines))

            x = self._matrix(x, 0, title, matrix, track, _widest(matrix.flat))
        return 1 + max(job.m, job.k)

    def _unit(self, unit: Unit, x: int, y: int) -> None:
        steps = self.steps[unit]
        looks = {step.cycle: Look(_style(step), (*_product(step), str(step.sum))) for step in steps}
        if unit.multiplies and self.holds and steps:
            for cycle in set(range(steps[0].cycle, self.trace.cycles)) - looks.keys():
                weight = shown(self.reader.operand(unit, "b", cycle), self.job.params.b)
                looks[cycle] = Look("idle", (f"·{_TIMES}{weight}", "·"))
        rows = [(step.cycle, _style(step), self._cells(unit, step)) for step in steps]
        headings = ["cycle", "for", "k", *["term"] * unit.multiplies, "sum"]
        self.faults += [Fault(step.cycle, unit.title, step.error, len(self.boxes)) for step in steps if step.error][:1]
        listing = Listing(unit.title, headings, rows)
        self.boxes.append(Box(x, y, self.cell, flashes(looks, BUBBLE), height=1 + unit.multiplies, listing=listing))

    def _cells(self, unit: Unit, step: Step) -> list[str]:
        terms = step.terms if step.padding else step.terms[: self.job.k - step.terms.start]
        k = terms[-1] if unit.multiplies or len(terms) == 1 else f"{terms[0]}-{terms[-1]}"
        target = "padding" if step.padding else self._element(step.i, step.j)
        return [str(step.cycle), target, str(k), *_product(step), step.error or str(step.sum)]

    def _element(self, i: int, j: int) -> str:
        return f"{self.c_name}[{i},{j}]" if self.job.n > 1 else f"{self.c_name}[{i}]"

    def _queue(self, units: Iterable[Unit], style: Style, places: Iterable[tuple[int, int]]) -> None:
        """The operands that these PEs take next, nearest first. A held one is taken at the start of its pass."""
        starts = np.roll(self.job.inputs()["a"].last, 1)
        coming = {
            step.cycle: Look("padding" if step.padding else style, (str(step.operands[style == "b"]),))
            for unit in units
            for step, start in zip(self.steps[unit], starts, strict=False)
            if start or style == "a" or not self.holds
        }
        for wait, (x, y) in enumerate(places, start=1):
            track = flashes({cycle - wait: look for cycle, look in coming.items()}, BUBBLE)
            self.boxes.append(Box(x, y, self.slot - 1, track))

    def _mesh(self, top: int, results: int) -> int:
        """Returns the left edge for `results` columns of text: beside the array, or in a wide one's empty corner."""
        mesh, pitch = self.job.mesh, self.cell + 1
        beside, above = (min(max(slots, _SHORTEST_QUEUE), _LONGEST_QUEUE) for slots in (mesh.rows + 3, mesh.cols + 1))
        left, first = max(beside * self.slot + 1, len("accumulators ") * self.holds), top + above
        cornered = left + mesh.cols * pitch + results > _BESIDE and self.job.m < above
        left = max(left, (results + 6) * cornered)
        right, bottom = left + mesh.cols * pitch - 1, first + 2 * (len(self.rows) - self.holds)
        for r, row in enumerate(self.rows):
            y = first + 2 * r
            for c, unit in enumerate(row):
                self._unit(unit, left + c * pitch, y)
            if r < mesh.rows:
                self._queue(row[:1], "a", ((left - (d + 1) * self.slot, y) for d in range(beside)))
                self.wires.append(Wire([(left - 1, y), (right - 2, y)], "a"))
            else:
                name = "accumulators" if row is self.rows[-1] else "column sums"
                self.boxes.append(label(left - len("accumulators "), y, name))
        for c in range(mesh.cols):
            middle, column = left + c * pitch + self.cell // 2, [row[c] for row in self.rows[: mesh.rows]]
            places = ((middle - (self.slot - 1) // 2, first - 1 - d) for d in range(above))
            self._queue(column if self.holds else column[:1], "b", places)
            end = bottom if self.holds else bottom - 1
            self.wires.append(Wire([(middle, first), (middle, end)], "plain" if self.holds else "b"))
        self.boxes += [
            label(left - beside * self.slot, first + 1, "A →", "a"),
            label(left - 4, top, f"{self.b_name} ↓", "b"),
        ]
        return 0 if cornered else right + 3

    def _tree(self, top: int) -> int:
        """Returns the left edge for the results."""
        left, y, half = len("accumulator "), top + _SHORTEST_QUEUE, self.cell // 2
        middles = [left + lane * (self.cell + 1) + half for lane in range(len(self.rows[0]))]
        right = middles[-1] + half + 1
        self.boxes += [label(0, top, "A ↓", "a"), label(4, top, "x ↓", "b"), label(0, y, "multipliers")]
        for unit, middle in zip(self.rows[0], middles, strict=True):
            self._unit(unit, middle - half, y)
            self._queue([unit], "a", ((middle - self.slot + 1, y - 1 - d) for d in range(_SHORTEST_QUEUE)))
            self._queue([unit], "b", ((middle + 1, y - 1 - d) for d in range(_SHORTEST_QUEUE)))
        y += 1
        for level, row in enumerate(self.rows[1:], start=1):
            pairs = [middles[i : i + 2] for i in range(0, len(middles), 2)]
            middles = [sum(pair) // len(pair) for pair in pairs]
            self.boxes.append(label(0, y + 2, "accumulator" if row is self.rows[-1] else f"level {level}"))
            for unit, middle, pair in zip(row, middles, pairs, strict=True):
                self._unit(unit, middle - half, y + 2)
                self.wires += [Wire([(x, y), (x, y + 1), (middle, y + 1), (middle, y + 2)]) for x in pair]
            y += 2
        return right + 3

    def _results(self) -> tuple[Array, _Tracks]:
        """What came out, and each element's track: `queued` once its sum is whole, then `done` at the port."""
        job, came = self.job, self.trace.recording.outputs["c"]
        count = job.counts()["c"]

        def as_matrix(data: Array, missing: int) -> Array:
            filler = np.full((count - len(data), job.mesh.cols), missing, data.dtype)
            return job.matrix(np.concatenate([data, filler]))

        values = as_matrix(came.data, 0)
        times = np.broadcast_to(self.trace.recording.schedule["c"][:, None], came.data.shape)
        times, texts = as_matrix(times, self.trace.cycles), _texts(values, job.params.result)
        whole = {
            (step.i, step.j): step
            for unit, steps in self.steps.items()
            for step in steps
            if unit.first is None and step.terms.stop >= job.k
        }
        tracks = {}
        for i, j in np.ndindex(values.shape):
            looks = {0: Look("idle", ("?",))}
            if step := whole.get((i, j)):
                looks[step.cycle] = Look("wrong" if step.error else "queued", (str(step.sum),))
            if times[i, j] < self.trace.cycles:
                style: Style = "done" if values[i, j] == job.golden[i, j] else "wrong"
                looks[int(times[i, j])] = Look(style, (str(texts[i, j]),))
            else:
                looks[self.trace.cycles - 1] = Look("wrong", ("none",))
            tracks[i, j] = changes(sorted(looks.items()))
        return values, tracks

    def _wrong_results(self, values: Array, tracks: _Tracks, first_box: int) -> list[Fault]:
        """Faults past the last probe: in an element of the result, or else in the marks of its beats."""
        faults = []
        for box, ((i, j), track) in enumerate(tracks.items(), start=first_box):
            cycle, look = track[-1]
            if look.style == "wrong":
                element, kind = self._element(i, j), self.job.params.result
                error = difference(element, values[i, j], self.job.golden[i, j], kind)
                if look.lines[0] == "none":
                    error = f"{element} is none, expected {self.expected[i, j]}"
                faults.append(Fault(cycle, "the output", error, box))
        if not faults and (marks := self.trace.recording.difference(self.job.expected())):
            faults.append(Fault(self.trace.cycles - 1, "the output", marks, first_box))
        return faults
