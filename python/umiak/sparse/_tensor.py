"""A sparse tensor: a pattern and a dense tensor of values, which carries the gradients."""

from __future__ import annotations

import math
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from umiak import _core
from umiak._core import DataType, Place, Tensor, ops
from umiak.sparse._pattern import Integers, Pattern, constant, ravel
from umiak.tensor.to_string import format_parts


def _of_values(name: str) -> Any:
    """The attribute that its values have."""
    return property(
        lambda self: getattr(self._values, name),
        lambda self, value: setattr(self._values, name, value),
        doc=getattr(Tensor, name).__doc__,
    )


def _on_values(name: str) -> Any:
    """The method that converts its values, and keeps the entries."""

    def method(self: SparseTensor, *args: Any, **kwargs: Any) -> SparseTensor:
        values = getattr(self._values, name)(*args, **kwargs)
        return self if values is self._values else self._with(values)

    method.__doc__ = getattr(Tensor, name).__doc__
    return method


def _function(module: str, name: str) -> Any:
    """The method that is a function of a module which itself needs this one."""

    def method(self: SparseTensor, *args: Any, **kwargs: Any) -> Any:
        return getattr(import_module(f"umiak.sparse.{module}"), name)(self, *args, **kwargs)

    method.__doc__ = f"Returns `sparse.{module}.{name}` of it."
    return method


