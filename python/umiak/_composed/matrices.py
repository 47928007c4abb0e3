"""What follows from the decompositions of matrices in a few ops."""

from __future__ import annotations

from collections.abc import Callable

from umiak._composed import op
from umiak._composed._sizes import size_of
from umiak._core import Tensor, linalg, ops

__all__ = [
    "cholesky_inverse",
    "cond",
    "householder_product",
    "matrix_transpose",
    "ormqr",
    "pca_lowrank",
    "svd_lowrank",
]

_MOST_ROUNDS = 10_000


def _check_matrices(function: str, x: Tensor) -> None:
    if x.ndim < 2:
        raise ValueError(f"{function}: needs matrices, got shape {x.shape}")


def _adjoint(x: Tensor) -> Tensor:
    return x.mT.conj()


@op
def matrix_transpose(x: Tensor, name: str | None = None) -> Tensor:
    """Returns a view with the last two axes exchanged."""
    _check_matrices("matrix_transpose", x)
    return x.mT


@op
def cholesky_inverse(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """Returns the inverse of the matrix whose Cholesky factor is `x`."""
    inverse = linalg.inv(x)
    return inverse @ _adjoint(inverse) if upper else _adjoint(inverse) @ inverse


@op
def cond(x: Tensor, p: float | str | None = None, name: str | None = None) -> Tensor:
    """Returns each matrix's norm times that of its inverse, for a `p` of `matrix_norm`.

    For 2, which is the default, and for -2, the matrices need not be square.
    """
    _check_matrices("cond", x)
    order = 2 if p is None else p
    if order not in (2, -2) or 0 in x.shape[-2:]:
        return linalg.matrix_norm(x, order) * linalg.matrix_norm(linalg.inv(x), order)
    values = linalg.svdvals(x)
    largest, smallest = values[..., 0], values[..., -1]
    return largest / smallest if order == 2 else smallest / largest


@op
def householder_product(x: Tensor, tau: Tensor, name: str | None = None) -> Tensor:
    """Returns the first columns, as many as `x` has, of the product of reflectors `I - tau v v^H`.

    Each `v` is a column of `x` below the diagonal, after a 1 on it, as LAPACK's `geqrf` gives them.
    """
    _check_matrices("householder_product", x)
    counts = [size for size in (*tau.shape[-1:], x.shape[-1], x.shape[-2]) if size >= 0]
    if tau.ndim != x.ndim - 1 or tau.dtype != x.dtype or counts != sorted(counts):
        raise ValueError(
            "householder_product: needs [..., m, n] and [..., k] of one dtype with m >= n >= k, "
            f"got {x.dtype} {x.shape} and {tau.dtype} {tau.shape}"
        )
    identity = ops.ones_like(x).tril().triu()
    vectors = (x.tril(-1) + identity)[..., : size_of(tau, -1)]
    scaled = tau.unsqueeze(-1) * _adjoint(vectors)
    # All reflectors at once, in the compact WY form.
    weights = linalg.triangular_solve(scaled @ vectors, scaled @ identity, unitriangular=True)
    return identity - vectors @ weights


@op
def ormqr(
    x: Tensor,
    tau: Tensor,
    y: Tensor,
    left: bool = True,
    transpose: bool = False,
    name: str | None = None,
) -> Tensor:
    """Returns `q @ y`, or without `left` `y @ q`, for `q = householder_product(x, tau)`.

    With `transpose`, the adjoint of `q` takes its place.
    """
    q = householder_product(x, tau)
    q = _adjoint(q) if transpose else q
    return q @ y if left else y @ q


def randomized_svd(
    function: str,
    x: Tensor,
    q: int | None,
    niter: int,
    times: Callable[[Tensor], Tensor],
    adjoint_times: Callable[[Tensor], Tensor],
) -> tuple[Tensor, ...]:
    """Halko, Martinsson and Tropp's subspace iteration, which needs only products with `x`."""
    sides = [size for size in x.shape[-2:] if size >= 0]
    count = min([6, *sides]) if q is None else q
    if not 0 <= niter <= _MOST_ROUNDS or count < 0 or any(count > side for side in sides):
        raise ValueError(
            f"{function}: needs a q from 0 to the shorter side and a niter up to {_MOST_ROUNDS}, "
            f"got {count} and {niter} for shape {x.shape}"
        )
    basis = linalg.qr(times(ops.randn([size_of(x, -1), count]).astype(x.dtype)))[0]
    for _ in range(niter):
        basis = linalg.qr(times(linalg.qr(adjoint_times(basis))[0]))[0]
    u, s, vh = linalg.svd(_adjoint(adjoint_times(basis)))
    return basis @ u, s, _adjoint(vh)


def _randomized_svd(function: str, x: Tensor, q: int | None, niter: int) -> tuple[Tensor, ...]:
    return randomized_svd(function, x, q, niter, x.matmul, _adjoint(x).matmul)


@op
def svd_lowrank(
    x: Tensor,
    q: int | None = None,
    niter: int = 2,
    M: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """Returns estimates of U, S and V for the `q` largest singular values of `x - M`.

    They start from random directions, which `niter` rounds refine. `q` is at most 6 by default.
    """
    _check_matrices("svd_lowrank", x)
    return _randomized_svd("svd_lowrank", x if M is None else x - M, q, niter)


@op
def pca_lowrank(
    x: Tensor, q: int | None = None, center: bool = True, niter: int = 2, name: str | None = None
) -> tuple[Tensor, ...]:
    """Returns `svd_lowrank` of samples in rows, less their mean if `center`."""
    _check_matrices("pca_lowrank", x)
    return _randomized_svd("pca_lowrank", x - x.mean(-2, True) if center else x, q, niter)
