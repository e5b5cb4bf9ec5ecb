"""How many cores this process may use."""

import os

from mek.errors import MekError

THREADS = "MEK_THREADS"


def core_count() -> int:
    """Returns the number in `MEK_THREADS`, or else that of the cores that the system allows."""
    if given := os.environ.get(THREADS):
        if not (given.isdecimal() and int(given)):
            raise MekError(f"{THREADS} must be a whole number, at least 1. Received: {given!r}.")
        return int(given)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
