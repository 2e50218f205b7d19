"""`infer`: a user's network on the engine, checked against the golden model."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from systolith.files.output import PathLike, array_bytes, check_array_file, check_writable, write_files
from systolith.hdl.engine.params import EngineParams
from systolith.hdl.errors import CheckFailed, SystolithError
from systolith.host import driver
from systolith.host.line import is_port
from systolith.network.inputs import read_labels
from systolith.network.load import load_network
from systolith.network.ports import Pixels, accuracy, first_tensor, model_output
from systolith.registry import find_core
from systolith.sim.backends.choose import fastest, play
from systolith.sim.network.framing import inference
from systolith.sim.network.program import TooLarge, compile_network
from systolith.verbs.run import Result


def _on_board(port: str, given: dict[str, Any]) -> EngineParams:
    with driver.connect(port) as board:
        engine = EngineParams(**vars(board.parameters("engine", given)))
        if not engine.networks:
            raise SystolithError(f"{board.holds}, which runs no networks: build it again with --networks")
    return engine


def infer(
    model: PathLike,
    inputs: Any,
    *,
    output: PathLike | None = None,
    on: str | None = None,
    calibrate: Any = None,
    labels: Any = None,
    pixels: Pixels = "auto",
    zero_skip: bool = True,
    **params: Any,
) -> Result:
    """The model's outputs, one for each input, in its own type. `params` are the engine's.

    If the RTL differs from the golden model, `CheckFailed` is raised and `output` is not written.
    """
    on, (_, given) = on or fastest(), find_core("engine", params)
    engine = _on_board(on, given) if is_port(on) else EngineParams(**{**given, "networks": True})
    if output is not None:
        check_array_file(Path(output), past_64_bits=False)
        check_writable(Path(output), [model, inputs, calibrate, labels])
    network = load_network(model, calibrate, pixels=pixels)
    try:
        program = compile_network(network, engine, zero_skip=zero_skip)
    except TooLarge as error:
        if not is_port(on):
            raise
        raise TooLarge(f"{error} in a new bitstream, for a board that has so much") from None
    first = first_tensor(network, inputs, pixels=pixels)
    answers = None if labels is None else read_labels(labels, len(first))

    job = inference(program, first)
    last, array = job.golden, model_output(network, job.golden)
    report: dict[str, Any] = {"on": on, "inputs": len(first), "matches_model": None, "cycles_per_inference": None}
    if answers is not None:
        accuracy(array, answers)  # refuses labels that do not fit, before the long run
    if on != "model":
        recording = driver.play(job, on) if is_port(on) else play(job, on)
        difference = recording.difference(job.expected())
        report["matches_model"] = difference is None
        if difference:
            raise CheckFailed(f"the RTL differs from the golden model: {difference}", report)
        last = job.result(recording.outputs)
        report |= job.measured(recording.outputs)

    array = model_output(network, last)
    if answers is not None:
        report["accuracy"] = accuracy(array, answers)
    if len(array) == 1 and array.size == max(array.shape) > 1:
        report["class"] = int(array.argmax())
    if output is not None:
        write_files({Path(output): array_bytes(Path(output), array)})
        report["output"] = Path(output)
    result: Result = array.view(Result)
    result.report = report
    return result
