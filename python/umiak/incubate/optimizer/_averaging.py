"""Averages of the weights that an optimizer passes through."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import Any

from umiak._core import DataType, Tensor, ops
from umiak._graph.mode import default_main_program, in_dynamic_mode, program_guard
from umiak._graph.program import Program
from umiak._parameters.optimizer_state import MASTER
from umiak._runtime.arguments import require_count
from umiak._runtime.grad_mode import no_grad
from umiak.optimizer._optimizer import Optimizer, Pairs
from umiak.static._averages import WindowAverage, refuse_tables, zeros_for


class LookAhead:
    """Every `k` steps of an optimizer, moves slow weights `alpha` of the way to the parameters, and
    sets those to them. The slow weights start from the first step's result, as in Paddle.

    Its other members are the inner optimizer's.
    """

    def __init__(
        self, inner_optimizer: Optimizer, alpha: float = 0.5, k: int = 5, name: str | None = None
    ) -> None:
        if not isinstance(inner_optimizer, Optimizer) or not 0 <= alpha <= 1:
            raise ValueError(f"LookAhead: needs an Optimizer and an alpha in [0, 1], got {alpha}")
        require_count("LookAhead", "k", k, error=ValueError)
        refuse_tables(inner_optimizer._parameters())
        self.inner_optimizer, self.alpha, self.k = inner_optimizer, alpha, k
        self._slow: dict[Tensor, tuple[Tensor, Tensor]] = {}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "inner_optimizer":
            raise AttributeError(name)
        return getattr(self.inner_optimizer, name)

    def _state_of(self, param: Tensor) -> tuple[Tensor, Tensor]:
        if param not in self._slow:
            refuse_tables([param])
            steps = zeros_for(param, "lookahead_step", [], DataType.INT64)
            self._slow[param] = zeros_for(param, "slow"), steps
        return self._slow[param]

    def _pull_back(self, params: Iterable[Tensor]) -> None:
        for param in (x for x in params if not x.stop_gradient):
            slow, steps = self._state_of(param)
            # An optimizer of mixed precision steps from its own copy.
            master = self.inner_optimizer._states.get(param, {}).get(MASTER)
            fast = (param if master is None else master).detach().astype(slow.dtype)
            ops.assign(steps + 1, steps)
            start, is_due = ops.where(steps == 1, fast, slow), steps % self.k == 0
            ops.assign(ops.where(is_due, start + (fast - start) * self.alpha, start), slow)
            fast = ops.where(is_due, slow, fast)
            for target in [param] if master is None else [param, master]:
                ops.assign(fast.astype(target.dtype), target)

    def step(self) -> None:
        """Takes one of the inner optimizer's steps."""
        self.inner_optimizer.step()
        with no_grad():
            self._pull_back(self.inner_optimizer._parameters())

    def minimize(
        self,
        loss: Tensor,
        startup_program: Program | None = None,
        parameters: Iterable[Tensor] | None = None,
        no_grad_set: Iterable[Tensor | str] | None = None,
    ) -> tuple[list[Any], Pairs]:
        """Returns the inner optimizer's `minimize`, which counts as a step."""
        done, pairs = self.inner_optimizer.minimize(loss, startup_program, parameters, no_grad_set)
        with no_grad(), ExitStack() as guards:
            if loss._is_symbol():
                guards.enter_context(program_guard(Program._of(loss), startup_program))
                guards.enter_context(Program._of(loss)._optimizing())
            self._pull_back(param for param, _ in pairs)
        return done, pairs

    def state_dict(self) -> dict[str, Any]:
        """Returns the inner optimizer's state, the slow weights and their counts of steps."""
        state = self.inner_optimizer.state_dict()
        for param, tensors in self._slow.items():
            state.update(zip(_keys_of(param), tensors, strict=True))
        return state

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Resumes from a `state_dict`."""
        inner = dict(state_dict)
        saved = {
            param: [inner.pop(key) for key in _keys_of(param)]
            for param in self.inner_optimizer._parameters()
            if _keys_of(param)[0] in inner
        }
        self.inner_optimizer.set_state_dict(inner)
        self._slow.clear()
        for param, values in saved.items():
            for tensor, value in zip(self._state_of(param), values, strict=True):
                tensor.set_value(value)


def _keys_of(param: Tensor) -> tuple[str, str]:
    return f"{param.name}_slow_0", f"{param.name}_lookahead_step_0"


class ModelAverage(WindowAverage):
    """Sums parameters over the present window of steps and the last, in `step` or in each run.

    A window ends at `average_window_rate` of all steps so far, held between the two bounds.
    """

    def __init__(
        self,
        average_window_rate: float,
        parameters: Iterable[Tensor] | None = None,
        min_average_window: int = 10000,
        max_average_window: int = 10000,
        name: str | None = None,
    ) -> None:
        if parameters is None and in_dynamic_mode():
            raise ValueError("ModelAverage: parameters must be given in eager mode")
        program = default_main_program()
        params = program.all_parameters() if parameters is None else parameters
        super().__init__(params, average_window_rate, min_average_window, max_average_window, name)
        if not in_dynamic_mode():
            with program._optimizing():
                self._accumulate()

    def step(self) -> None:
        """Adds the parameters to their sums. A program does so by itself."""
        if in_dynamic_mode():
            self._accumulate()

    def minimize(
        self,
        loss: Tensor,
        startup_program: Program | None = None,
        parameters: Any = None,
        no_grad_set: Any = None,
    ) -> None:
        """Does `step`."""
        if parameters is not None or no_grad_set:
            raise NotImplementedError("ModelAverage: chooses its parameters when it is made")
        self.step()

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Clears the parameters' gradients."""
        for param, _ in self._states:
            param.clear_gradient(set_to_zero)

    def state_dict(self) -> dict[str, Tensor]:
        """Returns the sums and the counts."""
        return {x.name: x for _, state in self._states for x in state}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Resumes from a `state_dict`."""
        if missing := self.state_dict().keys() - state_dict.keys():
            raise ValueError(f"set_state_dict: no {min(missing)} was saved")
        for name, tensor in self.state_dict().items():
            tensor.set_value(state_dict[name])
