"""Calls Paddle's named ops, where a function is no more than one of them."""

from functools import cache
from typing import Any

from umiak._core import Tensor, op_functions

_functions = cache(op_functions)


def schema_op(name: str, *arguments: Any) -> Tensor:
    """Returns what `_C_ops` does under that name."""
    result: Tensor = _functions()[name](*arguments)
    return result
