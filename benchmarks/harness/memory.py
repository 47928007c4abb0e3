"""This process's resident memory, in bytes."""

import re
from collections.abc import Callable
from pathlib import Path


def _status(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def resident() -> int:
    return _status("VmRSS")


def peak_resident() -> int:
    return _status("VmHWM")


def added_peak(work: Callable[[], object]) -> int:
    """Returns how far `work` raises it at most."""
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = resident()
    work()
    return peak_resident() - before
