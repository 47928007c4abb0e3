"""What a transform takes and gives: the set of values, and how many axes one event has."""

from umiak._core import Tensor
from umiak.distribution import constraint as constraints

__all__ = ["Independent", "Positive", "Real", "Variable", "positive", "real"]


class Variable:
    """Events of `event_rank` axes that meet a constraint."""

    def __init__(
        self,
        is_discrete: bool = False,
        event_rank: int = 0,
        constraint: constraints.Constraint | None = None,
    ) -> None:
        self.is_discrete, self.event_rank = is_discrete, event_rank
        self._constraint = constraint or constraints.Constraint()

    def constraint(self, value: Tensor) -> Tensor:
        """Returns which values it can take."""
        return self._constraint(value)


class Real(Variable):
    """Any numbers."""

    def __init__(self, event_rank: int = 0) -> None:
        super().__init__(False, event_rank, constraints.real)


class Positive(Variable):
    """Numbers that are not negative."""

    def __init__(self, event_rank: int = 0) -> None:
        super().__init__(False, event_rank, constraints.positive)


class Independent(Variable):
    """Events that are several of another variable's, along further axes."""

    def __init__(self, base: Variable, reinterpreted_batch_rank: int) -> None:
        super().__init__(base.is_discrete, base.event_rank + reinterpreted_batch_rank)
        self._base, self._axes = base, list(range(-reinterpreted_batch_rank, 0))

    def constraint(self, value: Tensor) -> Tensor:
        each = self._base.constraint(value)
        return each.all(self._axes) if self._axes else each


real, positive = Real(), Positive()
