"""A scene in the terminal: a player with keys, or plain frames."""

from __future__ import annotations

import itertools
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from blessed import Terminal
from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from systolith.sim.view.scene import Box, Scene, Style

_COLOURS: dict[Style, str] = {
    "plain": "",
    "label": "bold",
    "idle": "dim",
    "a": "dodger_blue1",
    "b": "dark_orange",
    "used": "reverse",
    "busy": "bold black on pale_green3",
    "padding": "dim italic",
    "queued": "dim",
    "done": "bold green",
    "wrong": "bold white on red",
}
# A piece of wire, by the sides that it reaches: down, left, right and up.
_JOINTS = {"lr": "─", "l": "─", "r": "─", "du": "│", "d": "│", "u": "│", "ru": "└", "lu": "┘", "dlr": "┬"}
_FRAMES = {1: ["[]"], 2: ["┌┐", "└┘"]}
_SPEEDS = (0.5, 1, 2, 4, 8, 16, 32)  # cycles a second
_STEPS = {"KEY_RIGHT": 1, "KEY_LEFT": -1, "KEY_HOME": -sys.maxsize, "KEY_END": sys.maxsize}
_SCROLLS = {"h": (-8, 0), "l": (8, 0), "k": (0, -2), "j": (0, 2), "KEY_UP": (0, -2), "KEY_DOWN": (0, 2)}

Cell = tuple[str, Style]


def _wiring(scene: Scene) -> dict[tuple[int, int], Cell]:
    sides: dict[tuple[int, int], set[str]] = defaultdict(set)
    styles: dict[tuple[int, int], Style] = {}
    for wire in scene.wires:
        for (x0, y0), (x1, y1) in itertools.pairwise(wire.points):
            run = list(itertools.product(range(min(x0, x1), max(x0, x1) + 1), range(y0, y1 + 1)))
            for before, after in itertools.pairwise(run):
                sides[before].add("r" if y0 == y1 else "d")
                sides[after].add("l" if y0 == y1 else "u")
            styles |= dict.fromkeys(run, wire.style)
    return {place: (_JOINTS.get("".join(sorted(ends)), "┼"), styles[place]) for place, ends in sides.items()}


def _lines(box: Box, cycle: int) -> tuple[list[str], Style]:
    style, lines = box.look(cycle)
    if not box.listing:
        return [{"left": str.ljust, "centre": str.center, "right": str.rjust}[box.align](lines[0], box.width)], style
    # The frame marks a wrong value, for where there is no colour.
    frames = ["!!"] * box.height if style == "wrong" else _FRAMES[box.height]
    pairs = itertools.zip_longest(frames, lines, fillvalue="")
    return [frame[0] + line.center(box.width - 2) + frame[1] for frame, line in pairs], style


def _canvas(scene: Scene, cycle: int) -> list[list[Cell]]:
    blank: Cell = (" ", "plain")
    width = scene.width
    canvas = [[blank] * width for _ in range(scene.height)]
    for (x, y), cell in _wiring(scene).items():
        canvas[y][x] = cell
    for box in scene.boxes:
        lines, style = _lines(box, cycle)
        for y, line in enumerate(lines, start=box.y):
            canvas[y][box.x : box.x + len(line)] = [(character, style) for character in line]
    return canvas


def frame(scene: Scene, cycle: int) -> str:
    """One cycle, as plain text."""
    rows = ("".join(character for character, _ in row).rstrip() for row in _canvas(scene, cycle))
    fault = [scene.verdict] if scene.fault and cycle == scene.fault.cycle else []
    return "\n".join([f"{scene.title}: {scene.caption(cycle)}", *fault, *rows])


@dataclass
class _Player:
    scene: Scene
    cycle: int
    playing: bool
    speed: int = _SPEEDS.index(2)
    left: int = 0
    top: int = 0

    def press(self, key: str) -> None:
        """No key means that a cycle's time has passed."""
        last = self.scene.cycles - 1
        if key == " ":
            self.playing = not self.playing
            self.cycle = 0 if self.playing and self.cycle == last else self.cycle
        elif key in _STEPS:
            self.cycle, self.playing = max(0, min(self.cycle + _STEPS[key], last)), False
        elif key in _SCROLLS:
            self.left, self.top = self.left + _SCROLLS[key][0], self.top + _SCROLLS[key][1]
        elif key in ("+", "=", "-"):
            self.speed = max(0, min(self.speed + (-1 if key == "-" else 1), len(_SPEEDS) - 1))
        elif not key and self.playing:
            self.cycle = min(self.cycle + 1, last)
            self.playing = self.cycle < last

    def screen(self, width: int, height: int) -> Group:
        scene, rows = self.scene, max(1, height - 3)
        self.left, self.top = max(0, min(self.left, scene.width - width)), max(0, min(self.top, scene.height - rows))
        state = f"playing {_SPEEDS[self.speed]}/s" if self.playing else f"paused {_SPEEDS[self.speed]}/s"
        scroll = "  h j k l scroll" if scene.width > width or scene.height > rows else ""
        lines = [
            Text.assemble((scene.title, "bold"), f": {scene.caption(self.cycle)}"),
            *self._picture(width, rows),
            Text(scene.verdict, _COLOURS["wrong" if scene.fault else "done"]),
            Text.assemble(f"{state:14}", (f"space play  ← → step  + - speed{scroll}  q quit", "dim")),
        ]
        for line in lines:
            line.truncate(width)
        return Group(*lines)

    def _picture(self, width: int, height: int) -> Iterator[Text]:
        for row in _canvas(self.scene, self.cycle)[self.top : self.top + height]:
            runs = itertools.groupby(row[self.left : self.left + width], key=lambda cell: cell[1])
            yield Text.assemble(*(("".join(cell[0] for cell in run), _COLOURS[style]) for style, run in runs))


def play(scene: Scene) -> None:
    """Plays until q is pressed. Without a terminal to do it in, prints every frame."""
    console = Console()
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        for cycle in range(scene.cycles):
            console.out(frame(scene, cycle), end="\n\n", highlight=False)
        console.out(scene.verdict, highlight=False)
        return
    keyboard, player = Terminal(), _Player(scene, scene.opening, playing=not scene.fault)
    with keyboard.cbreak(), Live(console=console, screen=True, auto_refresh=False) as live:
        while True:
            live.update(player.screen(*console.size), refresh=True)
            key = keyboard.inkey(timeout=1 / _SPEEDS[player.speed])
            if key == "q":
                break
            player.press(str(key.name if key.is_sequence else key))
    console.out(frame(scene, player.cycle), scene.verdict, sep="\n", highlight=False)
