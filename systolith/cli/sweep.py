"""`sweep` on the command line: lists of values in, a table out."""

from __future__ import annotations

import typing
from collections.abc import Mapping, Sequence
from typing import Any

from systolith.cli.report import cell_text
from systolith.hdl.errors import SystolithError
from systolith.hdl.params import flag

_TRUTH = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}


def parse_list(name: str, hint: Any, words: Sequence[str]) -> list[Any]:
    """Values of the type `hint`, from words that may each hold several between commas. A bare switch means yes."""
    kinds = {type(choice) for choice in typing.get_args(hint)} if typing.get_origin(hint) is typing.Literal else None
    kinds = kinds or set(typing.get_args(hint) or [hint])

    def parse(text: str) -> Any:
        if text == "default" and type(None) in kinds:
            return None
        try:
            if bool in kinds:
                return _TRUTH[text.lower()]
            return int(text) if int in kinds else float(text) if float in kinds else text
        except (KeyError, ValueError):
            wanted = "yes or no" if bool in kinds else "integers" if int in kinds else "numbers"
            raise SystolithError(f"{flag(name)} takes {wanted}, with commas between them, not {text!r}") from None

    if not words and bool in kinds:
        return [True]
    return [parse(text.strip()) for word in words for text in word.split(",") if text.strip()]


def print_sweep(report: Mapping[str, Any]) -> None:
    """Parameters that were not swept are left out. A failed point has its reason in place of its figures."""
    points, swept = report["points"], report["swept"]
    columns = list(points[0])
    keys = [*swept, *columns[columns.index("fmax_mhz") : columns.index("error")]]
    cells = [[cell_text(key, point[key]) for key in keys] for point in points]
    widths = [max(map(len, column)) for column in zip(keys, *cells, strict=True)]
    for line, error in zip([keys, *cells], [None, *(point["error"] for point in points)], strict=True):
        padded = [cell.rjust(width) for cell, width in zip(line, widths, strict=True)]
        print("  ".join([*padded[: len(swept)], cell_text("error", f"failed: {error}")] if error else padded))
    print(f"\n{len(points)} points, {report['cached']} from the cache, {report['failed']} failed")
    for key in ("output", "plot"):
        if key in report:
            print(f"{key:<6}  {cell_text(key, report[key])}")
