"""Timing and table layout."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any


def seconds(
    work: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.process_time
) -> float:
    """The least processor time of several runs, which leaves out a first run's compiling."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def elapsed(work: Callable[[], object], repeats: int = 3) -> float:
    """The same by the clock, for work on several cores."""
    return seconds(work, repeats, time.perf_counter)


def in_new_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def peak_megabytes() -> str:
    """Linux's figure for this process alone: `getrusage` would inherit its parent's peak."""
    status = Path("/proc/self/status")
    if not status.exists():
        return "unknown"
    return f"{int(status.read_text().split('VmHWM:')[1].split()[0]) / 1000:,.0f}"


def header(*names: str) -> str:
    return f"\n{row(*names)}\n{'|---' * len(names)}|"


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"
