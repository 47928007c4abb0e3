"""Sizes that a program may learn only as it runs."""

from umiak._core import Tensor, ops


def size_of(x: Tensor, axis: int) -> int | Tensor:
    """Returns the size of an axis: a number if that is known, and otherwise a variable."""
    return x.shape[axis] if x.shape[axis] >= 0 else ops.shape(x)[axis]
