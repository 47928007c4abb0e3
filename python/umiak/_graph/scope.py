"""The scope that holds the persistable variables of programs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from umiak._core import Scope, Tensor, ops
from umiak._graph.mode import mode_guard

_scopes = [Scope()]


def global_scope() -> Scope:
    """Returns the scope in which programs run by default."""
    return _scopes[-1]


@contextmanager
def scope_guard(scope: Scope) -> Iterator[None]:
    """Makes `scope` the global one inside the block."""
    if not isinstance(scope, Scope):
        raise TypeError(f"scope_guard: needs a Scope, got {type(scope).__name__}")
    _scopes.append(scope)
    try:
        yield
    finally:
        _scopes.pop()


def set_variable(variable: Tensor, value: Any) -> None:
    """Overwrites a persistable variable in the global scope. `Tensor.set_value` comes here."""
    cell = global_scope().find_var(variable.name) if variable.persistable else None
    if cell is None:
        raise ValueError(
            f"set_value: the scope has no variable {variable.name!r}; run the startup program first"
        )
    with mode_guard(dynamic=True):
        checked = ops.empty(variable.shape, variable.dtype)
        checked.set_value(value)
    cell.get_tensor().set(checked, checked.place)
