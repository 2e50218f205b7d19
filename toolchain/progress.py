"""Progress of long work, through the `systolith` logger. Work that ends quickly says nothing."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("systolith")

_QUIET_SECONDS, _REPEAT_SECONDS = 2, 30


@contextmanager
def step(doing: str) -> Iterator[None]:
    start, done = time.monotonic(), threading.Event()

    def report() -> None:
        if not done.wait(_QUIET_SECONDS):
            log.info("%s...", doing)
        while not done.wait(_REPEAT_SECONDS):
            log.info("%s... %d s", doing, time.monotonic() - start)

    threading.Thread(target=report, daemon=True).start()
    try:
        yield
    finally:
        done.set()
