"""Learning rates as functions of the step. Each formula serves eager mode and programs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from umiak._core import Tensor, ops
from umiak._graph.mode import mode_guard, requesting
from umiak.fluid.layers._arithmetic import elementwise_min, reduce_sum
from umiak.fluid.layers._shape import gather
from umiak.fluid.layers.ops import ceil, clip, cos, exp, floor
from umiak.fluid.layers.tensor import assign, cast

__all__ = [
    "CosineDecay",
    "ExponentialDecay",
    "InverseTimeDecay",
    "LearningRateDecay",
    "LinearLrWarmup",
    "NaturalExpDecay",
    "NoamDecay",
    "PiecewiseDecay",
    "PolynomialDecay",
]


class LearningRateDecay:
    """In eager mode, an optimizer calls it once a step. A subclass's `step` reads `step_num`."""

    def __init__(self, begin: int = 0, step: int = 1, dtype: Any = "float32") -> None:
        self.step_num, self.step_size, self.dtype = begin, step, dtype

    def __call__(self) -> Tensor:
        rate = self.step()
        self.step_num += self.step_size
        return rate if isinstance(rate, Tensor) else self.create_lr_var(rate)

    def create_lr_var(self, lr: float) -> Tensor:
        """Returns a number as a tensor of one element."""
        return ops.full([1], lr, self.dtype, device="cpu")

    def step(self) -> Any:
        """Returns the rate at `step_num`."""
        with mode_guard(dynamic=True), requesting(eager=True):
            return float(self._at(ops.full([1], self.step_num, "float64", device="cpu")))

    def _at(self, step: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} does not define step")


def _passed(step: Tensor, boundaries: Sequence[float]) -> Tensor:
    """Returns how many boundaries lie at or before the step."""
    return reduce_sum(cast(assign(np.array(boundaries, "float32")) <= step, "int64"))


class PiecewiseDecay(LearningRateDecay):
    """The first value before the first boundary, and the next one from each boundary on."""

    def __init__(
        self,
        boundaries: Sequence[int],
        values: Sequence[float],
        begin: int,
        step: int = 1,
        dtype: Any = "float32",
    ) -> None:
        if len(values) != len(boundaries) + 1:
            raise ValueError(
                f"PiecewiseDecay: needs {len(boundaries) + 1} values, got {len(values)}"
            )
        super().__init__(begin, step, dtype)
        self.boundaries, self.values = boundaries, values

    def _at(self, step: Tensor) -> Tensor:
        return gather(
            assign(np.array(self.values, "float32")), _passed(step, [*self.boundaries, math.inf])
        )


class _ByPeriods(LearningRateDecay):
    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        decay_rate: float,
        staircase: bool = False,
        begin: int = 0,
        step: int = 1,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(begin, step, dtype)
        self.learning_rate, self.decay_steps = learning_rate, decay_steps
        self.decay_rate, self.staircase = decay_rate, staircase

    def _periods(self, step: Tensor) -> Tensor:
        return floor(step / self.decay_steps) if self.staircase else step / self.decay_steps


class ExponentialDecay(_ByPeriods):
    """Falls by the factor `decay_rate` in each `decay_steps`: smoothly, or as a staircase."""

    def _at(self, step: Tensor) -> Tensor:
        return self.decay_rate ** self._periods(step) * self.learning_rate


class NaturalExpDecay(_ByPeriods):
    """Falls by the factor `exp(-decay_rate)` in each `decay_steps`."""

    def _at(self, step: Tensor) -> Tensor:
        return exp(self._periods(step) * -self.decay_rate) * self.learning_rate


class InverseTimeDecay(_ByPeriods):
    """Its divisor grows by `decay_rate` in each `decay_steps`."""

    def _at(self, step: Tensor) -> Tensor:
        return self.learning_rate / (self._periods(step) * self.decay_rate + 1)


class PolynomialDecay(LearningRateDecay):
    """Falls to the end rate in `decay_steps`, or with `cycle` at each multiple of that."""

    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        end_learning_rate: float = 0.0001,
        power: float = 1.0,
        cycle: bool = False,
        begin: int = 0,
        step: int = 1,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(begin, step, dtype)
        self.learning_rate, self.decay_steps = learning_rate, decay_steps
        self.end_learning_rate, self.power, self.cycle = end_learning_rate, power, cycle

    def _at(self, step: Tensor) -> Tensor:
        done = step / self.decay_steps
        done = done / clip(ceil(done), 1, math.inf) if self.cycle else clip(done, 0, 1)
        return (1 - done) ** self.power * (
            self.learning_rate - self.end_learning_rate
        ) + self.end_learning_rate


class CosineDecay(LearningRateDecay):
    """Falls to zero along half a cosine, once an epoch."""

    def __init__(
        self,
        learning_rate: float,
        step_each_epoch: int,
        epochs: int,
        begin: int = 0,
        step: int = 1,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(begin, step, dtype)
        self.learning_rate, self.step_each_epoch, self.epochs = (
            learning_rate,
            step_each_epoch,
            epochs,
        )

    def _at(self, step: Tensor) -> Tensor:
        return (cos(floor(step / self.step_each_epoch) * (math.pi / self.epochs)) + 1) * (
            self.learning_rate / 2
        )


class NoamDecay(LearningRateDecay):
    """Rises in a line for `warmup_steps`, and then falls with the root of the step."""

    def __init__(
        self,
        d_model: int,
        warmup_steps: int,
        begin: int = 1,
        step: int = 1,
        dtype: Any = "float32",
        learning_rate: float = 1.0,
    ) -> None:
        super().__init__(begin, step, dtype)
        self.d_model, self.warmup_steps, self.learning_rate = d_model, warmup_steps, learning_rate

    def _at(self, step: Tensor) -> Tensor:
        scale: float = self.learning_rate * self.d_model**-0.5
        return elementwise_min(step**-0.5, step * self.warmup_steps**-1.5) * scale


class LinearLrWarmup(LearningRateDecay):
    """Rises from `start_lr` towards `end_lr` for `warmup_steps`, and then is `learning_rate`."""

    def __init__(
        self,
        learning_rate: Any,
        warmup_steps: int,
        start_lr: float,
        end_lr: float,
        begin: int = 1,
        step: int = 1,
        dtype: Any = "float32",
    ) -> None:
        super().__init__(begin, step, dtype)
        self.learning_rate, self.warmup_steps = learning_rate, warmup_steps
        self.start_lr, self.end_lr = start_lr, end_lr

    def __call__(self) -> Tensor:
        rate = super().__call__()
        if isinstance(self.learning_rate, LearningRateDecay):
            self.learning_rate()
        return rate

    def _at(self, step: Tensor) -> Tensor:
        later = self.learning_rate
        later = later.step() if isinstance(later, LearningRateDecay) else later
        rising = step * ((self.end_lr - self.start_lr) / self.warmup_steps) + self.start_lr
        is_over = cast(_passed(step, [self.warmup_steps]), step.dtype)
        rate: Tensor = rising * (1 - is_over) + is_over * later
        return rate
