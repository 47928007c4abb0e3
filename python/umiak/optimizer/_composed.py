"""The base of the optimizers whose update is a few ops, and no kernel of its own."""

from typing import Any

from umiak._core import DataType, Tensor, ops
from umiak._parameters.optimizer_state import State
from umiak._parameters.parameter import HALVES
from umiak._runtime.grad_mode import no_grad
from umiak._runtime.precision import Precision, use_precision
from umiak.optimizer._optimizer import Group, Optimizer, penalized


class ComposedOptimizer(Optimizer):
    """A subclass defines `_slots` and `_descent`. A sparse gradient counts as its dense form."""

    def _descent(
        self, param: Tensor, weights: Tensor, grad: Tensor, rate: Any, state: State, group: Group
    ) -> Tensor:
        """Advances the state, and returns what to subtract from the parameter's precise weights."""
        raise NotImplementedError(f"{type(self).__name__} does not define an update")

    def _update(
        self, param: Tensor, grad: Tensor, rate: float, state: State, group: Group, **shared: Any
    ) -> None:
        master = shared.get("master")
        dtype = DataType.FLOAT32 if param.dtype in HALVES else param.dtype
        with no_grad(), use_precision(Precision()):
            for slot, tensor in state.items():  # State follows a parameter that has moved.
                stays = slot in self._SCALAR_SLOTS or tensor._is_symbol()
                if not stays and tensor.place != param.place:
                    tensor.data = tensor.to(param.place)
            weights = (param if master is None else master).astype(dtype)
            grad = penalized(grad, weights, shared.get("l1", 0), shared.get("l2", 0))
            weights = weights - self._descent(param, weights, grad, rate, state, group)
            if master is not None:
                store(master, weights)
            store(param, weights)


def store(target: Tensor, value: Tensor) -> Tensor:
    """Overwrites a parameter or its state, and returns the value."""
    ops.assign(value.astype(target.dtype), target)
    return value


def average_in(mean: Tensor, value: Tensor, decay: float) -> Tensor:
    """Moves a running mean towards `value`, and returns it."""
    return store(mean, mean * float(decay) + value * (1 - float(decay)))


def like(number: Tensor, tensor: Tensor) -> Tensor:
    """Returns a tensor of one element as a factor that leaves the other's shape and dtype alone."""
    return number.reshape([]).astype(tensor.dtype)
