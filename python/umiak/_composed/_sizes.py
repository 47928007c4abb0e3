"""Axes and sizes for bodies that also build programs, in which a size may be unknown."""

from __future__ import annotations

from typing import Any

from umiak._core import Tensor, ops


def axis_of(function: str, axis: int, rank: int) -> int:
    """Returns the axis in [0, rank)."""
    if not -rank <= axis < rank:
        raise ValueError(f"{function}: axis {axis} is out of range for {rank} axes")
    return axis % rank


def size_of(x: Tensor, axis: int) -> Any:
    """Returns the size of an axis: an integer, or a variable if only a run will tell."""
    return x.shape[axis] if x.shape[axis] >= 0 else ops.shape(x)[axis]


def sizes_of(x: Tensor) -> list[Any]:
    """Returns that for each axis."""
    return [size_of(x, axis) for axis in range(x.ndim)]


def count_of(x: Tensor) -> Any:
    """Returns the number of elements, in the same way."""
    return ops.numel(x) if -1 in x.shape else int(x.size)


def on_axis(axis: int, key: Any) -> tuple[Any, ...]:
    """Returns the subscript that applies `key` to an axis, counted from the first."""
    return (*[slice(None)] * axis, key)
