"""Functions of padded sequences."""

from __future__ import annotations

from typing import Any

from umiak._composed import op
from umiak._core import DataType, Tensor
from umiak.nn._functions.operators import schema_op

__all__ = ["gather_tree", "sequence_mask", "temporal_shift"]


@op
def sequence_mask(
    x: Tensor,
    maxlen: int | Tensor | None = None,
    dtype: DataType = "int64",  # type: ignore[assignment]
    name: str | None = None,
) -> Tensor:
    """Returns for each length, on a new last axis, that many ones and then zeros up to `maxlen`."""
    longest: Any = -1 if maxlen is None else maxlen
    return schema_op("sequence_mask", x, longest, dtype)


@op
def gather_tree(ids: Tensor, parents: Tensor) -> Tensor:
    """Returns the ids along the way to each last beam. Both are [steps, batch, beam]."""
    return schema_op("gather_tree", ids, parents)


@op
def temporal_shift(
    x: Tensor,
    seg_num: int,
    shift_ratio: float = 0.25,
    name: str | None = None,
    data_format: str = "NCHW",
) -> Tensor:
    """Returns frames in runs of `seg_num`, with a share of the channels taken from the frame before
    and another from the frame after."""
    if data_format not in ("NCHW", "NHWC"):
        raise ValueError(f"temporal_shift: data_format must be NCHW or NHWC, got {data_format!r}")
    return schema_op("temporal_shift", x, seg_num, shift_ratio, data_format)
