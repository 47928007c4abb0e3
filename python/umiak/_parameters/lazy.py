"""Making parameters without their memory."""

import threading


class _Thread(threading.local):
    depth = 0


_thread = _Thread()


class LazyGuard:
    """Gives the parameters that this thread makes in the block a shape, a dtype and no value.

    One gets its value from `initialize()`, `set_value` or its layer's `set_state_dict`. Any
    earlier use raises. A program's parameters wait for the startup program in any case.
    """

    def __enter__(self) -> None:
        _thread.depth += 1

    def __exit__(self, *exception: object) -> None:
        _thread.depth -= 1


def is_lazy() -> bool:
    """Returns whether this thread is in a `LazyGuard`."""
    return _thread.depth > 0
