"""Sums, means, differences and norms along axes."""

from __future__ import annotations

from typing import Any

from umiak._composed import in_place, op
from umiak._composed._sizes import axis_of, on_axis, size_of
from umiak._composed.elementwise import inexact_dtype
from umiak._core import DataType, Tensor, linalg, ops

# Each order of a difference is a few ops in a program.
_HIGHEST_ORDER = 1024


@op
def nansum(
    x: Tensor,
    axis: Any = None,
    dtype: DataType | None = None,
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """Returns the sum along `axis`, or along all axes, with 0 for NaN."""
    return x.masked_fill(x.isnan(), 0).sum(axis, dtype, keepdim)


@op
def nanmean(x: Tensor, axis: Any = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    """Returns the mean of the elements that are not NaN, along `axis` or along all axes."""
    wide = x.astype("complex128" if x.is_complex() else "float64")
    count = (~x.isnan()).sum(axis, keepdim=keepdim)
    return (nansum(wide, axis, keepdim=keepdim) / count).astype(inexact_dtype(x))


@op
def reduce_as(x: Tensor, target: Tensor, name: str | None = None) -> Tensor:
    """Returns `x` summed down to the shape of `target`, which must broadcast to its own."""
    added = x.ndim - target.ndim
    pairs = zip(x.shape[::-1], target.shape[::-1], strict=False)
    if added < 0 or any(-1 not in (own, size) and size not in (1, own) for own, size in pairs):
        raise ValueError(f"reduce_as: {target.shape} does not broadcast to {x.shape}")
    single = [added + axis for axis, size in enumerate(target.shape) if size == 1]
    # A new axis keeps the list from being empty, which would mean all axes.
    axes = [0, *(axis + 1 for axis in (*range(added), *single))]
    total = x.unsqueeze(0).sum(axes, keepdim=True).squeeze(axes[: added + 1])
    for axis, size in enumerate(target.shape):
        if size < 0:
            length = size_of(target, axis)
            total = ops.where(length == 1, total.sum(axis, keepdim=True), total)
            total = total[on_axis(axis, slice(length))]
    return total


@op
def diff(
    x: Tensor,
    n: int = 1,
    axis: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns the differences of neighbours along `axis`, taken `n` times."""
    axis = axis_of("diff", axis, x.ndim)
    if not 1 <= n <= _HIGHEST_ORDER:
        raise ValueError(f"diff: n must lie in [1, {_HIGHEST_ORDER}], got {n}")
    if prepend is not None or append is not None:
        x = ops.concat([part for part in (prepend, x, append) if part is not None], axis)
    for _ in range(n):
        before, after = x[on_axis(axis, slice(-1))], x[on_axis(axis, slice(1, None))]
        x = after != before if x.dtype == DataType.BOOL else after - before
    return x


@op
def renorm(x: Tensor, p: float, axis: int, max_norm: float) -> Tensor:
    """Returns `x` with each slice of `axis` scaled to a `p`-norm of at most `max_norm`."""
    axis = axis_of("renorm", axis, x.ndim)
    if not (p > 0 and max_norm >= 0):
        raise ValueError(f"renorm: needs p > 0 and max_norm >= 0, got {p} and {max_norm}")
    others = [other for other in range(x.ndim) if other != axis]
    wide = x.astype("complex128" if x.is_complex() else "float64")
    norms = linalg.vector_norm(wide, p, others, keepdim=True) if others else wide.abs()
    exceeds = norms > max_norm
    scaled = ops.where(exceeds, wide / ops.where(exceeds, norms, 1) * max_norm, wide)
    return scaled.astype(inexact_dtype(x))  # type: ignore[no-any-return]


renorm_ = in_place(renorm)
