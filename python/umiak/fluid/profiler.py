"""The time that executors spend in each type of operator."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

from umiak._runtime.columns import aligned
from umiak.profiler._events import log

__all__ = ["profiler", "reset_profiler", "start_profiler", "stop_profiler"]


_COLUMNS = ["calls", "total", "min", "max", "ave"]


def start_profiler(state: str, tracer_option: str = "Default") -> None:
    """Starts timing. Whatever the `state`, it is the host's clock, which a GPU runs behind."""
    if state not in ("CPU", "GPU", "All"):
        raise ValueError(f"start_profiler: state must be CPU, GPU or All, got {state!r}")
    if tracer_option != "Default":
        raise NotImplementedError("start_profiler: times only whole operators")
    if not log.is_on:
        log.start()


def reset_profiler() -> None:
    """Forgets what has been timed."""
    log.take()


def stop_profiler(sorted_key: str | None = None, profile_path: str = "/tmp/profile") -> None:
    """Stops timing, prints a table in milliseconds, and writes it to `profile_path` too."""
    if sorted_key not in (None, "default", *_COLUMNS):
        raise ValueError(f"stop_profiler: sorted_key must be one of {_COLUMNS}, got {sorted_key!r}")
    times = defaultdict(list)
    for event in log.stop():
        if event.kind == "operation":
            times[event.name].append(event.duration / 1e6)
    rows = {type: [len(t), sum(t), min(t), max(t), fmean(t)] for type, t in sorted(times.items())}
    order = sorted(
        rows,
        key=lambda type: -rows[type][_COLUMNS.index(sorted_key)] if sorted_key in _COLUMNS else 0,
    )
    cells = ([type, *(f"{value:.6g}" for value in rows[type])] for type in order)
    lines = aligned([["operator", *_COLUMNS], *cells])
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
