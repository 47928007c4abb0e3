"""Layers as functions, which make their parameters as they are called; branches and loops."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any

from umiak import _paths
from umiak._core import Tensor, functional, ops
from umiak._graph.control_flow import case, cond, switch_case, while_loop
from umiak._parameters.initializer import Constant
from umiak._parameters.parameter import AttrLike, new_parameter
from umiak._runtime.arguments import as_list
from umiak.nn._activation import activation_named
from umiak.nn.functional import bilinear
from umiak.static._callbacks import py_func, static_pylayer
from umiak.static._convolutions import (
    conv2d,
    conv2d_transpose,
    conv3d,
    conv3d_transpose,
    deform_conv2d,
    row_conv,
)
from umiak.static._layers import Attr, activated, new_bias, new_weight
from umiak.static._nce import nce
from umiak.static._norms import batch_norm, group_norm, instance_norm, prelu, spectral_norm
from umiak.static._sequences import (
    sequence_conv,
    sequence_expand,
    sequence_first_step,
    sequence_last_step,
    sequence_pool,
    sequence_softmax,
)
from umiak.static._sparse_embedding import look_up, sparse_embedding
from umiak.utils import unique_name

__all__ = [
    "batch_norm",
    "bilinear_tensor_product",
    "case",
    "cond",
    "conv2d",
    "conv2d_transpose",
    "conv3d",
    "conv3d_transpose",
    "deform_conv2d",
    "embedding",
    "fc",
    "group_norm",
    "instance_norm",
    "layer_norm",
    "nce",
    "prelu",
    "py_func",
    "row_conv",
    "sequence_conv",
    "sequence_expand",
    "sequence_first_step",
    "sequence_last_step",
    "sequence_pool",
    "sequence_softmax",
    "sparse_embedding",
    "spectral_norm",
    "static_pylayer",
    "switch_case",
    "while_loop",
]


def fc(
    x: Tensor | Sequence[Tensor],
    size: int,
    num_flatten_dims: int = 1,
    weight_attr: Attr | Sequence[Attr] = None,
    bias_attr: AttrLike = None,
    activation: str | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns `activation(x @ weight + bias)`, with the axes from `num_flatten_dims` on made one.

    Each of several inputs has a weight of its own, and their products are added.
    """
    inputs = as_list(x)
    attrs = as_list(weight_attr) or [None]
    if not inputs or len(attrs) not in (1, len(inputs)):
        raise ValueError(f"fc: got {len(inputs)} inputs and {len(attrs)} weight_attr")
    activate = None if activation is None else activation_named("fc", activation)
    owner = name or unique_name.generate("fc")

    flat, weights = [], []
    for part, attr in zip(inputs, attrs * (len(inputs) // len(attrs)), strict=True):
        kept = part.ndim - 1 if num_flatten_dims == -1 else num_flatten_dims
        if not 0 < kept < part.ndim or -1 in part.shape[kept:]:
            raise ValueError(
                f"fc: num_flatten_dims={num_flatten_dims} must leave axes of known size in "
                f"shape {part.shape}"
            )
        flat.append(part if kept == part.ndim - 1 else ops.flatten(part, kept))
        shape = [math.prod(part.shape[kept:]), size]
        weights.append(new_weight(owner, shape, part.dtype, attr))
    bias = new_bias(owner, [size], inputs[0].dtype, bias_attr)

    out = functional.linear(flat[0], weights[0], bias)
    for part, weight in zip(flat[1:], weights[1:], strict=True):
        out = out + functional.linear(part, weight)
    # Paddle numbers a variable for each product, their sum, the bias and the activation.
    number = len(inputs) - 1 + (len(inputs) > 1) + (bias is not None)
    _label(out, f"{owner}.tmp_{number}")
    return out if activate is None else _label(activate(out), f"{owner}.tmp_{number + 1}")


def embedding(
    input: Tensor,
    size: Sequence[int],
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: AttrLike = None,
    dtype: Any = "float32",
) -> Tensor:
    """Returns the rows that `input` names, of a new table of shape `size`.

    With `is_distributed`, the table is that of a `sparse_embedding`.
    """
    if is_distributed:
        return look_up("embedding", input, False, size, padding_idx, param_attr, dtype)
    if len(size) != 2:
        raise ValueError(f"embedding: size must be (rows, width), got {size}")
    owner = unique_name.generate("embedding")
    table = new_parameter(owner, size, dtype, param_attr, False, None)
    return _label(
        functional.embedding(input, table, padding_idx, sparse=is_sparse), f"{owner}.tmp_0"
    )


def layer_norm(
    input: Tensor,
    scale: bool = True,
    shift: bool = True,
    begin_norm_axis: int = 1,
    epsilon: float = 1e-5,
    param_attr: AttrLike = None,
    bias_attr: AttrLike = None,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns `act` of `input`, standardized over the axes from `begin_norm_axis` on."""
    shape = input.shape[begin_norm_axis:]
    if not 0 < len(shape) < input.ndim or -1 in shape:
        raise ValueError(
            f"layer_norm: begin_norm_axis={begin_norm_axis} must leave axes of known size in "
            f"shape {input.shape}"
        )
    if (scale and param_attr is False) or (shift and bias_attr is False):
        raise ValueError("layer_norm: to go without a parameter, set scale or shift to False")
    activate = None if act is None else activation_named("layer_norm", act)
    owner, flat, dtype = name or unique_name.generate("layer_norm"), [math.prod(shape)], input.dtype
    weight = new_parameter(owner, flat, dtype, param_attr, False, Constant(1)) if scale else None
    bias = new_parameter(owner, flat, dtype, bias_attr, True, None) if shift else None
    # Paddle numbers the mean and the variance first.
    out = _label(functional.layer_norm(input, shape, weight, bias, epsilon), f"{owner}.tmp_2")
    return out if activate is None else _label(activate(out), f"{owner}.tmp_3")


def bilinear_tensor_product(
    x: Tensor,
    y: Tensor,
    size: int,
    act: str | None = None,
    name: str | None = None,
    param_attr: Attr = None,
    bias_attr: AttrLike = None,
) -> Tensor:
    """Returns `act(x @ weight[k] @ y + bias[k])` for each pair of rows, and each k below `size`."""
    if x.ndim != 2 or y.ndim != 2:
        raise ValueError(f"bilinear_tensor_product: needs matrices, got {x.shape} and {y.shape}")
    owner = name or unique_name.generate("bilinear_tensor_product")
    weight = new_weight(owner, [size, x.shape[1], y.shape[1]], x.dtype, param_attr)
    bias = new_bias(owner, [1, size], x.dtype, bias_attr)
    return activated("bilinear_tensor_product", bilinear(x, y, weight, bias), act)


def _label(out: Tensor, name: str) -> Tensor:
    """Gives a result Paddle's name for it, unless a layer of the same name has used that."""
    with contextlib.suppress(ValueError):
        out.name = name
    return out


_paths.serve(globals())
