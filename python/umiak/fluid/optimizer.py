"""The optimizers, with fluid's arguments. A rate is a number, a variable or a LearningRateDecay."""

import weakref
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

from umiak import optimizer as modern
from umiak._core import Tensor, ops
from umiak._graph.mode import default_main_program, mode_guard, program_guard
from umiak._graph.program import Program
from umiak.fluid._averaging import ModelAverage
from umiak.fluid._decays import LearningRateDecay
from umiak.fluid.clip import append_gradient_clip_ops
from umiak.fluid.layers.tensor import create_global_var
from umiak.nn.clip import ClipGradBase
from umiak.optimizer._optimizer import Decay, Pairs
from umiak.utils import unique_name

__all__ = [
    "SGD",
    "Adagrad",
    "AdagradOptimizer",
    "Adam",
    "AdamOptimizer",
    "ModelAverage",
    "Momentum",
    "MomentumOptimizer",
    "Optimizer",
    "RMSProp",
    "RMSPropOptimizer",
    "RecomputeOptimizer",
    "SGDOptimizer",
]


_Rate: TypeAlias = float | Tensor | LearningRateDecay
_Parameters: TypeAlias = Iterable[Tensor] | None
_Chosen: TypeAlias = Iterable[Tensor | str] | None
_Clip: TypeAlias = ClipGradBase | None
_Name: TypeAlias = str | None

_STEP_KEY = "global_step"


