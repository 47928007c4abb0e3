"""Functions of one sparse tensor: of each entry, and of its axes."""

import builtins
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from umiak._composed import elementwise
from umiak._composed._sizes import axis_of
from umiak._core import Tensor, as_dtype, dtype_name, ops
from umiak.sparse._pattern import Pattern
from umiak.sparse._tensor import SparseTensor, as_sparse

__all__ = [
    "abs",
    "asin",
    "asinh",
    "atan",
    "atanh",
    "cast",
    "coalesce",
    "deg2rad",
    "expm1",
    "isnan",
    "log1p",
    "neg",
    "pow",
    "rad2deg",
    "reshape",
    "sin",
    "sinh",
    "slice",
    "sqrt",
    "square",
    "sum",
    "tan",
    "tanh",
    "transpose",
]


def map_entries(function: str, x: Tensor, op: Callable[..., Tensor], *more: Any) -> SparseTensor:
    """Returns `x` with `op` of its values, after adding up those at one place."""
    x = as_sparse(function, x)._without_repeats()
    return x._with(op(x._values, *more))


def _of_entries(function: str, op: Callable[[Tensor], Tensor]) -> Callable[..., SparseTensor]:
    def mapped(x: Tensor, name: str | None = None) -> SparseTensor:
        return map_entries(function, x, op)

    mapped.__name__ = mapped.__qualname__ = function
    mapped.__doc__ = f"Returns a sparse tensor with `paddle.{function}` of each entry."
    return mapped


abs = _of_entries("abs", ops.abs)
asin = _of_entries("asin", ops.asin)
asinh = _of_entries("asinh", ops.asinh)
atan = _of_entries("atan", ops.atan)
atanh = _of_entries("atanh", ops.atanh)
deg2rad = _of_entries("deg2rad", elementwise.deg2rad)
expm1 = _of_entries("expm1", ops.expm1)
isnan = _of_entries("isnan", ops.isnan)
log1p = _of_entries("log1p", ops.log1p)
neg = _of_entries("neg", ops.neg)
rad2deg = _of_entries("rad2deg", elementwise.rad2deg)
sin = _of_entries("sin", ops.sin)
sinh = _of_entries("sinh", ops.sinh)
sqrt = _of_entries("sqrt", ops.sqrt)
square = _of_entries("square", ops.square)
tan = _of_entries("tan", ops.tan)
tanh = _of_entries("tanh", ops.tanh)


def pow(x: Tensor, factor: float, name: str | None = None) -> SparseTensor:
    """Returns `x` with each entry raised to a power. Absent ones stay absent."""
    return map_entries("pow", x, ops.pow, factor)


def cast(
    x: Tensor, index_dtype: Any = None, value_dtype: Any = None, name: str | None = None
) -> SparseTensor:
    """Returns `x` with indices and values of those dtypes. None keeps one."""
    out = map_entries("cast", x, lambda values: values.astype(value_dtype or x.dtype).clone())
    if index_dtype is not None:
        out._index_dtype = as_dtype(index_dtype)
        kind = dtype_name(out._index_dtype)
        largest = max(out._pattern.coordinates.max(initial=0), out.nnz() * out._is_csr)
        if "int" not in kind or largest > np.iinfo(kind).max:
            raise ValueError(f"sparse.cast: {kind} cannot hold indices up to {largest}")
    return out


def coalesce(x: Tensor, name: str | None = None) -> SparseTensor:
    """Returns `x` with one entry for each place, in row-major order."""
    return as_sparse("coalesce", x).coalesce()


