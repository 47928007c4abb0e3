"""Choices among categories."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from umiak._core import Tensor, dtype_name, exact_softmax, functional, ops
from umiak._runtime.arguments import require_count
from umiak.distribution._counts import Binomial
from umiak.distribution._distribution import (
    Distribution,
    register_kl,
)
from umiak.distribution._tensors import (
    draw_shape,
    parameters_of,
    tensor_of,
    where,
    xlogy,
)


class Categorical(Distribution):
    """A choice along the last axis of `logits`, whose softmax gives the chances."""

    def __init__(self, logits: Any, name: str | None = None) -> None:
        (self.logits,) = parameters_of("Categorical", logits)
        if self.logits.ndim == 0:
            raise ValueError("Categorical: logits must have an axis of categories")
        self.name, self.dtype = name or "Categorical", dtype_name(self.logits.dtype)
        super().__init__(self.logits.shape[:-1])

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        sizes = draw_shape(shape, self.logits)
        rows = exact_softmax(self.logits.detach()).reshape([-1, sizes.pop()])
        return ops.multinomial(rows, math.prod(shape), True).transpose([1, 0]).reshape(sizes)

    def entropy(self) -> Tensor:
        logs = self._exact_logs()
        return -_expectation(logs, logs).squeeze(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        """Returns the log-probabilities of the categories in `value`. A vector serves every row."""
        return _picked(functional.log_softmax(self.logits), tensor_of(value))

    def prob(self, value: Tensor) -> Tensor:
        return _picked(functional.softmax(self.logits), tensor_of(value))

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


@register_kl(Categorical, Categorical)
def _between_categoricals(p: Categorical, q: Categorical) -> Tensor:
    logs = p._exact_logs()
    return _expectation(logs, logs - q._exact_logs())


def _expectation(logs: Tensor, values: Tensor) -> Tensor:
    """Weighs the last axis by `exp(logs)`. A category that -inf masks adds nothing, not NaN."""
    finite = where(logs == -math.inf, ops.zeros_like(values), values)
    # However small a chance is, its product with infinity is not NaN.
    chances = where(finite == math.inf, ops.ones_like(logs), logs.exp())
    return (chances * finite).sum(-1, keepdim=True)


class Multinomial(Distribution):
    """How often each category comes up in `total_count` choices, by the weights `probs`."""

    def __init__(self, total_count: int, probs: Any) -> None:
        self.total_count = require_count("Multinomial", "total_count", total_count, 1, ValueError)
        (weights,) = parameters_of("Multinomial", probs)
        if weights.ndim == 0:
            raise ValueError("Multinomial: probs must have an axis of categories")
        self._chances = weights / weights.sum(-1, keepdim=True)
        self.probs = self._chances  # type: ignore[assignment, method-assign]
        super().__init__(weights.shape[:-1], weights.shape[-1:])

    @property
    def mean(self) -> Tensor:
        return self.total_count * self._chances

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self._chances)

    def sample(self, shape: Sequence[int] = ()) -> Tensor:
        sizes = draw_shape(shape, self._chances)
        rows = self._chances.detach().expand(sizes).reshape([-1, sizes[-1]])
        choices = ops.multinomial(rows, self.total_count, True)
        counts = ops.put_along_axis(ops.zeros_like(rows, "int64"), choices, 1, 1, "add")
        return counts.reshape(sizes).astype(rows.dtype)

    def entropy(self) -> Tensor:
        chances = self._chances.astype("float64")
        repeats = Binomial(self.total_count, chances)._expect(lambda k: (k + 1).lgamma())
        choices = self.total_count * xlogy(chances, chances)
        entropy = (repeats - choices).sum(-1) - math.lgamma(self.total_count + 1)
        return entropy.astype(self._chances.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        counts = tensor_of(value, "float64")
        each = xlogy(counts, self._chances.astype("float64")) - (counts + 1).lgamma()
        return (each.sum(-1) + (counts.sum(-1) + 1).lgamma()).astype(self._chances.dtype)
