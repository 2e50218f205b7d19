"""Libraries that only some formats need."""

from __future__ import annotations

import importlib
from typing import Any

from systolith.hdl.errors import SystolithError


def import_extra(module: str, extra: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise SystolithError(f"{purpose} needs {package}: pip install 'systolith[{extra}]'") from error
