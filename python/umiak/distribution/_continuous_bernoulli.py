"""The continuous Bernoulli distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from umiak._core import Tensor, dtype_name
from umiak._runtime.limits import finfo
from umiak.distribution._distribution import (
    Distribution,
    register_kl,
)
from umiak.distribution._tensors import (
    open_uniform,
    parameters_of,
    tensor_of,
    where,
)


class ContinuousBernoulli(Distribution):
    """A density between 0 and 1 in proportion to `probs ** x * (1 - probs) ** (1 - x)`.

    Its formulas are 0 / 0 at a `probs` of one half, so within `lims` it uses their series.
    """

    def __init__(self, probs: Any, lims: Sequence[float] = (0.499, 0.501)) -> None:
        (chance,) = parameters_of(
            "ContinuousBernoulli", [probs] if isinstance(probs, float) else probs
        )
        self.dtype, self.lims, epsilon = dtype_name(chance.dtype), lims, finfo(chance.dtype).eps
        chance = chance.clip(epsilon, 1 - epsilon)
        self.probs = chance  # type: ignore[assignment, method-assign]
        wide = chance.astype("float64")
        self._is_flat = (chance > lims[0]) & (chance <= lims[1]) | (chance == 0.5)
        # The density is in proportion to exp(logit * x).
        self._logit = wide.log() - (-wide).log1p()
        self._steep = self._logit.masked_fill(self._is_flat, 1)
        super().__init__(chance.shape)

    @property
    def mean(self) -> Tensor:
        return self._mean().astype(self.dtype)

    @property
    def variance(self) -> Tensor:
        exact = 1 / self._steep.square() - 1 / (2 * (self._steep / 2).sinh()).square()
        return self._choose(1 / 12 - self._logit.square() / 240, exact).astype(self.dtype)

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        return self.icdf(open_uniform(shape, self._logit))

    def entropy(self) -> Tensor:
        return (self._log_total() - self._logit * self._mean()).astype(self.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        return (self._logit * tensor_of(value, "float64") - self._log_total()).astype(self.dtype)

    def cdf(self, value: Tensor) -> Tensor:
        """Returns the chance of a draw below `value`."""
        x = tensor_of(value, "float64").clip(0, 1)
        exact = (self._steep * x).expm1() / self._steep.expm1()
        return self._choose(x - self._logit * x * (1 - x) / 2, exact).astype(self.dtype)

    def icdf(self, value: Tensor) -> Tensor:
        """Returns the quantile of the chance `value`."""
        u = tensor_of(value, "float64")
        exact = (u * self._steep.expm1()).log1p() / self._steep
        return self._choose(u + self._logit * u * (1 - u) / 2, exact).astype(self.dtype)

    def _choose(self, series: Tensor, exact: Tensor) -> Tensor:
        return where(self._is_flat, series, exact)

    def _mean(self) -> Tensor:
        exact = -1 / (-self._steep).expm1() - 1 / self._steep
        return self._choose(0.5 + self._logit / 12 - self._logit**3 / 720, exact)

    def _log_total(self) -> Tensor:
        exact = (self._steep.expm1() / self._steep).log()
        return self._choose(self._logit / 2 + self._logit.square() / 24, exact)


@register_kl(ContinuousBernoulli, ContinuousBernoulli)
def _between(p: ContinuousBernoulli, q: ContinuousBernoulli) -> Tensor:
    return ((p._logit - q._logit) * p._mean() - p._log_total() + q._log_total()).astype(p.dtype)
