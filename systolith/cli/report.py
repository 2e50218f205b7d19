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
        else:
            yield f"{indent}{key:<{width}}  {_text(key, value)}"


def _text(key: str, value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.2%}" if key == "utilisation" else f"{value:.5g}"
    if isinstance(value, list):
        return (" x " if key == "shape" else ", ").join(map(str, value)) or "-"
    return str(value)
