"""Learning rates that a program computes from its count of runs. In eager mode they are objects."""

from collections.abc import Sequence
from typing import Any

from umiak._core import Tensor
from umiak._graph.mode import default_main_program, requesting
from umiak.fluid import _decays
from umiak.fluid._mode import in_dygraph_mode
from umiak.fluid.layers.tensor import assign, autoincreased_step_counter, cast, create_global_var

__all__ = [
    "cosine_decay",
    "exponential_decay",
    "inverse_time_decay",
    "linear_lr_warmup",
    "natural_exp_decay",
    "noam_decay",
    "piecewise_decay",
    "polynomial_decay",
]


def _decay_step_counter(begin: int = 0) -> Tensor:
    with default_main_program()._optimizing():
        return cast(autoincreased_step_counter("@LR_DECAY_COUNTER@", begin), "float32")


def _scheduled(decay: _decays.LearningRateDecay, kept_as: str = "", begin: int = 0) -> Any:
    """Paddle keeps some rates in the scope, and will not load a checkpoint without them."""
    if in_dygraph_mode():
        return decay
    program = default_main_program()
    with program._optimizing(), requesting(eager=False):
        rate = decay._at(_decay_step_counter(begin))
        if not kept_as or program.global_block().has_var(kept_as):
            return rate
        return assign(rate, create_global_var([1], 0.0, "float32", persistable=True, name=kept_as))


def exponential_decay(
    learning_rate: float, decay_steps: int, decay_rate: float, staircase: bool = False
) -> Any:
    """Falls by the factor `decay_rate` in each `decay_steps`: smoothly, or as a staircase."""
    return _scheduled(_decays.ExponentialDecay(learning_rate, decay_steps, decay_rate, staircase))


def natural_exp_decay(
    learning_rate: float, decay_steps: int, decay_rate: float, staircase: bool = False
) -> Any:
    """Falls by the factor `exp(-decay_rate)` in each `decay_steps`."""
    return _scheduled(_decays.NaturalExpDecay(learning_rate, decay_steps, decay_rate, staircase))


def inverse_time_decay(
    learning_rate: float, decay_steps: int, decay_rate: float, staircase: bool = False
) -> Any:
    """Its divisor grows by `decay_rate` in each `decay_steps`."""
    return _scheduled(_decays.InverseTimeDecay(learning_rate, decay_steps, decay_rate, staircase))


def polynomial_decay(
    learning_rate: float,
    decay_steps: int,
    end_learning_rate: float = 0.0001,
    power: float = 1.0,
    cycle: bool = False,
) -> Any:
    """Falls to the end rate in `decay_steps`, or with `cycle` at each multiple of that."""
    return _scheduled(
        _decays.PolynomialDecay(learning_rate, decay_steps, end_learning_rate, power, cycle)
    )


def piecewise_decay(boundaries: Sequence[int], values: Sequence[float]) -> Any:
    """The first value before the first boundary, and the next one from each boundary on."""
    return _scheduled(_decays.PiecewiseDecay(boundaries, values, 0), "learning_rate")


def cosine_decay(learning_rate: float, step_each_epoch: int, epochs: int) -> Any:
    """Falls to zero along half a cosine, once an epoch."""
    return _scheduled(_decays.CosineDecay(learning_rate, step_each_epoch, epochs))


def noam_decay(d_model: int, warmup_steps: int, learning_rate: float = 1.0) -> Any:
    """Rises in a line for `warmup_steps`, and then falls with the root of the step."""
    return _scheduled(
        _decays.NoamDecay(d_model, warmup_steps, learning_rate=learning_rate), begin=1
    )


def linear_lr_warmup(learning_rate: Any, warmup_steps: int, start_lr: float, end_lr: float) -> Any:
    """Rises from `start_lr` towards `end_lr` for `warmup_steps`, and then is `learning_rate`."""
    return _scheduled(
        _decays.LinearLrWarmup(learning_rate, warmup_steps, start_lr, end_lr),
        "learning_rate_warmup",
    )
