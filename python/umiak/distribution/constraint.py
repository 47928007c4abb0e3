"""Tests of whether values lie in a set."""

from typing import Any

from umiak._core import Tensor

__all__ = ["Constraint", "Positive", "Range", "Real", "Simplex", "positive", "real", "simplex"]


class Constraint:
    """A set. Called with values, it says which lie in it."""

    def __call__(self, value: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define __call__")


class Real(Constraint):
    """Anything but NaN."""

    def __call__(self, value: Tensor) -> Tensor:
        return ~value.isnan()


class Range(Constraint):
    """From `lower` to `upper`, with both."""

    def __init__(self, lower: Any, upper: Any) -> None:
        self._lower, self._upper = lower, upper

    def __call__(self, value: Tensor) -> Tensor:
        holds: Tensor = (value >= self._lower) & (value <= self._upper)
        return holds


class Positive(Constraint):
    """Zero and above."""

    def __call__(self, value: Tensor) -> Tensor:
        return value >= 0


class Simplex(Constraint):
    """Shares along the last axis that add up to 1."""

    def __call__(self, value: Tensor) -> Tensor:
        return (value >= 0).all(-1) & ((value.sum(-1) - 1).abs() < 1e-6)


real, positive, simplex = Real(), Positive(), Simplex()
