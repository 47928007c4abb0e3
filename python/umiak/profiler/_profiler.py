"""The profiler, which follows a training loop step by step."""

import json
import os
import socket
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum

from umiak._files import whole_file
from umiak.profiler._events import Event, TracerEventType, log
from umiak.profiler._schedule import ProfilerState, Scheduler, as_scheduler
from umiak.profiler._summary import SortedKeys, Summary, SummaryView

_RECORDING = ProfilerState.RECORD, ProfilerState.RECORD_AND_RETURN


class ProfilerTarget(Enum):
    """Whose clock is read. umiak reads only the CPU's."""

    CPU = 0
    GPU = 1
    XPU = 2
    CUSTOM_DEVICE = 3


def export_chrome_tracing(
    dir_name: str | os.PathLike[str], worker_name: str | None = None
) -> Callable[["Profiler"], None]:
    """Returns an `on_trace_ready` that writes each trace to a new file in the folder."""

    def export(profiler: Profiler) -> None:
        worker = worker_name or f"host_{socket.gethostname()}pid_{os.getpid()}"
        name = f"{worker}_time_{datetime.now():%Y_%m_%d_%H_%M_%S_%f}.paddle_trace.json"
        os.makedirs(dir_name, exist_ok=True)
        profiler.export(os.path.join(dir_name, name))

    return export


@dataclass
class _Pace:
    """Sums over some steps, in nanoseconds."""

    steps: int = 0
    samples: int = 0
    duration: int = 0
    loading: int = 0

    def text(self, unit: str) -> str:
        if not self.steps:
            return ""
        reader = f" reader_cost: {self.loading / self.steps / 1e9:.5f} s" if self.loading else ""
        count, unit = (self.samples, unit) if self.samples else (self.steps, "steps")
        return (
            f"{reader} batch_cost: {self.duration / self.steps / 1e9:.5f} s"
            f" ips: {count * 1e9 / max(self.duration, 1):.3f} {unit}/s"
        )


@dataclass
class _Step:
    start: int = field(default_factory=time.monotonic_ns)
    loading_before: int = field(default_factory=lambda: log.loading)


class Profiler:
    """Records the ops of the steps that `scheduler` picks, and by default of all.

    Each finished trace goes to `on_trace_ready`, which by default writes it to ./profiler_log.
    With `timer_only`, nothing is recorded and only `step_info` has figures.
    """

    def __init__(
        self,
        *,
        targets: Iterable[ProfilerTarget] | None = None,
        scheduler: Scheduler | tuple[int, int] | None = None,
        on_trace_ready: Callable[["Profiler"], None] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        timer_only: bool = False,
        emit_nvtx: bool = False,
        custom_device_types: Sequence[str] = (),
        with_flops: bool = False,
    ) -> None:
        if profile_memory or emit_nvtx or custom_device_types or with_flops:
            raise NotImplementedError(
                "Profiler: umiak lacks profile_memory, emit_nvtx, custom_device_types, with_flops"
            )
        for target in set(targets or ()) - {ProfilerTarget.CPU}:
            warnings.warn(f"Profiler: has the host's times, not those of {target}", stacklevel=2)
        self.scheduler = as_scheduler(scheduler)
        self.on_trace_ready = on_trace_ready or export_chrome_tracing("profiler_log")
        self.record_shapes, self.timer_only = record_shapes, timer_only
        self.step_num = 0
        self.current_state = self.scheduler(0)
        self._step: _Step | None = None
        self._is_recording = False
        self._pace = _Pace()
        self._events: list[Event] = []

    def __enter__(self) -> "Profiler":
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        """Begins the first step."""
        if self._step is not None:
            raise RuntimeError("Profiler.start: it has started already")
        self._begin_step()

    def step(self, num_samples: int | None = None) -> None:
        """Ends a step, which dealt with so many samples, and begins the next."""
        if self._step is None:
            raise RuntimeError("Profiler.step: call start() first")
        self._pace.steps += 1
        self._pace.samples += num_samples or 0
        self._pace.duration += time.monotonic_ns() - self._step.start
        self._pace.loading += log.loading - self._step.loading_before
        if self._is_recording:
            log.mark(TracerEventType.ProfileStep, f"ProfileStep#{self.step_num}", self._step.start)
        self.step_num += 1
        ended, self.current_state = self.current_state, self.scheduler(self.step_num)
        if ended is ProfilerState.RECORD_AND_RETURN or self.current_state not in _RECORDING:
            self._finish_trace()
        self._begin_step()

    def stop(self) -> None:
        """Stops, and hands over the trace if one is being recorded."""
        self._step = None
        self._finish_trace()

    def _begin_step(self) -> None:
        if self.current_state in _RECORDING and not (self._is_recording or self.timer_only):
            log.start(self.record_shapes)
            self._is_recording = True
        self._step = _Step()

    def _finish_trace(self) -> None:
        if self._is_recording:
            self._is_recording = False
            self._events = log.stop()
            self.on_trace_ready(self)

    def step_info(self, unit: str | None = None) -> str:
        """Returns the mean seconds of loading and of a step, and the rate, since the last call."""
        pace, self._pace = self._pace, _Pace()
        return pace.text(unit or "samples")

    def export(self, path: str | os.PathLike[str] = "", format: str = "json") -> None:
        """Writes the last finished trace, for chrome://tracing or Perfetto."""
        if format != "json":
            raise NotImplementedError(f"Profiler.export: writes only json, got {format!r}")
        if not path:
            raise ValueError("Profiler.export: needs a path")
        trace = {"displayTimeUnit": "ms", "traceEvents": list(map(_for_chrome, self._events))}
        text = json.dumps(trace).encode()
        whole_file.replace(os.fspath(path), lambda stream: stream.writelines([text]))

    def summary(
        self,
        sorted_by: SortedKeys = SortedKeys.CPUTotal,
        op_detail: bool = True,
        thread_sep: bool = False,
        time_unit: str = "ms",
        views: SummaryView | Sequence[SummaryView] | None = None,
    ) -> None:
        """Prints tables of the last finished trace. `op_detail` shows the ops within each op."""
        chosen = [views] if isinstance(views, SummaryView) else views
        print(Summary(sorted_by, op_detail, thread_sep, time_unit, chosen).text(self._events))


def _for_chrome(event: Event) -> dict[str, object]:
    return {
        "name": event.label,
        "cat": event.kind,
        "ph": "X",
        "pid": os.getpid(),
        "tid": event.thread,
        "ts": event.start / 1e3,
        "dur": event.duration / 1e3,
        "args": {"inputs": event.inputs} if event.inputs else {},
    }
