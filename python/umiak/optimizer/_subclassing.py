"""The private members by which programs derive from Paddle's optimizers, and reach into them."""

from typing import Any

from umiak._core import DataType, Tensor, ops
from umiak._parameters import optimizer_state
from umiak._parameters.initializer import Constant
from umiak._parameters.optimizer_state import MASTER, State
from umiak._parameters.parameter import new_persistent

# Steps of Paddle's that have no counterpart here. An override of one would never run.
_UNCALLED = (
    "_add_moments_pows",
    "_append_optimize_multi_tensor_op",
    "_create_optimization_pass",
    "_create_regularization_of_grad",
)


class Subclassing:
    """The part of `Optimizer` that such a program sees.

    A setting such as `beta1` is the attribute `_beta1`. A subclass may override
    `_create_accumulators`, `_append_optimize_op` and `_finish_update`.
    """

    _defaults: dict[str, Any]
    _states: dict[Tensor, State]
    # The group whose step is under way, and the optimizer's rate.
    _stepping: tuple[dict[str, Any], Any]

    def __getattr__(self, name: str) -> Any:
        if setting := self._setting_behind(name):
            return self._defaults[setting]
        raise AttributeError(f"umiak's {type(self).__name__} has no {name}", name=name, obj=self)

    def __setattr__(self, name: str, value: Any) -> None:
        if setting := self._setting_behind(name):
            self._change_setting(setting, value)
        if not setting or name in vars(self):
            super().__setattr__(name, value)

    def _setting_behind(self, name: str) -> str | None:
        setting = "weight_decay" if name == "regularization" else name[1:] * (name[0] == "_")
        return setting if setting in vars(self).get("_defaults", ()) else None

    def _change_setting(self, setting: str, value: Any) -> None:
        raise NotImplementedError

    def _has_own_step(self) -> bool:
        """Returns whether a subclass takes part in the step."""
        kind = type(self)
        if uncalled := [name for name in _UNCALLED if hasattr(kind, name)]:
            raise NotImplementedError(f"{kind.__name__}: umiak would never call its {uncalled[0]}")
        steps = ("_create_accumulators", "_append_optimize_op", "_finish_update")
        return any(getattr(kind, name) is not getattr(Subclassing, name) for name in steps)

    def _create_accumulators(self, block: Any, parameters: Any) -> None:
        """Is given the parameters that are about to take their first step."""

    def _append_optimize_op(self, block: Any, param_and_grad: tuple[Tensor, Tensor]) -> None:
        """Updates one parameter. The gradient is clipped, and has its penalty."""
        self._step_one(*param_and_grad)

    def _finish_update(self, block: Any, parameters_and_grads: Any) -> None:
        """Comes after a group's updates."""

    def _step_one(self, param: Tensor, grad: Tensor) -> None:
        raise NotImplementedError

    def _create_param_lr(self, param_and_grad: tuple[Tensor, Tensor]) -> Tensor:
        """Returns the rate of a parameter in the step that is under way."""
        rate = self._rate_of(param_and_grad[0])
        dtype = "float64" if param_and_grad[0].dtype == DataType.FLOAT64 else "float32"
        return rate.astype(dtype) if isinstance(rate, Tensor) else ops.full([], rate, dtype)

    def _rate_of(self, param: Tensor) -> Any:
        return self._stepping[1] * getattr(param, "optimize_attr", {}).get("learning_rate", 1.0)

    def _add_accumulator(
        self,
        name: str,
        param: Tensor,
        dtype: Any = None,
        fill_value: float = 0.0,
        shape: Any = None,
        type: Any = None,
        device: Any = None,
    ) -> Tensor:
        """Returns a new tensor of a parameter's state, which checkpoints hold."""
        state = self._states[param]
        key = optimizer_state.key_of(param, name, MASTER in state)
        shape, first = param.shape if shape is None else shape, Constant(float(fill_value))
        state[name] = new_persistent(key, shape, dtype or param.dtype, first, device or param.place)
        self._own_slots()[name] = fill_value
        return state[name]

    def _own_slots(self) -> dict[str, float]:
        """Returns the first value of each of those tensors."""
        slots: dict[str, float] = vars(self).setdefault("_accumulator_fills", {})
        return slots

    def _get_accumulator(self, name: str, param: Tensor) -> Tensor:
        return self._states[param][name]

    @property
    def _accumulators(self) -> dict[str, dict[str, Tensor]]:
        """The state by its slots, and then by the parameters' names."""
        found: dict[str, dict[str, Tensor]] = {}
        for param, state in self._states.items():
            for slot in state.keys() - {MASTER}:
                found.setdefault(slot, {})[param.name] = state[slot]
        return found
