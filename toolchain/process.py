"""Running an external tool."""

from __future__ import annotations

import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from systolith.hdl.errors import SystolithError
from systolith.toolchain.cache import keep_log

_FULL_BYTES = 1 << 20


class ToolError(SystolithError):
    """A tool ended with an error. `output` is all that it printed."""

    def __init__(self, tool: str, output: str) -> None:
        lines = [line.strip() for line in output.splitlines() if line.strip()] or ["no output"]
        cause = next((line for line in lines if re.search(r"ERROR|[Ee]rror[:-]", line)), lines[-1])
        super().__init__(f"{tool} failed: {cause[:200]} (log: {keep_log(tool, output)})")
        self.output = output


def run_tool(tool: str, command: Sequence[str | Path], *, cwd: Path, env: Mapping[str, str] | None = None) -> str:
    """Runs `command` to its end and returns what it printed."""
    with subprocess.Popen(
        command,
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as child:
        try:
            printed, _ = child.communicate()
        finally:
            # After Ctrl-C, `subprocess.run` would not wait, and the tool could outlive its folder.
            child.kill()
            child.wait()
    # Yosys and nextpnr do not notice a failed write, and would leave half a file for the cache.
    if shutil.disk_usage(cwd).free < _FULL_BYTES:
        raise SystolithError(f"the disk of {cwd.parent} is full: free some space, or set TMPDIR to another folder")
    if child.returncode:
        raise ToolError(tool, printed or f"exit status {child.returncode}")
    return printed
