"""`generate`: a core's Verilog and its datasheet."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from systolith.files.output import PathLike, check_writable, write_files
from systolith.registry import CoreSpec, resolve
from systolith.toolchain.datasheet import bundle
from systolith.toolchain.names import check_module_name
from systolith.toolchain.sources import simulation_models


def generate(
    core: CoreSpec,
    output: PathLike,
    *,
    name: str | None = None,
    reset_low: bool = False,
    models: bool = False,
    **params: Any,
) -> dict[str, Any]:
    """Writes NAME.v, NAME.json, NAME.md and NAME.core into the folder `output`.

    `models` adds FAMILY_models.v, which a simulator or linter needs for the blocks of a vendor family.
    Returns the `name`, the `files` and the core's derived figures.
    """
    entry, chosen = resolve(core, params)
    name = entry.name.replace("-", "_") if name is None else name
    check_module_name(name)
    check_writable(Path(output) / f"{name}.v")
    files = {Path(output) / file: text for file, text in bundle(chosen, name, reset_low=reset_low).items()}
    if models and chosen.family != "generic":
        files[Path(output) / f"{chosen.family}_models.v"] = simulation_models(chosen.family)
    write_files(files)
    return {"name": name, "files": list(files)} | chosen.facts()
