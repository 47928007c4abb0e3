"""Activations, attention, convolution and pooling of sparse tensors."""

import math

import numpy as np

from umiak import _paths
from umiak._composed._sizes import axis_of
from umiak._core import Tensor, functional, geometric, ops
from umiak.nn._functions.arguments import require_shape, widened
from umiak.sparse._pattern import Pattern
from umiak.sparse._products import sampled, times_dense
from umiak.sparse._tensor import SparseTensor, as_sparse
from umiak.sparse.nn._convolution import conv2d, conv3d, max_pool3d, subm_conv2d, subm_conv3d
from umiak.sparse.unary import map_entries

__all__ = [
    "attention",
    "conv2d",
    "conv3d",
    "leaky_relu",
    "max_pool3d",
    "relu",
    "relu6",
    "softmax",
    "subm_conv2d",
    "subm_conv2d_igemm",
    "subm_conv3d",
    "subm_conv3d_igemm",
]

# In Paddle these choose another algorithm for the same result.
subm_conv2d_igemm, subm_conv3d_igemm = subm_conv2d, subm_conv3d


def relu(x: Tensor, name: str | None = None) -> SparseTensor:
    """Returns a sparse tensor with `relu` of each entry."""
    return map_entries("relu", x, functional.relu)


def relu6(x: Tensor, name: str | None = None) -> SparseTensor:
    """Returns a sparse tensor with `relu6` of each entry."""
    return map_entries("relu6", x, functional.relu6)


def leaky_relu(x: Tensor, negative_slope: float = 0.01, name: str | None = None) -> SparseTensor:
    """Returns a sparse tensor with `leaky_relu` of each entry."""
    return map_entries("leaky_relu", x, functional.leaky_relu, negative_slope)


def _softmax_along(pattern: Pattern, values: Tensor, axis: int) -> Tensor:
    others = [None if each == axis else each for each in range(len(pattern.shape))]
    lines, line_of = pattern.along(others).merged
    wide = widened("sparse.softmax", values)
    powers = (wide - ops.gather(geometric.segment_max(wide.detach(), line_of), line_of)).exp()
    sums = ops.scatter_nd(line_of.unsqueeze(1), powers, [lines.count, *values.shape[1:]])
    return (powers / ops.gather(sums, line_of)).astype(values.dtype)


def softmax(x: Tensor, axis: int = -1, name: str | None = None) -> SparseTensor:
    """Returns the softmax of the entries along an axis. Absent ones take no part."""
    x = as_sparse("softmax", x)._without_repeats()
    axis, count = axis_of("sparse.softmax", axis, x.ndim), len(x._pattern.shape)
    if axis >= count:
        return x._with(functional.softmax(x._values, axis - count + 1))
    return x._with(_softmax_along(x._pattern, x._values, axis))


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    sparse_mask: Tensor,
    key_padding_mask: Tensor | None = None,
    attn_mask: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns attention over [batch, heads, length, width], with scores only at the mask's entries.

    That mask is [batch * heads, length, length]. A zero in `key_padding_mask` [batch, length] or
    `attn_mask` [length, length] drops a score too. A query that is left with none gets zeros.
    """
    function = "sparse.attention"
    mask = as_sparse("attention", sparse_mask)._without_repeats()
    require_shape(function, "query", query, [-1] * 4)
    batch, heads, length, width = query.shape
    require_shape(function, "key", key, [batch, heads, -1, width])
    require_shape(function, "value", value, [*key.shape[:3], -1])
    pattern, keys = mask._pattern, key.shape[2]
    if pattern.shape != (batch * heads, length, keys):
        wanted = [batch * heads, length, keys]
        raise ValueError(f"{function}: sparse_mask must have shape {wanted}, got {mask.shape}")
    if key_padding_mask is not None:
        require_shape(function, "key_padding_mask", key_padding_mask, [batch, keys])
        matrices, _, columns = pattern.coordinates
        allowed = key_padding_mask.astype("bool").numpy()[matrices // heads, columns]
        pattern = pattern.only(np.flatnonzero(allowed))
    if attn_mask is not None:
        require_shape(function, "attn_mask", attn_mask, [length, keys])
        _, rows, columns = pattern.coordinates
        pattern = pattern.only(np.flatnonzero(attn_mask.astype("bool").numpy()[rows, columns]))
    q, k, v = (widened(function, x).flatten(0, 1) for x in (query, key, value))
    weights = _softmax_along(pattern, sampled(pattern, q / math.sqrt(width), k), 2)
    out = times_dense(pattern, weights, v).astype(query.dtype)
    return out.view([batch, heads, length, value.shape[3]])


_paths.serve(globals())
