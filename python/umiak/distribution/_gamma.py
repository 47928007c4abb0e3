"""The gamma distribution, and those whose draws are made from its."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from umiak._core import Tensor, dtype_name, exact_softmax, ops
from umiak._runtime.limits import finfo
from umiak.distribution._distribution import (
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
    xlogy,
)


def log_gamma_draws(shape: Sequence[int], concentration: Tensor) -> Tensor:
    """Returns the float64 logarithms of standard gamma draws, which pass gradients.

    A draw for `a` is one for `a + 1` times `u ** (1 / a)`, and so does not underflow.
    """
    wide = concentration.astype("float64")
    raised = (wide + 1).expand(draw_shape(shape, wide))
    draws = ops.standard_gamma(raised.detach())
    if ops.is_grad_enabled() and not raised.stop_gradient:
        draws = draws + (raised - raised.detach()) * _slopes(raised.detach(), draws)
    return draws.log() + open_uniform(shape, wide).log() / wide


def _slopes(concentration: Tensor, draws: Tensor) -> Tensor:
    """How a draw moves with the concentration at a fixed quantile: `-dF/da` over the density."""
    step = 1e-5 * concentration.sqrt()

    def rise(function: Any) -> Any:
        return function(concentration + step, draws) - function(concentration - step, draws)

    # The smaller tail has the digits.
    change = where(draws < concentration, -rise(ops.gammainc), rise(ops.gammaincc))
    log_density = (concentration - 1) * draws.log() - draws - concentration.lgamma()
    return change / (2 * step) / log_density.exp()


class Gamma(ExponentialFamily):
    """A density in proportion to `x ** (concentration - 1) * exp(-rate * x)`."""

    def __init__(self, concentration: Any, rate: Any) -> None:
        self.concentration, self.rate = parameters_of(type(self).__name__, concentration, rate)
        self.dtype = dtype_name(self.rate.dtype)
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def variance(self) -> Tensor:
        return self.mean / self.rate

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        draws = log_gamma_draws(shape, self.concentration).exp() / self.rate
        return draws.astype(self.dtype).clip(finfo(self.dtype).tiny)

    def entropy(self) -> Tensor:
        a = self.concentration.astype("float64")
        return (a + a.lgamma() + (1 - a) * a.digamma()).astype(self.dtype) - self.rate.log()

    def log_prob(self, value: Tensor) -> Tensor:
        a, x = self.concentration.astype("float64"), tensor_of(value, "float64") * self.rate
        return (xlogy(a - 1, x) - x - a.lgamma()).astype(self.dtype) + self.rate.log()


class Chi2(Gamma):
    """The sum of the squares of `df` standard normal draws."""

    def __init__(self, df: Any) -> None:
        (self.df,) = parameters_of("Chi2", df)
        require("Chi2", self.df > 0, "df must be positive")
        super().__init__(self.df / 2, 0.5)


class Exponential(ExponentialFamily):
    """The wait for an event that comes `rate` times in a unit of time."""

    def __init__(self, rate: Any) -> None:
        (self.rate,) = parameters_of("Exponential", rate)
        self.dtype = dtype_name(self.rate.dtype)
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> Tensor:
        return self.rate.reciprocal()

    @property
    def variance(self) -> Tensor:
        return self.mean.square()

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        return -open_uniform(shape, self.rate).log() / self.rate

    def entropy(self) -> Tensor:
        return 1 - self.rate.log()

    def log_prob(self, value: Tensor) -> Tensor:
        return self.rate.log() - self.rate * tensor_of(value, self.dtype)

    def cdf(self, value: Tensor) -> Tensor:
        """Returns the chance of a draw below `value`."""
        return -(-self.rate * tensor_of(value, self.dtype)).expm1()

    def icdf(self, value: Tensor) -> Tensor:
        """Returns the quantile of the chance `value`."""
        return -(-tensor_of(value, self.dtype)).log1p() / self.rate


class Dirichlet(ExponentialFamily):
    """Shares along the last axis that add up to 1, with means in the ratios of `concentration`."""

    def __init__(self, concentration: Any) -> None:
        (self.concentration,) = parameters_of("Dirichlet", concentration)
        if self.concentration.ndim == 0:
            raise ValueError("Dirichlet: concentration must have an axis of shares")
        super().__init__(self.concentration.shape[:-1], self.concentration.shape[-1:])

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.concentration.sum(-1, keepdim=True)

    @property
    def variance(self) -> Tensor:
        total = self.concentration.sum(-1, keepdim=True)
        return self.mean * (total - self.concentration) / (total * (total + 1))

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        limits = finfo(self.concentration.dtype)
        shares = exact_softmax(log_gamma_draws(shape, self.concentration))
        # At 0 or 1 the density may be infinite.
        return shares.astype(self.concentration.dtype).clip(limits.tiny, 1 - limits.eps / 2)

    def entropy(self) -> Tensor:
        a = self.concentration.astype("float64")
        return (_log_beta(a) - ((a - 1) * _mean_logs(a)).sum(-1)).astype(self.concentration.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        a = self.concentration.astype("float64")
        logs = xlogy(a - 1, tensor_of(value, "float64")).sum(-1) - _log_beta(a)
        return logs.astype(self.concentration.dtype)


def _log_beta(concentration: Tensor) -> Tensor:
    return concentration.lgamma().sum(-1) - concentration.sum(-1).lgamma()


def _mean_logs(concentration: Tensor) -> Tensor:
    return concentration.digamma() - concentration.sum(-1, keepdim=True).digamma()


class Beta(ExponentialFamily):
    """A density between 0 and 1 in proportion to `x ** (alpha - 1) * (1 - x) ** (beta - 1)`."""

    def __init__(self, alpha: Any, beta: Any) -> None:
        self.alpha, self.beta = parameters_of("Beta", alpha, beta)
        self._dirichlet = Dirichlet(ops.stack([self.alpha, self.beta], -1))
        super().__init__(self.alpha.shape)

    @property
    def mean(self) -> Tensor:
        return self._dirichlet.mean[..., 0]

    @property
    def variance(self) -> Tensor:
        return self._dirichlet.variance[..., 0]

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        return self._dirichlet.rsample(shape)[..., 0]

    def entropy(self) -> Tensor:
        return self._dirichlet.entropy()

    def log_prob(self, value: Tensor) -> Tensor:
        share = tensor_of(value, "float64")
        return self._dirichlet.log_prob(ops.stack([share, 1 - share], -1))


@register_kl(Gamma, Gamma)
def _between_gammas(p: Gamma, q: Gamma) -> Tensor:
    a, b, ratio = p.concentration.astype("float64"), q.concentration, q.rate / p.rate
    shapes = (a - b) * a.digamma() - a.lgamma() + b.astype("float64").lgamma()
    return (shapes - b * ratio.log() + a * (ratio - 1)).astype(p.dtype)


@register_kl(Exponential, Exponential)
def _between_exponentials(p: Exponential, q: Exponential) -> Tensor:
    ratio = q.rate / p.rate
    return ratio - 1 - ratio.log()


@register_kl(Dirichlet, Dirichlet)
def _between_dirichlets(p: Dirichlet, q: Dirichlet) -> Tensor:
    a, b = p.concentration.astype("float64"), q.concentration.astype("float64")
    divergence = _log_beta(b) - _log_beta(a) + ((a - b) * _mean_logs(a)).sum(-1)
    return divergence.astype(p.concentration.dtype)


@register_kl(Beta, Beta)
def _between_betas(p: Beta, q: Beta) -> Tensor:
    return _between_dirichlets(p._dirichlet, q._dirichlet)