def transpose(x: Tensor, perm: Sequence[int], name: str | None = None) -> SparseTensor:
    """Returns `x` with its axes in that order, in which the sparse ones must stay first."""
    x = as_sparse("transpose", x)
    order = [axis + x.ndim if axis < 0 else axis for axis in map(int, perm)]
    axes = len(x._pattern.shape)
    if sorted(order[:axes]) + sorted(order[axes:]) != list(range(x.ndim)):
        raise ValueError(
            f"sparse.transpose: perm must order {axes} sparse axes and then {x.ndim - axes} dense "
            f"ones, got {list(perm)}"
        )
    values = x._values.transpose([0, *(axis - axes + 1 for axis in order[axes:])])
    pattern = x._pattern.along(order[:axes])
    return x._summed(values, pattern) if x._is_csr else x._with(values.clone(), pattern)


def reshape(x: Tensor, shape: Sequence[int], name: str | None = None) -> SparseTensor:
    """Returns `x` with other sparse axes. A size of 0 copies that of `x`, and -1 takes the rest."""
    x = as_sparse("reshape", x)
    sizes = [int(size) for size in shape]
    sizes = [x.shape[i] if size == 0 and i < x.ndim else size for i, size in enumerate(sizes)]
    if -1 in sizes and (known := -math.prod(sizes)) > 0:
        sizes[sizes.index(-1)] = math.prod(x.shape) // known
    axes = len(sizes) - x.dense_dim()
    if (
        not (axes in (2, 3) if x._is_csr else axes > 0)
        or min(sizes) < 0
        or sizes[axes:] != list(x._values.shape[1:])
        or math.prod(sizes[:axes]) != math.prod(x._pattern.shape)
    ):
        form = "in CSR form" if x._is_csr else f"with {x.dense_dim()} dense axes"
        raise ValueError(f"sparse.reshape: cannot make {list(shape)} of shape {x.shape} {form}")
    x = x._coalesced() if x._is_csr else x
    return x._with(x._values.clone(), Pattern.of_keys(x._pattern.keys, sizes[:axes], x.place))


def slice(x: Tensor, axes: Any, starts: Any, ends: Any, name: str | None = None) -> SparseTensor:
    """Returns the part of `x` from `starts` up to `ends` on those axes."""
    x = as_sparse("slice", x)
    if not len(axes) == len(starts) == len(ends):
        raise ValueError("sparse.slice: needs a start and an end for each axis")
    spans = [range(size) for size in x.shape]
    for given, start, end in zip(axes, starts, ends, strict=True):
        axis = axis_of("sparse.slice", int(given), x.ndim)
        spans[axis] = range(x.shape[axis])[int(start) : int(end)]
    count = len(x._pattern.shape)
    moved = x._pattern.coordinates - np.array([[span.start] for span in spans[:count]])
    sizes = [len(span) for span in spans[:count]]
    inside = np.flatnonzero(((moved >= 0) & (moved < np.array(sizes)[:, None])).all(0))
    window = [builtins.slice(span.start, span.stop) for span in spans[count:]]
    values = x._entries(inside)[(..., *window)]
    return x._with(values, Pattern(moved[:, inside], sizes, x.place))


def sum(
    x: Tensor, axis: Any = None, dtype: Any = None, keepdim: bool = False, name: str | None = None
) -> SparseTensor:
    """Returns the sparse sums along some axes, or along all.

    A COO result keeps one sparse axis and a CSR result two, if need be of size 1.
    """
    x = as_sparse("sum", x)
    given = [] if axis is None else np.ravel(axis).tolist()
    axes = {axis_of("sparse.sum", each, x.ndim) for each in given} or set(range(x.ndim))
    count = len(x._pattern.shape)
    # A sum along a new axis still gives the values the dtype of a sum.
    dense = [each - count + 2 for each in axes if each >= count]
    values = x._values.unsqueeze(1).sum([1, *dense], dtype, keepdim)
    layout = [None if each in axes else each for each in range(count)]
    if keepdim:
        values = values.squeeze(1)
    elif len(rest := [each for each in layout if each is not None]) > x._is_csr:
        layout = [*rest]
    elif x._is_csr:
        layout = layout if count == 2 else [*rest, None, None][:2]
    else:
        layout = [None]
    return x._summed(values, x._pattern.along(layout))
