"""What the code gets when it reads a variable, an attribute, an item or a result."""

import random
import sys
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from umiak._runtime.user_code import is_library
from umiak.jit._text import UNKNOWN, UnknownText
from umiak.jit._tracing.forms import Packed
from umiak.jit._tracing.places import CONTAINERS
from umiak.jit._tracing.sequences import GrownList, is_iterator
from umiak.jit._tracing.stand_ins import UNBOUND, Conflict, Maybe, type_of, unviewed
from umiak.jit._tracing.trace import Refusal, Trace, current, is_variable, thread

_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)


def peek(value: Any) -> Any:
    """Returns the value, which may be None or a number in some runs and a tensor in others."""
    if thread.trace is None:
        return value
    value = thread.trace.disguised.get(id(value), (value,))[0]
    kind = type(value)
    if kind is Maybe and value.otherwise is UNBOUND:
        return peek(value.get())
    if kind is str:
        return UnknownText(value) if UNKNOWN in value else value
    value = unviewed(value)
    for check in thread.trace.checks.get(id(value), ()):
        check()
    if thread.trace.outside and id(value) in thread.trace.outside[-1]:
        _require_repeatable(value)
    head = _first_in(value)
    if type(head) is Packed and type_of(value) is list:
        return GrownList(value)
    if type(value) is Conflict or (type(head) is Conflict and len(value) == 1):
        (value if head is None else head).refuse()
    if type(value) is Packed or type(head) is Packed:
        raise Refusal(
            f"the length of this {'list' if head is None else kind.__name__} is not known until "
            "the program runs, and it cannot be used in this way"
        )
    return value


def read(value: Any) -> Any:
    """Returns the value as something that any code can take."""
    value = peek(value)
    if type(value) is not Maybe:
        return value
    given = value.get()
    return given if id(given) in current().disguised else read(given)


def note_lookup(layer: Any, name: str) -> None:
    """Takes note that an attribute of a layer is about to be read."""
    if (trace := thread.trace) is None:
        return
    if name in ("__dict__", "_buffers"):
        # Through these, the user's code could look at any other.
        if not is_library(sys._getframe(2).f_globals.get("__name__")):
            trace.found_empty.add((id(layer), name))
    elif (value := object.__getattribute__(layer, "__dict__").get(name)) is None:
        trace.found_empty.add((id(layer), name))
    elif type(value) is Maybe:
        trace.found_in_some_runs.add((id(layer), name))


def watch_iterators(trace: Trace, older: Iterable[Any]) -> None:
    """No snapshot shows how far one has advanced, so any use of it counts as a change."""
    for value in filter(_advances, older):
        name = f"a {type(value).__name__}"
        trace.checks.setdefault(id(value), []).append(partial(trace.advanced.append, name))


def _advances(value: Any) -> bool:
    return is_iterator(value) or issubclass(type(value), _GENERATORS)


def _require_repeatable(value: Any) -> None:
    """What cannot be put back may be advanced only by the path that made it."""
    if _advances(value):
        raise Refusal(
            f"a {getattr(value, 'kind', type(value)).__name__} is advanced in a branch or a loop "
            "that depends on a tensor; take its items beforehand"
        )


def _first_in(value: Any) -> Any:
    """A container's own class is not asked, since it may have effects."""
    base = next((base for base in CONTAINERS if issubclass(type(value), base)), None)
    return next(base.__iter__(value), None) if base else None


def shown(value: Any) -> Any:
    """Returns what a format string shows of the value."""
    is_unknown = is_variable(value) or type(value) in (Maybe, Conflict)
    return _Unknown() if is_unknown else peek(value)


class _Unknown:
    def __format__(self, spec: str = "") -> str:
        return UNKNOWN

    __repr__ = __format__


def handling() -> None:
    """Lets an error pass the user's handler if eager code would not have met it."""
    error = sys.exc_info()[1]
    if thread.trace is None or not isinstance(error, Exception):
        return
    is_unknown = isinstance(error, TypeError) and "program runs" in str(error)
    if is_unknown or isinstance(error, Refusal) or current().failure is not None:
        raise error
