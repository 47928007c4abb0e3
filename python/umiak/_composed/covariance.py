"""Covariance and correlation."""

from __future__ import annotations

from umiak._composed import op
from umiak._core import Tensor, ops

__all__ = ["corrcoef", "cov"]


def _checked(label: str, weights: Tensor, x: Tensor) -> Tensor:
    sizes = {*weights.shape, x.shape[1]} - {-1}
    if weights.ndim != 1 or len(sizes) > 1:
        raise ValueError(f"cov: {label} must have shape [{x.shape[1]}], got {weights.shape}")
    weights = weights.astype(x.real().dtype)
    if not weights._is_symbol():
        if (weights < 0).any():
            raise ValueError(f"cov: {label} must not be negative")
        if label == "fweights" and (weights != weights.round()).any():
            raise ValueError("cov: fweights must be whole numbers")
    return weights


def _in_rows(function: str, x: Tensor, rowvar: bool) -> Tensor:
    if x.ndim not in (1, 2):
        raise ValueError(f"{function}: needs a vector or a matrix, got shape {x.shape}")
    rows = x.unsqueeze(0) if x.ndim == 1 else x if rowvar else x.T
    return (
        rows.astype(ops.get_default_dtype())
        if not (x.is_floating_point() or x.is_complex())
        else rows
    )


def _alone_if_one(matrix: Tensor) -> Tensor:
    return matrix.reshape([]) if matrix.shape == [1, 1] else matrix


@op
def cov(
    x: Tensor,
    rowvar: bool = True,
    ddof: float = True,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns the covariances of the rows, or without `rowvar` of the columns.

    They are unbiased with `ddof`. `fweights` says how often each observation occurred, and
    `aweights` how much it matters.
    """
    x = _in_rows("cov", x, rowvar)
    ones = ops.ones_like(x.real().sum(0))
    importance = ones if aweights is None else _checked("aweights", aweights, x)
    weights = importance if fweights is None else importance * _checked("fweights", fweights, x)
    total = weights.sum()
    freedom = (total - ddof * ((weights * importance).sum() / total)).clip(min=0)
    deviations = x - (x * weights).sum(1, keepdim=True) / total
    return _alone_if_one((deviations * (weights / freedom)) @ deviations.T.conj())


@op
def corrcoef(x: Tensor, rowvar: bool = True, name: str | None = None) -> Tensor:
    """Returns Pearson's correlations of the rows, or without `rowvar` of the columns."""
    x = _in_rows("corrcoef", x, rowvar)
    deviations = x - x.mean(1, True)
    directions = deviations / deviations.norm(2, 1, True)
    cosines = directions @ directions.T.conj()
    if not x.is_complex():
        # Rounding may pass the bounds. It is taken off, and the gradient is left as it is.
        cosines = cosines + (cosines.clip(-1, 1) - cosines).detach()
    return _alone_if_one(cosines)
