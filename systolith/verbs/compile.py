"""`compile`: a network checked against an engine, and saved in its int8 form."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from systolith.files.output import PathLike, check_writable
from systolith.hdl.engine.params import EngineParams
from systolith.network.load import load_network, save_network
from systolith.network.ports import Pixels
from systolith.registry import find_core
from systolith.sim.network.program import compile_network


def compile(
    model: PathLike, output: PathLike | None = None, *, calibrate: Any = None, pixels: Pixels = "auto", **params: Any
) -> dict[str, Any]:
    """The network's layers, memory and predicted cycles on the engine that `params` describe.

    The file holds nothing of that engine, so `infer` runs it on any that is large enough.
    """
    engine = replace(EngineParams(**find_core("engine", params)[1]), networks=True)
    if output is not None:
        check_writable(Path(output), [model, calibrate])
    network = load_network(model, calibrate, pixels=pixels)
    program = compile_network(network, engine)
    if output is not None:
        save_network(network, output)
    layers = program.layers
    return {
        "layers": [
            {"name": x.name, "weight_bytes": x.weight_bytes, "predicted_cycles": x.predicted_cycles} for x in layers
        ],
        "macs": sum(map(network.macs, network.layers)),
        "weight_bytes": program.weights.size,
        "activation_bytes": program.activation_bytes,
        "predicted_cycles": program.predicted_cycles,
        "output": output and Path(output),
    }
