"""Norms and products of features."""

from __future__ import annotations

import math

from umiak._composed import op
from umiak._composed._sizes import size_of
from umiak._core import DataType, Tensor, functional, linalg, ops
from umiak.nn._functions.arguments import require_shape, widened

__all__ = ["bilinear", "local_response_norm", "pairwise_distance", "rms_norm"]


@op
def bilinear(
    x1: Tensor, x2: Tensor, weight: Tensor, bias: Tensor | None = None, name: str | None = None
) -> Tensor:
    """Returns `x1[n] @ weight[k] @ x2[n] + bias[k]` for each sample n and output k."""
    require_shape("bilinear", "weight", weight, [-1, -1, -1])
    require_shape("bilinear", "x1", x1, [-1, weight.shape[1]])
    require_shape("bilinear", "x2", x2, [x1.shape[0], weight.shape[2]])
    products = (ops.matmul(x1, weight) * x2).sum(-1).transpose([1, 0])
    if bias is None:
        return products
    require_shape("bilinear", "bias", bias, [1, weight.shape[0]], [weight.shape[0]])
    return products + bias


@op
def pairwise_distance(
    x: Tensor,
    y: Tensor,
    p: float = 2.0,
    epsilon: float = 1e-6,
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    """Returns the p-norm of `x - y + epsilon` along the last axis."""
    gaps = widened("pairwise_distance", x) - y + epsilon
    return linalg.vector_norm(gaps, p, -1, keepdim).astype(x.dtype)


@op
def rms_norm(
    input: Tensor,
    normalized_shape: list[int],
    weight: Tensor | None = None,
    eps: float = 1e-5,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Returns `input / sqrt(mean(input**2) + eps) * weight` over the last axes, and as a vector the
    inverse of each such root."""
    first = input.ndim - len(normalized_shape)
    if not normalized_shape or first < 0 or min(normalized_shape) < 1 or not eps >= 0:
        raise ValueError(f"rms_norm: cannot take {normalized_shape} of {input.shape} with {eps}")
    require_shape("rms_norm", "the input", input, [*input.shape[:first], *normalized_shape])
    wide, axes = widened("rms_norm", input), list(range(first, input.ndim))
    # Norms are right where the squares would leave the dtype's range.
    size = linalg.vector_norm(wide / math.sqrt(math.prod(normalized_shape)), 2, axes, True)
    root = linalg.vector_norm(ops.stack([size, ops.full_like(size, math.sqrt(eps))]), 2, 0)
    out = wide / root
    if weight is not None:
        require_shape("rms_norm", "weight", weight, normalized_shape)
        out = out * weight
    return out.astype(input.dtype), root.reciprocal().flatten()


@op
def local_response_norm(
    x: Tensor,
    size: int,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1.0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Returns `x / (k + alpha * m)**beta`, for the mean square m of `size` adjacent channels."""
    caller = "local_response_norm"
    if data_format not in ("NCL", "NLC", "NCHW", "NHWC", "NCDHW", "NDHWC"):
        raise ValueError(f"{caller}: there is no data_format {data_format!r}")
    if x.ndim < 3 or size < 1:
        raise ValueError(f"{caller}: needs rank 3 or more and a size, got {x.shape} and {size}")
    axis = 1 if data_format[1] == "C" else x.ndim - 1
    # In float64, the squares of narrower numbers stay in range.
    wide = widened(caller, x).astype(DataType.FLOAT64)
    rows = wide.square().moveaxis(axis, -1)
    padded = functional.pad(rows.flatten(0, -2)[:, None], [size // 2, (size - 1) // 2])
    means = functional.avg_pool1d(padded, size, 1)
    means = means.reshape([size_of(rows, i) for i in range(x.ndim)]).moveaxis(-1, axis)
    return (wide * (means * alpha + k) ** -beta).astype(x.dtype)
