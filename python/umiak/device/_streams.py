"""Streams and events. A GPU does all its work in one order, so every wait among them holds."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from umiak import _core
from umiak._core import Place, ops


def gpu_place(device: Any) -> Place:
    """Returns the GPU that a number, a place or a name means; by default the current one."""
    if device is None:
        device = ops.get_device().replace("cpu", "gpu")
    place: Place = _core.as_place(f"gpu:{device}" if isinstance(device, int) else device)
    if not place.is_gpu_place():
        raise ValueError(f"device.cuda: needs a GPU, got {device!r}")
    return place


class Stream:
    """A name for a GPU's one queue of work. `priority` has nothing to choose among."""

    cuda_stream = raw_stream = 0  # CUDA's default stream.

    def __init__(self, device: Any = None, priority: int = 2, stream_base: Any = None) -> None:
        if priority not in (1, 2):
            raise ValueError(f"Stream: priority must be 1 or 2, got {priority!r}")
        self.device: Place = gpu_place(device) if stream_base is None else stream_base.device

    @property
    def stream_base(self) -> "Stream":
        """Itself."""
        return self

    def wait_event(self, event: "Event") -> None:
        """Has later work wait for the event."""
        if event.device != self.device:
            event.synchronize()

    def wait_stream(self, stream: "Stream") -> None:
        """Has later work wait for what the other stream has been given."""
        self.wait_event(stream.record_event())

    def record_event(self, event: "Event | None" = None) -> "Event":
        """Returns the event, or a new one, recorded here."""
        event = event or Event()
        event.record(self)
        return event

    def synchronize(self) -> None:
        """Waits for its work."""
        _core.gpu_synchronize(self.device)

    def query(self) -> bool:
        """Returns True, once its work is done."""
        self.synchronize()
        return True


class Event:
    """A point in a GPU's work. With `enable_timing`, `record` waits for it and notes the time."""

    def __init__(
        self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> None:
        if interprocess:
            raise NotImplementedError("Event: cannot be shared between processes")
        self.device, self.enable_timing = gpu_place(None), enable_timing
        self._is_pending = False
        self._time: float | None = None

    def record(self, stream: Stream | None = None) -> None:
        """Marks the end of the work that a stream has been given so far."""
        self.device, self._is_pending = (stream or current_stream()).device, True
        if self.enable_timing:
            self.synchronize()
            self._time = time.perf_counter()

    def synchronize(self) -> None:
        """Waits for the work before it."""
        if self._is_pending:
            _core.gpu_synchronize(self.device)
        self._is_pending = False

    def query(self) -> bool:
        """Returns True, once the work before it is done."""
        self.synchronize()
        return True

    def elapsed_time(self, end_event: "Event") -> float:
        """Returns the milliseconds from this event to the other."""
        if self._time is None or end_event._time is None:
            raise RuntimeError("elapsed_time: both events need enable_timing, and to be recorded")
        return (end_event._time - self._time) * 1000


_current: dict[Place, Stream] = {}


def current_stream(device: Any = None) -> Stream:
    """Returns the stream that was last set for a GPU, or else its first."""
    place = gpu_place(device)
    return _current.setdefault(place, Stream(place))


def set_stream(stream: Stream) -> Stream:
    """Makes a stream the current one of its GPU, and returns the one before."""
    before = current_stream(stream.device)
    _current[stream.device] = stream
    return before


@contextmanager
def device_guard(device: Any = None) -> Iterator[None]:
    """Makes a device the default inside the block. A number names a GPU; None changes nothing."""
    if device is None or (isinstance(device, int) and device < 0):
        yield
        return
    before = ops.get_device()
    ops.set_device(gpu_place(device) if isinstance(device, int) else device)
    try:
        yield
    finally:
        ops.set_device(before)


@contextmanager
def stream_guard(stream: Stream | None = None) -> Iterator[None]:
    """Makes a stream and its GPU the current ones inside the block."""
    if stream is None:
        yield
        return
    before = set_stream(stream)
    try:
        with device_guard(stream.device):
            yield
    finally:
        set_stream(before)
