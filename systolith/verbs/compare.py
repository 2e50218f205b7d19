"""`compare`: one product on the chain, the tree, both meshes and the cluster, from their cycle formulas."""

from __future__ import annotations

import math
from numbers import Real
from pathlib import Path
from typing import Any

from systolith.files.output import PathLike, write_files
from systolith.hdl.cluster.params import MAX_SIDE, ClusterParams
from systolith.hdl.errors import SystolithError
from systolith.hdl.params import check_integer
from systolith.hdl.systolic.line_params import MAX_SIZE, ChainParams, LineParams, TreeParams
from systolith.hdl.systolic.operands import DEFAULT_MAX_K, LARGEST_MAX_K, OperandParams
from systolith.hdl.systolic.params import MeshParams
from systolith.registry import field_names
from systolith.sim.cluster.timing import Timing
from systolith.sim.systolic import roofline
from systolith.sim.systolic.tiling import Tiling
from systolith.toolchain.verilog import command_line

_BANDWIDTHS = 1e-3, 1e9
_MOST_OBLONG = 4


def compare(
    m: int,
    k: int,
    n: int,
    *,
    multipliers: int = 64,
    bandwidth: float = 16,
    output: PathLike | None = None,
    **params: Any,
) -> dict[str, Any]:
    """A (m x k) times B (k x n) with `multipliers` plain multipliers, and a memory of `bandwidth` bytes a cycle.

    `params` are those that the cores share: the operands' types and `family`. `output` names a file for the roofline.
    """
    m, k, n = (_side(name, value) for name, value in zip("MKN", (m, k, n), strict=True))
    multipliers = check_integer("multipliers", multipliers, 1, MAX_SIZE)
    if not isinstance(bandwidth, Real) or not _BANDWIDTHS[0] <= float(bandwidth) <= _BANDWIDTHS[1]:
        raise SystolithError(f"--bandwidth must be from 0.001 to 1e9 bytes a cycle, not {bandwidth!r}")
    for unknown in params.keys() - field_names(OperandParams):
        raise SystolithError(f"compare has no parameter {unknown!r}: it has {', '.join(field_names(OperandParams))}")
    if k > DEFAULT_MAX_K and not params.get("acc_bits"):
        params = {"max_k": k} | params
    if k > (longest := ChainParams(**params).longest_k):
        raise SystolithError(f"K is {k}, and these cores take {longest} terms: raise --max-k or --acc-bits")

    def cost(core: MeshParams | LineParams) -> dict[str, Any]:
        tiling = Tiling(core.mesh if isinstance(core, LineParams) else core, m, k, n)
        size = [core.size] if isinstance(core, LineParams) else [core.rows, core.cols]
        return {"parameters": command_line(core), "size": size} | roofline.cost(tiling, bandwidth)

    def pace(costs: dict[str, Any]) -> tuple[int, int]:
        return costs["cycles_with_memory"], costs["bytes"]

    trees = (TreeParams(size=multipliers, vector=vector, **params) for vector in ("held", "broadcast"))
    rows, cols = _grid(multipliers)
    mesh = {"rows": rows, "cols": cols, "multiplier": "plain"} | params
    cores = {
        "chain": cost(ChainParams(size=multipliers, **params)),
        "tree": min(map(cost, trees), key=pace),
        "mesh ws": cost(MeshParams(dataflow="ws", **mesh)),
        "mesh os": cost(MeshParams(dataflow="os", **mesh)),
    }
    left_out = {}
    try:
        cluster = _cluster(multipliers, k, params)
    except SystolithError as error:
        left_out["cluster"] = str(error)
    else:
        named = {"parameters": command_line(cluster), "size": [cluster.rows, cluster.cols, cluster.lanes]}
        cores["cluster"] = named | roofline.cost(Timing(cluster, m, k, n), bandwidth)
    report = {"shape": [m, k, n], "macs": m * k * n, "multipliers": multipliers, "bandwidth": bandwidth}
    report |= {"cores": cores, "left_out": left_out, "fastest": min(cores, key=lambda name: pace(cores[name]))}
    if output is not None:
        path, format = Path(output), Path(output).suffix.lower()[1:]
        if format not in roofline.PLOT_FORMATS:
            raise SystolithError(f"cannot tell the format of {path}: end its name with .png, .svg or .pdf")
        title = f"A ({m} x {k}) times B ({k} x {n})"
        write_files({path: roofline.plot(cores, title=title, peak=multipliers, bandwidth=bandwidth, format=format)})
        report["output"] = path
    return report


def _cluster(multipliers: int, k: int, params: dict[str, Any]) -> ClusterParams:
    """On streams, like the others. It uses as many of the multipliers as it can, in cores as wide as can be."""
    sizes = ((*_grid(multipliers // lanes), lanes) for lanes in (8, 4, 2, 1) if lanes <= multipliers)
    rows, cols, lanes = max((size for size in sizes if size[1] <= MAX_SIDE), key=math.prod)
    cluster = ClusterParams(rows=rows, cols=cols, lanes=lanes, axi_bits=0, **params)
    if k > cluster.longest_k:
        raise SystolithError(f"integer sums have up to {cluster.longest_k} terms")
    return cluster


def _side(name: str, value: Any) -> int:
    try:
        return check_integer(name, value, 1, LARGEST_MAX_K)
    except SystolithError as error:
        raise SystolithError(str(error).removeprefix("--")) from None


def _grid(multipliers: int) -> tuple[int, int]:
    """The rows and columns that use the most multipliers, and of those the squarest."""
    heights = range(math.isqrt(multipliers), math.isqrt((multipliers - 1) // _MOST_OBLONG), -1)
    return max(((rows, multipliers // rows) for rows in heights), key=math.prod)
