"""Matrix products. A stack of sparse matrices is one matrix with them on its diagonal."""

import math

from umiak import _core
from umiak._composed._sizes import size_of
from umiak._composed.matrices import randomized_svd
from umiak._core import Tensor, ops
from umiak.sparse._pattern import Pattern, constant
from umiak.sparse._tensor import SparseTensor, as_sparse


def _matrices(function: str, x: Tensor) -> SparseTensor:
    x = as_sparse(function, x)
    if x.ndim < 2 or x.dense_dim():
        raise ValueError(
            f"sparse.{function}: needs matrices whose entries are numbers, got shape {x.shape} "
            f"with {x.dense_dim()} dense axes"
        )
    return x


def _check_factors(function: str, x: Tensor, y: Tensor) -> None:
    if not isinstance(x, Tensor) or not isinstance(y, Tensor):
        raise TypeError(f"sparse.{function}: the factors must be tensors")
    if x.ndim < 2 or list(y.shape[:-1]) != [*x.shape[:-2], x.shape[-1]]:
        raise ValueError(f"sparse.{function}: cannot multiply shapes {x.shape} and {y.shape}")


def _has_kernel(*operands: Tensor) -> bool:
    """Programs and other dtypes go by gathers and scatters, which can be exported."""
    return not _core.is_recording() and all(
        x.is_floating_point() and not x._is_symbol() for x in operands
    )


def _edges(pattern: Pattern) -> list[Tensor]:
    return pattern.kept(
        "edges", lambda: [constant(part, pattern.place) for part in pattern.block_diagonal()]
    )


def _rows(x: Tensor) -> Tensor:
    return x if x.ndim == 2 else x.flatten(0, -2)


def _stacked(rows: Tensor, shape: tuple[int, ...]) -> Tensor:
    if len(shape) == 1:
        return rows
    if 0 in shape:
        return ops.zeros([*shape, rows.shape[1]], rows.dtype, device=rows.place)
    return rows.view([*shape, rows.shape[1]])


def times_dense(pattern: Pattern, values: Tensor, y: Tensor, transposed: bool = False) -> Tensor:
    """Returns sparse matrices, or their transposes, times dense ones."""
    shape = (*pattern.shape[:-2], pattern.shape[-1 if transposed else -2])
    if _has_kernel(values, y):
        return _stacked(_core.csr_matmul(pattern.matrix, values, _rows(y), transposed), shape)
    targets, sources = _edges(pattern)[:: -1 if transposed else 1]
    terms = ops.gather(_rows(y), sources) * values.unsqueeze(1)
    width = size_of(y, -1)
    return _stacked(ops.scatter_nd(targets.unsqueeze(1), terms, [math.prod(shape), width]), shape)


def sampled(pattern: Pattern, x: Tensor, y: Tensor) -> Tensor:
    """Returns the pattern's entries of `x` times the transposes of `y`."""
    if _has_kernel(x, y):
        return _core.sampled_matmul(pattern.matrix, _rows(x), _rows(y))
    rows, columns = _edges(pattern)
    return (ops.gather(_rows(x), rows) * ops.gather(_rows(y), columns)).sum(1, x.dtype)


def matmul(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Returns the product of matrices or stacks. `x` is sparse, and the result is if `y` is."""
    x = _matrices("matmul", x)
    _check_factors("matmul", x, y)
    if not isinstance(y, SparseTensor):
        return times_dense(x._pattern, x._values, y)
    product = x._pattern.times(_matrices("matmul", y)._pattern)
    return x._with(_core.sparse_matmul(product.factors, x._values, y._values), product)


def mv(x: Tensor, vec: Tensor, name: str | None = None) -> Tensor:
    """Returns the product of a sparse matrix and a dense vector."""
    x = _matrices("mv", x)
    if x.ndim != 2 or vec.shape != x.shape[1:]:
        raise ValueError(f"sparse.mv: cannot multiply shapes {x.shape} and {vec.shape}")
    return times_dense(x._pattern, x._values, vec.unsqueeze(1)).squeeze(1)


def matmul_any(x: Tensor, y: Tensor) -> Tensor:
    """Is `x @ y` for a sparse `x`."""
    return mv(x, y) if isinstance(y, Tensor) and y.ndim == 1 else matmul(x, y)


def reflected_matmul(y: Tensor, x: Tensor) -> Tensor:
    """Is `x @ y` for a dense `x` and a sparse `y`."""
    y = _matrices("matmul", y)
    _check_factors("matmul", x, y)
    return times_dense(y._pattern, y._values, x.mT, transposed=True).mT


def masked_matmul(x: Tensor, y: Tensor, mask: Tensor, name: str | None = None) -> SparseTensor:
    """Returns the product of dense matrices at the entries of a sparse mask, and nowhere else."""
    mask = _matrices("masked_matmul", mask)._without_repeats()
    _check_factors("masked_matmul", x, y)
    if mask.shape != [*x.shape[:-1], y.shape[-1]]:
        raise ValueError(
            f"sparse.masked_matmul: the product of shapes {x.shape} and {y.shape} does not have "
            f"the mask's, {mask.shape}"
        )
    return mask._with(sampled(mask._pattern, x, y.mT))


def pca_lowrank(
    x: Tensor, q: int | None = None, center: bool = True, niter: int = 2, name: str | None = None
) -> tuple[Tensor, ...]:
    """Returns `linalg.pca_lowrank` of a sparse matrix, which is never made dense."""
    x = _matrices("pca_lowrank", x)
    pattern, values = x._pattern, x._values

    def centered(y: Tensor) -> Tensor:
        return y - y.mean(-2, True) if center else y

    return randomized_svd(
        "sparse.pca_lowrank",
        x,
        q,
        niter,
        lambda y: centered(times_dense(pattern, values, y.expand([*x.shape[:-2], -1, -1]))),
        lambda y: times_dense(pattern, values.conj(), centered(y), transposed=True),
    )
