"""Writing results: each file appears whole or not at all, and a failure leaves what was there."""

from __future__ import annotations

import csv
import io
import os
import secrets
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from systolith.hdl.errors import SystolithError

if TYPE_CHECKING:
    from systolith.sim.beats import Array

PathLike = str | os.PathLike[str]


def check_writable(path: Path, inputs: Iterable[object] = ()) -> None:
    """Refuses, before any long work, a file that could not be written or that is one of the inputs."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir():
        raise SystolithError(f"{path} is a folder: name a file to write")
    if not folder.is_dir():
        raise SystolithError(f"cannot write {path}: {folder} is a file, not a folder")
    if not os.access(folder, os.W_OK):
        raise SystolithError(f"cannot write {path}: no permission in {folder}")
    sources = (Path(source) for source in inputs if isinstance(source, str | os.PathLike))
    if path.exists() and any(source.exists() and source.samefile(path) for source in sources):
        raise SystolithError(f"{path} is an input too: name another output")


def write_files(files: Mapping[Path, str | bytes]) -> None:
    """Replaces nothing until every file has been written beside its place."""
    staged = {path: path.with_name(f".systolith-{secrets.token_hex(8)}.partial") for path in files}
    for path in files:
        check_writable(path)
    try:
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            staged[path].write_bytes(content.encode() if isinstance(content, str) else content)
        for path in files:
            staged[path].replace(path)
    except OSError as error:
        raise SystolithError(f"cannot write {path}: {error.strerror}") from error
    finally:
        for partial in staged.values():
            partial.unlink(missing_ok=True)


def check_array_file(path: Path, *, past_64_bits: bool) -> None:
    if path.suffix.lower() not in (".npy", ".csv"):
        raise SystolithError(f"cannot tell the format of {path}: end its name with .npy or .csv")
    if past_64_bits and path.suffix.lower() != ".csv":
        raise SystolithError(f"these results are wider than the 64 bits that {path} could hold: write a .csv file")


def check_plot_name(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise SystolithError(f"cannot tell the format of {path}: end its name with .png, .svg or .pdf")


def csv_text(rows: Sequence[Mapping[str, object]]) -> str:
    """A header and the rows. Text that a spreadsheet would take for a formula gets a quote mark before it."""

    def cell(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value

    text = io.StringIO()
    csv.writer(text).writerows([rows[0], *(map(cell, row.values()) for row in rows)])
    return text.getvalue()


def array_bytes(path: Path, array: Array) -> bytes:
    """`array` in the format that the suffix of `path` names. In CSV, each complex integer is a row of two columns."""
    import numpy as np

    content = io.BytesIO()
    if path.suffix.lower() == ".csv":
        if np.iscomplexobj(array):
            array = np.stack([array.real.ravel(), array.imag.ravel()], axis=1).astype(np.int64)
        np.savetxt(content, array.reshape(len(array), -1) if array.ndim else array[None], fmt="%s", delimiter=",")
    else:
        np.save(content, array, allow_pickle=False)
    return content.getvalue()
