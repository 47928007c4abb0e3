"""Streams and events."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from umiak import _core
from umiak._core import Place, ops


def gpu_place(device: Any) -> Place:
    """Returns the GPU that a number, a place or a name means; by default the current one."""
    if device is None:
        device = "gpu"
    place: Place = _core.as_place(f"gpu:{device}" if isinstance(device, int) else device)
    if not place.is_gpu_place():
        raise ValueError(f"device.cuda: needs a GPU, got {device!r}")
    return place


class Stream:
    """A queue of work on a GPU, which may run beside others. Priority 1 goes before 2."""

    def __init__(self, device: Any = None, priority: int = 2, stream_base: Any = None) -> None:
        if priority not in (1, 2):
            raise ValueError(f"Stream: priority must be 1 or 2, got {priority!r}")
        self.device: Place = _claimed(device if stream_base is None else stream_base.device)
        self._number: int = (
            _core.next_stream(priority == 1) if stream_base is None else stream_base._number
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and other._number == self._number

    def __hash__(self) -> int:
        return self._number

    @property
    def stream_base(self) -> "Stream":
        """Itself."""
        return self

    @property
    def cuda_stream(self) -> int:
        """Its `cudaStream_t`."""
        return _core.stream_handle(self._number)

    raw_stream = cuda_stream

    def wait_event(self, event: "Event") -> None:
        """Has later work wait for the event."""
        event._event.hold_back(self._number)

    def wait_stream(self, stream: "Stream") -> None:
        """Has later work wait for what the other stream has been given."""
        self.wait_event(stream.record_event())

    def record_event(self, event: "Event | None" = None) -> "Event":
        """Returns the event, or a new one, recorded here."""
        if event is None:
            with device_guard(self.device):
                event = Event()
        event.record(self)
        return event

    def synchronize(self) -> None:
        """Waits for its work."""
        _core.synchronize_stream(self._number)

    def query(self) -> bool:
        """Returns whether its work is done."""
        return _core.stream_is_idle(self._number)


class Event:
    """A point in a stream's work. With `enable_timing`, the GPU notes when it gets there."""

    def __init__(
        self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> None:
        if interprocess:
            raise NotImplementedError("Event: cannot be shared between processes")
        self.device, self.enable_timing = _claimed(None), enable_timing
        self._event: Any = _core.GpuEvent.make(bool(enable_timing))
        self._has_time = False

    def record(self, stream: Stream | None = None) -> None:
        """Marks the end of the work that a stream has been given so far."""
        self._event.record((stream or current_stream(self.device))._number)
        self._has_time = self.enable_timing

    def synchronize(self) -> None:
        """Waits for the work before it."""
        self._event.synchronize()

    def query(self) -> bool:
        """Returns whether the work before it is done."""
        return bool(self._event.is_reached())

    def elapsed_time(self, end_event: "Event") -> float:
        """Waits for both events, and returns the milliseconds from this one to the other."""
        if not (self._has_time and end_event._has_time):
            raise RuntimeError("elapsed_time: both events need enable_timing, and to be recorded")
        self.synchronize()
        end_event.synchronize()
        return float(self._event.milliseconds_to(end_event._event))


def _claimed(device: Any) -> Place:
    place = gpu_place(device)
    _core.gpu_claim(place)
    return place


def current_stream(device: Any = None) -> Stream:
    """Returns the stream that takes this thread's work. At first that is CUDA's default one."""
    stream = Stream.__new__(Stream)
    stream.device, stream._number = _claimed(device), _core.current_stream()
    return stream


def set_stream(stream: Stream) -> Stream:
    """Has a stream take this thread's work, and returns the one before."""
    before = current_stream(stream.device)
    _core.set_stream(stream._number)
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
