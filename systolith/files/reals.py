"""Real numbers from users' files and Python values, rounded to a floating-point format."""

from __future__ import annotations

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from systolith.files.arrays import check_filled, label_of, position, read_array
from systolith.files.table import read_cells
from systolith.hdl.errors import SystolithError
from systolith.hdl.floats.format import BF16, FP32, Float
from systolith.sim.beats import Array
from systolith.sim.floats.convert import float_dtype, nearest


def read_reals(source: Any, role: str, kind: Float) -> Array:
    """The nearest values of `kind`. Infinities and NaNs pass, but no finite value may become one."""
    array, label = read_array(source, role, lambda path: np.array(read_cells(path, _real))), label_of(source, role)
    check_filled(array, label)
    if array.dtype.str[1:] == "V2" and not array.dtype.names and (kind == BF16 or array.dtype.name == "bfloat16"):
        array = array.view(float_dtype(BF16))  # a .npy file keeps only the size of a bfloat16
    elif array.dtype.kind not in "fiub":
        raise SystolithError(f"{label} holds {array.dtype.name} values: give real numbers")
    values = nearest(array, kind)
    with np.errstate(invalid="ignore"):
        overflowed = np.isinf(values) & np.isfinite(array)
    if overflowed.any():
        remedy = "scale it down" + ", or use --format bf16 or fp32" * (kind.bias < FP32.bias)
        raise SystolithError(f"{label} has {position(array, overflowed)}, which is too large for {kind}: {remedy}")
    return values


def _real(cell: str, path: Path, line: int, column: int) -> float:
    where = f"{path}, line {line}, column {column + 1}"
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell):
        raise SystolithError(f"{where}: {cell!r} may be thousands or a decimal: save it with a decimal point")
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise SystolithError(f"{where}: {cell[:40]!r} is not a number") from None
    if math.isinf(value) and "inf" not in cell.lower():
        raise SystolithError(f"{where}: {cell[:40]} is too large for any format: scale it down")
    return value
