"""`tools`: the external programs, and installing the simulators."""

from __future__ import annotations

import shutil
from typing import Any

from systolith.toolchain import simulators, yowasp
from systolith.toolchain.cache import cache_root


def tools(*, install: bool = False) -> dict[str, Any]:
    """Each tool's version and place, or None if it is missing. `install` first fetches the missing simulators."""
    found = {name: (simulators.install if install else simulators.find)(name) for name in simulators.PACKAGES}
    report: dict[str, Any] = {name: sim and f"{sim.version} ({sim.program})" for name, sim in found.items()}
    report |= {tool: yowasp.version(tool) for tool in yowasp.PACKAGES}
    return report | {"openFPGALoader": shutil.which("openFPGALoader"), "cache": cache_root()}
