"""Run the benchmarks (all, or those named) on one thread, and print their Markdown tables."""

import importlib
import os
import sys

from threadpoolctl import threadpool_limits

BENCHMARKS = [
    "gibbs",
    "variational",
    "recovery",
    "relational",
    "topics",
    "features",
    "interfaces",
    "chapters",
]

if __name__ == "__main__":
    os.environ["TQDM_DISABLE"] = "1"
    for name in sys.argv[1:] or BENCHMARKS:
        benchmark = importlib.import_module(f"benchmarks.{name}")
        print(f"\n## {name}\n")
        with threadpool_limits(1):
            for line in benchmark.run():
                print(line, flush=True)
