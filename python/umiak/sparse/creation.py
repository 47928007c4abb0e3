"""Making sparse tensors from their parts, which are checked here and nowhere else."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from umiak._core import DataType, Place, Tensor, ops
from umiak.sparse._pattern import Integers, Pattern, unravel
from umiak.sparse._tensor import SparseTensor

__all__ = ["sparse_coo_tensor", "sparse_csr_tensor"]


def _own_values(values: Any, dtype: Any, place: Any, stop_gradient: bool) -> Tensor:
    if stop_gradient or not isinstance(values, Tensor) or values.stop_gradient:
        return ops.to_tensor(values, dtype, place, stop_gradient)
    return values.to(device=place, dtype=dtype)


def _own_indices(function: str, what: str, given: Any) -> tuple[Integers, DataType]:
    indices = np.asarray(given)
    if indices.size and indices.dtype not in (np.int32, np.int64):
        raise TypeError(f"{function}: {what} must be int32 or int64, got {indices.dtype}")
    if (lowest := indices.min(initial=0)) < 0:
        raise ValueError(f"{function}: {what} must not be negative, got {lowest}")
    dtype = DataType.INT32 if indices.dtype == np.int32 else DataType.INT64
    return indices.astype(np.int64, order="C"), dtype


def _pattern(function: str, coordinates: Integers, values: Tensor, shape: Any) -> Pattern:
    axes, dense = len(coordinates), list(values.shape[1:])
    least = [index + 1 for index in coordinates.max(1, initial=-1).tolist()]
    sizes = [*least, *dense] if shape is None else [int(size) for size in shape]
    if len(sizes) < axes or sizes[axes:] != dense or any(map(int.__lt__, sizes, least)):
        raise ValueError(f"{function}: the entries need shape {least + dense}, got {sizes}")
    return Pattern(coordinates, sizes[:axes], values.place)


def sparse_coo_tensor(
    indices: Any,
    values: Any,
    shape: Sequence[int] | None = None,
    dtype: Any = None,
    place: Place | str | None = None,
    stop_gradient: bool = True,
) -> SparseTensor:
    """Returns the tensor with `values[i]` at `indices[:, i]`, by default just large enough."""
    function = "sparse_coo_tensor"
    values = _own_values(values, dtype, place, stop_gradient)
    indices, index_dtype = _own_indices(function, "indices", indices)
    if indices.ndim != 2 or not len(indices) or list(values.shape[:1]) != [indices.shape[1]]:
        raise ValueError(
            f"{function}: needs a column of indices for each value, got shapes "
            f"{list(indices.shape)} and {list(values.shape)}"
        )
    return SparseTensor(_pattern(function, indices, values, shape), values, False, index_dtype)


def sparse_csr_tensor(
    crows: Any,
    cols: Any,
    values: Any,
    shape: Sequence[int] | None = None,
    dtype: Any = None,
    place: Place | str | None = None,
    stop_gradient: bool = True,
) -> SparseTensor:
    """Returns the matrix whose row r has the entries from `crows[r]` up to `crows[r + 1]`.

    For a stack of matrices, the three vectors hold one after the other, and each `crows` starts
    at 0. Without a shape, it is just large enough.
    """
    function = "sparse_csr_tensor"
    values = _own_values(values, dtype, place, stop_gradient)
    crows, index_dtype = _own_indices(function, "crows", crows)
    cols, _ = _own_indices(function, "cols", cols)
    if crows.ndim != 1 or cols.ndim != 1 or list(values.shape) != [cols.size]:
        raise ValueError(
            f"{function}: needs vectors, and a column for each value, got shapes "
            f"{list(crows.shape)}, {list(cols.shape)} and {list(values.shape)}"
        )
    if shape is None:
        matrices = 1 + int(np.sum(crows[1:] < crows[:-1]))
        rows = [matrices] * (matrices > 1) + [crows.size // matrices - 1]
    else:
        rows = [int(size) for size in shape][:-1]
        matrices = rows[0] if len(rows) == 2 else 1
    if len(rows) not in (1, 2) or min(rows) < 0 or crows.size != matrices * (rows[-1] + 1):
        raise ValueError(
            f"{function}: needs 2 or 3 axes, and for each matrix one more of crows than it has "
            f"rows, got {crows.size} for {rows} rows"
        )
    starts = crows.reshape(matrices, rows[-1] + 1)
    counts = np.diff(starts).ravel()
    if (
        starts[:, 0].any()
        or np.any((counts < 0) | (counts > cols.size))
        or counts.sum() != cols.size
    ):
        raise ValueError(f"{function}: crows must rise from 0 to the number of a matrix's entries")
    coordinates = np.vstack([unravel(np.arange(counts.size), rows).repeat(counts, 1), cols])
    return SparseTensor(_pattern(function, coordinates, values, shape), values, True, index_dtype)
