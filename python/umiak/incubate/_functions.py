"""Masked softmaxes, and a loss that is only a reduction."""

from __future__ import annotations

import math

from umiak._composed import op
from umiak._core import Tensor, functional, ops


@op
def softmax_mask_fuse(x: Tensor, mask: Tensor, name: str | None = None) -> Tensor:
    """Returns `softmax(x + mask)` over the last axis."""
    return functional.softmax(x + mask).astype(x.dtype)


@op
def softmax_mask_fuse_upper_triangle(x: Tensor) -> Tensor:
    """Returns the softmax of each row of matrices, over the columns up to its own."""
    return functional.softmax(ops.where(ops.tril(ops.ones_like(x, "bool")), x, -math.inf))


def identity_loss(x: Tensor, reduction: str | int = "none") -> Tensor:
    """Returns the "sum" (0) or the "mean" (1) of `x`, or for "none" (2) its values."""
    kind = reduction.lower() if isinstance(reduction, str) else reduction
    if kind not in ("sum", "mean", "none", 0, 1, 2):
        raise ValueError(f"identity_loss: reduction must be sum, mean or none, got {reduction!r}")
    return x.sum() if kind in ("sum", 0) else x.mean() if kind in ("mean", 1) else x.clone()
