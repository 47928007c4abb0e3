"""Reading and writing diagonals."""

from __future__ import annotations

from umiak._composed import op
from umiak._core import Tensor, ops


@op
def trace(
    x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    """Returns the sums of the diagonals in the plane of two axes."""
    return ops.moveaxis(x, [axis1, axis2], [-2, -1]).triu(offset).tril(offset).sum([-2, -1])
