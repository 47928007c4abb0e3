"""Time by op, as tables and as a Chrome trace. See docs/profiling.md."""

from umiak.profiler._events import RecordEvent, TracerEventType
from umiak.profiler._profiler import Profiler, ProfilerTarget, export_chrome_tracing
from umiak.profiler._schedule import ProfilerState, make_scheduler
from umiak.profiler._summary import SortedKeys, SummaryView

__all__ = [
    "Profiler",
    "ProfilerState",
    "ProfilerTarget",
    "RecordEvent",
    "SortedKeys",
    "SummaryView",
    "TracerEventType",
    "export_chrome_tracing",
    "make_scheduler",
]
