"""Sparse tensors in coordinate form (COO): building them, merging their entries and products."""

from umiak import _paths
from umiak.sparse._coo import coalesce, matmul, sparse_coo_tensor, transpose

__all__ = ["coalesce", "matmul", "sparse_coo_tensor", "transpose"]

_paths.serve(globals())
