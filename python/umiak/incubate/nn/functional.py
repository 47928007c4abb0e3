"""Fused functions."""

from umiak._core import Tensor, batched_gemm, functional, ops

__all__ = ["batched_gemm", "fused_linear", "fused_matmul_bias"]


def fused_matmul_bias(
    x: Tensor,
    y: Tensor,
    bias: Tensor | None = None,
    transpose_x: bool = False,
    transpose_y: bool = False,
    name: str | None = None,
) -> Tensor:
    """Returns `matmul(x, y) + bias`."""
    if y.ndim == 2 and not (transpose_x or transpose_y):
        return functional.linear(x, y, bias)
    product = ops.matmul(x, y, transpose_x, transpose_y)
    return product if bias is None else product + bias


def fused_linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    transpose_weight: bool = False,
    name: str | None = None,
) -> Tensor:
    """Returns `linear`, with a weight that may be [out_features, in_features]."""
    return fused_matmul_bias(x, weight, bias, False, transpose_weight)
