"""Switching modes for a block or a function."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from umiak._core import Tensor, ops
from umiak._graph.mode import in_dynamic_mode, mode_guard, requesting
from umiak._runtime.grad_mode import no_grad

__all__ = ["enabled", "guard", "no_grad", "switch_to_static_graph", "to_variable"]

_Params = ParamSpec("_Params")
_Result = TypeVar("_Result")

enabled = in_dynamic_mode


@contextmanager
def guard(place: Any = None) -> Iterator[None]:
    """Runs ops at once inside the block, on `place` if it is given."""
    before = ops.get_device()
    ops.set_device(before if place is None else place)
    try:
        with mode_guard(dynamic=True), requesting(eager=True):
            yield
    finally:
        ops.set_device(before)


def switch_to_static_graph(function: Callable[_Params, _Result]) -> Callable[_Params, _Result]:
    """Returns the function, made to run in static mode."""

    @functools.wraps(function)
    def call(*args: _Params.args, **kwargs: _Params.kwargs) -> _Result:
        with mode_guard(dynamic=False):
            return function(*args, **kwargs)

    return call


def to_variable(value: Any, name: str | None = None, *, dtype: Any = None) -> Tensor:
    """Returns a tensor as it is, and a copy of any other data as a tensor."""
    if isinstance(value, Tensor):
        return value if dtype is None else value.astype(dtype)
    tensor = ops.to_tensor(value, dtype)
    if name is not None:
        tensor.name = name
    return tensor
