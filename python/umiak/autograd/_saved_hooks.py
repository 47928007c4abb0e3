"""Keeping elsewhere what the backward pass will need."""

import threading
from collections.abc import Callable
from typing import Any

from umiak import _core
from umiak._core import Tensor


class _Thread(threading.local):
    def __init__(self) -> None:
        self.hooks: list[tuple[Any, Any]] = [(None, None)]


_thread = _Thread()


class saved_tensors_hooks:
    """Has `pack_hook` take each value that this thread's ops keep for their gradients in the block.

    It gets a copy, and may return anything. The backward pass gives that to `unpack_hook`, which
    returns the tensor again.
    """

    def __init__(
        self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]
    ) -> None:
        if not callable(pack_hook) or not callable(unpack_hook):
            raise TypeError("saved_tensors_hooks: both hooks must be callable")
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def __enter__(self) -> None:
        _thread.hooks.append((self.pack_hook, self.unpack_hook))
        _core.set_saved_hooks(*_thread.hooks[-1])

    def __exit__(self, *error: object) -> None:
        _thread.hooks.pop()
        _core.set_saved_hooks(*_thread.hooks[-1])
