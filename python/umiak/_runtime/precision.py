"""The mixed precision that is in force on a thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from umiak import _core


class Precision(NamedTuple):
    """The casts by function, and the arguments of the `auto_cast` that asked for them."""

    plan: dict[str, Any] | None = None
    arguments: dict[str, Any] | None = None


class _Thread(threading.local):
    precision = Precision()


_thread = _Thread()


def present_precision() -> Precision:
    """Returns this thread's."""
    return _thread.precision


@contextmanager
def use_precision(precision: Precision) -> Iterator[None]:
    """Puts it in force inside the block."""
    outer, _thread.precision = _thread.precision, precision
    outer_plan = _core.swap_autocast_plan(precision.plan)
    try:
        yield
    finally:
        _core.swap_autocast_plan(outer_plan)
        _thread.precision = outer
