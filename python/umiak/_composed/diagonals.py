"""Matrices with given diagonals."""

from __future__ import annotations

from typing import Any

from umiak import _core
from umiak._composed import in_place, op
from umiak._composed._sizes import size_of
from umiak._composed.shapes import atleast_2d
from umiak._core import Tensor, ops


@op
def diag_embed(input: Any, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Returns matrices of zeros in the plane of two axes, with the last axis as their diagonals."""
    lines = input if isinstance(input, Tensor) else ops.assign(input)
    return _core.diag_embed(lines, offset, dim1, dim2)


@op
def diagflat(x: Tensor, offset: int = 0, name: str | None = None) -> Tensor:
    """Returns a square matrix of zeros with all elements of `x` on a diagonal."""
    return _core.diag_embed(x.flatten(), offset, 0, 1)


@op
def fill_diagonal_tensor(
    x: Tensor, y: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1, name: str | None = None
) -> Tensor:
    """Returns a copy of `x` whose `diagonal` is `y`."""
    return ops.diagonal_scatter(x, y, offset, dim1, dim2)


@op
def block_diag(inputs: list[Tensor], name: str | None = None) -> Tensor:
    """Returns a matrix of zeros with the inputs along its diagonal. A vector is one row."""
    blocks = [atleast_2d(block) for block in inputs]
    if any(block.ndim > 2 for block in blocks):
        raise ValueError("block_diag: a block may have at most two axes")
    widths = [size_of(block, 1) for block in blocks]

    def band(place: int, block: Tensor) -> Tensor:
        sides = sum(widths[:place]), sum(widths[place + 1 :])
        left, right = (ops.zeros([size_of(block, 0), side], block.dtype) for side in sides)
        return ops.concat([left, block, right], 1)

    return ops.concat([band(place, block) for place, block in enumerate(blocks)])


fill_diagonal_tensor_ = in_place(fill_diagonal_tensor)
