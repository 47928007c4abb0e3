"""Probability distributions whose parameters are tensors, so that gradients reach them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import Any, TypeAlias, TypeVar

from umiak._core import Tensor, dtype_name, exact_softmax, functional, ops
from umiak._graph.mode import mode_guard

__all__ = ["Categorical", "Distribution", "Normal", "Uniform", "kl_divergence", "register_kl"]

_Rule: TypeAlias = Callable[[Any, Any], Tensor]
_AnyRule = TypeVar("_AnyRule", bound=_Rule)

_LOG_SQRT_TAU = math.log(math.tau) / 2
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

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        """Returns draws."""
        raise self._lacks("sample")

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


class Normal(Distribution):
    """The Gaussian with mean `loc` and standard deviation `scale`."""

    def __init__(self, loc: Any, scale: Any, name: str | None = None) -> None:
        self.loc, self.scale = _parameters("Normal", loc, scale)
        self.name, self.dtype = name or "Normal", dtype_name(self.loc.dtype)
        super().__init__(self.loc.shape)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self.scale.square()

    def sample(self, shape: Sequence[int] = (), seed: int = 0) -> Tensor:
        """Returns draws, which pass gradients as in Paddle. A nonzero `seed` fixes them."""
        sizes = _draw_shape(shape, self.loc)
        if seed == 0:
            return self.loc + self.scale * ops.standard_normal(sizes, self.dtype)
        # Box and Muller's transform, because only `uniform` takes a seed.
        radius, turn = ops.uniform([2, *sizes], self.dtype, 0, 1, seed).unbind()
        return self.loc + self.scale * (-2 * (-radius).log1p()).sqrt() * (math.tau * turn).cos()

    def rsample(self, shape: Sequence[int] = ()) -> Tensor:
        return self.loc + self.scale * ops.standard_normal(_draw_shape(shape, self.loc), self.dtype)

    def entropy(self) -> Tensor:
        return self.scale.log() + (0.5 + _LOG_SQRT_TAU)

    def log_prob(self, value: Tensor) -> Tensor:
        score = (_tensor(value, self.dtype) - self.loc) / self.scale
        return -0.5 * score.square() - self.scale.log() - _LOG_SQRT_TAU


class Uniform(Distribution):
    """Equal density between `low` and `high`, and none at either end."""

    def __init__(self, low: Any, high: Any, name: str | None = None) -> None:
        self.low, self.high = _parameters("Uniform", low, high)
        self.name, self.dtype = name or "Uniform", dtype_name(self.low.dtype)
        super().__init__(self.low.shape)

    def sample(self, shape: Sequence[int] = (), seed: int = 0) -> Tensor:
        """Returns draws, which pass gradients as in Paddle. A nonzero `seed` fixes them."""
        share = ops.uniform(_draw_shape(shape, self.low), self.dtype, 0, 1, seed)
        return self.low + (self.high - self.low) * share

    def entropy(self) -> Tensor:
        return (self.high - self.low).log()

    def log_prob(self, value: Tensor) -> Tensor:
        return self._holds(value).log() - self.entropy()

    def prob(self, value: Tensor) -> Tensor:
        return self._holds(value) / (self.high - self.low)

    def _holds(self, value: Tensor) -> Tensor:
        value = _tensor(value, self.dtype)
        return ((self.low < value) & (value < self.high)).astype(self.dtype)


class Categorical(Distribution):
    """A choice along the last axis of `logits`, whose softmax gives the chances."""

    def __init__(self, logits: Any, name: str | None = None) -> None:
        (self.logits,) = _parameters("Categorical", logits)
        if self.logits.ndim == 0:
            raise ValueError("Categorical: logits must have an axis of categories")
        self.name, self.dtype = name or "Categorical", dtype_name(self.logits.dtype)
        super().__init__(self.logits.shape[:-1])

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        sizes = _draw_shape(shape, self.logits)
        rows = exact_softmax(self.logits.detach()).reshape([-1, sizes.pop()])
        return ops.multinomial(rows, math.prod(shape), True).transpose([1, 0]).reshape(sizes)

    def entropy(self) -> Tensor:
        logs = self._exact_logs()
        return -_expectation(logs, logs).squeeze(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        """Returns the log-probabilities of the categories in `value`. A vector serves every row."""
        return _picked(functional.log_softmax(self.logits), _tensor(value))

    def prob(self, value: Tensor) -> Tensor:
        return _picked(functional.softmax(self.logits), _tensor(value))

    def _exact_logs(self) -> Tensor:
        """Returns the log-probabilities, with -inf where that masks a category."""
        masked = self.logits == -math.inf
        return functional.log_softmax(self.logits).masked_fill(masked, -math.inf)


def _picked(rows: Tensor, categories: Tensor) -> Tensor:
    if rows.ndim == 1:
        return ops.gather_nd(rows, categories.unsqueeze(-1))
    if categories.ndim == 1:
        return ops.index_select(rows, categories, -1)
    return ops.take_along_axis(rows, categories, -1)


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
    names = f"{type(p).__name__} and {type(q).__name__}"
    raise NotImplementedError(f"kl_divergence: no rule is registered for {names}")


@register_kl(Normal, Normal)
def _between_normals(p: Normal, q: Normal) -> Tensor:
    ratio = p.scale / q.scale
    return 0.5 * (ratio.square() + ((p.loc - q.loc) / q.scale).square() - 1) - ratio.log()


@register_kl(Categorical, Categorical)
def _between_categoricals(p: Categorical, q: Categorical) -> Tensor:
    logs = p._exact_logs()
    return _expectation(logs, logs - q._exact_logs())


def _expectation(logs: Tensor, values: Tensor) -> Tensor:
    """Weighs the last axis by `exp(logs)`. A category that -inf masks adds nothing, not NaN."""
    finite: Tensor = ops.where(logs == -math.inf, ops.zeros_like(values), values)
    # However small a chance is, its product with infinity is not NaN.
    chances: Tensor = ops.where(finite == math.inf, ops.ones_like(logs), logs.exp())
    return (chances * finite).sum(-1, keepdim=True)


def _tensor(value: Any, dtype: Any = None) -> Tensor:
    if isinstance(value, Tensor):
        return value if dtype is None else value.astype(dtype)
    with mode_guard(dynamic=True):
        return ops.to_tensor(value, dtype)


def _parameters(owner: str, *values: Any) -> list[Tensor]:
    """Returns tensors of one shape, in the dtype of the first floating array or else float32."""
    if any(_tensor(value).is_complex() for value in values):
        raise NotImplementedError(f"{owner}: parameters must be real")
    arrays = (_tensor(value) for value in values if hasattr(value, "dtype"))
    dtype = next((array.dtype for array in arrays if array.is_floating_point()), "float32")
    tensors = [_tensor(value, dtype) for value in values]
    shapes = {tuple(tensor.shape) for tensor in tensors}
    return tensors if len(shapes) == 1 else ops.broadcast_tensors(tensors)


def _draw_shape(shape: Sequence[int], like: Tensor) -> list[Any]:
    if not isinstance(shape, Iterable):
        raise TypeError(f"sample: shape must be a list of sizes, got {shape!r}")
    known = enumerate(like.shape)
    return [*shape, *(ops.shape(like)[axis] if size == -1 else size for axis, size in known)]