class SparseTensor(Tensor):
    """A tensor in COO or CSR form. Entries at one place add up.

    Both forms hold the same pattern; that of a CSR tensor has its rows in order. To C++ it is a
    shape and a dtype without memory, which every dense op refuses.
    """

    def __init__(
        self, pattern: Pattern, values: Tensor, is_csr: bool, index_dtype: DataType = DataType.INT64
    ) -> None:
        super().__init__(_core.sparse_shell([*pattern.shape, *values.shape[1:]], values.dtype))
        self._pattern, self._values = pattern.on(values.place), values
        self._is_csr, self._index_dtype = is_csr, index_dtype

    def _with(self, values: Tensor, pattern: Pattern | None = None) -> SparseTensor:
        """Returns a tensor of its form with other values. They must not be another's."""
        return SparseTensor(pattern or self._pattern, values, self._is_csr, self._index_dtype)

    def _coalesced(self) -> SparseTensor:
        if self._pattern.is_coalesced:
            return self
        return self._summed(self._values, self._pattern)

    def _summed(self, values: Tensor, pattern: Pattern) -> SparseTensor:
        """Returns `_with` those, coalesced."""
        merged, slots = pattern.merged
        sums = ops.scatter_nd(slots.unsqueeze(1), values, [merged.count, *values.shape[1:]])
        return self._with(sums, merged)

    def _without_repeats(self) -> SparseTensor:
        return self._coalesced() if self._pattern.has_repeats else self

    def _entries(self, entries: Integers) -> Tensor:
        """Returns the values of some entries."""
        return ops.gather(self._values, constant(entries, self.place))

    def _values_at(self, pattern: Pattern) -> Tensor:
        """Returns its values at another pattern's entries."""
        x = self._without_repeats()
        zero = ops.zeros([1, *x._values.shape[1:]], x.dtype, device=x.place)
        return ops.gather(
            ops.concat([x._values, zero]), constant(x._pattern.find(pattern.keys), x.place)
        )

    def _as_gradient(self, grad: Tensor | None) -> Tensor | None:
        """Returns the gradient of its values, given its own in any form."""
        if grad is None:
            return None
        if grad.shape != self.shape:
            raise ValueError(f"a gradient has shape {grad.shape}, and its tensor {self.shape}")
        if not isinstance(grad, SparseTensor):
            return ops.gather_nd(grad, self._pattern.index)
        if grad._pattern.shape != self._pattern.shape:
            return self._as_gradient(grad.to_dense())
        same = grad._pattern.matches(self._pattern)
        return grad._values if same else grad._values_at(self._pattern)

    def _index(self, array: Integers) -> Tensor:
        return constant(array.astype(_core.dtype_name(self._index_dtype), copy=False), self.place)

    def _require(self, member: str, is_csr: bool) -> None:
        if self._is_csr != is_csr:
            raise TypeError(f"{member}: needs a tensor in {'CSR' if is_csr else 'COO'} form")

    def values(self) -> Tensor:
        """Returns the entries' values, along the first axis."""
        return self._values

    def indices(self) -> Tensor:
        """Returns a copy of a COO tensor's coordinates, with a column for each entry."""
        self._require("indices", is_csr=False)
        return self._index(self._pattern.coordinates)

    def crows(self) -> Tensor:
        """Returns where each row of a CSR tensor starts and the last ends, matrix after matrix."""
        self._require("crows", is_csr=True)
        *stack, height, _ = self._pattern.shape
        rows = ravel(self._pattern.coordinates[:-1], (*stack, height))
        counts = np.bincount(rows, minlength=math.prod(stack) * height)
        ends = counts.reshape(math.prod(stack), height).cumsum(1)
        return self._index(np.pad(ends, [(0, 0), (1, 0)]).ravel())

    def cols(self) -> Tensor:
        """Returns a copy of the column of each entry of a CSR tensor."""
        self._require("cols", is_csr=True)
        return self._index(self._pattern.coordinates[-1])

    def nnz(self) -> int:
        """Returns the number of entries."""
        return int(self._pattern.count)

    def sparse_dim(self) -> int:
        """Returns the number of axes that have coordinates, which is 2 for any CSR tensor."""
        return 2 if self._is_csr else len(self._pattern.shape)

    def dense_dim(self) -> int:
        """Returns the number of axes of each entry."""
        return self._values.ndim - 1

    def is_sparse(self) -> bool:
        """Returns True."""
        return True

    def is_sparse_coo(self) -> bool:
        """Returns whether it is in COO form."""
        return not self._is_csr

    def is_sparse_csr(self) -> bool:
        """Returns whether it is in CSR form."""
        return self._is_csr

    def is_dense(self) -> bool:
        """Returns False."""
        return False

    def is_coalesced(self) -> bool:
        """Returns whether a COO tensor has each place once, in row-major order."""
        self._require("is_coalesced", is_csr=False)
        return self._pattern.is_coalesced

    def coalesce(self, name: str | None = None) -> SparseTensor:
        """Returns it with each place once, in row-major order."""
        return self.clone() if self._pattern.is_coalesced else self._coalesced()

    def to_dense(self) -> Tensor:
        """Returns the whole tensor, with zeros where it has no entry."""
        return ops.scatter_nd(self._pattern.index, self._values, self.shape)

    def to_sparse_coo(self, sparse_dim: int) -> SparseTensor:
        """Returns it in COO form. As in Paddle, its sparse axes stay as they are."""
        if not self._is_csr:
            return self
        return SparseTensor(self._pattern, self._values.clone(), False, self._index_dtype)

    def to_sparse_csr(self) -> SparseTensor:
        """Returns it in CSR form."""
        if self._is_csr:
            return self
        if self.ndim not in (2, 3) or self.dense_dim():
            raise ValueError(
                f"to_sparse_csr: needs 2 or 3 axes, all sparse, got shape {self.shape} with "
                f"{self.dense_dim()} dense"
            )
        x = self.coalesce()
        return SparseTensor(x._pattern, x._values, True, self._index_dtype)

    @property
    def grad(self) -> Tensor | None:
        """The gradient that backward passes have collected, with the same entries, or None."""
        grad = self._values.grad
        return None if grad is None else self._with(grad)

    @grad.setter
    def grad(self, grad: Tensor | None) -> None:
        self._values.grad = self._as_gradient(grad)

    @property
    def data(self) -> Tensor:
        """It without its history. Setting it gives it another sparse tensor's entries."""
        return self._with(self._values.detach())

    @data.setter
    def data(self, other: Tensor) -> None:
        other = as_sparse("data", other)
        if not other._pattern.matches(self._pattern):
            self._values.grad = None
        self._values.data = other._values
        self._pattern, self._is_csr = other._pattern, other._is_csr
        self._rebind(_core.sparse_shell(other.shape, other.dtype))

    def reconstruct_from_(self, other: Tensor) -> None:
        """Sets `data`."""
        self.data = other

    def gradient(self) -> Any:
        """Returns `grad` as a dense NumPy array, or None."""
        return None if self.grad is None else self.grad.to_dense().numpy()

    def backward(self, grad_tensor: Tensor | None = None, retain_graph: bool = False) -> None:
        """Adds its entries' gradients to the `grad` of every leaf that they depend on."""
        self._values.backward(self._as_gradient(grad_tensor), retain_graph)

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> Any:
        """Has `hook(gradient)` see, and perhaps replace, its sparse gradient. Returns a handle."""
        model = self.detach()
        return self._values.register_hook(lambda grad: model._as_gradient(hook(model._with(grad))))

    def _is_symbol(self) -> bool:
        return self._values._is_symbol()

    def __repr__(self) -> str:
        if self._is_symbol():
            return f"sparse tensor of shape {list(self.shape)}, with the values {self._values}"
        names = ("crows", "cols", "values") if self._is_csr else ("indices", "values")
        return format_parts(self, {name: getattr(self, name)() for name in names})

    def __reduce__(self) -> tuple[Any, ...]:
        parts = self._pattern.coordinates, self._pattern.shape, self._values
        return _restore, (*parts, self._is_csr, _core.dtype_name(self._index_dtype))

    def __copy__(self) -> SparseTensor:
        return self._with(self._values.__copy__())

    def __deepcopy__(self, memo: dict[int, Any]) -> SparseTensor:
        return self._with(self._values.__deepcopy__(memo))

    place: Place = _of_values("place")
    stop_gradient = _of_values("stop_gradient")
    is_leaf = _of_values("is_leaf")
    grad_fn = _of_values("grad_fn")
    name = _of_values("name")
    persistable = _of_values("persistable")
    clear_grad = _of_values("clear_grad")
    clear_gradient = _of_values("clear_gradient")
    retain_grads = _of_values("retain_grads")
    grad_ = grad

    astype = _on_values("astype")
    cast = _on_values("cast")
    clone = _on_values("clone")
    cpu = _on_values("cpu")
    cuda = _on_values("cuda")
    detach = _on_values("detach")
    to = _on_values("to")

    __add__ = _function("binary", "add_sparse")
    __sub__ = _function("binary", "subtract")
    __mul__ = __rmul__ = _function("binary", "multiply")
    __truediv__ = _function("binary", "divide")
    __neg__ = _function("unary", "neg")
    __matmul__ = _function("_products", "matmul_any")
    __rmatmul__ = _function("_products", "reflected_matmul")


