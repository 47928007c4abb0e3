"""Fused functions."""

from umiak import _paths
from umiak._core import Tensor, batched_gemm, functional, ops
from umiak.incubate.nn._attention import (
    fused_feedforward,
    fused_multi_head_attention,
    fused_rotary_position_embedding,
    variable_length_memory_efficient_attention,
)
from umiak.incubate.nn._norms import (
    fast_ln,
    fast_rms_norm,
    fused_bias_act,
    fused_bias_dropout_residual_layer_norm,
    fused_dropout_add,
    fused_layer_norm,
    fused_rms_norm,
    fused_rms_norm_ext,
)
from umiak.nn._activation import activation_named
from umiak.nn.functional import swiglu

__all__ = [
    "batched_gemm",
    "fast_ln",
    "fast_rms_norm",
    "fused_bias_act",
    "fused_bias_dropout_residual_layer_norm",
    "fused_dropout_add",
    "fused_feedforward",
    "fused_layer_norm",
    "fused_linear",
    "fused_linear_activation",
    "fused_matmul_bias",
    "fused_multi_head_attention",
    "fused_rms_norm",
    "fused_rms_norm_ext",
    "fused_rotary_position_embedding",
    "swiglu",
    "variable_length_memory_efficient_attention",
]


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


def fused_linear_activation(
    x: Tensor,
    y: Tensor,
    bias: Tensor,
    trans_x: bool = False,
    trans_y: bool = False,
    activation: str | None = None,
) -> Tensor:
    """Returns an activation of `matmul(x, y) + bias`. "gelu" is cuBLAS's, which goes by tanh."""
    out = fused_matmul_bias(x, y, bias, trans_x, trans_y)
    if activation is None or activation == "none":
        return out
    if activation == "gelu":
        return functional.gelu(out, approximate=True)
    return activation_named("fused_linear_activation", activation)(out)


_paths.serve(globals())
