"""The long tail: rarely used functions that are a few ops each, in a module for each family.

`op` makes such a function one of umiak's own. It then takes `out=`, Paddle's other keywords such as
`dim` and `input`, and with a `dtype` also `device` and `requires_grad`. It makes its constants on
its operands' device, and `auto_cast` treats it as one op. `name` never reaches the body.

A body's annotations are text, by `from __future__ import annotations`. These convert an argument
from any form that a C++ function takes, each also with `| None`: `Tensor`, `Tensor | float`,
`list[Tensor]`, `bool`, `int`, `list[int]`, `float`, `complex`, `str` and `DataType`.

A body also builds programs, so it reads no value, and no size that may be unknown.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from umiak import _core
from umiak._core import Tensor

Result = TypeVar("Result")


def op(body: Callable[..., Result]) -> Callable[..., Result]:
    """Returns the public function that runs `body`."""
    return cast(Callable[..., Result], _core.compose(body))


def in_place(
    function: Callable[..., Any], *, position: int = 0, may_replace: bool = False
) -> Callable[..., Tensor]:
    """Returns the twin that writes the result over an argument, by default the first.

    With `may_replace`, the result may have another shape or dtype, or be a view of the argument.
    """
    return cast(Callable[..., Tensor], _core.in_place_twin(function, position, may_replace))
