"""Families that shift and stretch one standard distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from umiak._core import Tensor, dtype_name, ops
from umiak.distribution._distribution import (
    Distribution,
    register_kl,
)
from umiak.distribution._gamma import log_gamma_draws
from umiak.distribution._tensors import (
    draw_shape,
    open_uniform,
    parameters_of,
    require,
    tensor_of,
    where,
)

_LOG_SQRT_TAU = math.log(math.tau) / 2
_EULER = 0.5772156649015329


class _LocationScale(Distribution):
    def __init__(self, loc: Any, scale: Any, name: str | None = None) -> None:
        kind = type(self).__name__
        self.loc, self.scale = parameters_of(kind, loc, scale)
        self.name, self.dtype = name or kind, dtype_name(self.loc.dtype)
        super().__init__(self.loc.shape)

    def _score(self, value: Tensor) -> Tensor:
        return (tensor_of(value, self.dtype) - self.loc) / self.scale


class Normal(_LocationScale):
    """The Gaussian with mean `loc` and standard deviation `scale`."""

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self.scale.square()

    def sample(self, shape: Sequence[int] = (), seed: int = 0) -> Tensor:
        """Returns draws, which pass gradients as in Paddle. A nonzero `seed` fixes them."""
        sizes = draw_shape(shape, self.loc)
        if seed == 0:
            return self.loc + self.scale * ops.standard_normal(sizes, self.dtype)
        # Box and Muller's transform, because only `uniform` takes a seed.
        radius, turn = ops.uniform([2, *sizes], self.dtype, 0, 1, seed).unbind()
        return self.loc + self.scale * (-2 * (-radius).log1p()).sqrt() * (math.tau * turn).cos()

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        return self.loc + self.scale * ops.standard_normal(draw_shape(shape, self.loc), self.dtype)

    def entropy(self) -> Tensor:
        return self.scale.log() + (0.5 + _LOG_SQRT_TAU)

    def log_prob(self, value: Tensor) -> Tensor:
        return -0.5 * self._score(value).square() - self.scale.log() - _LOG_SQRT_TAU


class Uniform(Distribution):
    """Equal density between `low` and `high`, and none at either end."""

    def __init__(self, low: Any, high: Any, name: str | None = None) -> None:
        self.low, self.high = parameters_of("Uniform", low, high)
        self.name, self.dtype = name or "Uniform", dtype_name(self.low.dtype)
        super().__init__(self.low.shape)

    def sample(self, shape: Sequence[int] = (), seed: int = 0) -> Tensor:
        """Returns draws, which pass gradients as in Paddle. A nonzero `seed` fixes them."""
        share = ops.uniform(draw_shape(shape, self.low), self.dtype, 0, 1, seed)
        return self.low + (self.high - self.low) * share

    def entropy(self) -> Tensor:
        return (self.high - self.low).log()

    def log_prob(self, value: Tensor) -> Tensor:
        return self._holds(value).log() - self.entropy()

    def prob(self, value: Tensor) -> Tensor:
        return self._holds(value) / (self.high - self.low)

    def _holds(self, value: Tensor) -> Tensor:
        value = tensor_of(value, self.dtype)
        return ((self.low < value) & (value < self.high)).astype(self.dtype)


class Laplace(_LocationScale):
    """Exponential tails on both sides of `loc`."""

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return 2 * self.scale.square()

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        return self.icdf(open_uniform(shape, self.loc))

    def entropy(self) -> Tensor:
        return 1 + (2 * self.scale).log()

    def log_prob(self, value: Tensor) -> Tensor:
        return -self._score(value).abs() - (2 * self.scale).log()

    def cdf(self, value: Tensor) -> Tensor:
        """Returns the chance of a draw below `value`."""
        score = self._score(value)
        below = where(score < 0, score, -score).exp() / 2
        return where(score < 0, below, 1 - below)

    def icdf(self, value: Tensor) -> Tensor:
        """Returns the quantile of the chance `value`."""
        chance = tensor_of(value, self.dtype)
        tail: Tensor = (2 * where(chance < 0.5, chance, 1 - chance)).log()
        return self.loc + self.scale * where(chance < 0.5, tail, -tail)


class Cauchy(_LocationScale):
    """Tails so heavy that there is no mean: `loc` is the median."""

    @property
    def mean(self) -> Tensor:
        raise ValueError("Cauchy: it has no mean")

    @property
    def variance(self) -> Tensor:
        raise ValueError("Cauchy: it has no variance")

    def sample(self, shape: Sequence[int] = (), name: str | None = None) -> Tensor:
        return super().sample(shape)

    def rsample(self, shape: Sequence[int] = (), name: str | None = None) -> Tensor:
        return self.loc + self.scale * (math.pi * (open_uniform(shape, self.loc) - 0.5)).tan()

    def entropy(self) -> Tensor:
        return (4 * math.pi * self.scale).log()

    def log_prob(self, value: Tensor) -> Tensor:
        return -self._score(value).square().log1p() - (math.pi * self.scale).log()

    def cdf(self, value: Tensor) -> Tensor:
        """Returns the chance of a draw below `value`."""
        return ops.atan2(1.0, -self._score(value)) / math.pi


class Gumbel(_LocationScale):
    """The limit of the maximum of many draws, with its mode at `loc`."""

    @property
    def mean(self) -> Tensor:
        return self.loc + _EULER * self.scale

    @property
    def variance(self) -> Tensor:
        return (math.pi * self.scale).square() / 6

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        return self.loc - self.scale * (-open_uniform(shape, self.loc).log()).log()

    def entropy(self) -> Tensor:
        return self.scale.log() + (1 + _EULER)

    def log_prob(self, value: Tensor) -> Tensor:
        score = self._score(value)
        return -score - (-score).exp() - self.scale.log()

    def cdf(self, value: Tensor) -> Tensor:
        """Returns the chance of a draw below `value`."""
        return (-(-self._score(value)).exp()).exp()


class StudentT(_LocationScale):
    """Student's t with `df` degrees of freedom."""

    def __init__(self, df: Any, loc: Any, scale: Any, name: str | None = None) -> None:
        self.df, loc, scale = parameters_of("StudentT", df, loc, scale)
        require("StudentT", (self.df > 0) & (scale > 0), "df and scale must be positive")
        super().__init__(loc, scale, name)

    @property
    def mean(self) -> Tensor:
        return self.loc.masked_fill(self.df <= 1, math.nan)

    @property
    def variance(self) -> Tensor:
        df = self.df.masked_fill(self.df <= 2, 3)
        variance = (self.scale.square() * df / (df - 2)).masked_fill(self.df <= 2, math.inf)
        return variance.masked_fill(self.df <= 1, math.nan)

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        half = self.df / 2
        stretch = ((half.log() - log_gamma_draws(shape, half)) / 2).exp().astype(self.dtype)
        normal = ops.standard_normal(draw_shape(shape, half), self.dtype)
        return self.loc + self.scale * stretch * normal

    def entropy(self) -> Tensor:
        half = self.df.astype("float64") / 2
        spread = (half + 0.5) * ((half + 0.5).digamma() - half.digamma())
        return self._log_total() + spread.astype(self.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        fall = (self.df + 1) / 2 * (self._score(value).square() / self.df).log1p()
        return -fall - self._log_total()

    def _log_total(self) -> Tensor:
        df = self.df.astype("float64")  # The two large terms cancel.
        total = (math.pi * df).log() / 2 + (df / 2).lgamma() - (df / 2 + 0.5).lgamma()
        return total.astype(self.dtype) + self.scale.log()


@register_kl(Normal, Normal)
def _between_normals(p: Normal, q: Normal) -> Tensor:
    ratio = p.scale / q.scale
    return 0.5 * (ratio.square() + ((p.loc - q.loc) / q.scale).square() - 1) - ratio.log()


@register_kl(Uniform, Uniform)
def _between_uniforms(p: Uniform, q: Uniform) -> Tensor:
    return (q.entropy() - p.entropy()).masked_fill((p.low < q.low) | (p.high > q.high), math.inf)


@register_kl(Laplace, Laplace)
def _between_laplaces(p: Laplace, q: Laplace) -> Tensor:
    ratio, distance = p.scale / q.scale, (p.loc - q.loc).abs()
    return ratio * (-distance / p.scale).exp() + distance / q.scale - ratio.log() - 1


@register_kl(Cauchy, Cauchy)
def _between_cauchys(p: Cauchy, q: Cauchy) -> Tensor:
    distance = (p.scale - q.scale).square() + (p.loc - q.loc).square()
    return (distance / (4 * p.scale * q.scale)).log1p()
