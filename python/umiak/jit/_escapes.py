"""Tensors that the code of an export changes or leaves behind, wherever they are kept."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from umiak import _core
from umiak._core import Scope, Tensor, ops
from umiak._graph.mode import mode_guard
from umiak._graph.program import Program
from umiak.jit._tracing.snapshot import Snapshot
from umiak.jit._tracing.stand_ins import StandIn


@contextmanager
def undoing_writes(
    program: Program, known: Iterable[Tensor]
) -> Iterator[Callable[[], list[Tensor]]]:
    """Gives a tensor that becomes a variable inside the block its old value back.

    Yields a function that returns those tensors. The garbage collector lists all but those from
    before a `gc.freeze()`, which count only if they are `known`.
    """
    before = []
    for tensor in {id(x): x for x in (*known, *_core.live_tensors())}.values():
        if not tensor._is_symbol():
            state = Tensor(tensor)
            state._rebind(tensor)
            before.append((weakref.ref(tensor), state))

    def overwritten() -> dict[Tensor, Tensor]:
        return {
            kept: state
            for reference, state in before
            if (kept := reference()) is not None and _core.is_variable_of(program._handle, kept)
        }

    try:
        yield lambda: list(overwritten())
    finally:
        for kept, state in overwritten().items():
            kept._rebind(state)


def clear_away(program: Program, before: Snapshot, outputs: list[object]) -> None:
    """Leaves nothing of a recording where the user's code could come upon it, but `outputs`."""

    def is_leftover(value: object) -> bool:
        if isinstance(value, Tensor):
            return _core.is_variable_of(program._handle, value)
        return isinstance(value, StandIn)

    evaluate_leftovers(program, outputs)
    for place, now in before.changes().items():
        if any(map(is_leftover, Snapshot(now=now, follows_code=False).objects.values())):
            place.set(before.values[place])


def evaluate_leftovers(program: Program, outputs: list[object]) -> None:
    """Gives each variable that something still keeps, as a cache may, the value it stands for."""
    place, spared = _core.as_place(ops.get_device()), set(map(id, outputs))
    for tensor in _core.live_tensors():
        if _core.is_variable_of(program._handle, tensor) and id(tensor) not in spared:
            # One that depends on an input has no value, and says so when it is used.
            with suppress(TypeError, ValueError, RuntimeError), mode_guard(dynamic=True):
                (value,) = _core.run_program(
                    program._handle, Scope(), {}, [tensor.name], True, True, place
                )
                tensor._rebind(ops.to_tensor(value))
