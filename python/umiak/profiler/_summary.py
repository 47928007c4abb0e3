"""Events as tables."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from statistics import fmean

from umiak._runtime.columns import aligned
from umiak.profiler._events import Event


class SortedKeys(Enum):
    """The column by which a table is sorted. umiak has the host's times only."""

    CPUTotal = 0
    CPUAvg = 1
    CPUMax = 2
    CPUMin = 3
    GPUTotal = 4
    GPUAvg = 5
    GPUMax = 6
    GPUMin = 7


class SummaryView(Enum):
    """A table. umiak has the overview, the operators and the user's own events."""

    DeviceView = 0
    OverView = 1
    ModelView = 2
    DistributedView = 3
    KernelView = 4
    OperatorView = 5
    MemoryView = 6
    MemoryManipulationView = 7
    UDFView = 8


_NANOSECONDS = {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1}
_ORDERS: dict[SortedKeys, Callable[[list[int]], float]] = {
    SortedKeys.CPUTotal: lambda times: -sum(times),
    SortedKeys.CPUAvg: lambda times: -fmean(times),
    SortedKeys.CPUMax: lambda times: -max(times),
    SortedKeys.CPUMin: min,
}
_MEASURES: list[Callable[[list[int]], float]] = [sum, fmean, max, min]
_PARTS = {
    "ProfileStep": "steps",
    "Dataloader": "loading data",
    "op": "ops",
    "gradient": "gradients",
    "operation": "programs",
    "fused": "fused ops",
}


@dataclass
class _Row:
    times: list[int] = field(default_factory=list)
    inner: "dict[str, _Row]" = field(default_factory=lambda: defaultdict(_Row))


def _label(event: Event) -> str:
    return f"{event.label}({event.inputs})" if event.inputs else event.label


def _with_enclosing(events: Iterable[Event]) -> Iterator[tuple[Event, list[Event]]]:
    """Yields each of the extension's events with those around it, the outermost first."""
    stacks: dict[int, list[Event]] = defaultdict(list)
    for event in events:
        if event.is_marked:
            continue
        stack = stacks[event.thread]
        while stack and stack[-1].end <= event.start:
            stack.pop()
        yield event, stack
        stack.append(event)


def _overview(events: Sequence[Event]) -> _Row:
    table = _Row()
    outermost = [event for event, around in _with_enclosing(events) if not around]
    for event in [event for event in events if event.is_marked] + outermost:
        if event.kind in _PARTS:
            table.inner[_PARTS[event.kind]].times.append(event.duration)
    return table


def _operators(events: Sequence[Event]) -> _Row:
    table = _Row()
    for event, around in _with_enclosing(events):
        if len(around) <= 1:
            parent = table.inner[_label(around[0])] if around else table
            parent.inner[_label(event)].times.append(event.duration)
    return table


def _user_events(events: Sequence[Event]) -> _Row:
    table = _Row()
    for event in events:
        if event.is_marked and event.kind not in _PARTS:
            table.inner[event.name].times.append(event.duration)
    return table


_VIEWS = {
    SummaryView.OverView: ("overview", _overview),
    SummaryView.OperatorView: ("operator", _operators),
    SummaryView.UDFView: ("user's event", _user_events),
}


@dataclass
class Summary:
    """How tables are to look."""

    sorted_by: SortedKeys
    detail: bool
    by_thread: bool
    unit: str
    views: Sequence[SummaryView] | None

    def __post_init__(self) -> None:
        if self.unit not in _NANOSECONDS:
            raise ValueError(f"summary: time_unit must be s, ms, us or ns, got {self.unit!r}")
        for choice in (self.sorted_by, *(self.views or ())):
            if choice not in _ORDERS and choice not in _VIEWS:
                raise NotImplementedError(f"summary: umiak does not implement {choice}")

    def text(self, events: Sequence[Event]) -> str:
        if not events:
            return "Nothing was recorded."
        span = max(max(event.end for event in events) - events[0].start, 1)
        groups: dict[str, list[Event]] = defaultdict(list)
        for event in events:
            groups[f", thread {event.thread}" if self.by_thread else ""].append(event)
        return "\n\n".join(
            self._table(title + suffix, table, span)
            for title, gather in map(_VIEWS.__getitem__, self.views or _VIEWS)
            for suffix, group in groups.items()
            if (table := gather(group)).inner
        )

    def _table(self, title: str, table: _Row, span: int) -> str:
        columns = [f"{column} {self.unit}" for column in ("total", "mean", "most", "least")]
        lines = [[title, "calls", *columns, "share"], *self._lines(table, "", span)]
        return "\n".join(aligned(lines))

    def _lines(self, parent: _Row, indent: str, span: int) -> Iterator[list[str]]:
        order = _ORDERS[self.sorted_by]
        for name, row in sorted(parent.inner.items(), key=lambda item: order(item[1].times)):
            figures = (measure(row.times) for measure in _MEASURES)
            cells = (f"{figure / _NANOSECONDS[self.unit]:.3f}" for figure in figures)
            yield [indent + name, str(len(row.times)), *cells, f"{sum(row.times) / span:.1%}"]
            if self.detail:
                yield from self._lines(row, indent + "  ", span)
