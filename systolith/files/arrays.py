"""Integer arrays from users' files and Python values. Nothing is rounded, cut or guessed."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from systolith.files.table import read_table
from systolith.hdl.errors import SystolithError
from systolith.hdl.integers import Int
from systolith.sim.beats import Array

_TABLES = (".csv", ".tsv", ".txt")


def label_of(source: Any, role: str) -> str:
    """What to call an input in a message."""
    return f"{role} ({os.fspath(source)})" if isinstance(source, str | os.PathLike) else role


def existing_file(source: str | os.PathLike[str]) -> Path:
    path = Path(source)
    if path.is_dir() or not path.exists():
        raise SystolithError(f"{path} is a folder, not a file" if path.is_dir() else f"there is no file {path}")
    return path


def read_array(source: Any, role: str, table: Callable[[Path], Array] = read_table) -> Array:
    """A path to a .npy file or a table, or anything that NumPy takes for an array."""
    if not isinstance(source, str | os.PathLike):
        try:
            return np.asarray(source)
        except ValueError as error:
            raise SystolithError(f"{role} is not an array: its rows differ in length") from error
    path = existing_file(source)
    if path.suffix.lower() in _TABLES:
        return table(path)
    try:
        with path.open("rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except (ValueError, EOFError, MemoryError) as error:
        cause = str(error).splitlines()[0][:80] if path.suffix.lower() == ".npy" else "an unknown format"
        raise SystolithError(f"cannot read {path} ({cause}): give a .npy file of numbers, or a .csv file") from error


def position(array: Array, wrong: Array) -> str:
    """The first wrong element and its place, for a message."""
    index = np.unravel_index(np.argmax(wrong), array.shape)
    return f"{array[index]} at [{', '.join(map(str, index))}]"


def check_filled(array: Array, label: str) -> None:
    if array.size == 0:
        raise SystolithError(f"{label} is empty: its shape is {array.shape}")


def check_integers(array: Array, label: str, other_remedy: str = "") -> None:
    """Floats pass if every one is a whole number."""
    check_filled(array, label)
    if array.dtype.kind == "f":
        wrong = ~np.isfinite(array) | (array != np.floor(array))
    elif array.dtype.kind == "O":
        wrong = np.array([not isinstance(value, int | np.integer) for value in array.flat])
    elif array.dtype.kind in "iub":
        return
    else:
        raise SystolithError(f"{label} holds {array.dtype.name} values: give integers")
    if wrong.any():
        found = position(array, wrong)
        raise SystolithError(f"{label} has {found}, which is not an integer: quantise it first{other_remedy}")


def check_range(array: Array, kind: Int, label: str, option: str, widest: int = 32) -> None:
    """`option` starts the names of the operand's options, as in `--a`."""
    low, high = int(array.min()), int(array.max())
    if kind.low <= low and high <= kind.high:
        return
    needed = Int.holding(low, high)
    remedy = (
        f"use {option}-bits {max(2, needed.bits)}" if needed.bits <= widest else f"operands have {widest} bits at most"
    )
    if needed.bits <= widest and needed.signed != kind.signed:
        remedy += f" without {option}-unsigned" if needed.signed else f" {option}-unsigned"
    outside = position(array, array == (array.min() if low < kind.low else array.max()))
    raise SystolithError(f"{label} has {outside}, outside {kind} ({kind.low} to {kind.high}): {remedy}")
