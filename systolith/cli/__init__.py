"""The `systolith` command. It parses, calls the verb of the same name, and prints."""

from __future__ import annotations

import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import CycloptsError

from systolith.cli.app import make_app
from systolith.cli.report import printable
from systolith.hdl.errors import CheckFailed, SystolithError


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(record.getMessage())


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Exits with 0, with 1 for a mismatch or a missed clock, and with 2 for any other error."""
    tokens = list(sys.argv[1:] if arguments is None else arguments)
    log, progress = logging.getLogger("systolith"), logging.StreamHandler()
    progress.setFormatter(_Printable())
    log.setLevel(logging.INFO)
    log.addHandler(progress)
    # `kill` is taken as Ctrl-C is, so that running tools are ended and temporary folders removed.
    on_kill = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        make_app(tokens)(tokens, exit_on_error=False, print_error=False, result_action="return_value")
    except CheckFailed as error:
        _stop(1, str(error))
    except (SystolithError, CycloptsError) as error:
        _stop(2, str(error))
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _stop(2, f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        _stop(2, "out of memory: split the work into smaller runs")
    except KeyboardInterrupt:
        _stop(130, "interrupted")
    finally:
        log.removeHandler(progress)
        signal.signal(signal.SIGTERM, on_kill)
    sys.exit(0)


def _stop(status: int, message: str) -> NoReturn:
    print("systolith:", printable(" ".join(message.split())), file=sys.stderr)
    sys.exit(status)
