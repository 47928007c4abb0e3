"""Convolution and pooling of COO tensors whose one dense axis, the last, has the channels."""

from typing import Any

from umiak import _core
from umiak._core import Tensor, geometric, ops
from umiak._runtime.arguments import per_axis
from umiak.sparse._tensor import SparseTensor, as_sparse
from umiak.sparse.nn._rulebook import centered, rulebook, sliding


def _sites(function: str, x: Tensor, layout: str, data_format: str) -> SparseTensor:
    x = as_sparse(f"nn.functional.{function}", x)
    if data_format != layout:
        raise ValueError(f"{function}: data_format must be {layout!r}, got {data_format!r}")
    if x.ndim != len(layout) or x.dense_dim() != 1:
        raise ValueError(
            f"{function}: needs {len(layout) - 1} sparse axes and a dense one, got shape {x.shape} "
            f"with {x.dense_dim()} dense"
        )
    return x._without_repeats()


def _convolve(
    function: str,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Any,
    padding: Any,
    dilation: Any,
    groups: int,
    data_format: str,
) -> SparseTensor:
    x = _sites(function, x, "NHWC" if function.endswith("2d") else "NDHWC", data_format)
    if groups != 1:
        raise ValueError(f"{function}: groups must be 1, got {groups}")
    if weight.ndim != x.ndim or weight.shape[-2] != x.shape[-1]:
        raise ValueError(
            f"{function}: needs a weight of [*kernel, {x.shape[-1]}, out], got {weight.shape}"
        )
    if bias is not None and bias.shape != weight.shape[-1:]:
        raise ValueError(f"{function}: needs a bias of {weight.shape[-1:]}, got {bias.shape}")
    sizes, kernel, submanifold = x.shape[1:-1], weight.shape[:-2], function.startswith("subm")
    if submanifold:
        windows = centered(function, sizes, kernel, dilation)
    else:
        windows = sliding(function, sizes, kernel, stride, padding, dilation)
    rules = rulebook(x._pattern, windows, submanifold)
    pattern = rules.pattern or x._pattern
    terms = _core.batched_gemm(
        ops.gather(x._values, rules.sources), weight.flatten(0, -3), rules.counts
    )
    out = ops.scatter_nd(rules.targets.unsqueeze(1), terms, [pattern.count, weight.shape[-1]])
    return x._with(out if bias is None else out + bias, pattern)


def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    data_format: str = "NHWC",
    name: str | None = None,
) -> SparseTensor:
    """Returns the correlation with `weight` [*kernel, in, out], wherever a window has an entry."""
    return _convolve("conv2d", x, weight, bias, stride, padding, dilation, groups, data_format)


def conv3d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    data_format: str = "NDHWC",
    name: str | None = None,
) -> SparseTensor:
    """Returns `conv2d` for volumes."""
    return _convolve("conv3d", x, weight, bias, stride, padding, dilation, groups, data_format)


def subm_conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    data_format: str = "NHWC",
    key: str | None = None,
    name: str | None = None,
) -> SparseTensor:
    """Returns the correlation with a window around each entry, and at those entries only.

    So, as in Paddle, `stride` and `padding` have no say. Calls share a rulebook whenever they can,
    with or without a `key`.
    """
    return _convolve("subm_conv2d", x, weight, bias, stride, padding, dilation, groups, data_format)


def subm_conv3d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
    data_format: str = "NDHWC",
    key: str | None = None,
    name: str | None = None,
) -> SparseTensor:
    """Returns `subm_conv2d` for volumes."""
    return _convolve("subm_conv3d", x, weight, bias, stride, padding, dilation, groups, data_format)


def max_pool3d(
    x: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    data_format: str = "NDHWC",
    name: str | None = None,
) -> SparseTensor:
    """Returns the largest of the entries in each window that has any."""
    function = "max_pool3d"
    x = _sites(function, x, "NDHWC", data_format)
    kernel = per_axis(function, "kernel_size", kernel_size, 3)
    stride = kernel if stride is None else stride
    rules = rulebook(
        x._pattern, sliding(function, x.shape[1:-1], kernel, stride, padding, 1, ceil_mode)
    )
    pattern = rules.pattern or x._pattern
    if pattern.count == 0:
        return x._with(x._values[:0], pattern)
    largest = geometric.send_u_recv(x._values, rules.sources, rules.targets, "max", pattern.count)
    return x._with(largest, pattern)
