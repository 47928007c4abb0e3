"""Paddle's marks for code that it would turn into a program."""

from collections.abc import Callable, Sequence
from typing import Any

__all__ = ["not_to_static", "to_static"]


def to_static(
    function: Callable[..., Any] | None = None,
    input_spec: Sequence[Any] | None = None,
    build_strategy: Any = None,
    backend: str | None = None,
    full_graph: bool | None = None,
) -> Any:
    """Returns the function or layer, which goes on running eagerly, with the same results.

    The other arguments steer Paddle's conversion, and have no effect on the result.
    """
    return to_static if function is None else function


def not_to_static(func: Callable[..., Any] | None = None) -> Any:
    """Returns the function."""
    return not_to_static if func is None else func
