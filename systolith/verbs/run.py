"""`run`: a user's data through a core's RTL, checked against the golden model."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from systolith.files.output import PathLike, array_bytes, check_array_file, check_writable, write_files
from systolith.hdl.errors import CheckFailed, SystolithError
from systolith.host import driver
from systolith.host.line import is_port
from systolith.registry import CoreSpec, field_names, find_core
from systolith.sim.backends.choose import fastest, play


class Result(np.ndarray[Any, Any]):
    """A NumPy array with the `report` of the run that made it. What is computed from it is a plain array."""

    report: dict[str, Any]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = np.asarray(array)
        return plain[()] if return_scalar else plain


def run(core: CoreSpec, *inputs: Any, on: str | None = None, output: PathLike | None = None, **params: Any) -> Result:
    """Runs arrays, or files of them, on the fastest RTL simulator present or `on` the one or the port named.

    `on="model"` gives the golden model's answer alone. If the RTL's differs, `CheckFailed` is raised and `output`
    is not written.
    """
    entry, _ = find_core(core, {})
    options = entry.run_options(**{name: params.pop(name) for name in field_names(entry.run_options) if name in params})
    _, given = find_core(core, params)
    if len(inputs) != len(entry.inputs):
        raise SystolithError(f"{entry.name} takes {' and '.join(entry.inputs)}, but {len(inputs)} inputs were given")
    on = on or fastest()

    def load(chosen: dict[str, Any]) -> Any:
        return entry.job_module.load(entry.params, chosen, inputs, options)

    job = driver.load_for(on, entry.name, given, load) if is_port(on) else load(given)
    if output is not None:
        check_array_file(Path(output), past_64_bits=any(port.element.bits > 64 for port in job.params.outputs))
        check_writable(Path(output), inputs)

    report: dict[str, Any] = {"on": on, "cycles": None, "matches_model": None}
    if on == "model":
        outputs = job.expected()
    else:
        recording = driver.play(job, on) if is_port(on) else play(job, on)
        outputs, difference = recording.outputs, recording.difference(job.expected())
        report |= {"cycles": recording.cycles or None, "matches_model": difference is None}
        if difference:
            raise CheckFailed(f"the RTL differs from the golden model: {difference}", report)
        report |= job.measured(outputs)

    array = job.result(outputs)
    result: Result = array.view(Result)
    result.report = report | job.figures(array, report["cycles"]) | {"shape": list(array.shape)}
    files = job.files(array)
    if output is not None:
        files["output"] = Path(output), array_bytes(Path(output), array)
    write_files(dict(files.values()))
    result.report |= {key: path for key, (path, _) in files.items()}
    return result
