"""A cocotb module that runs a core's bench once for each fault, up to its first failure.

The simulator forks before time starts. So every fault meets a fresh core, and Python loads only once.
"""

from __future__ import annotations

import importlib
import math
import os
import signal
from collections.abc import Callable
from typing import Any

import cocotb

from systolith.toolchain.cocotb_runner import read_brief

_PATIENCE = 2  # a bench that takes so many times its usual time has hung, which is a failure


def _with_fault(test: Callable[..., Any], fault: int) -> Callable[..., Any]:
    async def run(dut: Any, **options: Any) -> None:
        dut.fault.value = fault
        try:
            await test(dut, **options)
        except BaseException as error:  # a failure in one of the test's tasks cancels it
            print(f"{test.__name__}: {error!r:.200}", flush=True)
            os._exit(1)

    return run


def _fork_for_each_fault() -> dict[str, Any]:
    """Returns in each child with the bench's tests, and at last in the parent with none."""
    brief, seconds = read_brief(), 0
    bench = vars(importlib.import_module(brief.bench))
    tests = {name: test for name, test in bench.items() if isinstance(test, type(finished))}
    for fault in brief.faults:
        if not (child := os.fork()):
            signal.setitimer(signal.ITIMER_PROF, seconds)
            for test in tests.values():
                test.func = _with_fault(test.func, fault)
            return tests
        _, status, usage = os.wait4(child, 0)
        seconds = seconds or math.ceil(_PATIENCE * (usage.ru_utime + usage.ru_stime))
        print(f"\nfault {fault} {'failed' if status else 'passed'}", flush=True)
    return {}


@cocotb.test(stage=1)
async def finished(dut: Any) -> None:
    if _tests:
        os._exit(0)


_tests = _fork_for_each_fault()
globals().update(_tests)
