"""Matrix and FFT hardware for FPGAs with an open toolchain. Names are imported on first use."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from systolith.hdl.errors import CheckFailed as CheckFailed
    from systolith.hdl.errors import SystolithError as SystolithError
    from systolith.hdl.fft.core import FFT as FFT
    from systolith.hdl.fft.params import FFTParams as FFTParams
    from systolith.hdl.systolic.mesh import Mesh as Mesh
    from systolith.hdl.systolic.params import MeshParams as MeshParams
    from systolith.hdl.systolic.params import PEParams as PEParams
    from systolith.verbs.build import build as build
    from systolith.verbs.generate import generate as generate
    from systolith.verbs.run import run as run
    from systolith.verbs.synth import synth as synth
    from systolith.verbs.tools import tools as tools
    from systolith.verbs.verify import verify as verify

_HOMES = {
    "CheckFailed": "hdl.errors",
    "SystolithError": "hdl.errors",
    "FFT": "hdl.fft.core",
    "FFTParams": "hdl.fft.params",
    "Mesh": "hdl.systolic.mesh",
    "MeshParams": "hdl.systolic.params",
    "PEParams": "hdl.systolic.params",
    "build": "verbs.build",
    "generate": "verbs.generate",
    "run": "verbs.run",
    "synth": "verbs.synth",
    "tools": "verbs.tools",
    "verify": "verbs.verify",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'systolith' has no attribute {name!r}")
    return pkgutil.resolve_name(f"systolith.{_HOMES[name]}:{name}")
