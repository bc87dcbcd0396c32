"""Timing and table layout."""

import time
from collections.abc import Callable


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least processor time of several runs, which leaves out a first run's compiling."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def header(*names: str) -> str:
    return f"\n{row(*names)}\n{'|---' * len(names)}|"


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"
