"""Schedules that fall and rise again. Each is a function of `last_epoch` alone, so it resumes."""

import math
from collections.abc import Callable
from itertools import pairwise

from umiak.optimizer._scheduler import LRScheduler


def _cosine(start: float, end: float, done: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * done)) / 2


def _line(start: float, end: float, done: float) -> float:
    return start + (end - start) * done


class CosineAnnealingDecay(LRScheduler):
    """Follows a cosine that reaches `eta_min` at epoch `T_max`."""

    def __init__(
        self,
        learning_rate: float,
        T_max: int,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require(isinstance(eta_min, float | int), "eta_min", "a number", eta_min, TypeError)
        self.T_max, self.eta_min = self._count("T_max", T_max), float(eta_min)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return _cosine(self.base_lr, self.eta_min, self.last_epoch / self.T_max)


class CosineAnnealingWarmRestarts(LRScheduler):
    """Falls along a cosine for `T_0` epochs, and restarts with a period `T_mult` times as long."""

    def __init__(
        self,
        learning_rate: float,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.T_0 = self._count("T_0", T_0, ValueError, ValueError)
        self.T_mult = self._count("T_mult", T_mult, ValueError, ValueError)
        self.eta_min = eta_min
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return _cosine(self.base_lr, self.eta_min, self.T_cur / self.T_i)

    def step(self, epoch: float | None = None) -> None:
        """Moves to the next epoch, or to the given one, which may have a fraction."""
        epoch = self.last_epoch + 1 if epoch is None else epoch
        self._require(0 <= epoch < math.inf, "epoch", "at least 0", epoch)
        self.T_cur: float = epoch % self.T_0 if self.T_mult == 1 else epoch
        self.T_i: int = self.T_0
        while self.T_cur >= self.T_i:
            self.T_cur, self.T_i = self.T_cur - self.T_i, self.T_i * self.T_mult
        super().step(math.floor(epoch))


class OneCycleLR(LRScheduler):
    """Rises to its peak in `phase_pct` of the steps, then falls to `end_learning_rate`.

    With `three_phase` it first falls back to where it began, as fast as it rose.
    """

    def __init__(
        self,
        max_learning_rate: float,
        total_steps: int,
        divide_factor: float = 25.0,
        end_learning_rate: float = 0.0001,
        phase_pct: float = 0.3,
        anneal_strategy: str = "cos",
        three_phase: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self.total_steps = self._count("total_steps", total_steps, TypeError, ValueError)
        self._require(max_learning_rate >= 0, "max_learning_rate", "at least 0", max_learning_rate)
        self._require(end_learning_rate >= 0, "end_learning_rate", "at least 0", end_learning_rate)
        self._require(divide_factor > 0, "divide_factor", "positive", divide_factor)
        self._require(0 <= phase_pct <= 1, "phase_pct", "in [0, 1]", phase_pct)
        fits = not three_phase or phase_pct < 0.5
        self._require(fits, "phase_pct", "below 0.5 for three phases", phase_pct)
        known = anneal_strategy in ("cos", "linear")
        self._require(known, "anneal_strategy", "'cos' or 'linear'", anneal_strategy)
        self.anneal_func = _cosine if anneal_strategy == "cos" else _line
        first, peak_step = max_learning_rate / divide_factor, phase_pct * total_steps - 1
        self._corners = [(0, first), (peak_step, max_learning_rate)]
        if three_phase:
            self._corners.append((2 * peak_step, first))
        self._corners.append((total_steps - 1, end_learning_rate))
        super().__init__(first, last_epoch, verbose)

    def get_lr(self) -> float:
        now = self.last_epoch
        self._require(now <= self.total_steps, "the step", f"at most {self.total_steps}", now)
        for (start, start_rate), (end, end_rate) in pairwise(self._corners):
            if start < end and now <= end:
                return self.anneal_func(start_rate, end_rate, (now - start) / (end - start))
        return self._corners[-1][1]


class CyclicLR(LRScheduler):
    """Goes up and down in straight lines. `mode`, or else `scale_fn`, scales their height."""

    def __init__(
        self,
        base_learning_rate: float,
        max_learning_rate: float,
        step_size_up: int,
        step_size_down: int | None = None,
        mode: str = "triangular",
        exp_gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require(max_learning_rate >= 0, "max_learning_rate", "at least 0", max_learning_rate)
        modes = ("triangular", "triangular2", "exp_range")
        self._require(scale_fn is not None or mode in modes, "mode", f"one of {modes}", mode)
        known = scale_mode in ("cycle", "iterations")
        self._require(known, "scale_mode", "'cycle' or 'iterations'", scale_mode)
        down = step_size_up if step_size_down is None else step_size_down
        self._up = self._count("step_size_up", step_size_up, TypeError, ValueError)
        self._down = self._count("step_size_down", down, TypeError, ValueError)
        self.max_lr, self.mode, self.gamma = float(max_learning_rate), mode, exp_gamma
        self.scale_fn, self.scale_mode = scale_fn, scale_mode
        super().__init__(base_learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        laps, into = divmod(self.last_epoch, self._up + self._down)
        height = min(into / self._up, 1 - (into - self._up) / self._down)
        if self.scale_fn is not None:
            height *= self.scale_fn(laps + 1 if self.scale_mode == "cycle" else self.last_epoch)
        elif self.mode == "triangular2":
            height *= 0.5**laps
        elif self.mode == "exp_range":
            height *= self.gamma**self.last_epoch
        return _line(self.base_lr, self.max_lr, height)