def _restore(
    coordinates: Integers, shape: list[int], values: Tensor, is_csr: bool, index_dtype: str
) -> SparseTensor:
    pattern = Pattern(coordinates, shape, values.place)
    return SparseTensor(pattern, values, is_csr, _core.as_dtype(index_dtype))


def as_sparse(function: str, x: object) -> SparseTensor:
    """Returns `x`, which must be sparse."""
    if not isinstance(x, SparseTensor):
        got = "a dense one" if isinstance(x, Tensor) else type(x).__name__
        raise TypeError(f"sparse.{function}: needs a sparse tensor, got {got}")
    return x


def grad(outputs: Any, inputs: Any, seeds: Any, *options: Any) -> list[Tensor | None]:
    """Is `paddle.grad` where some outputs or inputs are sparse."""
    outputs, inputs, seeds = ([x] if isinstance(x, Tensor) else x for x in (outputs, inputs, seeds))
    if seeds:
        seeds = [
            y._as_gradient(seed) if isinstance(y, SparseTensor) else seed
            for y, seed in zip(outputs, seeds, strict=True)
        ]
    dense = ([x.values() if x.is_sparse() else x for x in side] for side in (outputs, inputs))
    return [
        x._with(found) if isinstance(x, SparseTensor) and found is not None else found
        for x, found in zip(
            inputs, ops.grad(next(dense), next(dense), seeds, *options), strict=True
        )
    ]
