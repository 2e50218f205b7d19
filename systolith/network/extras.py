"""The libraries that only models need."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from systolith.hdl.errors import SystolithError


@contextmanager
def models_extra(job: str) -> Iterator[None]:
    """Goes around the imports that `job` needs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SystolithError(f"{job} needs {error.name}: install the extra, with pip install '.[models]'") from error
