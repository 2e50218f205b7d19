"""`sweep`: `synth` at every combination of the values given, with the Pareto front of the results."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from systolith.files.output import PathLike, check_plot_name, check_writable, csv_text, write_files
from systolith.hdl.errors import SystolithError
from systolith.hdl.params import check_integer, flag
from systolith.registry import CoreSpec, find_core
from systolith.sweeps.pareto import designs_of, front
from systolith.sweeps.points import Point, points_of
from systolith.sweeps.pools import on_cluster, on_this_machine
from systolith.sweeps.results import Figures, recall, remember
from systolith.toolchain.extras import import_extra
from systolith.toolchain.progress import log, step

_FIGURES = ("fmax_mhz", "nextpnr_mhz", "luts", "ffs", "dsps", "brams")


def sweep(
    core: CoreSpec,
    *,
    device: str | Iterable[str],
    seed: int | Iterable[int] = 1,
    output: PathLike | None = None,
    plot: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float = 60,
    **params: Any,
) -> dict[str, Any]:
    """Places and routes every combination. Any parameter, `device` and `seed` may be a list.

    Each of the report's `points` is a row of the CSV file `output`. One that fails, or takes over `timeout` minutes,
    has an `error` and no figures. If all do, `SystolithError` is raised.
    """
    entry, given = find_core(core, params)
    points = points_of(entry.name, given, device, seed)
    if isinstance(timeout, bool) or not (isinstance(timeout, int | float) and timeout > 0):
        raise SystolithError(f"--timeout must be a positive number of minutes, not {timeout!r}")
    if jobs is not None and scheduler:
        raise SystolithError("--jobs counts local processes and --scheduler uses a cluster's workers: give one")
    jobs = check_integer("jobs", (os.cpu_count() or 1) if jobs is None else jobs, 1, 1024)
    if output is not None:
        if Path(output).suffix.lower() != ".csv":
            raise SystolithError(f"the table is written as CSV: end the name {output} with .csv")
        check_writable(Path(output))
    if plot is not None:
        check_plot_name(Path(plot))
        check_writable(Path(plot))
        plotting = import_extra("systolith.sweeps.plot", "plot", "--plot")

    swept = [name for name, value in points[0].settings.items() if any(p.settings[name] != value for p in points)]
    known = [_known(point) for point in points]
    results = _measure(points, known, swept, timeout, jobs, scheduler)
    designs = designs_of(points, results)
    if not designs:
        raise SystolithError(f"no point could be measured; the first failed because {results[0]['error']}")

    best = {design.index for design in front(designs)}
    rates = dict.fromkeys(name for figures in results for name in figures.get("rates", ()))
    rows = [
        point.settings
        | {name: figures.get(name) for name in _FIGURES}
        | {name: figures.get("rates", {}).get(name) for name in rates}
        | {"pareto": index in best, "error": figures.get("error")}
        for index, (point, figures) in enumerate(zip(points, results, strict=True))
    ]
    files: dict[str, tuple[Path, str | bytes]] = {}
    if output is not None:
        files["output"] = Path(output), csv_text(rows)
    if plot is not None:
        parameters = [name for name in swept if name in given]
        files["plot"] = Path(plot), plotting.picture(Path(plot), entry.name, designs, parameters)
    write_files(dict(files.values()))
    counts = {
        "cached": sum(figures is not None and "error" not in figures for figures in known),
        "failed": sum("error" in figures for figures in results),
    }
    return {"points": rows, "swept": swept} | counts | {key: path for key, (path, _) in files.items()}


def _known(point: Point) -> Figures | None:
    """Figures from an earlier sweep, or why the parameters are impossible."""
    try:
        return recall(point)
    except SystolithError as error:
        return {"error": str(error)}


def _measure(
    points: Sequence[Point],
    known: Sequence[Figures | None],
    swept: Sequence[str],
    minutes: float,
    jobs: int,
    scheduler: str | None,
) -> list[Figures]:
    results = {index: figures for index, figures in enumerate(known) if figures}
    # Seeds share their synthesis, so one design's seeds side by side would wait for each other.
    waiting = sorted(set(range(len(points))) - set(results), key=lambda index: (points[index].seed, index))
    if waiting:
        todo = [points[index] for index in waiting]
        pool = on_cluster(todo, minutes, scheduler) if scheduler else on_this_machine(todo, minutes, jobs)
        with closing(pool), step(f"Measuring {len(todo)} of {len(points)} points"):
            for place, figures in pool:
                point, results[waiting[place]] = todo[place], figures
                if "error" not in figures:
                    remember(point, figures)
                name = " ".join([point.core, *(f"{flag(name)} {point.settings[name]}" for name in swept)])
                outcome = figures.get("error") or f"{figures['fmax_mhz']:.0f} MHz"
                log.info("[%d/%d] %s: %s", len(results), len(points), name, outcome)
    return [results[index] for index in range(len(points))]
