"""What all distributions have, and the rules for the divergence between two."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, TypeAlias, TypeVar

from umiak._core import Tensor, ops
from umiak._runtime.grad_mode import enable_grad, no_grad
from umiak.distribution._tensors import sum_last

_Rule: TypeAlias = Callable[[Any, Any], Tensor]
_AnyRule = TypeVar("_AnyRule", bound=_Rule)

_KL_RULES: dict[tuple[type, type], _Rule] = {}


class Distribution:
    """A batch of distributions. A draw has the shape `shape + batch_shape + event_shape`."""

    def __init__(self, batch_shape: Sequence[int] = (), event_shape: Sequence[int] = ()) -> None:
        self._batch_shape, self._event_shape = tuple(batch_shape), tuple(event_shape)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The shape of the batch of independent distributions."""
        return self._batch_shape

    @property
    def event_shape(self) -> tuple[int, ...]:
        """The shape of one draw from one of them."""
        return self._event_shape

    @property
    def mean(self) -> Tensor:
        """The expected value."""
        raise self._lacks("mean")

    @property
    def variance(self) -> Tensor:
        """The expected squared distance from the mean."""
        raise self._lacks("variance")

    @property
    def stddev(self) -> Tensor:
        """The root of the variance."""
        return self.variance.sqrt()

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        """Returns draws."""
        if type(self).rsample is Distribution.rsample:
            raise self._lacks("sample")
        with no_grad():
            return self.rsample(shape)

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        """Returns draws that pass gradients to the parameters."""
        raise self._lacks("rsample")

    def entropy(self) -> Tensor:
        """Returns the entropy in nats."""
        raise self._lacks("entropy")

    def log_prob(self, value: Tensor) -> Tensor:
        """Returns the logarithm of the density or mass at `value`."""
        raise self._lacks("log_prob")

    def prob(self, value: Tensor) -> Tensor:
        """Returns the density or mass at `value`."""
        return self.log_prob(value).exp()

    def probs(self, value: Tensor) -> Tensor:
        """An older name for `prob`."""
        return self.prob(value)

    def kl_divergence(self, other: Distribution) -> Tensor:
        """Returns KL(self || other)."""
        return kl_divergence(self, other)

    def _extend_shape(self, sample_shape: Sequence[int]) -> tuple[int, ...]:
        return (*sample_shape, *self._batch_shape, *self._event_shape)

    def _lacks(self, member: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} does not define {member}")


class ExponentialFamily(Distribution):
    """A density `exp(θ·t(x) - F(θ) + k(x))`, whose entropy and divergence follow from `F`.

    A subclass gives θ as `_natural_parameters`, `F` as `_log_normalizer`, and the expected `k` as
    `_mean_carrier_measure`.
    """

    @property
    def _natural_parameters(self) -> Sequence[Tensor]:
        raise self._lacks("_natural_parameters")

    @property
    def _mean_carrier_measure(self) -> Any:
        raise self._lacks("_mean_carrier_measure")

    def _log_normalizer(self, *natural: Tensor) -> Tensor:
        raise self._lacks("_log_normalizer")

    def entropy(self) -> Tensor:
        zeros = [ops.zeros_like(theta) for theta in self._natural_parameters]
        entropy: Tensor = self._tangent_at(zeros) - self._mean_carrier_measure
        return entropy

    def _tangent_at(self, others: Sequence[Tensor]) -> Tensor:
        """Returns the value at `others` of the plane that touches `F` at this θ."""
        natural = [x.detach() if x.stop_gradient else x for x in self._natural_parameters]
        is_trained = ops.is_grad_enabled() and not all(x.stop_gradient for x in natural)
        with enable_grad():
            for theta in natural:
                theta.stop_gradient = False
            height = self._log_normalizer(*natural)
            slopes: list[Any] = ops.grad([height], natural, create_graph=is_trained)
        if not is_trained:
            height, natural = height.detach(), [theta.detach() for theta in natural]
        for slope, theta, other in zip(slopes, natural, others, strict=True):
            height = height + sum_last(slope * (other - theta), theta.ndim - len(self.batch_shape))
        return height


def register_kl(cls_p: type, cls_q: type) -> Callable[[_AnyRule], _AnyRule]:
    """Returns a decorator that makes a function the rule of `kl_divergence` for these classes."""
    if not all(issubclass(kind, Distribution) for kind in (cls_p, cls_q)):
        raise TypeError(f"register_kl: needs subclasses of Distribution, got {cls_p} and {cls_q}")

    def register(rule: _AnyRule) -> _AnyRule:
        _KL_RULES[cls_p, cls_q] = rule
        return rule

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """Returns KL(p || q), by the rule for their nearest classes."""
    for kinds in product(type(p).__mro__, type(q).__mro__):
        if kinds in _KL_RULES:
            return _KL_RULES[kinds](p, q)
    raise _no_rule(p, q)


def _no_rule(p: Distribution, q: Distribution) -> NotImplementedError:
    names = f"{type(p).__name__} and {type(q).__name__}"
    return NotImplementedError(f"kl_divergence: no rule is registered for {names}")


@register_kl(ExponentialFamily, ExponentialFamily)
def _within_a_family(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    if type(p) is not type(q):
        raise _no_rule(p, q)
    return q._log_normalizer(*q._natural_parameters) - p._tangent_at(q._natural_parameters)
