"""Matrix and FFT hardware for FPGAs with an open toolchain. Names are imported on first use."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from systolith.hdl.arith.tree import AdderTree as AdderTree
    from systolith.hdl.cluster.cluster import Cluster as Cluster
    from systolith.hdl.cluster.params import ClusterParams as ClusterParams
    from systolith.hdl.engine.engine import Engine as Engine
    from systolith.hdl.engine.params import EngineParams as EngineParams
    from systolith.hdl.errors import CheckFailed as CheckFailed
    from systolith.hdl.errors import SystolithError as SystolithError
    from systolith.hdl.fft.core import FFT as FFT
    from systolith.hdl.fft.params import FFTParams as FFTParams
    from systolith.hdl.integers import Int as Int
    from systolith.hdl.matrix_fft.core import MatrixFFT as MatrixFFT
    from systolith.hdl.matrix_fft.params import MatrixFFTParams as MatrixFFTParams
    from systolith.hdl.systolic.line_params import ChainParams as ChainParams
    from systolith.hdl.systolic.line_params import TreeParams as TreeParams
    from systolith.hdl.systolic.mesh import Mesh as Mesh
    from systolith.hdl.systolic.params import MeshParams as MeshParams
    from systolith.hdl.systolic.params import PEParams as PEParams
    from systolith.hdl.vector.core import Vector as Vector
    from systolith.hdl.vector.params import VectorParams as VectorParams
    from systolith.host.driver import connect as connect
    from systolith.verbs.build import build as build
    from systolith.verbs.compare import compare as compare
    from systolith.verbs.compile import compile as compile
    from systolith.verbs.generate import generate as generate
    from systolith.verbs.infer import infer as infer
    from systolith.verbs.link_test import link_test as link_test
    from systolith.verbs.run import run as run
    from systolith.verbs.show import show as show
    from systolith.verbs.sweep import sweep as sweep
    from systolith.verbs.synth import synth as synth
    from systolith.verbs.tools import tools as tools
    from systolith.verbs.verify import verify as verify
    from systolith.verbs.virtual import virtual as virtual

_HOMES = {
    "AdderTree": "hdl.arith.tree",
    "CheckFailed": "hdl.errors",
    "SystolithError": "hdl.errors",
    "Int": "hdl.integers",
    "ChainParams": "hdl.systolic.line_params",
    "TreeParams": "hdl.systolic.line_params",
    "Engine": "hdl.engine.engine",
    "EngineParams": "hdl.engine.params",
    "FFT": "hdl.fft.core",
    "FFTParams": "hdl.fft.params",
    "Mesh": "hdl.systolic.mesh",
    "MeshParams": "hdl.systolic.params",
    "PEParams": "hdl.systolic.params",
    "Cluster": "hdl.cluster.cluster",
    "ClusterParams": "hdl.cluster.params",
    "MatrixFFT": "hdl.matrix_fft.core",
    "MatrixFFTParams": "hdl.matrix_fft.params",
    "Vector": "hdl.vector.core",
    "VectorParams": "hdl.vector.params",
    "build": "verbs.build",
    "compile": "verbs.compile",
    "infer": "verbs.infer",
    "compare": "verbs.compare",
    "connect": "host.driver",
    "generate": "verbs.generate",
    "link_test": "verbs.link_test",
    "run": "verbs.run",
    "show": "verbs.show",
    "sweep": "verbs.sweep",
    "synth": "verbs.synth",
    "tools": "verbs.tools",
    "verify": "verbs.verify",
    "virtual": "verbs.virtual",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'systolith' has no attribute {name!r}")
    return pkgutil.resolve_name(f"systolith.{_HOMES[name]}:{name}")
