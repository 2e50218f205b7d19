"""`show`: a core's RTL at work, cycle by cycle."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from systolith.files.output import PathLike, check_writable, write_files
from systolith.hdl.errors import SystolithError
from systolith.hdl.params import CoreParams, check_integer
from systolith.registry import CORES, CoreSpec, find_core
from systolith.sim.view import page, terminal
from systolith.sim.view.scene import Scene


class View:
    """A traced run. A notebook displays it as a page; `result` is the array that the RTL gave."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.result, fault = scene, scene.result, scene.fault
        self.report: dict[str, Any] = {"cycles": scene.cycles, "matches_model": fault is None, **scene.figures}
        self.report["fault"] = fault and {"where": fault.where, "cycle": fault.cycle, "error": fault.error}

    def play(self) -> None:
        """Plays in the terminal, or prints plain frames where there is none."""
        terminal.play(self.scene)

    def frame(self, cycle: int) -> str:
        """One cycle, as plain text."""
        return terminal.frame(self.scene, check_integer("cycle", cycle, 0, self.scene.cycles - 1))

    def html(self) -> str:
        """The self-contained page."""
        return page.page(self.scene)

    def _repr_html_(self) -> str:
        return page.framed(self.scene)

    def __repr__(self) -> str:
        return f"<{self.scene.title}. {self.scene.verdict}>"


def show(core: CoreSpec, *inputs: Any, output: PathLike | None = None, seed: int = 42, **params: Any) -> View:
    """Traces arrays, or files of them, through the RTL. Without any, it makes small ones from `seed`.

    `output` names an HTML file to write. A wrong result raises nothing: the view shows where it starts.
    """
    entry, given = find_core(core, params)
    if isinstance(core, CoreParams):
        given = vars(core) | given  # its defaults were chosen too, so no example's size replaces them
    if not entry.view:
        drawn = ", ".join(name for name, other in CORES.items() if other.view)
        raise SystolithError(f"show cannot draw {entry.name}: choose one of {drawn}, or use `verify --waves`")
    if len(inputs) not in (0, len(entry.inputs)):
        raise SystolithError(f"show {entry.name} takes {' and '.join(entry.inputs)}, or no input, not {len(inputs)}")
    if output is not None:
        if Path(output).suffix.lower() not in (".html", ".htm"):
            raise SystolithError(f"show writes a web page, not {output}: end the name with .html")
        check_writable(Path(output), inputs)

    view = View(entry.view_module.scene(entry.params, given, inputs, check_integer("seed", seed, 0, 2**32 - 1)))
    if output is not None:
        write_files({Path(output): view.html()})
        view.report["output"] = Path(output)
    return view
