"""What a measurement was made on."""

import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mek.cores import core_count

_LIBRARIES = ("tensorflow", "keras", "numpy")


def describe_machine() -> dict[str, Any]:
    return {
        "processor": _from_linux("/proc/cpuinfo", r"model name\s*: (.*)") or platform.machine(),
        "cores": core_count(),
        "versions": {"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
    }


def peak_megabytes() -> int | None:
    """Returns this process's most resident memory, with the pages of mapped files."""
    if sys.platform == "win32":
        return None
    if kilobytes := _from_linux("/proc/self/status", r"VmHWM:\s*(\d+)"):
        return int(kilobytes) >> 10  # getrusage would count the parent's peak too
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 20


def _from_linux(file: str, pattern: str) -> str | None:
    found = Path(file).exists() and re.search(pattern, Path(file).read_text(encoding="utf-8"))
    return found[1] if found else None
