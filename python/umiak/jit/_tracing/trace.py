"""The recording that a thread is making."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import FrameType, FunctionType
from typing import Any

from umiak import _core
from umiak._core import Tensor
from umiak._runtime.user_code import is_library


class Refusal(NotImplementedError):
    """The code does something that a program cannot."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"jit.save: {reason}")


@dataclass
class Trace:
    program: _core.ProgramHandle
    rewrite: Callable[[FunctionType], FunctionType]
    # The names of the variables that the model carries from call to call.
    state: Collection[str]
    numbers: Iterator[int]
    # An error that came out of a block. Only some runs would meet it, so no handler may hide it.
    failure: Exception | None = None
    # For each block that is open, the objects that are older than it, by their ids.
    outside: list[dict[int, Any]] = field(default_factory=list)
    # The tensors that came out of blocks, by their ids.
    merged: dict[int, Tensor] = field(default_factory=dict)
    # What is checked whenever the object of an id is read.
    checks: dict[int, list[Callable[[], None]]] = field(default_factory=dict)
    # For a container that came out of a block, by its id, those that it may really be.
    originals: dict[int, list[Any]] = field(default_factory=dict)
    # What a tensor really is that stands for a number in some runs, by its id. It is kept too.
    disguised: dict[int, tuple[Any, Tensor]] = field(default_factory=dict)
    # The tensor array that has the lists' items of each rank and dtype.
    arrays: dict[Any, Tensor] = field(default_factory=dict)
    # The blocks that have a write to one of those, each with its name.
    touched: set[tuple[int, str]] = field(default_factory=set)
    # What the code may have changed where no snapshot sees it, as an iterator or a cache.
    advanced: list[str] = field(default_factory=list)
    # The attributes of layers that were looked up while they had no value, or had one in only some
    # runs: each as its layer's id and its name.
    found_empty: set[tuple[int, str]] = field(default_factory=set)
    found_in_some_runs: set[tuple[int, str]] = field(default_factory=set)
    # Whether the code has asked if a value is there that only some runs have.
    asks_presence: bool = False
    # Whether some loop's first turn was kept apart.
    has_peeled: bool = False

    def has_consulted(self, layer: object, name: str) -> bool:
        """Returns whether it may have mattered to the code that an attribute had no value."""
        keys = {(id(layer), each) for each in (name, "__dict__", "_buffers")}
        found = self.found_empty, self.found_in_some_runs if self.asks_presence else ()
        return not all(map(keys.isdisjoint, found))


class _Thread(threading.local):
    trace: Trace | None = None


thread = _Thread()


def current() -> Trace:
    assert thread.trace is not None
    return thread.trace


@contextmanager
def tracing(trace: Trace) -> Iterator[None]:
    before, thread.trace = thread.trace, trace
    try:
        yield
        if trace.failure is not None:
            raise trace.failure
    finally:
        thread.trace = before


@contextmanager
def inside(block: int) -> Iterator[None]:
    """Has ops go into that block meanwhile."""
    program = current().program
    outer = _core.open_block(program, block)
    try:
        yield
    finally:
        _core.open_block(program, outer)


def is_variable(value: object) -> bool:
    """Returns whether it is a tensor or a number whose value only a run will tell."""
    return isinstance(value, Tensor) and value._is_symbol() and thread.trace is not None


def require(condition: Any, message: str) -> None:
    """Has the model refuse a run in which a bool, known or not, is false."""
    if condition is not True:
        _core.append_assert(_core.ops.full([], False) if condition is False else condition, message)


def user_line() -> str:
    """Returns the file and line at which the user's code stands."""
    frame: FrameType = sys._getframe()
    while frame.f_back is not None and is_library(frame.f_globals.get("__name__")):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"
