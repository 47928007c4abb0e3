"""How ranks stand in for parameter servers, without keeping step with each other.

A rank that needs the others comes to a meeting with a request. All ranks serve the most urgent
request there, and meet again until their own has been served. So a rank that waits at a barrier, or
has run out of data, goes on answering lookups and applying the others' updates.
"""

import atexit
import os
import sys
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from umiak._collective.channel import Channel
from umiak._collective.group import init_parallel_env, is_initialized
from umiak._graph.mode import mode_guard


class Urgency(IntEnum):
    """Lookups come before updates so that ranks which train share each step."""

    LOAD = 0
    LOOKUP = 1
    COMMAND = 2
    UPDATE = 3
    REST = 4
    BARRIER = 5
    STOP = 6
    EXIT = 7


class _Request(NamedTuple):
    urgency: Urgency
    name: str
    arguments: tuple[Any, ...] = ()


_BARRIER = _Request(Urgency.BARRIER, "a barrier")


class _State:
    # The process that has joined as a worker, which its forked children are not.
    worker: int | None = None


_services: WeakValueDictionary[str, "Service"] = WeakValueDictionary()


class Service:
    """Work that all ranks do when any asks, as `function(own, *arguments)`.

    Every rank has one of the same name. `own` is None on those that did not ask.
    """

    def __init__(self, name: str, urgency: Urgency, function: Callable[..., Any]) -> None:
        self.name, self.urgency, self.function = name, urgency, function
        _services[name] = self

    def __call__(self, own: Any, *arguments: Any) -> Any:
        """Asks. Ranks that ask with equal arguments are served together."""
        if (channel := workers()) is not None:
            _await_turn(channel, _Request(self.urgency, self.name, arguments))
        with mode_guard(dynamic=True):
            return self.function(own, *arguments)


def join() -> None:
    """Makes this process a worker, which serves the others until all are about to exit."""
    if world() is not None and _State.worker is None:
        _State.worker = os.getpid()
        atexit.register(_serve_until_exit)


def _serve_until_exit() -> None:
    try:
        wait(Urgency.EXIT, "its exit")
    except Exception as error:
        # Python would only print it. The hook ends the job.
        sys.excepthook(type(error), error, error.__traceback__)


def world() -> Channel | None:
    """Returns the channel of all ranks, if there are several."""
    return init_parallel_env()._channel


def workers() -> Channel | None:
    """Returns the same, if they have joined as workers."""
    return world() if _State.worker == os.getpid() and is_initialized() else None


def wait(urgency: Urgency, name: str) -> None:
    """Serves the other workers until none has anything more urgent to do."""
    if (channel := workers()) is not None:
        _await_turn(channel, _Request(urgency, name))


def barrier() -> None:
    """Returns once all ranks have come here, or have stopped."""
    if (channel := world()) is not None:
        _await_turn(channel, _BARRIER)


def gather(name: str, value: Any) -> list[Any]:
    """Returns each rank's value, once all have come here."""
    if (channel := world()) is None:
        return [value]
    _await_turn(channel, _Request(Urgency.BARRIER, name))
    return channel.objects(value)


def _await_turn(channel: Channel, own: _Request) -> None:
    while True:
        channel.agree("fleet serving the workers")
        requests: list[_Request] = channel.objects(own)
        first = min(requests, key=lambda request: request.urgency)
        _require_agreement(first, requests)
        if first == own:
            return
        if first.urgency < Urgency.REST:
            if (service := _services.get(first.name)) is None:
                raise RuntimeError(
                    f"fleet: rank {requests.index(first)} needs {first.name}, which this rank "
                    "lacks; all must build the same program"
                )
            with mode_guard(dynamic=True):
                service.function(None, *first.arguments)


def _require_agreement(first: _Request, requests: list[_Request]) -> None:
    for rank, other in enumerate(requests):
        is_excused = other == first or (first == _BARRIER and other.urgency >= Urgency.STOP)
        if first.urgency == Urgency.BARRIER and not is_excused:
            raise ValueError(
                f"fleet: rank {requests.index(first)} came to {first.name}, "
                f"and rank {rank} to {other.name}"
            )
        if first.urgency == Urgency.LOAD and other.urgency in (Urgency.LOOKUP, Urgency.UPDATE):
            raise RuntimeError(
                f"fleet: rank {requests.index(first)} loads a model while rank {rank} runs one; "
                "call fleet.barrier_worker() after loading"
            )
