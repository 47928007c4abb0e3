"""Which steps a profiler records."""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import TypeAlias


class ProfilerState(Enum):
    """What happens in a step. After RECORD_AND_RETURN, the profiler hands over its trace."""

    CLOSED = 0
    READY = 1
    RECORD = 2
    RECORD_AND_RETURN = 3


Scheduler: TypeAlias = Callable[[int], ProfilerState]


def make_scheduler(
    *, closed: int, ready: int, record: int, repeat: int = 0, skip_first: int = 0
) -> Scheduler:
    """Returns a schedule that skips some steps, and then has `repeat` cycles, or endless ones if
    that is 0, of so many closed, ready and recorded steps."""
    if min(closed, ready, repeat, skip_first) < 0 or record < 1:
        raise AssertionError("make_scheduler: record must be positive, and no count negative")
    states = ProfilerState.CLOSED, ProfilerState.READY, ProfilerState.RECORD

    def state_at(step: int) -> ProfilerState:
        cycle, position = divmod(step - skip_first, closed + ready + record)
        if cycle < 0 or 0 < repeat <= cycle:
            return ProfilerState.CLOSED
        if position == closed + ready + record - 1:
            return ProfilerState.RECORD_AND_RETURN
        return states[(position >= closed) + (position >= closed + ready)]

    return state_at


def as_scheduler(given: Scheduler | Sequence[int] | None) -> Scheduler:
    """A pair is the first step to record and the one after the last; None records them all."""
    if given is None:
        return lambda step: ProfilerState.RECORD
    if callable(given):
        return given
    first, end = given
    first = max(first, 0)
    ready = min(first, 1)
    return make_scheduler(closed=first - ready, ready=ready, record=end - first, repeat=1)
