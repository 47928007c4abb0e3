"""Tensors that the code of an export changes or leaves behind, wherever they are kept."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from umiak import _core
from umiak._core import Scope, Tensor, ops
from umiak._graph.mode import mode_guard
from umiak._graph.program import Program
from umiak._parameters.parameter import Parameter
from umiak.jit._tracing.snapshot import Snapshot
from umiak.jit._tracing.stand_ins import StandIn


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


def replaced_tensors(before: Snapshot) -> dict[str, Tensor]:
    """Returns the tensors in whose places the code has put something else, by those places."""
    replaced: dict[str, Tensor] = {}
    for place, now in before.changes().items():
        present = dict(place.parts(now))
        for key, old in place.parts(before.values[place]):
            if present.get(key) is not old:
                name = place.path(before.names[place], key)
                inside = Snapshot(**{name: old}, follows_code=False)
                replaced |= {inside.names[x]: x.owner for x in inside.values if _is_state(x.owner)}
    return replaced


def _is_state(value: object) -> bool:
    return isinstance(value, Tensor) and not isinstance(value, Parameter)


def clear_away(program: Program, before: Snapshot, outputs: list[object]) -> None:
    """Leaves nothing of a recording where the user's code could come upon it, but `outputs`."""

    def is_leftover(value: object) -> bool:
        if isinstance(value, Tensor):
            return _core.is_variable_of(program._handle, value)
        return isinstance(value, StandIn)

    _evaluate_leftovers(program, set(map(id, outputs)))
    for place, now in before.changes().items():
        if any(map(is_leftover, Snapshot(now=now, follows_code=False).objects.values())):
            place.set(before.values[place])


def _evaluate_leftovers(program: Program, spared: set[int]) -> None:
    """Gives each variable that something still keeps, as a cache may, the value it stands for."""
    place = _core.as_place(ops.get_device())
    for tensor in _core.live_tensors():
        if _core.is_variable_of(program._handle, tensor) and id(tensor) not in spared:
            # One that depends on an input has no value, and says so when it is used.
            with suppress(ValueError, RuntimeError), mode_guard(dynamic=True):
                (value,) = _core.run_program(
                    program._handle, Scope(), {}, [tensor.name], True, True, place
                )
                tensor._rebind(ops.to_tensor(value))
