"""Adam, and Adam with decoupled weight decay."""

from collections.abc import Callable
from numbers import Real
from typing import Any

from umiak import _core
from umiak._core import Tensor
from umiak._parameters.optimizer_state import State
from umiak._parameters.parameter import table_of
from umiak.nn.clip import ClipGradBase
from umiak.optimizer._optimizer import Decay, Group, Optimizer, Parameters, Rate


class Adam(Optimizer):
    """Steps by the running mean of the gradient over its running root mean square.

    With `lazy_mode`, a sparse gradient leaves the rows that it lacks, and their moments, at rest,
    and `weight_decay` reaches only its own rows.
    `use_multi_tensor` tunes Paddle's internals and has no effect on the result.
    """

    _SCALAR_SLOTS = ("beta1_pow_acc", "beta2_pow_acc")

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-8,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        use_multi_tensor: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            learning_rate,
            parameters,
            weight_decay,
            grad_clip,
            name,
            beta1=beta1,
            beta2=beta2,
            epsilon=epsilon,
            lazy_mode=lazy_mode,
            multi_precision=multi_precision,
            amsgrad=amsgrad,
        )

    def _check(self, group: Group) -> None:
        self._require(group, ["beta1", "beta2"], below=1)
        self._require(group, ["epsilon"])

    def _slots(self, group: Group) -> dict[str, float]:
        return {
            "moment1": 0.0,
            "moment2": 0.0,
            **({"moment2_max": 0.0} if group["amsgrad"] else {}),
            "beta1_pow_acc": float(group["beta1"]),
            "beta2_pow_acc": float(group["beta2"]),
        }

    def _penalizes_every_row(self, param: Tensor, group: Group) -> bool:
        """As in Paddle, a parameter's own regularizer makes its gradient dense."""
        own = getattr(param, "regularizer", None)
        return own is not None and any(own._terms())

    def _is_lazy(self, param: Tensor, group: Group) -> bool:
        return bool(group["lazy_mode"]) and (
            table_of(param) is not None or not self._penalizes_every_row(param, group)
        )

    def _rests_absent_rows(self, param: Tensor, group: Group, has_penalty: bool) -> bool:
        return self._is_lazy(param, group)

    def _update(
        self, param: Tensor, grad: Tensor, rate: float, state: State, group: Group, **shared: Any
    ) -> None:
        _core.adam(
            param,
            grad,
            rate,
            state["moment1"],
            state["moment2"],
            state["beta1_pow_acc"],
            state["beta2_pow_acc"],
            float(group["beta1"]),
            float(group["beta2"]),
            float(group["epsilon"]),
            lazy=self._is_lazy(param, group),
            moment2_max=state.get("moment2_max"),
            **shared,
        )


class AdamW(Adam):
    """Adam that also shrinks each parameter by `learning_rate * weight_decay` of itself.

    `apply_decay_param_fun(name)` chooses the parameters that shrink, and `lr_ratio(parameter)`
    gives a factor on each one's rate.
    """

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-8,
        parameters: Parameters = None,
        weight_decay: Any = 0.01,
        use_lowprecision_moment: bool = False,
        lr_ratio: Callable[[Tensor], float] | None = None,
        apply_decay_param_fun: Callable[[str], bool] | None = None,
        grad_clip: ClipGradBase | None = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        if use_lowprecision_moment:
            raise NotImplementedError("AdamW: umiak does not implement use_lowprecision_moment")
        super().__init__(
            learning_rate,
            beta1,
            beta2,
            epsilon,
            parameters,
            weight_decay,
            grad_clip,
            lazy_mode,
            multi_precision,
            amsgrad=amsgrad,
            name=name,
        )
        self._lr_ratio, self._apply_decay_param_fun = lr_ratio, apply_decay_param_fun
        self._params_name: set[str] = set()  # for subclasses

    def _regularizer(self, weight_decay: Any) -> None:
        if not isinstance(weight_decay, Real | Tensor):
            raise TypeError(
                f"AdamW: weight_decay must be a float or a tensor, got {weight_decay!r}"
            )

    def _update(
        self, param: Tensor, grad: Tensor, rate: float, state: State, group: Group, **shared: Any
    ) -> None:
        if self._lr_ratio is not None:
            rate = rate * self._lr_ratio(param)
        if self._apply_decay_param_fun is None or self._apply_decay_param_fun(param.name):
            shared["weight_decay"] = float(group["weight_decay"])
        super()._update(param, grad, rate, state, group, **shared)
