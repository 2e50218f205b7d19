"""Names for signals inside a core, so that a simulation can watch them. A probe adds no logic and no wire."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from systolith.hdl.integers import Int


@dataclass(frozen=True)
class Probe:
    """A value that is in step with a beat `at` cycles after its handshake.

    It may come in `segments`, lowest first, each a cycle behind the one below.
    """

    segments: tuple[Any, ...]
    at: int
    kind: Int


_collected: ContextVar[dict[str, Probe]] = ContextVar("probes")


def probe(name: str, *segments: Any, at: int, kind: Int | None = None) -> None:
    """Names a value while its component is elaborated. Its type is `kind`, or that of its one segment."""
    _collected.get({})[name] = Probe(segments, at, kind or Int.of(segments[0]))


@contextmanager
def collecting() -> Iterator[dict[str, Probe]]:
    """The probes of whatever is elaborated within."""
    token = _collected.set({})
    try:
        yield _collected.get()
    finally:
        _collected.reset(token)
