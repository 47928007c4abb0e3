"""Norms and activations, with the additions before them."""

import math

from umiak._composed._sizes import sizes_of
from umiak._core import Tensor, functional, ops
from umiak._parameters.parameter import HALVES
from umiak.nn._activation import activation_named
from umiak.nn.functional import rms_norm, swiglu


def plus(x: Tensor, other: Tensor | None) -> Tensor:
    """Returns the sum in the dtype of `x`, or `x` itself."""
    return x if other is None else (x + other).astype(x.dtype)


def normalized(x: Tensor, scale: Tensor | None, bias: Tensor | None, epsilon: float) -> Tensor:
    """Returns `layer_norm` over the last axis."""
    return functional.layer_norm(x, x.shape[-1:], scale, bias, epsilon)


def _require_floats(caller: str, quant_scale: float, *scales: Tensor | None) -> None:
    if quant_scale > 0 or any(x is not None for x in scales):
        raise NotImplementedError(f"{caller}: umiak does not implement quantisation")


def _rows(x: Tensor, axis: int) -> Tensor:
    rows = x.reshape([-1, math.prod(x.shape[axis:])])
    return rows.astype("float32") if x.dtype in HALVES else rows


def fused_rms_norm(
    x: Tensor,
    norm_weight: Tensor,
    norm_bias: Tensor | None,
    epsilon: float,
    begin_norm_axis: int = 1,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    quant_scale: float = -1,
    quant_round_type: int = 0,
    quant_max_bound: float = 0,
    quant_min_bound: float = 0,
) -> tuple[Tensor, ...]:
    """Returns `rms_norm` of `x + bias + residual`, and that sum."""
    _require_floats("fused_rms_norm", quant_scale)
    total, shape = plus(plus(x, bias), residual), list(x.shape[begin_norm_axis:])
    out, _ = rms_norm(total, shape, norm_weight.reshape(shape), epsilon)
    return out if norm_bias is None else plus(out, norm_bias.reshape(shape)), total


def fused_layer_norm(
    x: Tensor,
    norm_weight: Tensor | None,
    norm_bias: Tensor | None,
    epsilon: float,
    residual_alpha: float = 1.0,
    begin_norm_axis: int = 1,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    quant_scale: float = -1,
    quant_round_type: int = 0,
    quant_max_bound: float = 0,
    quant_min_bound: float = 0,
) -> tuple[Tensor, ...]:
    """Returns `layer_norm` of `x + bias + residual_alpha * residual`, that sum, and each row's mean
    and variance. Without either parameter, the first result is the sum too."""
    _require_floats("fused_layer_norm", quant_scale)
    out = total = plus(plus(x, bias), None if residual is None else residual * residual_alpha)
    if norm_weight is not None or norm_bias is not None:
        shape = x.shape[begin_norm_axis:]
        out = functional.layer_norm(total, shape, norm_weight, norm_bias, epsilon)
    rows = _rows(total, begin_norm_axis)
    return out, total, rows.mean(1), rows.var(1, unbiased=False)


def fused_rms_norm_ext(
    x: Tensor, scale: Tensor, epsilon: float = 1e-5, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Returns `rms_norm` over the last axis, and each row's inverse root."""
    out, inverse = rms_norm(x, x.shape[-1:], scale, epsilon)
    return out.astype(scale.dtype), inverse


def fast_rms_norm(x: Tensor, scale: Tensor, epsilon: float = 1e-5) -> tuple[Tensor, Tensor]:
    """Returns the same, with the inverse roots in the shape of the other axes."""
    out, inverse = fused_rms_norm_ext(x, scale, epsilon)
    return out, inverse.reshape(sizes_of(x)[:-1])


def fast_ln(x: Tensor, scale: Tensor, bias: Tensor, epsilon: float = 1e-5) -> tuple[Tensor, ...]:
    """Returns `layer_norm` over the last axis, and each row's mean and inverse deviation."""
    out, _, mean, variance = fused_layer_norm(x, scale, bias, epsilon, begin_norm_axis=-1)
    return out, *(y.reshape(sizes_of(x)[:-1]) for y in (mean, ops.rsqrt(variance + epsilon)))


def fused_bias_act(
    x: Tensor,
    bias: Tensor | None = None,
    dequant_scales: Tensor | None = None,
    shift: Tensor | None = None,
    smooth: Tensor | None = None,
    act_method: str = "gelu",
    compute_dtype: str = "default",
    quant_scale: float = -1,
    quant_round_type: int = 0,
    quant_max_bound: float = 0,
    quant_min_bound: float = 0,
) -> Tensor:
    """Returns an activation of `x + bias`. "geglu" and "swiglu" gate one half by the other."""
    _require_floats("fused_bias_act", quant_scale, dequant_scales, shift, smooth)
    x = plus(x, bias)
    if act_method == "geglu":
        gate, value = x.chunk(2, -1)
        return functional.gelu(gate) * value
    return (
        swiglu(x) if act_method == "swiglu" else activation_named("fused_bias_act", act_method)(x)
    )


def fused_dropout_add(
    x: Tensor,
    y: Tensor,
    p: float = 0.5,
    training: bool = True,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Tensor:
    """Returns `dropout(x) + y`."""
    return functional.dropout(x, p, training=training, mode=mode) + y


def fused_bias_dropout_residual_layer_norm(
    x: Tensor,
    residual: Tensor,
    bias: Tensor | None = None,
    ln_scale: Tensor | None = None,
    ln_bias: Tensor | None = None,
    dropout_rate: float = 0.5,
    ln_epsilon: float = 1e-5,
    training: bool = True,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Tensor:
    """Returns `layer_norm(dropout(x + bias) + residual)` over the last axis."""
    total = fused_dropout_add(plus(x, bias), residual, dropout_rate, training, mode)
    return normalized(total, ln_scale, ln_bias, ln_epsilon)
