"""A search for a step that meets the strong Wolfe conditions, by cubic interpolation.

The method is that of Nocedal and Wright's "Numerical Optimization", algorithms 3.5 and 3.6. Its
constants are those that Paddle uses, so that a run takes the same steps in both.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from umiak._core import Tensor

# The share of the first slope that a step must realise, and the share that may remain after it.
DECREASE = 1e-4
CURVATURE = 0.9
MOST_TRIALS = 25


class Trial(NamedTuple):
    """The objective at some distance along a direction, and its slope along that."""

    step: float
    loss: float
    slope: float
    gradient: Tensor


def _cubic_minimum(a: Trial, b: Trial, low: float, high: float) -> float:
    """Returns where the cubic through two trials is least, within bounds, or else their middle."""
    left, right = (a, b) if a.step <= b.step else (b, a)
    width = right.step - left.step
    try:
        bend = left.slope + right.slope - 3 * (right.loss - left.loss) / width
        root = math.sqrt(bend * bend - left.slope * right.slope)
        best = right.step - width * (right.slope + root - bend) / (
            right.slope - left.slope + 2 * root
        )
    except (ValueError, ZeroDivisionError):
        best = math.nan
    return (low + high) / 2 if math.isnan(best) else min(max(best, low), high)


def strong_wolfe(
    evaluate: Callable[[float], Trial],
    start: Trial,
    step: float,
    resolution: float,
    most: int = MOST_TRIALS,
) -> Trial:
    """Returns a trial that meets the conditions, or failing that the best one.

    It tries `step` first, and gives up on an interval that is narrower than `resolution`.
    """

    def descends(trial: Trial) -> bool:
        # A loss that is NaN fails this, and so counts as a step that went too far.
        return trial.loss <= start.loss + DECREASE * trial.step * start.slope

    def is_level(trial: Trial) -> bool:
        return abs(trial.slope) <= -CURVATURE * start.slope

    # Go further until a minimum lies between the last two trials.
    before, trial = start, evaluate(step)
    spent = 0
    while descends(trial) and (spent < 2 or trial.loss < before.loss):
        if is_level(trial) or spent == most:
            return trial
        if trial.slope >= 0:
            break
        nearest = trial.step + (trial.step - before.step) / 100
        before, trial = trial, evaluate(_cubic_minimum(before, trial, nearest, 10 * trial.step))
        spent += 1

    best, other = (trial, before) if trial.loss < before.loss else (before, trial)
    was_crowded = False
    for _ in range(spent, most):
        low, high = sorted((best.step, other.step))
        if high - low < resolution:
            break
        step, margin = _cubic_minimum(best, other, low, high), (high - low) / 10
        # A trial close to an end hardly narrows the interval, so it is allowed only once in a row.
        is_crowded = min(step - low, high - step) < margin
        if is_crowded and (was_crowded or step in (low, high)):
            step, is_crowded = min(max(step, low + margin), high - margin), False
        was_crowded = is_crowded
        trial = evaluate(step)
        if not descends(trial) or trial.loss >= best.loss:
            best, other = (trial, best) if trial.loss < best.loss else (best, trial)
        elif is_level(trial):
            return trial
        else:
            best, other = trial, best if trial.slope * (other.step - best.step) >= 0 else other
    return best
