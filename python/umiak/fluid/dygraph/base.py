"""Entering eager mode."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from umiak import _core
from umiak._core import LoDTensor, Tensor
from umiak._graph.mode import disable_static as enable_dygraph
from umiak._graph.mode import enable_static as disable_dygraph
from umiak.base.dygraph import base
from umiak.base.dygraph.base import no_grad, switch_to_static_graph
from umiak.fluid._mode import dygraph
from umiak.fluid._mode import in_dygraph_mode as enabled
from umiak.utils import unique_name

__all__ = [
    "disable_dygraph",
    "enable_dygraph",
    "enabled",
    "guard",
    "no_grad",
    "switch_to_static_graph",
    "to_variable",
]


@contextmanager
def guard(place: Any = None) -> Iterator[None]:
    """Runs layers at once inside the block, on `place` if it is given, and numbers names afresh."""
    before, dygraph.is_testing = dygraph.is_testing, False
    try:
        with base.guard(place), unique_name.guard():
            yield
    finally:
        dygraph.is_testing = before


def to_variable(
    value: Any, name: str | None = None, zero_copy: bool | None = None, dtype: Any = None
) -> Tensor:
    """Returns a tensor as it is, and a copy of any other data as a tensor."""
    if zero_copy:
        raise NotImplementedError("to_variable: always copies")
    if isinstance(value, LoDTensor):
        value = _core.from_lod_tensor(value).clone()
    return base.to_variable(value, name, dtype=dtype)
