"""The processor time and peak memory of every command and of its Python twin, each in a new process.

`python -m benchmarks.commands CORE...` measures those cores at their small size alone, with no place and route.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import DATA, SMALL, show
from systolith.hdl.params import flag
from systolith.registry import CORES, Core
from systolith.sim.backends.choose import play, stimulus_of
from systolith.sim.beats import from_records, to_records
from systolith.toolchain.cache import cache_root

_HEADER = ["Command", "CPU seconds", "MiB", "In Python: CPU seconds", "MiB"]
_MNIST_MODEL = Path(__file__).parents[1] / "examples" / "mnist" / "model.onnx"
_USUAL_CYCLES = 200_000

# A child's peak memory starts at its parent's, so a small process stands between.
_METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"{usage.ru_utime + usage.ru_stime:.2f} {usage.ru_maxrss / 1024:.0f}")
"""


def _cost(arguments: Sequence[str], *, cold: bool) -> list[str]:
    """Of the process and the tools that it runs. A `cold` one has a cache that holds only the compiled tools."""
    with tempfile.TemporaryDirectory() as empty:
        (cache_root() / "warm").mkdir(parents=True, exist_ok=True)
        Path(empty, "warm").symlink_to(cache_root() / "warm")
        env = os.environ | {"OPENBLAS_NUM_THREADS": "1"} | ({"SYSTOLITH_CACHE": empty} if cold else {})
        command = [sys.executable, "-S", "-c", _METER, sys.executable, *arguments]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, env=env, check=True).stdout.split()


def _row(verb: str, *inputs: Any, cold: bool = False, note: str = "", **options: Any) -> list[str]:
    words = [verb, *map(str, inputs)]
    for name, value in options.items():
        words += [flag(name)] if value is True else [flag(name), ",".join(map(str, np.atleast_1d(value)))]
    twin = f"import systolith; systolith.{verb}(*{inputs!r}, **{options!r})"
    costs = [*_cost(["-m", "systolith", *words], cold=cold), *_cost(["-c", twin], cold=cold)]
    return [f"`{' '.join(Path(word).name for word in words)}`" + ", cold" * cold + note, *costs]


def _inputs(core: Core, params: dict[str, Any], size: int) -> list[str]:
    """Files for a job that grows in proportion to `size`."""
    rng = np.random.default_rng(0)
    if len(core.inputs) == 1:
        shapes: list[tuple[int, ...]] = [(size, vars(core.params(**params))["points"])]
    else:
        shapes = [(size, 19), (19,) if core.inputs[1].islower() else (19, 13)]
    for role, shape in zip(core.inputs, shapes, strict=True):
        np.save(role, rng.integers(-8, 8, shape, np.int8))
    return [f"{role}.npy" for role in core.inputs]


def _job(core: Core, params: dict[str, Any], size: int) -> Any:
    return core.job_module.load(core.params, params, _inputs(core, params, size), core.run_options())


def _usual_size(core: Core, params: dict[str, Any]) -> int:
    return int(max(1, 64 * _USUAL_CYCLES // _job(core, params, 64).cycles))


def _core_rows(core: Core, params: dict[str, Any], *, route: bool) -> Iterator[list[str]]:
    yield _row("generate", core.name, output="rtl", cold=True, **params)
    yield _row("verify", core.name, **params)
    play(_job(core, params, 1), "verilator")
    for size in (1, usual := _usual_size(core, params), 10 * usual):
        note = f", {_job(core, params, size).cycles:,} cycles"
        yield _row("run", core.name, *_inputs(core, params, size), note=note, **params)
    if core.view and params:
        yield _row("show", core.name, output="view.html", **{k: v for k, v in params.items() if v != "winograd"})
    if route:
        yield _row("run", core.name, *_inputs(core, params, 1), cold=True, **params)
        yield _row("synth", core.name, device="ecp5-85f", cold=True, **params)
    if route and params:
        yield _row("sweep", core.name, device="ecp5-85f", seed=[1, 2], cold=True, **params)


def _framing(core: Core, params: dict[str, Any]) -> list[str]:
    """The host's ordering and packing of beats, both ways, beside the simulator's own time."""
    job, before = _job(core, params, 10 * _usual_size(core, params)), os.times()
    recording = play(job, "verilator")
    after, start = os.times(), time.process_time()
    for name, beats in stimulus_of(job).inputs.items():
        to_records(job.params.port(name), beats)
    ports = {port.name: port for port in job.params.outputs}
    job.result({name: from_records(ports[name], to_records(ports[name], x)) for name, x in recording.outputs.items()})
    simulator = after.children_user + after.children_system - before.children_user - before.children_system
    return [core.name, f"{job.cycles:,}", f"{time.process_time() - start:.2f}", f"{simulator:.2f}"]


def _other_rows(*, route: bool) -> Iterator[list[str]]:
    for line in ("--help", "run mesh --help", "boards"):
        yield [f"`{line}`", *_cost(["-m", "systolith", *line.split()], cold=False), "", ""]
    yield _row("tools")
    yield _row("compare", 1000, 3000, 700)
    yield _row("generate", "fft", points=65536, output="rtl", cold=True)
    yield _row("compile", str(_MNIST_MODEL))
    images = DATA / "mnist" / "t10k-images-idx3-ubyte.gz"
    if images.exists():
        yield _row("infer", str(_MNIST_MODEL), str(images), on="model", note=", 10,000 images")
    if route:
        yield _row("build", "pe", board="icebreaker", output="out", cold=True)


def main(cores: Sequence[str] | None = None) -> None:
    route = cores is None
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        if not cores:
            show("Commands", _HEADER, _other_rows(route=route))
        chosen = [CORES[name] for name in (CORES if cores is None else cores)]
        for core in chosen:
            sizes = [SMALL[core.name], {}] if route else [SMALL[core.name]]
            show(f"Commands on {core.name}", _HEADER, (row for p in sizes for row in _core_rows(core, p, route=route)))
        header = ["Small core", "Cycles", "Framing, CPU seconds", "Verilator, CPU seconds"]
        show("Framing", header, (_framing(core, SMALL[core.name]) for core in chosen))


if __name__ == "__main__":
    main(sys.argv[1:])
