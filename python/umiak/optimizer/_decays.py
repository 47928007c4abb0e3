"""Schedules that warm up or decay. Below, t is `last_epoch`."""

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, SupportsFloat

from umiak.optimizer._scheduler import LRScheduler

_INNER_KEY = "LinearWarmup_LR"


class NoamDecay(LRScheduler):
    """Rises in a line for `warmup_steps`, then falls as 1 / sqrt(t * d_model)."""

    def __init__(
        self,
        d_model: int,
        warmup_steps: int,
        learning_rate: float = 1.0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require(d_model > 0, "d_model", "positive", d_model)
        self._require(warmup_steps > 0, "warmup_steps", "positive", warmup_steps)
        self.d_model, self.warmup_steps = d_model, warmup_steps
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        rising, falling = self.warmup_steps**-1.5 * self.last_epoch, (self.last_epoch or 1) ** -0.5
        return float(self.base_lr * self.d_model**-0.5 * min(rising, falling))


class PiecewiseDecay(LRScheduler):
    """`values[i]` until t reaches `boundaries[i]`, and at last the last value."""

    def __init__(
        self,
        boundaries: Sequence[int],
        values: Sequence[float],
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require(len(boundaries) > 0, "boundaries", "one or more epochs", boundaries)
        self._require(len(values) > len(boundaries), "values", "longer than boundaries", values)
        self.boundaries, self.values = boundaries, values
        super().__init__(last_epoch=last_epoch, verbose=verbose)

    def get_lr(self) -> float:
        pieces = zip(self.boundaries, self.values, strict=False)
        return next((value for end, value in pieces if self.last_epoch < end), self.values[-1])


class NaturalExpDecay(LRScheduler):
    """The rate times exp(-gamma * t)."""

    def __init__(
        self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self._require(gamma > 0, "gamma", "positive", gamma, AssertionError)
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * math.exp(-self.gamma * self.last_epoch)


class InverseTimeDecay(LRScheduler):
    """The rate over 1 + gamma * t."""

    def __init__(
        self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr / (1 + self.gamma * self.last_epoch)


class ExponentialDecay(LRScheduler):
    """The rate times gamma ** t."""

    def __init__(
        self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self._require(0 < gamma < 1, "gamma", "between 0 and 1", gamma, AssertionError)
        self.gamma = gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma**self.last_epoch


class PolynomialDecay(LRScheduler):
    """Falls to `end_lr` in `decay_steps`; with `cycle`, in the next multiple of that from t."""

    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        end_lr: float = 0.0001,
        power: float = 1.0,
        cycle: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.decay_steps = self._count("decay_steps", decay_steps, AssertionError)
        self._require(power > 0, "power", "positive", power, AssertionError)
        self.end_lr, self.power, self.cycle = end_lr, power, cycle
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        laps = max(1, math.ceil(self.last_epoch / self.decay_steps)) if self.cycle else 1
        left = max(0, 1 - self.last_epoch / (self.decay_steps * laps))
        return (self.base_lr - self.end_lr) * math.pow(left, self.power) + self.end_lr


class MultiStepDecay(LRScheduler):
    """Multiplies the rate by `gamma` at each milestone."""

    def __init__(
        self,
        learning_rate: float,
        milestones: Sequence[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        is_list = isinstance(milestones, list | tuple)
        self._require(is_list, "milestones", "a list", milestones, TypeError)
        rising = all(a < b for a, b in pairwise(milestones))
        self._require(rising, "milestones", "increasing", milestones)
        self._require(gamma < 1, "gamma", "below 1", gamma)
        self.milestones, self.gamma = milestones, gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** bisect_right(self.milestones, self.last_epoch)


class StepDecay(LRScheduler):
    """Multiplies the rate by `gamma` every `step_size` epochs."""

    def __init__(
        self,
        learning_rate: float,
        step_size: int,
        gamma: float = 0.1,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require(gamma < 1, "gamma", "below 1", gamma)
        self.step_size, self.gamma = self._count("step_size", step_size), gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** (self.last_epoch // self.step_size)


class LambdaDecay(LRScheduler):
    """The rate times `lr_lambda(t)`."""

    def __init__(
        self,
        learning_rate: float,
        lr_lambda: Callable[[int], float],
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require(callable(lr_lambda), "lr_lambda", "a function", lr_lambda, TypeError)
        self.lr_lambda = lr_lambda
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.lr_lambda(self.last_epoch)


class MultiplicativeDecay(LRScheduler):
    """The rate times `lr_lambda(1)`, and so on up to `lr_lambda(t)`."""

    def __init__(
        self,
        learning_rate: float,
        lr_lambda: Callable[[int], float],
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require(callable(lr_lambda), "lr_lambda", "a function", lr_lambda, TypeError)
        self.lr_lambda = lr_lambda
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return math.prod(map(self.lr_lambda, range(1, self.last_epoch + 1)), start=self.base_lr)


class LinearLR(LRScheduler):
    """The rate times a factor that goes from `start_factor` to `end_factor` in `total_steps`."""

    def __init__(
        self,
        learning_rate: float,
        total_steps: int,
        start_factor: float = 1.0 / 3,
        end_factor: float = 1.0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require(0 < start_factor <= 1, "start_factor", "in (0, 1]", start_factor)
        self._require(0 <= end_factor <= 1, "end_factor", "in [0, 1]", end_factor)
        self._require(total_steps > 0, "total_steps", "positive", total_steps)
        self.total_steps, self.start_factor, self.end_factor = total_steps, start_factor, end_factor
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        done = min(1, self.last_epoch / self.total_steps)
        return self.base_lr * (self.start_factor * (1 - done) + self.end_factor * done)


class LinearWarmup(LRScheduler):
    """Rises from `start_lr` towards `end_lr`, then hands over to a rate or another schedule."""

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        warmup_steps: int,
        start_lr: float,
        end_lr: float,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        is_rate = isinstance(learning_rate, float | int | LRScheduler)
        self._require(is_rate, "learning_rate", "a number or a schedule", learning_rate, TypeError)
        self._require(end_lr > start_lr, "end_lr", "above start_lr", end_lr, AssertionError)
        self.warmup_steps = self._count("warmup_steps", warmup_steps, AssertionError)
        self.learning_rate, self.start_lr, self.end_lr = learning_rate, start_lr, end_lr
        super().__init__(start_lr, last_epoch, verbose)

    def get_lr(self) -> float:
        if self.last_epoch < self.warmup_steps:
            rise = self.end_lr - self.start_lr
            return self.start_lr + rise * self.last_epoch / self.warmup_steps
        if not isinstance(self.learning_rate, LRScheduler):
            return self.learning_rate
        self.learning_rate.step(self.last_epoch - self.warmup_steps)
        return self.learning_rate()

    def state_dict(self) -> dict[str, Any]:
        state = super().state_dict()
        if isinstance(self.learning_rate, LRScheduler):
            state[_INNER_KEY] = self.learning_rate.state_dict()
        return state

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        if isinstance(self.learning_rate, LRScheduler):
            self.learning_rate.set_state_dict(state_dict[_INNER_KEY])
        super().set_state_dict(state_dict)

    set_dict = set_state_dict


class ReduceOnPlateau(LRScheduler):
    """Multiplies the rate by `factor` once a metric has stalled for more than `patience` steps."""

    def __init__(
        self,
        learning_rate: float,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float = 0,
        epsilon: float = 1e-8,
        verbose: bool = False,
    ) -> None:
        self.mode, self.threshold_mode = mode.lower(), threshold_mode.lower()
        self._require(self.mode in ("min", "max"), "mode", "'min' or 'max'", mode)
        known = self.threshold_mode in ("rel", "abs")
        self._require(known, "threshold_mode", "'rel' or 'abs'", threshold_mode)
        self._require(factor < 1, "factor", "below 1", factor)
        is_number = isinstance(learning_rate, float | int)
        self._require(is_number, "learning_rate", "a number", learning_rate, TypeError)
        self.factor, self.patience, self.threshold = factor, patience, threshold
        self.cooldown, self.min_lr, self.epsilon = cooldown, min_lr, epsilon
        # The base's constructor would take a step, for which there is no metric yet.
        self.base_lr = self.last_lr = float(learning_rate)
        self.last_epoch = self.cooldown_counter = self.num_bad_epochs = 0
        self.best: float | None = None
        self.verbose = verbose

    def state_keys(self) -> None:
        self.keys = ["cooldown_counter", "best", "num_bad_epochs", "last_epoch", "last_lr"]

    def get_lr(self) -> float:
        return self.last_lr

    def step(self, metrics: Any, epoch: int | None = None) -> None:  # type: ignore[override]
        """Takes note of the metric: a number, or an array or tensor of one element."""
        self._require(isinstance(metrics, SupportsFloat), "metrics", "a number", metrics, TypeError)
        size = getattr(metrics, "size", 1)
        self._require(size == 1, "the size of metrics", "1", size, AssertionError)
        value = float(metrics.item() if hasattr(metrics, "item") else metrics)
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        if self.cooldown_counter > 0:
            self.cooldown_counter -= 1
        elif self.best is None or self._is_better(value, self.best):
            self.best, self.num_bad_epochs = value, 0
        elif self.num_bad_epochs < self.patience:
            self.num_bad_epochs += 1
        else:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
            lower = max(self.last_lr * self.factor, self.min_lr)
            if self.last_lr - lower > self.epsilon:
                self.last_lr = lower
                self._announce()

    def _is_better(self, current: float, best: float) -> bool:
        margin = self.threshold * (best if self.threshold_mode == "rel" else 1)
        return current < best - margin if self.mode == "min" else current > best + margin
