"""Sorted sequences, membership and runs."""

from __future__ import annotations

from typing import Any

from umiak import _core
from umiak._composed import op
from umiak._composed._sizes import axis_of, on_axis, size_of
from umiak._core import DataType, Tensor, ops


@op
def searchsorted(
    sorted_sequence: Tensor,
    values: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
    *,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Returns where each value belongs in a sorted vector, or in its own line of the last axis.

    It goes before its equals, or on the `right` after them. `sorter` has the order of a sequence
    that is not sorted.
    """
    if side not in (None, "left", "right"):
        raise ValueError(f"searchsorted: side must be 'left' or 'right', got {side!r}")
    if sorter is not None:
        sorted_sequence = sorted_sequence.take_along_axis(sorter, -1)
    places = _core.searchsorted(sorted_sequence, values, right or side == "right")
    return places.astype("int32") if out_int32 else places


@op
def bucketize(
    x: Tensor,
    sorted_sequence: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
) -> Tensor:
    """Returns the bucket of each element, given the vector of the boundaries between buckets."""
    if sorted_sequence.ndim != 1:
        raise ValueError(f"bucketize: needs a vector of boundaries, got {sorted_sequence.shape}")
    return searchsorted(sorted_sequence, x, out_int32, right)


@op
def isin(
    x: Tensor,
    test_x: Tensor,
    assume_unique: bool = False,
    invert: bool = False,
    name: str | None = None,
) -> Tensor:
    """Returns whether each element occurs in `test_x`, whose elements may always repeat."""
    known = test_x.detach().flatten().sort()
    found = (searchsorted(known, x) < searchsorted(known, x, right=True)) & ~x.isnan()
    return ~found if invert else found


@op
def msort(input: Tensor) -> Tensor:
    """Returns the tensor sorted along its first axis."""
    return input.sort(0)


@op
def unique_consecutive(
    x: Tensor,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: DataType = "int64",  # type: ignore[assignment]
    name: str | None = None,
) -> Any:
    """Returns the first of each run of equal elements, or of equal slices along `axis`.

    On request it adds the run of each input, and the length of each run.
    """
    if dtype not in (DataType.INT32, DataType.INT64):
        raise TypeError(f"unique_consecutive: dtype must be int32 or int64, got {dtype}")
    x, axis = (x.flatten(), 0) if axis is None else (x, axis_of("unique_consecutive", axis, x.ndim))
    differs = (x != x.roll(1, axis)).moveaxis(axis, 0).unsqueeze(-1).flatten(1).any(1)
    length = size_of(x, axis)
    starts_run = differs | (ops.arange(length) == 0)
    starts = starts_run.nonzero().flatten()
    results = [x[on_axis(axis, starts)]]
    if return_inverse:
        results.append((starts_run.astype("int64").cumsum(0) - 1).astype(dtype))
    if return_counts:
        ends = ops.concat([starts, ops.full([1], length, "int64")])[1:]
        results.append((ends - starts).astype(dtype))
    return tuple(results) if len(results) > 1 else results[0]
