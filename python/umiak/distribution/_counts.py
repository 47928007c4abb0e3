"""Counts of successes, failures and events."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from umiak._core import Tensor, dtype_name, ops
from umiak._runtime.limits import finfo
from umiak.distribution._distribution import (
    Distribution,
    ExponentialFamily,
    register_kl,
)
from umiak.distribution._tensors import (
    draw_shape,
    open_uniform,
    parameters_of,
    require,
    tensor_of,
    where,
    xlog1m,
    xlogy,
)

# Above this rate, a Poisson's entropy is its asymptotic series to 1e-10. Below, twice as many terms
# of the sum are enough.
_LARGE_RATE = 200


class _Trials(Distribution):
    """Of trials that each succeed with the chance `probs`."""

    def __init__(self, chance: Tensor) -> None:
        require(type(self).__name__, (chance >= 0) & (chance <= 1), "probs must lie in [0, 1]")
        self._chance, self.dtype = chance, dtype_name(chance.dtype)
        self.probs = chance  # type: ignore[assignment, method-assign]
        super().__init__(chance.shape)

    def _trial_entropy(self) -> Tensor:
        return -xlogy(self._chance, self._chance) - xlog1m(1 - self._chance, self._chance)

    def _trial_divergence(self, other: _Trials) -> Tensor:
        p, q = self._chance, other._chance
        return -xlogy(p, q) - xlog1m(1 - p, q) - self._trial_entropy()


class Bernoulli(_Trials, ExponentialFamily):
    """1 with the chance `probs`, and otherwise 0. The chance is kept an epsilon from both."""

    def __init__(self, probs: Any, name: str | None = None) -> None:
        (chance,) = parameters_of("Bernoulli", probs)
        epsilon = finfo(chance.dtype).eps
        super().__init__(chance.clip(epsilon, 1 - epsilon))
        self.name, self.logits = name or "Bernoulli", self._chance.log() - (-self._chance).log1p()

    @property
    def mean(self) -> Tensor:
        return self._chance

    @property
    def variance(self) -> Tensor:
        return self._chance * (1 - self._chance)

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        return ops.bernoulli(self._chance.detach().expand(draw_shape(shape, self._chance)))

    def rsample(self, shape: Sequence[int] = (), temperature: float = 1.0) -> Tensor:
        """Returns the logits of relaxed draws, whose sigmoids near 0 and 1 as it gets colder."""
        uniform = open_uniform(shape, self._chance)
        return (self.logits + uniform.log() - (-uniform).log1p()) / temperature

    def entropy(self) -> Tensor:
        return self._trial_entropy()

    def log_prob(self, value: Tensor) -> Tensor:
        value = tensor_of(value, self.dtype)
        return xlogy(value, self._chance) + xlog1m(1 - value, self._chance)

    def cdf(self, value: Tensor) -> Tensor:
        """Returns the chance of a draw of at most `value`."""
        value = tensor_of(value, self.dtype)
        return (value >= 0) * (1 - self._chance * (value < 1))


class Geometric(_Trials):
    """The number of failures before the first success."""

    def __init__(self, probs: Any) -> None:
        super().__init__(*parameters_of("Geometric", probs))
        require("Geometric", self._chance > 0, "probs must be positive")

    @property
    def mean(self) -> Tensor:
        return (1 - self._chance) / self._chance

    @property
    def variance(self) -> Tensor:
        return self.mean / self._chance

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        return (open_uniform(shape, self._chance).log() / (-self._chance).log1p()).floor()

    def entropy(self) -> Tensor:
        return self._trial_entropy() / self._chance

    def log_prob(self, value: Tensor) -> Tensor:
        return xlog1m(tensor_of(value, self.dtype), self._chance) + self._chance.log()

    def log_pmf(self, k: Any) -> Tensor:
        """Returns the logarithm of the chance of `k` failures."""
        return self.log_prob(k)

    def pmf(self, k: Any) -> Tensor:
        """Returns the chance of `k` failures."""
        return self.prob(k)

    def cdf(self, k: Any) -> Tensor:
        """Returns the chance of at most `k` failures."""
        return -xlog1m(tensor_of(k, self.dtype) + 1, self._chance).expm1()


class Binomial(_Trials):
    """The number of successes in `total_count` trials."""

    def __init__(self, total_count: Any, probs: Any) -> None:
        chance, count = parameters_of("Binomial", probs, total_count)
        # A float32 does not hold every count.
        self._count = tensor_of(total_count, "float64") + ops.zeros_like(count, "float64")
        self.total_count = count
        super().__init__(chance)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self._chance

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self._chance)

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        sizes = draw_shape(shape, self._chance)
        count = self._count.detach().astype("int64").expand(sizes)
        return ops.binomial(count, self._chance.detach().expand(sizes)).astype(self.dtype)

    def entropy(self) -> Tensor:
        return -self._expect(self._log_mass).astype(self.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        return self._log_mass(tensor_of(value, "float64")).astype(self.dtype)

    def _log_mass(self, k: Tensor) -> Tensor:
        chance, rest = self._chance.astype("float64"), self._count - k
        ways = (self._count + 1).lgamma() - (k + 1).lgamma() - (rest + 1).lgamma()
        return ways + xlogy(k, chance) + xlog1m(rest, chance)

    def _expect(self, function: Callable[[Tensor], Tensor]) -> Tensor:
        """Returns the float64 mean of a function, over the counts that have any chance."""
        reach = (10 * self.variance.detach().astype("float64").sqrt() + 30).ceil()
        middle = (self._count * self._chance).detach().floor()
        steps = ops.arange(2 * reach.max() + 1, dtype="float64")
        counts = (middle - reach).clip(0) + steps.reshape([-1] + [1] * middle.ndim)
        is_impossible = (counts > self._count) | (self._log_mass(counts) == -math.inf)
        counts = where(is_impossible, middle, counts)
        return (
            (self._log_mass(counts).exp() * function(counts)).masked_fill(is_impossible, 0).sum(0)
        )


class Poisson(Distribution):
    """The number of independent events, of which `rate` are expected."""

    def __init__(self, rate: Any) -> None:
        (self.rate,) = parameters_of("Poisson", [rate] if isinstance(rate, int | float) else rate)
        self.dtype = dtype_name(self.rate.dtype)
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> Tensor:
        return self.rate

    @property
    def variance(self) -> Tensor:
        return self.rate

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        return ops.poisson(self.rate.detach().expand(draw_shape(shape, self.rate)))

    def entropy(self) -> Tensor:
        rate = self.rate.astype("float64")
        is_large = rate > _LARGE_RATE
        small, large = rate.masked_fill(is_large, 1), rate.masked_fill(~is_large, 1)
        logs = _log_poisson(ops.arange(2 * _LARGE_RATE, dtype="float64"), small.unsqueeze(-1))
        summed = -(logs.exp() * logs.clip(-1e300)).sum(-1)
        tail = (1 / 12 + (1 / 24 + 19 / 360 / large) / large) / large
        series = (math.tau * math.e * large).log() / 2 - tail
        return where(is_large, series, summed).astype(self.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        logs = _log_poisson(tensor_of(value, "float64"), self.rate.astype("float64"))
        return logs.astype(self.dtype)


def _log_poisson(count: Tensor, rate: Tensor) -> Tensor:
    return xlogy(count, rate) - rate - (count + 1).lgamma()


@register_kl(Bernoulli, Bernoulli)
def _between_bernoullis(p: Bernoulli, q: Bernoulli) -> Tensor:
    return p._trial_divergence(q)


@register_kl(Geometric, Geometric)
def _between_geometrics(p: Geometric, q: Geometric) -> Tensor:
    return p._trial_divergence(q) / p._chance


@register_kl(Binomial, Binomial)
def _between_binomials(p: Binomial, q: Binomial) -> Tensor:
    count, chance = (x + ops.zeros_like(q._chance) for x in (p._count, p._chance))
    both = Binomial(count, chance)  # It has the batch shape of the two together.
    divergence = both._expect(lambda k: p._log_mass(k) - q._log_mass(k))
    return divergence.masked_fill((count > q._count) & (chance > 0), math.inf).astype(p.dtype)


@register_kl(Poisson, Poisson)
def _between_poissons(p: Poisson, q: Poisson) -> Tensor:
    return xlogy(p.rate, p.rate) - xlogy(p.rate, q.rate) - p.rate + q.rate
