"""`compat.nn.functional`: functions of networks, with PyTorch's arguments and layouts."""

from typing import Any

from umiak._core import Tensor, functional, ops
from umiak._core.ops import softmax

__all__ = ["linear", "pad", "scaled_dot_product_attention", "softmax", "unfold"]


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Returns `input @ weight.T + bias`."""
    return functional.linear(input, weight.t(), bias)


def pad(input: Tensor, pad: Any, mode: str = "constant", value: float = 0.0) -> Tensor:
    """Returns a copy with more positions before and after each axis, from the last one back."""
    amounts = list(pad)
    if len(amounts) % 2 or len(amounts) > 2 * input.ndim:
        raise ValueError(f"pad: needs two amounts for each of at most {input.ndim} axes")
    if mode == "constant":
        amounts += [0] * (2 * input.ndim - len(amounts))
        return functional.pad(input, amounts, mode, value, pad_from_left_axis=False)
    if input.ndim == len(amounts) // 2 + 1:
        return functional.pad(input.unsqueeze(0), amounts, mode).squeeze(0)
    return functional.pad(input, amounts, mode)


def unfold(
    input: Tensor, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
) -> Tensor:
    """Returns each window of an image as a column."""
    return functional.unfold(input, kernel_size, stride, padding, dilation)


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """Returns attention for tensors whose heads come before their positions."""
    query, key, value = (ops.swapaxes(side, -3, -2) for side in (query, key, value))
    result = functional.scaled_dot_product_attention(
        query, key, value, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
    )
    return ops.swapaxes(result, -3, -2)
