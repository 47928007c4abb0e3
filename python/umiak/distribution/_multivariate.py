"""Correlated normal vectors, and random correlations."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from umiak._core import Tensor, dtype_name, functional, linalg, ops
from umiak._runtime.arguments import require_count
from umiak._runtime.grad_mode import no_grad
from umiak.distribution._distribution import (
    Distribution,
    register_kl,
)
from umiak.distribution._gamma import Beta
from umiak.distribution._tensors import (
    draw_shape,
    parameters_of,
    require,
    tensor_of,
)


class MultivariateNormal(Distribution):
    """A Gaussian over the last axis of `loc`, by its covariance, precision or Cholesky factor."""

    def __init__(
        self,
        loc: Any,
        covariance_matrix: Any = None,
        precision_matrix: Any = None,
        scale_tril: Any = None,
    ) -> None:
        given = [x for x in (covariance_matrix, precision_matrix, scale_tril) if x is not None]
        if len(given) != 1:
            raise ValueError("MultivariateNormal: needs just one of its three kinds of matrix")
        (loc,) = parameters_of("MultivariateNormal", loc)
        loc, matrix = loc if loc.ndim else loc.reshape([1]), tensor_of(given[0], loc.dtype)
        if matrix.shape[-2:] != loc.shape[-1:] * 2:
            raise ValueError(f"MultivariateNormal: a matrix {matrix.shape} for a loc {loc.shape}")
        self.loc: Tensor = loc + ops.zeros_like(matrix[..., 0])
        self.dtype = dtype_name(loc.dtype)
        matrices = matrix + ops.zeros_like(self.loc).unsqueeze(-1)
        self.covariance_matrix = None if covariance_matrix is None else matrices
        self.precision_matrix = None if precision_matrix is None else matrices
        self.scale_tril = None if scale_tril is None else matrices
        if covariance_matrix is not None:
            self._factor = linalg.cholesky(matrix)
        elif precision_matrix is not None:
            # The inverse's lower factor, from the factor of the matrix in reversed order.
            inverse = linalg.cholesky(matrix.flip([-2, -1])).flip([-2, -1]).mT
            self._factor = _solve(inverse, ops.eye(loc.shape[-1], dtype=loc.dtype))
        else:
            self._factor = matrix.tril()
        super().__init__(self.loc.shape[:-1], self.loc.shape[-1:])

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self._factor.square().sum(-1) + ops.zeros_like(self.loc)

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        noise = ops.standard_normal([*draw_shape(shape, self.loc), 1], self.dtype)
        return self.loc + (self._factor @ noise).squeeze(-1)

    def entropy(self) -> Tensor:
        return self._log_total() + self.event_shape[0] / 2

    def log_prob(self, value: Tensor) -> Tensor:
        offset = tensor_of(value, self.dtype) - self.loc
        return -self._squared_length(offset.unsqueeze(-1)) / 2 - self._log_total()

    def _squared_length(self, columns: Tensor) -> Tensor:
        return _solve(self._factor, columns).square().sum([-2, -1])

    def _log_total(self) -> Tensor:
        spreads = self._factor.diagonal(0, -2, -1).abs() + ops.zeros_like(self.loc)
        return (spreads.log() + math.log(math.tau) / 2).sum(-1)


def _solve(lower: Tensor, columns: Tensor) -> Tensor:
    return linalg.triangular_solve(lower, columns, upper=False)


@register_kl(MultivariateNormal, MultivariateNormal)
def _between(p: MultivariateNormal, q: MultivariateNormal) -> Tensor:
    squares = q._squared_length(p._factor) + q._squared_length((p.loc - q.loc).unsqueeze(-1))
    return q._log_total() + squares / 2 - p.entropy()


class LKJCholesky(Distribution):
    """Cholesky factors of correlation matrices, with a density of `det ** (concentration - 1)`.

    Both of the methods that `sample_method` names give that one distribution.
    """

    def __init__(
        self, dim: int = 2, concentration: Any = 1.0, sample_method: str = "onion"
    ) -> None:
        self.dim = require_count("LKJCholesky", "dim", dim, 2, ValueError)
        (self.concentration,) = parameters_of("LKJCholesky", concentration)
        require("LKJCholesky", self.concentration > 0, "concentration must be positive")
        if sample_method not in ("onion", "cvine"):
            raise ValueError(f"LKJCholesky: there is no sample_method {sample_method!r}")
        self.sample_method = sample_method
        super().__init__(self.concentration.shape, (self.dim, self.dim))

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Returns draws, whose rows are directions that lean away from the diagonal at random."""
        with no_grad():
            leans = Beta(*self._shapes()).sample(sample_shape).unsqueeze(-1)
            leans = functional.pad(leans, [0, 0] * (leans.ndim - 2) + [1, 0, 0, 0])
            noise = ops.standard_normal([*draw_shape((), leans[..., 0]), self.dim], leans.dtype)
            diagonal = (1 - leans).sqrt() * ops.eye(self.dim, dtype=leans.dtype)
            return functional.normalize(noise.tril(-1), axis=-1) * leans.sqrt() + diagonal

    def log_prob(self, value: Tensor) -> Tensor:
        half_widths, others = self._shapes()
        diagonal = tensor_of(value, others.dtype).diagonal(0, -2, -1)[..., 1:]
        totals = half_widths * math.log(math.pi) + others.lgamma() - (half_widths + others).lgamma()
        return (2 * (others - 1) * diagonal.log() - totals).sum(-1)

    def _shapes(self) -> tuple[Tensor, Tensor]:
        """Returns the beta shapes of the squared length of each later row, off the diagonal."""
        rows = ops.arange(1, self.dim, dtype=self.concentration.dtype)
        return rows / 2, self.concentration.unsqueeze(-1) + (self.dim - 1 - rows) / 2
