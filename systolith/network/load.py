"""One way in for every kind of model file."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from systolith.files.arrays import existing_file
from systolith.files.output import PathLike, write_files
from systolith.hdl.errors import SystolithError
from systolith.network.lower import inherit_quantisation, lower, unquantised
from systolith.network.plan import Plan
from systolith.network.ports import Pixels
from systolith.sim.network.check import check_network
from systolith.sim.network.graph import Network
from systolith.sim.network.saved import network_bytes, network_from_bytes
from systolith.toolchain.extras import needs_extra
from systolith.toolchain.progress import log

_UNUSED = "%s is quantised already, so the calibration data is not used"


def _read_plan(path: Path, content: bytes) -> Plan:
    if content[4:8] == b"TFL3":
        with needs_extra("models", "reading TFLite"):
            from systolith.network.from_tflite import read_tflite
        return read_tflite(content, str(path))
    with needs_extra("models", "reading ONNX"):
        from systolith.network.from_onnx import read_onnx
    return read_onnx(path, str(path))


def _quantised(plan: Plan, path: Path, calibrate: Any, pixels: Pixels) -> Network:
    if len(steps := plan.steps) == 1:
        raise SystolithError(f"{path} has no layer for the engine to run: give a model with at least one")
    inherit_quantisation(plan)
    if not (missing := unquantised(plan)):
        if calibrate is not None:
            log.info(_UNUSED, path)
        return lower(plan)
    if calibrate is None:
        names = ", ".join(repr(step.name) for step in missing)
        cause = "is a float model" if len(missing) == len(steps) else f"leaves {names} in floating point"
        raise SystolithError(f"{path} {cause}: give some typical inputs with --calibrate, to quantise it")
    with needs_extra("models", "calibration"):
        from systolith.network.calibrate import calibrated
    return calibrated(plan, calibrate, pixels, str(path))


def load_network(path: PathLike, calibrate: Any = None, *, pixels: Pixels = "auto") -> Network:
    """Reads a TFLite model, an ONNX model or a saved network, whatever the file is called.

    A float ONNX model needs `calibrate`: typical inputs, in any form that `first_tensor` takes. `pixels` says how
    the model wants them if they are pixels.
    """
    file = existing_file(path)
    content = file.read_bytes()
    if content.startswith(b"PK") and content[4:8] != b"TFL3":
        network = network_from_bytes(content, str(file))
        if calibrate is not None:
            log.info(_UNUSED, file)
        return network
    network = _quantised(_read_plan(file, content), file, calibrate, pixels)
    try:
        check_network(network)
    except SystolithError as fault:
        raise SystolithError(f"{file} cannot run in int8 ({fault}): quantise it again") from fault
    return network


def save_network(network: Network, path: PathLike) -> None:
    write_files({Path(path): network_bytes(network)})
