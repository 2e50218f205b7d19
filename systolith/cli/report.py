"""Printing a verb's report, for people or for scripts."""

from __future__ import annotations

import json as json_format
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from systolith.hdl.errors import CheckFailed


def reporting(verb: Callable[[], Any], *, json: bool) -> None:
    """Calls a verb and prints its report, also when a check has failed."""
    try:
        result = verb()
    except CheckFailed as error:
        _print(error.report, json)
        raise
    _print(getattr(result, "report", result), json)


def _print(report: Mapping[str, Any], json: bool) -> None:
    print(json_format.dumps(report, default=str) if json else "\n".join(_lines(report, "")))


def _lines(report: Mapping[str, Any], indent: str) -> Iterator[str]:
    width = max(map(len, report), default=0)
    for key, value in report.items():
        if isinstance(value, Mapping):
            yield f"{indent}{key}"
            yield from _lines(value, indent + "  ")
        elif isinstance(value, list) and value and isinstance(value[0], Mapping):
            yield f"{indent}{key}"
            yield from _table(value, indent + "  ")
        else:
            yield f"{indent}{key:<{width}}  {cell_text(key, value)}"


def _table(rows: list[Mapping[str, Any]], indent: str) -> Iterator[str]:
    """The first column, which is a name of any length, is printed last."""
    name, *keys = rows[0]
    cells = [[*keys, name], *([cell_text(key, row[key]) for key in (*keys, name)] for row in rows)]
    widths = [max(len(line[column]) for line in cells) for column in range(len(keys))]
    for *figures, label in cells:
        yield indent + "  ".join([*(figure.rjust(width) for figure, width in zip(figures, widths, strict=True)), label])


def cell_text(key: str, value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.2%}" if key in ("utilisation", "accuracy", "multipliers_still") else f"{value:.7g}"
    if isinstance(value, list):
        return (" x " if key == "shape" else ", ").join(map(printable, value)) or "-"
    return printable(value)


def printable(value: object) -> str:
    """Control characters are spelt out, so that a name from a user's file cannot command the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(value))
