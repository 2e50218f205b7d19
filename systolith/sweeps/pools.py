"""Measuring points at once, here or on a Dask cluster. Each has a process of its own, so a crash takes no other."""

from __future__ import annotations

import json
import subprocess
import sys
import threading
import time
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict

from systolith.hdl.errors import SystolithError
from systolith.sweeps.points import Point
from systolith.sweeps.results import Figures, flow_digest
from systolith.toolchain.extras import import_extra
from systolith.toolchain.progress import log

Finished = Generator[tuple[int, Figures], None, None]
"""Each point's index and figures, as it ends. Closing it abandons the rest."""

_POLL_SECONDS, _CONNECT_SECONDS = 0.2, 5


def measure_apart(point: Point, flow: str, minutes: float, abandoned: threading.Event | None = None) -> Figures:
    command = [sys.executable, "-P", "-m", "systolith.sweeps.child", json.dumps(asdict(point)), flow]
    deadline = time.monotonic() + 60 * minutes
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, errors="replace"
    ) as child:
        while time.monotonic() < deadline and not (abandoned and abandoned.is_set()):
            try:
                out, err = child.communicate(timeout=_POLL_SECONDS)
            except subprocess.TimeoutExpired:
                continue
            if child.returncode == 0:
                return dict(json.loads(out))
            last_words = err.strip().splitlines() or [f"status {child.returncode}"]
            return {"error": f"its process ended early ({last_words[-1][:200]})"}
        child.terminate()
        child.communicate()
    return {"error": f"not routed in {minutes:g} minutes: raise --timeout"}


def on_this_machine(points: Sequence[Point], minutes: float, jobs: int) -> Finished:
    pool, abandoned = ThreadPoolExecutor(jobs), threading.Event()
    try:
        futures = {pool.submit(measure_apart, p, flow_digest(), minutes, abandoned): i for i, p in enumerate(points)}
        for future in as_completed(futures):
            yield futures[future], future.result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def on_cluster(points: Sequence[Point], minutes: float, scheduler: str) -> Finished:
    distributed = import_extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SystolithError(
            f"no Dask scheduler answers at {scheduler} ({error}): check the address, or leave --scheduler out"
        ) from None
    with client:
        if not client.nthreads():
            log.info("Waiting for a worker to join %s...", scheduler)
        submitted = (client.submit(measure_apart, point, flow_digest(), minutes, pure=False) for point in points)
        futures = {future: index for index, future in enumerate(submitted)}
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                figures = future.result()
            except Exception as error:  # whatever a worker raised, or the loss of the worker or the scheduler
                figures = {
                    "error": f"the cluster failed ({type(error).__name__}: {' '.join(str(error).split())[:200]})"
                }
            yield futures[future], figures
