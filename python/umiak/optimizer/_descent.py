"""Gradient descent, plain and with momentum or a running scale."""

from typing import Any

from umiak import _core
from umiak._core import DataType, Tensor
from umiak._parameters.initializer import Shape
from umiak._parameters.optimizer_state import State
from umiak.nn.clip import ClipGradBase
from umiak.optimizer._optimizer import Decay, Group, Optimizer, Parameters, Rate


class SGD(Optimizer):
    """Steps against the gradient. `multi_precision` keeps float32 copies of half parameters."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            learning_rate,
            parameters,
            weight_decay,
            grad_clip,
            name,
            multi_precision=multi_precision,
        )

    def _rests_absent_rows(self, param: Tensor, group: Group, has_penalty: bool) -> bool:
        return not has_penalty

    def _update(
        self, param: Tensor, grad: Tensor, rate: float, state: State, group: Group, **shared: Any
    ) -> None:
        _core.sgd(param, grad, rate, **shared)


class Momentum(Optimizer):
    """Steps against a decaying sum of gradients.

    `use_multi_tensor` tunes Paddle's internals and has no effect on the result.
    """

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        momentum: float = 0.9,
        parameters: Parameters = None,
        use_nesterov: bool = False,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        rescale_grad: float = 1.0,
        use_multi_tensor: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            learning_rate,
            parameters,
            weight_decay,
            grad_clip,
            name,
            momentum=momentum,
            use_nesterov=use_nesterov,
            multi_precision=multi_precision,
            rescale_grad=rescale_grad,
        )

    def _check(self, group: Group) -> None:
        self._require(group, ["momentum"])

    def _slots(self, group: Group) -> dict[str, float]:
        return {"velocity": 0.0}

    def _update(
        self, param: Tensor, grad: Tensor, rate: float, state: State, group: Group, **shared: Any
    ) -> None:
        if group["rescale_grad"] != 1:
            shared["grad_scale"] = group["rescale_grad"]
        _core.momentum(
            param, grad, rate, state["velocity"], group["momentum"], group["use_nesterov"], **shared
        )


class Adagrad(Optimizer):
    """Divides each element's step by the root of the sum of its squared gradients."""

    def __init__(
        self,
        learning_rate: Rate,
        epsilon: float = 1e-6,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        super().__init__(
            learning_rate,
            parameters,
            weight_decay,
            grad_clip,
            name,
            epsilon=epsilon,
            initial_accumulator_value=initial_accumulator_value,
        )

    def _check(self, group: Group) -> None:
        self._require(group, ["epsilon", "initial_accumulator_value"])

    def _slots(self, group: Group) -> dict[str, float]:
        return {"moment": group["initial_accumulator_value"]}

    def _rests_absent_rows(self, param: Tensor, group: Group, has_penalty: bool) -> bool:
        return not has_penalty

    def _update(
        self, param: Tensor, grad: Tensor, rate: float, state: State, group: Group, **shared: Any
    ) -> None:
        _core.adagrad(param, grad, rate, state["moment"], group["epsilon"], **shared)


class RowWiseAdagrad(Adagrad):
    """Adagrad with one number of state for each row of a matrix: the sum of the means of its
    squared gradients. A sparse step touches only the gradient's rows, weight decay included."""

    def _slot_spec(
        self, slot: str, shape: Shape, dtype: DataType, group: Group
    ) -> tuple[Shape, DataType]:
        if len(shape) != 2:
            raise ValueError(f"RowWiseAdagrad: trains only matrices, got shape {list(shape)}")
        return [shape[0], 1], dtype

    def _rests_absent_rows(self, param: Tensor, group: Group, has_penalty: bool) -> bool:
        return True

    def _update(
        self, param: Tensor, grad: Tensor, rate: float, state: State, group: Group, **shared: Any
    ) -> None:
        _core.row_wise_adagrad(param, grad, rate, state["moment"], group["epsilon"], **shared)


class RMSProp(Optimizer):
    """Divides each element's step by a running root mean square, or deviation if `centered`."""

    def __init__(
        self,
        learning_rate: Rate,
        rho: float = 0.95,
        epsilon: float = 1e-6,
        momentum: float = 0.0,
        centered: bool = False,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            learning_rate,
            parameters,
            weight_decay,
            grad_clip,
            name,
            rho=rho,
            epsilon=epsilon,
            momentum=momentum,
            centered=centered,
        )

    def _check(self, group: Group) -> None:
        self._require(group, ["rho", "epsilon", "momentum"])

    def _slots(self, group: Group) -> dict[str, float]:
        # Paddle's checkpoints hold mean_grad whether or not it is used.
        return {"momentum": 0.0, "mean_square": 0.0, "mean_grad": 0.0}

    def _update(
        self, param: Tensor, grad: Tensor, rate: float, state: State, group: Group, **shared: Any
    ) -> None:
        _core.rmsprop(
            param,
            grad,
            rate,
            state["mean_square"],
            state["momentum"],
            state["mean_grad"] if group["centered"] else None,
            group["rho"],
            group["epsilon"],
            group["momentum"],
            **shared,
        )
