"""Activations, and dropout of channels."""

from __future__ import annotations

from typing import Any

from umiak._composed import in_place, op
from umiak._core import Tensor, functional, ops
from umiak.nn._functions.arguments import as_tensor, where, widened
from umiak.nn._functions.operators import schema_op

__all__ = [
    "dropout1d",
    "elu_",
    "hardtanh_",
    "leaky_relu_",
    "logsigmoid",
    "maxout",
    "rrelu",
    "softmax_",
    "swiglu",
    "thresholded_relu_",
]

elu_ = in_place(functional.elu)
hardtanh_ = in_place(functional.hardtanh)
leaky_relu_ = in_place(functional.leaky_relu)
softmax_ = in_place(functional.softmax, may_replace=True)
thresholded_relu_ = in_place(functional.thresholded_relu)
logsigmoid = functional.log_sigmoid


@op
def maxout(x: Tensor, groups: int, axis: int = 1, name: str | None = None) -> Tensor:
    """Returns the largest of each run of `groups` channels."""
    return schema_op("maxout", x, groups, axis)


@op
def swiglu(x: Tensor, y: Tensor | None = None, name: str | None = None) -> Tensor:
    """Returns `silu(x) * y`. Without `y`, those are the halves of the last axis of `x`."""
    return schema_op("swiglu", x, y)


@op
def rrelu(
    x: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = True,
    name: str | None = None,
) -> Tensor:
    """Returns `leaky_relu` with slopes drawn between the bounds, or in inference halfway."""
    if not 0 <= lower <= upper <= 1:
        raise ValueError(f"rrelu: needs 0 <= lower <= upper <= 1, got {lower} and {upper}")
    middle = (lower + upper) / 2
    if not training:
        return functional.leaky_relu(x, middle)
    wide = widened("rrelu", x)
    slopes = ops.uniform(ops.shape(x) if -1 in x.shape else x.shape, wide.dtype, lower, upper)
    if slopes._is_symbol():  # A dropout is how a clone for testing comes to differ.
        slopes = where(functional.dropout(ops.ones([1]), 1.0)[0] > 0, middle, slopes)
    return where(wide >= 0, wide, wide * slopes).astype(x.dtype)


@op
def dropout1d(input: Any, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Returns `dropout` of whole channels of [samples, channels, length], or of one sample."""
    input = as_tensor(input)
    if input.ndim not in (2, 3):
        raise RuntimeError(f"dropout1d: needs an input of rank 2 or 3, got shape {input.shape}")
    out = functional.dropout(
        input if input.ndim == 3 else input[None], p, [0, 1], training, inplace
    )
    return out if input.ndim == 3 else out[0]
