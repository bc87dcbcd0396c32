"""One benchmark, as a section of the speed page."""

import importlib
import os
import platform
import re
from pathlib import Path


def section(name: str) -> str:
    benchmark = importlib.import_module(f"benchmarks.{name}")
    lines = [f"(speed-{name})=\n## {benchmark.__doc__}"]
    for line in benchmark.run():
        print(line, flush=True)
        lines.append(line)
    return "\n".join([*lines, f"\n*`{name}`, measured on {hardware()}.*\n"])


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    processor = found[1] if found else platform.machine()
    system = f"{platform.system()}, Python {platform.python_version()}"
    kernels = os.environ.get("OPENBLAS_CORETYPE")
    held = f", with OpenBLAS held to its {kernels} kernels" if kernels else ""
    return f"{os.cpu_count()} cores of {processor} ({system}){held}"
