"""Dataclasses and enums of modules that the program has already imported.

Nothing is imported and no method of theirs is called. An enum's members exist already. A dataclass
is a `Record` while the file is read, and gets its class only when nothing is left to do with it.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum, EnumMeta
from typing import Any

# A class that defines one of these would not be restored by its attributes alone, or would act.
_OWN_WAYS = ("__del__", "__getstate__", "__new__", "__reduce__", "__reduce_ex__", "__setstate__")


class Record:
    """Attributes that wait for their class."""

    __hash__ = None  # type: ignore[assignment]  # A key's hash would change with its class.


_waiting: ContextVar[list[tuple[Record, type]] | None] = ContextVar("waiting", default=None)


@contextmanager
def restoring() -> Iterator[None]:
    """Allows dataclasses and enums in the block, and gives the records their classes at its end."""
    waiting: list[tuple[Record, type]] = []
    token = _waiting.set(waiting)
    try:
        yield
    finally:
        _waiting.reset(token)
    for record, kind in waiting:
        record.__class__ = kind


def imported(path: str) -> Any:
    """Returns the enum, its member or the plain dataclass of that dotted name, or None."""
    names = path.split(".")
    for count in range(len(names) - 1, 0, -1) if _waiting.get() is not None else ():
        found = sys.modules.get(".".join(names[:count]))
        for name in names[count:]:
            is_scope = issubclass(type(found), type | type(sys))
            scope = found.__members__ if is_enum(found) else vars(found) if is_scope else {}  # type: ignore[union-attr]
            found = scope.get(name)
        if is_enum(found) or is_enum(type(found)) or _is_plain_dataclass(found):
            return found
    return None


def is_enum(kind: object) -> bool:
    """Returns whether it is a class of enums."""
    return issubclass(type(kind), EnumMeta)


def _is_plain_dataclass(kind: Any) -> bool:
    if not issubclass(type(kind), type):
        return False
    names = {name for base in kind.__mro__[:-1] for name in vars(base)}
    if "__dataclass_fields__" not in names or names.intersection(_OWN_WAYS):
        return False
    try:
        Record().__class__ = kind
    except TypeError:  # It has slots, or a built-in base.
        return False
    return True


def new_record(kind: type) -> Record:
    """Returns what will become an instance of a class that `imported` gave."""
    record, waiting = Record(), _waiting.get()
    assert waiting is not None
    waiting.append((record, kind))
    return record


def member_of(kind: type[Enum], value: object) -> Enum:
    """Returns the member that has the value."""
    for member in kind.__members__.values():
        if type(member._value_) is type(value) and member._value_ == value:
            return member
    raise ValueError(f"it has a value that no member of {kind.__name__} has")
