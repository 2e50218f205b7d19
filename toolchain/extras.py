"""Libraries that only some jobs need."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from systolith.hdl.errors import SystolithError


@contextmanager
def needs_extra(extra: str, job: str) -> Iterator[None]:
    """Goes around the imports that `job` needs."""
    try:
        yield
    except ImportError as error:
        package = str(error.name).partition(".")[0]
        raise SystolithError(f"{job} needs {package}: run pip install 'systolith[{extra}]'") from error


def import_extra(module: str, extra: str, job: str) -> Any:
    with needs_extra(extra, job):
        return importlib.import_module(module)
