"""The members that a dense tensor has for sparse ones' sake."""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn

import numpy as np

from umiak._core import Tensor, ops
from umiak.sparse._pattern import Pattern
from umiak.sparse._tensor import SparseTensor


def is_sparse(self: Tensor) -> bool:
    """Returns False, as it is in neither COO nor CSR form."""
    return False


is_sparse_coo = is_sparse_csr = is_sparse


def sparse_dim(self: Tensor) -> int:
    """Returns 0: no axis has coordinates."""
    return 0


def dense_dim(self: Tensor) -> int:
    """Returns the number of axes."""
    return self.ndim


def to_sparse_coo(self: Tensor, sparse_dim: int) -> SparseTensor:
    """Returns it in COO form. An entry is a slice of the first axes that is not all zeros."""
    if not 0 < sparse_dim <= self.ndim:
        raise ValueError(f"to_sparse_coo: sparse_dim must be 1 to {self.ndim}, got {sparse_dim}")
    used = self.detach().astype("bool")
    if sparse_dim < self.ndim:
        used = used.any(list(range(sparse_dim, self.ndim)))
    coordinates = np.ascontiguousarray(used.nonzero().numpy().T)
    pattern = Pattern(coordinates, self.shape[:sparse_dim], self.place)
    return SparseTensor(pattern, ops.gather_nd(self, pattern.index), is_csr=False)


def to_sparse_csr(self: Tensor) -> SparseTensor:
    """Returns a matrix, or a stack of them, in CSR form."""
    return to_sparse_coo(self, self.ndim).to_sparse_csr()


def _only_sparse(member: str) -> Callable[..., NoReturn]:
    def refuse(self: Tensor, name: str | None = None) -> NoReturn:
        raise TypeError(f"{member}: needs a sparse tensor, got a dense one")

    refuse.__name__, refuse.__doc__ = member, getattr(SparseTensor, member).__doc__
    return refuse


coalesce = _only_sparse("coalesce")
cols = _only_sparse("cols")
crows = _only_sparse("crows")
indices = _only_sparse("indices")
is_coalesced = _only_sparse("is_coalesced")
nnz = _only_sparse("nnz")
values = _only_sparse("values")
