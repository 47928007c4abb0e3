"""New tensors of counted values, and in the likeness of another."""

from __future__ import annotations

import math
from typing import Any

from umiak._composed import op
from umiak._core import DataType, Tensor, ops


def _or_default(dtype: DataType | None) -> Any:
    return ops.get_default_dtype() if dtype is None else dtype


def _number(value: Tensor | float) -> Tensor:
    return ops.full([], value, "float64")


@op
def logspace(
    start: Tensor | float,
    stop: Tensor | float,
    num: int | Tensor,
    base: Tensor | float = 10.0,
    dtype: DataType | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns `base` to the powers that `linspace` gives."""
    powers = _number(base).detach() ** ops.linspace(start, stop, num, "float64")
    result = powers.astype(_or_default(dtype))
    # A whole power that is computed a little short must not be truncated.
    return (powers * (1 + 2**-48)).astype(result.dtype) if result.is_integer() else result


@op
def range(
    start: Tensor | float = 0,
    end: Tensor | float | None = None,
    step: Tensor | float = 1,
    dtype: DataType | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns the values from `start` up to and with `end`, `step` apart."""
    first, last = (0, start) if end is None else (start, end)
    count: Any
    if any(isinstance(each, Tensor) for each in (first, last, step)):
        first, last, step = (_number(each).detach() for each in (first, last, step))
        count = ((last - first) / step).floor().astype("int64") + 1
    elif step == 0:
        raise ValueError("range: the step is 0")
    else:
        count = math.floor((last - first) / step) + 1
    is_whole = isinstance(first, int) and isinstance(step, int)
    steps = ops.arange(count, dtype="int64" if is_whole else "float64")
    return (steps * step + first).astype(_or_default(dtype))


@op
def new_full(
    self: Tensor, shape: Any, fill_value: Tensor | float, *, dtype: DataType | None = None
) -> Tensor:
    """Returns `fill_value` repeated in `shape`, by default with its own dtype and device."""
    return ops.full(shape, fill_value, self.dtype if dtype is None else dtype)


@op
def new_zeros(self: Tensor, shape: Any, *, dtype: DataType | None = None) -> Tensor:
    """Returns zeros, by default with its own dtype and device."""
    return new_full(self, shape, 0, dtype=dtype)


@op
def new_ones(self: Tensor, shape: Any, *, dtype: DataType | None = None) -> Tensor:
    """Returns ones, by default with its own dtype and device."""
    return new_full(self, shape, 1, dtype=dtype)


@op
def new_empty(self: Tensor, shape: Any, *, dtype: DataType | None = None) -> Tensor:
    """Returns unset elements, by default with its own dtype and device."""
    return ops.empty(shape, self.dtype if dtype is None else dtype)
