"""What a bitstream says that it holds: one line of JSON in its ROM."""

from __future__ import annotations

import importlib.metadata
import json
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from systolith.hdl.errors import SystolithError
from systolith.hdl.params import CoreParams, check_integer
from systolith.hdl.shell.params import ShellParams
from systolith.registry import CORES, field_names
from systolith.sim import selftest

VIRTUAL = "virtual"


@dataclass(frozen=True)
class Identity:
    params: CoreParams
    board: str
    clock_hz: int
    baud: int
    buffer_bytes: int

    def __post_init__(self) -> None:
        for name in ("clock_hz", "baud", "buffer_bytes"):
            check_integer(name, getattr(self, name), 1, 2**31)


def _version() -> str:
    return importlib.metadata.version("systolith")


def values_of(params: CoreParams) -> dict[str, Any]:
    """Every parameter, also those at their defaults."""
    return {name: getattr(params, name) for name in field_names(type(params))}


def shell_for(params: CoreParams, clock_hz: int, *, board: str, baud: int) -> ShellParams:
    """The shell around a core, with its self-test and its identity."""
    shell = selftest.plan(params, partial(CORES[params.core].job_module.drawn, params))
    shell = replace(shell, clock_hz=clock_hz, baud=baud)
    fields = {
        "systolith": _version(),
        "core": params.core,
        "params": values_of(params),
        "board": board,
        "clock_hz": clock_hz,
        "baud": shell.baud,
        "buffer_bytes": shell.buffer_bytes,
    }
    text = json.dumps(fields, separators=(",", ":"), default=lambda numpy_scalar: numpy_scalar.item())
    return replace(shell, identity=f"{text}\n".encode())


def read_identity(text: bytes, port: str) -> Identity:
    remedy = f"build it again with this one ({_version()})"
    try:
        fields = json.loads(text)
        if (version := fields.pop("systolith")) == _version():
            return Identity(CORES[fields.pop("core")].params(**fields.pop("params")), **fields)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, SystolithError):
        raise SystolithError(f"the bitstream on {port} is from another Systolith: {remedy}") from None
    raise SystolithError(f"the bitstream on {port} is from Systolith {version}: {remedy}")
