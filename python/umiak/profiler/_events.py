"""The process's one log of events: the extension's, and those that Python code marks."""

import threading
import time
import warnings
from contextlib import ContextDecorator
from enum import Enum
from typing import Any, NamedTuple

from umiak import _core


class TracerEventType(Enum):
    """What a marked stretch of code is. A trace shows it as the event's category."""

    Dataloader = 1
    ProfileStep = 2
    UserDefined = 7
    Forward = 9
    Backward = 10
    Optimization = 11
    PythonOp = 13
    PythonUserDefined = 14


class Event(NamedTuple):
    kind: str  # "op", "gradient", "operation", "fused", or the name of a TracerEventType
    name: str
    inputs: str
    thread: int
    start: int  # nanoseconds of the monotonic clock
    end: int

    @property
    def duration(self) -> int:
        return self.end - self.start

    @property
    def label(self) -> str:
        return f"{self.name}_grad" if self.kind == "gradient" else self.name

    @property
    def is_marked(self) -> bool:
        return self.kind in TracerEventType.__members__


class Log:
    def __init__(self) -> None:
        self.is_on = False
        self.loading = 0  # nanoseconds that loaders have taken, whether it is on or not
        self._marked: list[Event] = []

    def start(self, shapes: bool = False) -> None:
        if self.is_on:
            raise RuntimeError("profiler: another profiler is recording in this process")
        self.take()
        self.is_on = True
        _core.set_profiling(True, shapes)

    def stop(self) -> list[Event]:
        _core.set_profiling(False)
        self.is_on = False
        return self.take()

    def mark(self, kind: TracerEventType, name: str, start: int) -> None:
        """Logs a stretch that ends now."""
        if self.is_on:
            thread = threading.get_native_id()
            self._marked.append(Event(kind.name, name, "", thread, start, time.monotonic_ns()))

    def mark_loading(self, start: int) -> None:
        self.loading += time.monotonic_ns() - start
        self.mark(TracerEventType.Dataloader, "Dataloader", start)

    def take(self) -> list[Event]:
        """Returns and forgets the events, each before those that it encloses."""
        taken: Any = _core.take_profile()
        rows, dropped = taken
        if dropped:
            warnings.warn(
                f"profiler: the log is full after {len(rows)} events, and lacks {dropped} more",
                stacklevel=2,
            )
        marked, self._marked = self._marked, []
        return sorted([*marked, *map(Event._make, rows)], key=lambda e: (e.start, -e.end))


log = Log()


class RecordEvent(ContextDecorator):
    """Names a stretch of code: a `with` block, a function, or from `begin` to `end`."""

    def __init__(
        self, name: str, event_type: TracerEventType = TracerEventType.PythonUserDefined
    ) -> None:
        self.name, self.event_type = name, TracerEventType(event_type)
        self._starts: list[int] = []

    def _recreate_cm(self) -> "RecordEvent":
        # Each call of a decorated function gets its own, as threads may be in it at once.
        return RecordEvent(self.name, self.event_type)

    def begin(self) -> None:
        """Starts the stretch."""
        self._starts.append(time.monotonic_ns())

    def end(self) -> None:
        """Ends the stretch, if it has begun."""
        if self._starts:
            log.mark(self.event_type, self.name, self._starts.pop())

    def __enter__(self) -> "RecordEvent":
        self.begin()
        return self

    def __exit__(self, *exception: object) -> None:
        self.end()