class Optimizer(modern.Optimizer):
    """What the optimizers share. Each takes its update from its namesake in `paddle.optimizer`."""

    def __init__(
        self,
        learning_rate: _Rate,
        parameter_list: _Parameters = None,
        regularization: Decay = None,
        grad_clip: _Clip = None,
        name: _Name = None,
        **settings: Any,
    ) -> None:
        if not isinstance(learning_rate, Real | Tensor | LearningRateDecay):
            raise TypeError(f"{type(self).__name__}: learning_rate cannot be {learning_rate!r}")
        self._schedule: Any = None if isinstance(learning_rate, Real) else learning_rate
        self._rates: weakref.WeakKeyDictionary[Program, Tensor] = weakref.WeakKeyDictionary()
        rate: Any = learning_rate if self._schedule is None else 0.0
        with mode_guard(dynamic=False):
            super().__init__(
                rate,
                parameters=parameter_list,
                weight_decay=regularization,
                grad_clip=grad_clip,
                name=name,
                **settings,
            )

    def minimize(
        self,
        loss: Tensor,
        startup_program: Program | None = None,
        parameter_list: Any = None,
        no_grad_set: _Chosen = None,
    ) -> tuple[list[Any], Pairs]:
        """Appends the backward pass and the step to a program; or steps on eager gradients."""
        if not isinstance(loss, Tensor) or not loss._is_symbol():
            if parameter_list is not None and self._trains_all:
                known = set(self._parameters())
                self._param_groups[0]["params"] += [p for p in parameter_list if p not in known]
            self._begin_eager_step()
            return super().minimize(loss, None, parameter_list, no_grad_set)
        pairs = self.backward(loss, startup_program, parameter_list, no_grad_set)
        return self.apply_optimize(loss, startup_program, pairs), pairs

    def step(self) -> None:
        """Steps on eager gradients, as `minimize` does."""
        self._begin_eager_step()
        super().step()

    def set_lr(self, value: float) -> None:
        """Changes a learning rate that is a plain number, and not yet part of a program."""
        if self._schedule is not None or self._rates:
            raise RuntimeError("set_lr: a schedule or a program holds this optimizer's rate")
        super().set_lr(value)

    def _begin_eager_step(self) -> None:
        if not self._parameters():
            raise ValueError(f"{type(self).__name__}: needs a parameter_list in eager mode")
        if self._schedule is not None:
            self._learning_rate = float(
                self._schedule() if callable(self._schedule) else self._schedule
            )

    def backward(
        self,
        loss: Tensor,
        startup_program: Program | None = None,
        parameter_list: _Chosen = None,
        no_grad_set: _Chosen = None,
        callbacks: Any = None,
    ) -> Pairs:
        """Appends the backward pass, and returns the pairs of a parameter and its gradient."""
        return super().backward(loss, startup_program, parameter_list, no_grad_set, callbacks)

    def apply_optimize(
        self, loss: Tensor, startup_program: Program | None, params_grads: Pairs
    ) -> list[Any]:
        """`apply_gradients` in the loss's program, if it has one."""
        if not loss._is_symbol():
            return self.apply_gradients(params_grads)
        with program_guard(Program._of(loss), startup_program):
            return self.apply_gradients(params_grads)

    def apply_gradients(self, params_grads: Iterable[tuple[Tensor, Tensor]]) -> list[Any]:
        """Appends clipping, decay and the update to the default program, and returns those.

        Eager gradients are applied at once.
        """
        program, group = default_main_program(), self._param_groups[0]
        pairs = [(param, grad) for param, grad in params_grads if grad is not None]
        if pairs and not any(grad._is_symbol() for _, grad in pairs):
            self._begin_eager_step()
            self._apply(group, pairs, self.get_lr())
            return []
        first = len(program.global_block().ops)
        with mode_guard(dynamic=False), program._optimizing():
            if program not in self._rates:
                self._rates[program] = self._rate_variable()
            if self._channel is not None:
                pairs = self._across_ranks(pairs, program, None)
            pairs = pairs if group["grad_clip"] else append_gradient_clip_ops(pairs)
            self._apply(group, pairs, self._rates[program])
        return program.global_block().ops[first:]

    def _rate_variable(self) -> Tensor:
        if isinstance(self._schedule, LearningRateDecay):
            raise TypeError(f"{type(self).__name__}: a program needs a rate from fluid.layers")
        if isinstance(self._schedule, Tensor):
            return self._schedule
        return create_global_var(
            [1], self.get_lr(), "float32", True, name=unique_name.generate("learning_rate")
        )

    def _global_learning_rate(self, program: Program | None = None) -> Tensor | None:
        return self._rates.get(default_main_program() if program is None else program)

    def _state_name(self, param: Tensor, slot: str, has_master: bool) -> str:
        if not param._is_symbol():
            return super()._state_name(param, slot, has_master)
        return unique_name.generate("_".join(filter(None, [param.name, self._name, slot])))

    def current_step_lr(self) -> float:
        """Returns the rate of the last eager step, or before any that of the first."""
        if self._states or self._schedule is None:
            return self.get_lr()
        return float(self._schedule.step() if callable(self._schedule) else self._schedule)

    def _schedule_state(self) -> dict[str, Any]:
        if isinstance(self._schedule, LearningRateDecay):
            return {_STEP_KEY: ops.to_tensor([self._schedule.step_num], "int64")}
        return super()._schedule_state()

    def _resume_schedule(self, state: Mapping[str, Any]) -> None:
        super()._resume_schedule(state)
        if isinstance(self._schedule, LearningRateDecay) and _STEP_KEY in state:
            self._schedule.step_num = int(state[_STEP_KEY][0])

    def set_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Resumes from a `state_dict`."""
        state = dict(state_dict)
        step = state.pop(_STEP_KEY, None)
        if (step is not None) != isinstance(self._schedule, LearningRateDecay):
            raise ValueError(
                f"set_dict: the state has {_STEP_KEY!r} just if the rate is a LearningRateDecay"
            )
        super().set_state_dict(state)
        self._resume_schedule(state_dict)

    set_state_dict = set_dict


class SGD(Optimizer, modern.SGD):
    """Steps against the gradient."""


class Momentum(Optimizer, modern.Momentum):
    """Steps against a decaying sum of gradients."""

    def __init__(
        self,
        learning_rate: _Rate,
        momentum: float,
        parameter_list: _Parameters = None,
        use_nesterov: bool = False,
        regularization: Decay = None,
        grad_clip: _Clip = None,
        name: _Name = None,
    ) -> None:
        super().__init__(
            learning_rate,
            parameter_list,
            regularization,
            grad_clip,
            name,
            momentum=momentum,
            use_nesterov=use_nesterov,
        )


class Adagrad(Optimizer, modern.Adagrad):
    """Divides each element's step by the root of the sum of its squared gradients."""

    def __init__(
        self,
        learning_rate: _Rate,
        epsilon: float = 1e-6,
        parameter_list: _Parameters = None,
        regularization: Decay = None,
        grad_clip: _Clip = None,
        name: _Name = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        super().__init__(
            learning_rate,
            parameter_list,
            regularization,
            grad_clip,
            name,
            epsilon=epsilon,
            initial_accumulator_value=initial_accumulator_value,
        )


class RMSProp(Optimizer, modern.RMSProp):
    """Divides each element's step by a running root mean square, or deviation if `centered`."""

    def __init__(
        self,
        learning_rate: _Rate,
        rho: float = 0.95,
        epsilon: float = 1e-6,
        momentum: float = 0.0,
        centered: bool = False,
        parameter_list: _Parameters = None,
        regularization: Decay = None,
        grad_clip: _Clip = None,
        name: _Name = None,
    ) -> None:
        super().__init__(
            learning_rate,
            parameter_list,
            regularization,
            grad_clip,
            name,
            rho=rho,
            epsilon=epsilon,
            momentum=momentum,
            centered=centered,
        )


class Adam(Optimizer, modern.Adam):
    """Steps by the running mean of the gradient over its running root mean square."""

    def __init__(
        self,
        learning_rate: _Rate = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        parameter_list: _Parameters = None,
        regularization: Decay = None,
        grad_clip: _Clip = None,
        name: _Name = None,
        lazy_mode: bool = False,
    ) -> None:
        super().__init__(
            learning_rate,
            parameter_list,
            regularization,
            grad_clip,
            name,
            beta1=beta1,
            beta2=beta2,
            epsilon=epsilon,
            lazy_mode=lazy_mode,
        )

    def _penalizes_every_row(self, param: Tensor, group: dict[str, Any]) -> bool:
        """In Paddle 1.x the optimizer's regularizer makes a gradient dense too."""
        regularizer = getattr(param, "regularizer", None) or group["regularizer"]
        return regularizer is not None and any(regularizer._terms())

    def _update(self, *arguments: Any, **shared: Any) -> None:
        super()._update(*arguments, early_epsilon=True, **shared)


class RecomputeOptimizer:
    """Trains as the optimizer in it does. Paddle would recompute values between the checkpoints, to
    save memory; umiak keeps them, with the same results."""

    def __init__(self, optimizer: Optimizer) -> None:
        self._optimizer = optimizer

    def _set_checkpoints(self, checkpoints: Sequence[Tensor]) -> None:
        """Programs call this before `minimize`. Nothing is recomputed, so none are needed."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # `copy` asks for those before there is an optimizer.
            raise AttributeError(name)
        return getattr(self._optimizer, name)


AdagradOptimizer = Adagrad
AdamOptimizer = Adam
MomentumOptimizer = Momentum
RMSPropOptimizer = RMSProp
SGDOptimizer = SGD
