"""Collecting every reason to refuse a model, so that one line gives them all."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from systolith.hdl.errors import SystolithError


class Unsupported(Exception):
    """A use of an operator that the engine cannot follow. The message is a few words on what is wrong with it."""


class Refusals:
    def __init__(self, label: str) -> None:
        self._label = label
        self._nodes: dict[tuple[str, str], list[str]] = {}

    @contextmanager
    def node(self, operator: str, name: str) -> Iterator[None]:
        """Notes a failure inside, and carries on."""
        try:
            yield
        except Unsupported as reason:
            self._nodes.setdefault((operator, str(reason)), []).append(name)
        except (ValueError, LookupError, TypeError, ArithmeticError):
            self._nodes.setdefault((operator, "its inputs or attributes do not fit together"), []).append(name)

    def raise_any(self) -> None:
        if self._nodes:
            listed = "; ".join(
                f"{printable(operator)} {', '.join(map(repr, names))}" + (f" ({printable(reason)})" if reason else "")
                for (operator, reason), names in self._nodes.items()
            )
            remedy = "export it without them (docs/networks.md lists what runs)"
            raise SystolithError(f"{self._label} has nodes that the engine cannot run: {listed}: {remedy}")


def printable(name: str | bytes) -> str:
    """A name from a user's model, with nothing that a terminal would act on. Protobuf gives bytes for bad UTF-8."""
    text = name.decode(errors="replace") if isinstance(name, bytes) else name
    return "".join(character if character.isprintable() else "?" for character in text)
