"""A sparse tensor as two dense ones: the coordinates of its entries, and their values."""

from collections.abc import Sequence
from typing import Any

from umiak._core import DataType, Place, Tensor, geometric, ops


class SparseCooTensor:
    """Entries at `indices` of [sparse axes, entries]. Those at one place add up.

    It is no `Tensor`, so dense ops refuse it. Gradients flow through its values.
    """

    def __init__(self, indices: Tensor, values: Tensor, shape: Sequence[int]) -> None:
        self._indices, self._values = indices, values
        self.shape = list(shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> DataType:
        return self._values.dtype

    @property
    def place(self) -> Place:
        return self._values.place

    @property
    def stop_gradient(self) -> bool:
        return self._values.stop_gradient

    @stop_gradient.setter
    def stop_gradient(self, stops: bool) -> None:
        self._values.stop_gradient = stops

    @property
    def grad(self) -> "SparseCooTensor | None":
        """The gradient of its entries."""
        grad = self._values.grad
        return None if grad is None else SparseCooTensor(self._indices, grad, self.shape)

    def indices(self) -> Tensor:
        """Returns the coordinates, with a column for each entry."""
        return self._indices

    def values(self) -> Tensor:
        """Returns the entries, along the first axis."""
        return self._values

    def nnz(self) -> int:
        """Returns the number of entries."""
        return self._values.shape[0]

    def is_sparse(self) -> bool:
        return True

    def is_sparse_coo(self) -> bool:
        return True

    def is_sparse_csr(self) -> bool:
        return False

    def to_dense(self) -> Tensor:
        """Returns the whole tensor, with zeros where it has no entry."""
        return ops.scatter_nd(self._indices.T, self._values, self.shape)

    def coalesce(self) -> "SparseCooTensor":
        """Returns it with one entry for each place, in row-major order."""
        if self.nnz() == 0:
            return self
        places, slots = ops.unique(self._indices, return_inverse=True, axis=1)
        shape = [places.shape[1], *self._values.shape[1:]]
        values = ops.scatter_nd(slots.reshape([-1, 1]), self._values, shape)
        return SparseCooTensor(places, values, self.shape)

    def __repr__(self) -> str:
        return (
            f"SparseCooTensor(shape={self.shape}, dtype={self.dtype},\n"
            f"       indices={self._indices.numpy()},\n       values={self._values.numpy()})"
        )


def _require_sparse(function: str, x: object) -> None:
    if not isinstance(x, SparseCooTensor):
        raise TypeError(f"sparse.{function}: x must be a sparse tensor, got {type(x).__name__}")


def _own_values(values: Any, dtype: Any, place: Any, stop_gradient: bool) -> Tensor:
    if stop_gradient or not isinstance(values, Tensor) or values.stop_gradient:
        return ops.to_tensor(values, dtype, place, stop_gradient)
    return values.to(device=place, dtype=dtype)


def sparse_coo_tensor(
    indices: Any,
    values: Any,
    shape: Sequence[int] | None = None,
    dtype: Any = None,
    place: Place | str | None = None,
    stop_gradient: bool = True,
) -> SparseCooTensor:
    """Returns the tensor with `values[i]` at `indices[:, i]`, by default just large enough."""
    values = _own_values(values, dtype, place, stop_gradient)
    indices = ops.to_tensor(indices, place=values.place)
    if indices.ndim != 2 or values.ndim == 0 or indices.shape[1] != values.shape[0]:
        raise ValueError(
            "sparse_coo_tensor: needs a column of indices for each value, got shapes "
            f"{list(indices.shape)} and {list(values.shape)}"
        )
    axes, dense = indices.shape[0], list(values.shape[1:])
    if values.shape[0] == 0:
        indices, least = indices.astype(DataType.INT64), [0] * axes
    elif indices.dtype not in (DataType.INT32, DataType.INT64):
        raise TypeError(f"sparse_coo_tensor: indices must be int32 or int64, got {indices.dtype}")
    elif (lowest := int(indices.min())) < 0:
        raise ValueError(f"sparse_coo_tensor: indices must not be negative, got {lowest}")
    else:
        least = [index + 1 for index in indices.max(axis=1).tolist()]
    sizes = [*least, *dense] if shape is None else [int(size) for size in shape]
    if len(sizes) < axes or sizes[axes:] != dense or any(map(int.__lt__, sizes, least)):
        raise ValueError(f"sparse_coo_tensor: the entries need shape {least + dense}, got {sizes}")
    return SparseCooTensor(indices, values, sizes)


def coalesce(x: SparseCooTensor, name: str | None = None) -> SparseCooTensor:
    """Returns `x` with one entry for each place, in row-major order."""
    _require_sparse("coalesce", x)
    return x.coalesce()


def transpose(x: SparseCooTensor, perm: Sequence[int], name: str | None = None) -> SparseCooTensor:
    """Returns `x` with its axes in that order, in which the sparse ones must stay first."""
    _require_sparse("transpose", x)
    order = [axis + x.ndim if axis < 0 else axis for axis in perm]
    axes = x.indices().shape[0]
    if sorted(order[:axes]) + sorted(order[axes:]) != list(range(x.ndim)):
        raise ValueError(
            f"sparse.transpose: perm must order {axes} sparse axes and then {x.ndim - axes} dense "
            f"ones, got {list(perm)}"
        )
    values = x.values().transpose([0, *(axis - axes + 1 for axis in order[axes:])])
    return SparseCooTensor(x.indices()[order[:axes]], values, [x.shape[axis] for axis in order])


def matmul(x: SparseCooTensor, y: Tensor, name: str | None = None) -> Tensor:
    """Returns the dense product of a sparse matrix and a dense one, or of two stacks of them."""
    _require_sparse("matmul", x)
    if not isinstance(y, Tensor) or x.values().ndim != 1:
        raise NotImplementedError("sparse.matmul: needs single numbers as entries, and a dense y")
    if x.ndim < 2 or list(y.shape[:-1]) != [*x.shape[:-2], x.shape[-1]]:
        raise ValueError(f"sparse.matmul: cannot multiply shapes {x.shape} and {list(y.shape)}")
    # Each entry is an edge from a row of `y` to a row of the result, with both stacks flattened.
    *stack, rows, columns = x.indices().astype(DataType.INT64).unbind()
    matrix, count = ops.zeros_like(rows), 1
    for index, size in zip(stack, x.shape, strict=False):
        matrix, count = matrix * size + index, count * size
    height, width = x.shape[-2:]
    if count * height == 0:
        return ops.zeros([*x.shape[:-1], y.shape[-1]], y.dtype)
    product = geometric.send_ue_recv(
        y.flatten(0, -2),
        x.values().unsqueeze(1),
        matrix * width + columns,
        matrix * height + rows,
        "mul",
        out_size=count * height,
    )
    return product.reshape([*x.shape[:-1], y.shape[-1]])
