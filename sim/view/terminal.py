"""A scene in the terminal: a player with keys, or plain frames."""

from __future__ import annotations

import asyncio
import itertools
import sys
from collections import defaultdict
from dataclasses import dataclass

from prompt_toolkit import Application
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.layout import FormattedTextControl, Layout, Window
from rich.console import Console

from systolith.hdl.errors import SystolithError
from systolith.sim.view.scene import Box, Scene, Style

_COLOURS: dict[Style, str] = {
    "plain": "",
    "label": "bold",
    "idle": "#808080",
    "a": "#0087ff",
    "b": "#d77700",
    "used": "reverse",
    "busy": "bold #000000 bg:#87d7af",
    "padding": "italic #808080",
    "queued": "#808080",
    "done": "bold ansigreen",
    "wrong": "bold #ffffff bg:#d70000",
}
# A piece of wire, by the sides that it reaches: down, left, right and up.
_JOINTS = {"lr": "─", "l": "─", "r": "─", "du": "│", "d": "│", "u": "│", "ru": "└", "lu": "┘", "dlr": "┬"}
_FRAMES = {1: ["[]"], 2: ["┌┐", "└┘"]}
_SPEEDS = (0.5, 1, 2, 4, 8, 16, 32)  # steps a second
_PACES = {"+": 1, "=": 1, "-": -1}
_STEPS = {"right": 1, "left": -1, "home": -sys.maxsize, "end": sys.maxsize}
_SCROLLS = {"h": (-8, 0), "l": (8, 0), "k": (0, -2), "j": (0, 2), "up": (0, -2), "down": (0, 2)}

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
        last = self.scene.cycles - 1
        if key == " ":
            self.playing = not self.playing
            self.cycle = 0 if self.playing and self.cycle == last else self.cycle
        elif key in _STEPS:
            self.cycle, self.playing = max(0, min(self.cycle + _STEPS[key] * self.scene.stride, last)), False
        elif key in _SCROLLS:
            self.left, self.top = self.left + _SCROLLS[key][0], self.top + _SCROLLS[key][1]
        else:
            self.speed = max(0, min(self.speed + _PACES[key], len(_SPEEDS) - 1))

    def screen(self, width: int, height: int) -> StyleAndTextTuples:
        scene, rows = self.scene, max(1, height - 3)
        self.left, self.top = max(0, min(self.left, scene.width - width)), max(0, min(self.top, scene.height - rows))
        text: StyleAndTextTuples = [("bold", scene.title), ("", f": {scene.caption(self.cycle)}\n")]
        for row in _canvas(scene, self.cycle)[self.top : self.top + rows]:
            text += [*((_COLOURS[style], letter) for letter, style in row[self.left : self.left + width]), ("", "\n")]
        state = f"{'playing' if self.playing else 'paused'} {_SPEEDS[self.speed]}/s"
        scroll = "  h j k l scroll" if scene.width > width or scene.height > rows else ""
        return [
            *text,
            (_COLOURS["wrong" if scene.fault else "done"], scene.verdict),
            ("", f"\n{state:14}"),
            (_COLOURS["idle"], f"space play  ← → step  + - speed{scroll}  q quit"),
        ]

    def run(self) -> None:
        keys = KeyBindings()
        for key in (" ", *_STEPS, *_SCROLLS, *_PACES):
            keys.add(key)(lambda event: self.press(event.key_sequence[0].key))
        for key in ("q", "c-c"):
            keys.add(key)(lambda event: event.app.exit())
        picture = FormattedTextControl(lambda: self.screen(*reversed(app.output.get_size())), show_cursor=False)
        app: Application[None] = Application(Layout(Window(picture)), key_bindings=keys, full_screen=True)

        async def clock() -> None:
            while True:
                await asyncio.sleep(1 / _SPEEDS[self.speed])
                if self.playing:
                    self.cycle = min(self.cycle + self.scene.stride, self.scene.cycles - 1)
                    self.playing = self.cycle < self.scene.cycles - 1
                    app.invalidate()

        def start() -> None:
            app.create_background_task(clock())

        app.run(pre_run=start)


def play(scene: Scene) -> None:
    """Plays until q is pressed, and leaves that frame behind. Without a terminal, prints every frame."""
    console, cycles = Console(), sorted({*range(0, scene.cycles, scene.stride), scene.opening, scene.cycles - 1})
    if not console.encoding.startswith("utf"):
        raise SystolithError(
            f"{console.encoding} output cannot hold the picture: set PYTHONUTF8=1, or use -o FILE.html"
        )
    if sys.stdin.isatty() and sys.stdout.isatty():
        player = _Player(scene, scene.opening, playing=not scene.fault)
        if scene.fault:
            box = scene.boxes[scene.fault.box]
            player.left, player.top = box.x - console.width // 2, box.y - console.height // 2
        player.run()
        cycles = [player.cycle]
    for cycle in cycles:
        console.out(frame(scene, cycle), end="\n\n", highlight=False)
    console.out(scene.verdict, highlight=False)
