"""Distributions that are made from another."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from umiak._core import Tensor
from umiak.distribution._distribution import (
    Distribution,
    kl_divergence,
    register_kl,
)
from umiak.distribution._location_scale import Normal
from umiak.distribution._tensors import (
    sum_last,
)
from umiak.distribution._transform import TransformedDistribution
from umiak.distribution._transforms import ExpTransform


class Independent(Distribution):
    """Takes the last `reinterpreted_batch_rank` batch axes of `base` for axes of one event."""

    def __init__(self, base: Distribution, reinterpreted_batch_rank: int) -> None:
        if not isinstance(base, Distribution):
            raise TypeError(f"Independent: base is no distribution: {base!r}")
        if not 0 < reinterpreted_batch_rank <= len(base.batch_shape):
            raise ValueError(
                f"Independent: cannot take {reinterpreted_batch_rank} axes of {base.batch_shape}"
            )
        self._base, self._reinterpreted_batch_rank = base, reinterpreted_batch_rank
        shape, rank = base._extend_shape(()), len(base.batch_shape) - reinterpreted_batch_rank
        super().__init__(shape[:rank], shape[rank:])

    @property
    def mean(self) -> Tensor:
        return self._base.mean

    @property
    def variance(self) -> Tensor:
        return self._base.variance

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        return self._base.sample(shape)

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        return self._base.rsample(shape)

    def entropy(self) -> Tensor:
        return sum_last(self._base.entropy(), self._reinterpreted_batch_rank)

    def log_prob(self, value: Tensor) -> Tensor:
        return sum_last(self._base.log_prob(value), self._reinterpreted_batch_rank)


class LogNormal(TransformedDistribution):
    """The exponential of a `Normal` with `loc` and `scale`."""

    def __init__(self, loc: Any, scale: Any) -> None:
        normal = Normal(loc, scale)
        self.loc, self.scale = normal.loc, normal.scale
        super().__init__(normal, [ExpTransform()])

    @property
    def mean(self) -> Tensor:
        return (self.loc + self.scale.square() / 2).exp()

    @property
    def variance(self) -> Tensor:
        return self.scale.square().expm1() * self.mean.square()

    def entropy(self) -> Tensor:
        return self._base.entropy() + self.loc


@register_kl(LogNormal, LogNormal)
def _between_log_normals(p: LogNormal, q: LogNormal) -> Tensor:
    return kl_divergence(p._base, q._base)
