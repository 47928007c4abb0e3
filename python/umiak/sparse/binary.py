"""Arithmetic of two sparse tensors, entry by entry."""

import math
from typing import Any

import numpy as np

from umiak._core import Tensor, ops
from umiak.sparse._pattern import Pattern
from umiak.sparse._products import masked_matmul as masked_matmul
from umiak.sparse._products import matmul as matmul
from umiak.sparse._products import mv as mv
from umiak.sparse._tensor import SparseTensor, as_sparse

__all__ = [
    "add",
    "divide",
    "is_same_shape",
    "mask_as",
    "masked_matmul",
    "matmul",
    "multiply",
    "mv",
    "subtract",
]


def _pair(function: str, x: Tensor, y: Tensor) -> tuple[SparseTensor, SparseTensor]:
    x, y = as_sparse(function, x), as_sparse(function, y)
    if x.shape != y.shape or x.dense_dim() != y.dense_dim():
        raise ValueError(
            f"sparse.{function}: needs one shape and as many dense axes, got {x.shape} with "
            f"{x.dense_dim()} and {y.shape} with {y.dense_dim()}"
        )
    return x, y


def _side_by_side(x: SparseTensor, y: SparseTensor) -> Pattern:
    both = np.hstack([x._pattern.coordinates, y._pattern.coordinates])
    return Pattern(both, x._pattern.shape, x.place)


def _joined(x: SparseTensor, y: SparseTensor) -> SparseTensor:
    if x._pattern.matches(y._pattern):
        return x._with(x._values + y._values)
    dtype = (x._values[:0] + y._values[:0]).dtype
    values = ops.concat([x._values.astype(dtype), y._values.astype(dtype)])
    return x._summed(values, _side_by_side(x, y))


def add_sparse(x: Tensor, y: Tensor) -> SparseTensor:
    """Returns the sum of two sparse tensors."""
    return _joined(*_pair("add", x, y))


def add(x: Tensor, y: Tensor, name: str | None = None) -> SparseTensor:
    """Returns the sum, with the entries of both. A dense vector `y` is added to each entry."""
    x = as_sparse("add", x)
    if isinstance(y, Tensor) and y.is_dense() and x.dense_dim() and y.shape == x.shape[-1:]:
        x = x._without_repeats()
        return x._with(x._values + y)
    return add_sparse(x, y)


def subtract(x: Tensor, y: Tensor, name: str | None = None) -> SparseTensor:
    """Returns the difference, with the entries of both."""
    x, y = _pair("subtract", x, y)
    return _joined(x, y._with(-y._values))


def multiply(x: Tensor, y: Any, name: str | None = None) -> SparseTensor:
    """Returns the product, with the entries of both. `y` may be a number."""
    if not isinstance(y, Tensor):
        x = as_sparse("multiply", x)
        return x._with(x._values * _number("multiply", y))
    x, y = (each._without_repeats() for each in _pair("multiply", x, y))
    if x._pattern.matches(y._pattern):
        return x._with(x._values * y._values)
    pattern = _side_by_side(x, y).merged[0]
    return x._with(x._values_at(pattern) * y._values_at(pattern), pattern)


def divide(x: Tensor, y: Any, name: str | None = None) -> SparseTensor:
    """Returns the quotient. Unless `y` is a number, it has an entry everywhere, as 0 / 0 is NaN."""
    if not isinstance(y, Tensor):
        x = as_sparse("divide", x)
        return x._with(x._values / _number("divide", y))
    x, y = _pair("divide", x, y)
    pattern = Pattern.of_keys(np.arange(math.prod(x._pattern.shape)), x._pattern.shape, x.place)
    return x._with(x._values_at(pattern) / y._values_at(pattern), pattern)


def _number(function: str, y: Any) -> Any:
    if not isinstance(y, int | float | complex | np.number):
        raise TypeError(f"sparse.{function}: y must be sparse or a number, got {type(y).__name__}")
    return y


def mask_as(x: Tensor, mask: Tensor, name: str | None = None) -> SparseTensor:
    """Returns the elements of a dense tensor at the entries of a sparse one."""
    mask = as_sparse("mask_as", mask)._without_repeats()
    if x.shape != mask.shape:
        raise ValueError(f"sparse.mask_as: x has shape {x.shape}, and the mask {mask.shape}")
    return mask._with(ops.gather_nd(x, mask._pattern.index))


def is_same_shape(x: Tensor, y: Tensor) -> bool:
    """Returns whether two tensors, sparse or dense, have one shape."""
    return x.shape == y.shape
