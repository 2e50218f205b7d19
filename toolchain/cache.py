"""The build cache. An entry is a folder named by the hash of all that went into it, and appears whole or not at all."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from systolith.hdl.errors import SystolithError


def cache_root() -> Path:
    return Path(os.environ.get("SYSTOLITH_CACHE") or user_cache_path("systolith")).absolute()


def digest(parts: Iterable[object]) -> str:
    summary = hashlib.sha256()
    for part in parts:
        summary.update(hashlib.sha256(part if isinstance(part, bytes) else str(part).encode()).digest())
    return summary.hexdigest()[:24]


def cache_entry(kind: str, key: Iterable[object]) -> Path:
    """Where `cached` keeps this folder. It exists only once it is whole."""
    return cache_root() / kind / digest(key)


def cached(kind: str, key: Iterable[object], build: Callable[[Path], object]) -> Path:
    """The folder that `build` fills, built only if no earlier call had this `key`.

    Building happens in the system's temporary folder, so a build that fails leaves nothing in the cache.
    """
    entry = cache_entry(kind, key)
    if entry.is_dir():
        return entry
    entry.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(entry.with_suffix(".lock")):
        if not entry.is_dir():
            staged = entry.with_suffix(".partial")
            shutil.rmtree(staged, ignore_errors=True)
            with tempfile.TemporaryDirectory(prefix="systolith-") as work:
                build(Path(work))
                _copy_whole(work, staged)
            staged.rename(entry)
    return entry


def _copy_whole(source: str, target: Path) -> None:
    try:
        shutil.copytree(source, target)
    except OSError as error:
        shutil.rmtree(target, ignore_errors=True)
        cause = error.args[0][0][2] if isinstance(error, shutil.Error) else error
        raise SystolithError(
            f"cannot write to the cache in {cache_root()} ({cause}): free some space, or set SYSTOLITH_CACHE"
        ) from error


def keep_log(name: str, text: str) -> Path:
    """Saves the log of a failed step where the user can read it."""
    path = cache_root() / "logs" / f"{name}-{digest([text])[:8]}.log"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path
