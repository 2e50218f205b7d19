"""A matrix of integers from delimited text, as spreadsheets, NumPy and pandas save it."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
from charset_normalizer import from_bytes

from systolith.hdl.errors import SystolithError
from systolith.sim.beats import Array
from systolith.toolchain.progress import log

Row = tuple[int, list[str]]
"""A line's number, and its cells."""

# What a heading never is: the start of a number, or a spreadsheet's mark for a missing one.
_VALUE = re.compile(
    r"""['=("]*[-+\N{MINUS SIGN}]?[.,]?\d[\d.,'eE+\-\s)"]*|#[A-Z/0]+[!?]?|[-+]?(?i:nan|inf|n/?a|null)"""
)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?P<mark>[\s'.,])\d{3}(?P<more>(?:(?P=mark)\d{3})*)")


def read_table(path: Path) -> Array:
    values = read_cells(path, _integer)
    largest = max(max(map(abs, row)) for row in values)
    return np.array(values, np.int64 if largest < 1 << 63 else object)


def read_cells(path: Path, parse: Callable[[str, Path, int, int], Any]) -> list[list[Any]]:
    """`parse` takes a cell, the path, its line, and its column from 0.

    Titles, a header row, row labels, comments and empty rows and columns are passed over.
    """
    # Only labels differ between the 8-bit encodings, so Latin-1 stands for them all.
    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "latin_1"], threshold=10).best() or ""
    rows = [row for row in _split(path, str(text).lstrip("\ufeff").splitlines()) if any(row[1])]
    if not any(_has_value(cells) for _, cells in rows):
        raise SystolithError(f"{path} holds no numbers")
    width = max(len(cells) for _, cells in rows)
    rows = _without_labels(path, [(line, cells + [""] * (width - len(cells))) for line, cells in rows])
    columns = [column for column in range(width) if any(cells[column] for _, cells in rows)]
    return [
        [parse(cells[column], path, line, column) for column in range(columns[0], columns[-1] + 1)]
        for line, cells in rows
    ]


def _split(path: Path, lines: list[str]) -> list[Row]:
    numbered = [(n, line) for n, line in enumerate(lines, 1) if not re.match(r"\s*#(\s|$|[a-z])|sep=.$", line)]
    # A title may hold any mark, so only lines without words count. A comma may be a decimal mark, so it comes last.
    unquoted = [re.sub(r'"[^"]*"', "", line) for _, line in numbered if re.search(r"\d", line)]
    sample = "".join(line for line in unquoted if line is unquoted[-1] or not re.search(r"[^\W\d]{2}", line))
    delimiter = next((mark for mark in "\t;|," if mark in sample), " ")
    try:
        split = (
            (n, next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True), []))
            for n, line in numbered
        )
        return [(n, [cell.strip() for cell in cells]) for n, cells in split]
    except csv.Error as error:
        raise SystolithError(f"cannot read {path} as CSV: {error}") from error


def _has_value(cells: list[str]) -> bool:
    return any(_VALUE.fullmatch(cell) for cell in cells)


def _without_labels(path: Path, rows: list[Row]) -> list[Row]:
    start = next(index for index, (_, cells) in enumerate(rows) if _has_value(cells))
    # pandas numbers its columns and rows, under an empty corner.
    first = rows[start][1]
    start += len(rows) > start + 1 and bool(rows[start + 1][1][0]) and first == ["", *map(str, range(len(first) - 1))]
    headings, rows = rows[:start], rows[start:]
    labels = [cells[0] for _, cells in rows]
    cornered = bool(headings) and not headings[-1][1][0] and all(headings[-1][1][1:])
    labelled = len(first) > 1 and all(labels) and (cornered or not _has_value(labels))
    if headings or labelled:
        taken = [f"line {line}" for line, _ in headings] + ["the first column"] * labelled
        log.info("%s: taking %s as labels, not numbers", path, " and ".join(taken))
    return [(line, ["", *cells[1:]]) for line, cells in rows] if labelled else rows


def _integer(cell: str, path: Path, line: int, column: int) -> int:
    if cell.removeprefix("-").isdecimal() and len(cell) < 100:
        return int(cell)
    where = f"{path}, line {line}, column {column + 1}"
    if not cell:
        raise SystolithError(f"{where} is empty: fill it in, with 0 if that is meant")
    number = re.sub(r"^\((.*)\)$", r"-\1", cell.strip("'=\"").replace("\N{MINUS SIGN}", "-"))
    if grouped := _GROUPED.fullmatch(number):
        if grouped["mark"] in ".," and not grouped["more"]:
            raise SystolithError(f"{where}: {cell!r} may be thousands or a decimal: save it as a plain integer")
        number = number.replace(grouped["mark"], "")
    number = number.replace(",", ".")
    if not _NUMBER.fullmatch(number) or Decimal(number) != int(Decimal(number)):
        raise SystolithError(f"{where}: {cell[:40]!r} is not an integer")
    return int(Decimal(number))
