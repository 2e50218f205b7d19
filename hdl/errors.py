"""The two errors that Systolith raises."""

from typing import Any


class SystolithError(Exception):
    """Bad input, impossible parameters or a missing tool. The message is one line: the cause, then the remedy."""


class CheckFailed(Exception):
    """The hardware differed from its golden model, or missed its clock. `report` holds what was measured."""

    def __init__(self, message: str, report: dict[str, Any]) -> None:
        super().__init__(message)
        self.report = report
