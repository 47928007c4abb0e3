"""The time that executors spend in each type of operator."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from umiak import _core

__all__ = ["profiler", "reset_profiler", "start_profiler", "stop_profiler"]


_COLUMNS = ["calls", "total", "min", "max", "ave"]


def start_profiler(state: str, tracer_option: str = "Default") -> None:
    """Starts timing. Whatever the `state`, it is the host's clock, which a GPU runs behind."""
    if state not in ("CPU", "GPU", "All"):
        raise ValueError(f"start_profiler: state must be CPU, GPU or All, got {state!r}")
    if tracer_option != "Default":
        raise NotImplementedError("start_profiler: times only whole operators")
    _core.set_profiling(True)


def reset_profiler() -> None:
    """Forgets what has been timed."""
    _core.take_profile()


def stop_profiler(sorted_key: str | None = None, profile_path: str = "/tmp/profile") -> None:
    """Stops timing, prints a table in milliseconds, and writes it to `profile_path` too."""
    if sorted_key not in (None, "default", *_COLUMNS):
        raise ValueError(f"stop_profiler: sorted_key must be one of {_COLUMNS}, got {sorted_key!r}")
    _core.set_profiling(False)
    times: Any = _core.take_profile()
    rows = {
        type: [calls, *(1e3 * t for t in (*spans, spans[0] / calls))]
        for type, (calls, *spans) in times.items()
    }
    order = sorted(
        rows,
        key=lambda type: -rows[type][_COLUMNS.index(sorted_key)] if sorted_key in _COLUMNS else 0,
    )
    lines = [f"{'operator':40}" + "".join(f"{column:>12}" for column in _COLUMNS)]
    lines += [f"{type:40}" + "".join(f"{value:12.6g}" for value in rows[type]) for type in order]
    print(*lines, sep="\n")
    Path(profile_path).write_text("\n".join(lines) + "\n", encoding="utf-8")


@contextmanager
def profiler(
    state: str,
    sorted_key: str | None = None,
    profile_path: str = "/tmp/profile",
    tracer_option: str = "Default",
) -> Iterator[None]:
    """Times the block."""
    start_profiler(state, tracer_option)
    try:
        yield
    finally:
        stop_profiler(sorted_key, profile_path)
