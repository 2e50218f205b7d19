"""`systolith virtual`, the one command that goes on after it has printed its report."""

from __future__ import annotations

import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from systolith.cli.report import reporting


def serving(verb: Callable[[], Any], *, json: bool) -> None:
    """Prints the board's port, and serves it until Ctrl-C or SIGTERM."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with verb() as board, suppress(KeyboardInterrupt):
        reporting(lambda: {"port": board.port, "self_test_passed": board.passed}, json=json)
        sys.stdout.flush()
        print(f"Use --on {board.port} from another terminal. Ctrl-C stops the board.", file=sys.stderr)
        signal.pause()
