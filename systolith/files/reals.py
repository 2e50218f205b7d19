"""Real numbers from users' files and Python values, rounded to a floating-point format."""

from __future__ import annotations

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from systolith.files import table
from systolith.files.arrays import check_filled, label_of, position, read_array
from systolith.hdl.errors import SystolithError
from systolith.hdl.floats.format import BF16, FP32, Float
from systolith.sim.beats import Array
from systolith.sim.floats.convert import float_dtype, nearest


def read_reals(source: Any, role: str, kind: Float) -> Array:
    """The nearest values of `kind`. Infinities and NaNs pass, but no finite value may become one."""
    array, label = read_array(source, role, _read_numbers), label_of(source, role)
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


def _read_numbers(path: Path) -> Array:
    """Rows of numbers under any headings, as `read_table` takes rows of integers."""
    rows = [row for row in table._split(path, path.read_text("utf-8-sig", "replace").splitlines()) if any(row[1])]
    if not any(table._has_value(cells) for _, cells in rows):
        raise SystolithError(f"{path} holds no numbers")
    width = max(len(cells) for _, cells in rows)
    rows = table._without_labels(path, [(line, cells + [""] * (width - len(cells))) for line, cells in rows])
    filled = np.flatnonzero(np.any([[bool(cell) for cell in cells] for _, cells in rows], axis=0))
    columns = range(filled[0], filled[-1] + 1)
    return np.array(
        [[_real(cells[i], f"{path}, line {line}, column {i + 1}") for i in columns] for line, cells in rows]
    )


def _real(cell: str, where: str) -> float:
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell):
        raise SystolithError(f"{where}: {cell!r} may be thousands or a decimal: save it with a decimal point")
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise SystolithError(f"{where}: {cell[:40]!r} is not a number") from None
    if math.isinf(value) and "inf" not in cell.lower():
        raise SystolithError(f"{where}: {cell[:40]} is too large for any format: scale it down")
    return value
