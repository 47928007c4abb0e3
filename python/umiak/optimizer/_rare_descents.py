"""Descents that scale, average or take the sign of the gradient."""

from collections.abc import Sequence
from typing import Any

from umiak._core import DataType, Tensor, ops
from umiak._parameters.initializer import Shape
from umiak._parameters.optimizer_state import State
from umiak._parameters.parameter import table_of
from umiak._runtime.arguments import require_count
from umiak.nn.clip import ClipGradBase
from umiak.optimizer._composed import ComposedOptimizer, average_in, like, store
from umiak.optimizer._optimizer import Decay, Group, Parameters, Rate
from umiak.optimizer.lr import LRScheduler


class Adadelta(ComposedOptimizer):
    """Scales the gradient by the running root mean square of the steps over that of itself."""

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        epsilon: float = 1e-6,
        rho: float = 0.95,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(
            learning_rate, parameters, weight_decay, grad_clip, name, epsilon=epsilon, rho=rho
        )

    def _check(self, group: Group) -> None:
        self._require(group, ["epsilon", "rho"])

    def _slots(self, group: Group) -> dict[str, float]:
        return {"_avg_squared_grad": 0.0, "_avg_squared_update": 0.0}

    def _descent(
        self, param: Tensor, weights: Tensor, grad: Tensor, rate: Any, state: State, group: Group
    ) -> Tensor:
        rho, epsilon, updates = group["rho"], group["epsilon"], state["_avg_squared_update"]
        squares = average_in(state["_avg_squared_grad"], grad.square(), rho)
        update = ops.sqrt((updates + epsilon) / (squares + epsilon)) * grad
        average_in(updates, update.square(), rho)
        return ops.multiply(update, rate)


class ASGD(ComposedOptimizer):
    """Steps against the mean of the last `batch_num` gradients, all of which it keeps."""

    _SCALAR_SLOTS = ("m",)

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        batch_num: int = 1,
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
            batch_num=batch_num,
            multi_precision=multi_precision,
        )

    def _check(self, group: Group) -> None:
        require_count("ASGD", "batch_num", group["batch_num"], error=ValueError)
        if any(map(table_of, group["params"])):
            raise NotImplementedError("ASGD: cannot keep the past gradients of a HashEmbedding")

    def _slots(self, group: Group) -> dict[str, float]:
        """The sum of the kept gradients, those gradients, and the number of steps."""
        return {"d": 0.0, "y": 0.0, "m": 0}

    def _slot_spec(
        self, slot: str, shape: Shape, dtype: DataType, group: Group
    ) -> tuple[Shape, DataType]:
        if slot == "m":
            return [1], DataType.INT64
        return [group["batch_num"], *shape] if slot == "y" else shape, dtype

    def _descent(
        self, param: Tensor, weights: Tensor, grad: Tensor, rate: Any, state: State, group: Group
    ) -> Tensor:
        kept, oldest = state["y"], state["m"] % group["batch_num"]
        total = store(state["d"], state["d"] - ops.gather(kept, oldest).squeeze(0) + grad)
        ops.scatter_(kept, oldest, grad.unsqueeze(0))
        count = store(state["m"], state["m"] + 1).clip(max=group["batch_num"])
        return ops.multiply(total / like(count, total), rate)


class Rprop(ComposedOptimizer):
    """Steps each element against its gradient's sign, by a size that starts at `learning_rate`.

    That size is multiplied by the first of `etas` when the sign turns, and by the second when it
    stays, within `learning_rate_range`.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        learning_rate_range: Sequence[float] = (1e-5, 50),
        parameters: Parameters = None,
        etas: Sequence[float] = (0.5, 1.2),
        grad_clip: ClipGradBase | None = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            learning_rate,
            parameters,
            None,
            grad_clip,
            name,
            learning_rate_range=learning_rate_range,
            etas=etas,
            multi_precision=multi_precision,
        )

    def _check(self, group: Group) -> None:
        if isinstance(self._learning_rate, LRScheduler):
            raise TypeError("Rprop: adapts its own rates, and takes no scheduler")
        (least, most), (shrink, grow) = group["learning_rate_range"], group["etas"]
        if not 0 < least <= self.get_lr() <= most:
            raise ValueError(f"Rprop: needs 0 < {least} <= learning_rate <= {most}")
        if not 0 < shrink < 1 < grow:
            raise ValueError(f"Rprop: etas must lie in (0, 1) and above 1, got {group['etas']}")

    def _slots(self, group: Group) -> dict[str, float]:
        """The last gradient, and the step sizes, which are 0 until the first step."""
        return {"prevs": 0.0, "learning_rates": 0.0}

    def _descent(
        self, param: Tensor, weights: Tensor, grad: Tensor, rate: Any, state: State, group: Group
    ) -> Tensor:
        (shrink, grow), sizes = group["etas"], state["learning_rates"]
        agreement = grad.sign() * state["prevs"].sign()
        last = ops.where(sizes > 0, sizes, ops.multiply(ops.ones_like(sizes), rate))
        adapted = ops.where(
            agreement > 0, last * grow, ops.where(agreement < 0, last * shrink, last)
        )
        grad = store(state["prevs"], ops.where(agreement < 0, 0, grad))
        return grad.sign() * store(sizes, adapted.clip(*group["learning_rate_range"]))
