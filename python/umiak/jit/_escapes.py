"""Tensors that the code of an export changes or leaves behind, wherever they are kept."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from umiak import _core
from umiak._core import Scope, Tensor, ops
from umiak._program import Program, mode_guard


@contextmanager
def undoing_writes(program: Program) -> Iterator[list[Tensor]]:
    """Gives a tensor that becomes a variable inside the block its old value back.

    Yields a list, which those tensors then enter.
    """
    before = []
    for tensor in _core.live_tensors():
        if not tensor._is_symbol():
            state = Tensor(tensor)
            state._rebind(tensor)
            before.append((weakref.ref(tensor), state))
    overwritten: list[Tensor] = []
    try:
        yield overwritten
    finally:
        for reference, state in before:
            if (kept := reference()) is not None and _core.is_variable_of(program._handle, kept):
                kept._rebind(state)
                overwritten.append(kept)


def evaluate_leftovers(program: Program) -> None:
    """Gives each variable that something still keeps, as a cache may, the value it stands for."""
    place = _core.as_place(ops.get_device())
    for tensor in _core.live_tensors():
        if _core.is_variable_of(program._handle, tensor):
            # One that depends on an input has no value, and says so when it is used.
            with suppress(ValueError, RuntimeError), mode_guard(dynamic=True):
                (value,) = _core.run_program(
                    program._handle, Scope(), {}, [tensor.name], True, True, place
                )
                tensor._rebind(ops.to_tensor(value))
