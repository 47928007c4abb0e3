"""Adam's relatives."""

import math
from collections.abc import Callable
from typing import Any

from umiak._core import DataType, Tensor, linalg, ops
from umiak._parameters.optimizer_state import MASTER, State, key_of
from umiak._parameters.parameter import table_of
from umiak.nn.clip import ClipGradBase
from umiak.optimizer._composed import ComposedOptimizer, average_in, like, store
from umiak.optimizer._optimizer import Decay, Group, Parameters, Rate

# Of float32. A power below it has underflowed, and gives only a lower bound on its exponent.
_LEAST_NORMAL = 2.0**-126


class _TwoBetas(ComposedOptimizer):
    def _check(self, group: Group) -> None:
        self._require(group, ["beta1", "beta2"], below=1)
        self._require(group, ["epsilon"])


def _moments(grad: Tensor, state: State, group: Group) -> tuple[Tensor, Tensor]:
    return (
        average_in(state["moment1"], grad, group["beta1"]),
        average_in(state["moment2"], grad.square(), group["beta2"]),
    )


def _unbiased(moment: Tensor, power: Tensor, beta: float) -> Tensor:
    """Also advances the power of beta to that of the next step."""
    moment = moment / like(1 - power, moment)
    store(power, power * float(beta))
    return moment


class Adamax(_TwoBetas):
    """Adam with a decaying maximum of the gradient's size in place of its root mean square."""

    _SCALAR_SLOTS = ("beta1_pow_acc",)

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-8,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        settings = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, **settings)

    def _slots(self, group: Group) -> dict[str, float]:
        return {"moment": 0.0, "inf_norm": 0.0, "beta1_pow_acc": float(group["beta1"])}

    def _descent(
        self, param: Tensor, weights: Tensor, grad: Tensor, rate: Any, state: State, group: Group
    ) -> Tensor:
        mean = average_in(state["moment"], grad, group["beta1"])
        decayed = state["inf_norm"] * float(group["beta2"]) + float(group["epsilon"])
        peak = store(state["inf_norm"], ops.maximum(grad.abs(), decayed))
        return ops.multiply(_unbiased(mean, state["beta1_pow_acc"], group["beta1"]) / peak, rate)


class Lamb(_TwoBetas):
    """Adam with decoupled decay, whose step is scaled to the norm of each parameter.

    A parameter without decay, as `exclude_from_weight_decay_fn(parameter)` may ask, is scaled so
    only with `always_adapt`.
    """

    _SCALAR_SLOTS = ("beta1_pow_acc", "beta2_pow_acc")

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        lamb_weight_decay: float = 0.01,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float | Tensor = 1e-6,
        parameters: Parameters = None,
        grad_clip: ClipGradBase | None = None,
        exclude_from_weight_decay_fn: Callable[[Tensor], bool] | None = None,
        multi_precision: bool = False,
        always_adapt: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            learning_rate,
            parameters,
            None,
            grad_clip,
            name,
            lamb_weight_decay=lamb_weight_decay,
            beta1=beta1,
            beta2=beta2,
            epsilon=epsilon,
            exclude_from_weight_decay_fn=exclude_from_weight_decay_fn,
            multi_precision=multi_precision,
            always_adapt=always_adapt,
        )

    def _slots(self, group: Group) -> dict[str, float]:
        powers = {f"{beta}_pow_acc": float(group[beta]) for beta in ("beta1", "beta2")}
        return {"moment1": 0.0, "moment2": 0.0, **powers}

    def _descent(
        self, param: Tensor, weights: Tensor, grad: Tensor, rate: Any, state: State, group: Group
    ) -> Tensor:
        mean, square = _moments(grad, state, group)
        mean = _unbiased(mean, state["beta1_pow_acc"], group["beta1"])
        square = _unbiased(square, state["beta2_pow_acc"], group["beta2"])
        is_excluded = group["exclude_from_weight_decay_fn"]
        decay = 0.0 if is_excluded and is_excluded(param) else float(group["lamb_weight_decay"])
        update = mean / (square.sqrt() + float(group["epsilon"])) + weights * decay
        if decay > 0 or group["always_adapt"]:
            size, length = linalg.vector_norm(weights), linalg.vector_norm(update)
            update = update * ops.where((size > 0) & (length > 0), size / length, 1)
        return ops.multiply(update, rate)


class _Counting(_TwoBetas):
    """Counts its steps, where Paddle has only powers, which underflow.

    Paddle's checkpoints repeat each such number over the parameter's shape.
    """

    def _bases(self, group: Group) -> dict[str, float]:
        """Returns the slots that hold a number to the power of the steps, with that number."""
        raise NotImplementedError

    def _slots(self, group: Group) -> dict[str, float]:
        numbers = dict.fromkeys(self._SCALAR_SLOTS, 1.0)
        return {"moment1": 0.0, "moment2": 0.0, **numbers, "step": 0.0}

    def _count(self, state: State, group: Group) -> tuple[Tensor, State]:
        """Returns the number of this step and the powers for it, in float64."""
        step = store(state["step"], state["step"] + 1).astype(DataType.FLOAT64)
        bases = self._bases(group).items()
        return step, {slot: store(state[slot], base**step) for slot, base in bases}

    def state_dict(self) -> dict[str, Any]:
        """Returns the state under Paddle's keys and in its shapes, and the scheduler's state."""
        flat = super().state_dict()
        for param, state in self._states.items():
            if not (state["step"]._is_symbol() or table_of(param)):
                for slot in set(self._SCALAR_SLOTS) - {"step"}:
                    spread = state[slot].reshape([]).expand(param.shape)
                    flat[key_of(param, slot, MASTER in state)] = spread
        return flat

    def _new_state(
        self, param: Tensor, group: Group, saved: State, like: Tensor | None = None
    ) -> State:
        numbers = {slot: saved[slot] for slot in self._SCALAR_SLOTS if slot in saved}
        numbers = {s: x.flatten()[:1] if x.size else ops.ones([1]) for s, x in numbers.items()}
        if numbers and "step" not in numbers:
            steps = [
                round(math.log(max(float(numbers[slot]), _LEAST_NORMAL), base))
                for slot, base in self._bases(group).items()
                if base > 0 and slot in numbers
            ]
            numbers["step"] = ops.to_tensor([float(max(steps, default=1))])
        return super()._new_state(param, group, saved | numbers, like)


class NAdam(_Counting):
    """Adam with Nesterov's momentum, which rises towards `beta1` as fast as `momentum_decay`."""

    _SCALAR_SLOTS = ("momentum_decay_pow", "beta2_pow", "mu_product", "step")
    _BASE = 0.96

    def __init__(
        self,
        learning_rate: Rate = 0.002,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float = 1e-8,
        momentum_decay: float = 0.004,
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
            beta1=beta1,
            beta2=beta2,
            epsilon=epsilon,
            momentum_decay=momentum_decay,
        )

    def _check(self, group: Group) -> None:
        super()._check(group)
        self._require(group, ["momentum_decay"])

    def _bases(self, group: Group) -> dict[str, float]:
        return {"momentum_decay_pow": self._BASE, "beta2_pow": float(group["beta2"])}

    def _descent(
        self, param: Tensor, weights: Tensor, grad: Tensor, rate: Any, state: State, group: Group
    ) -> Tensor:
        step, powers = self._count(state, group)
        mu, next_mu = (
            float(group["beta1"]) * (1 - 0.5 * self._BASE ** (time * group["momentum_decay"]))
            for time in (step, step + 1)
        )
        product = store(state["mu_product"], state["mu_product"] * mu)
        mean, square = _moments(grad, state, group)
        ahead = mean * like(next_mu / (1 - product * next_mu), grad)
        ahead = ahead + grad * like((1 - mu) / (1 - product), grad)
        scale = ops.sqrt(square / like(1 - powers["beta2_pow"], grad)) + float(group["epsilon"])
        return ops.multiply(ahead / scale, rate)


class RAdam(_Counting):
    """Adam that steps by momentum alone at first, and then damps the scale while that is noisy."""

    _SCALAR_SLOTS = ("beta1_pow", "beta2_pow", "rho", "step")

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float | Tensor = 0.9,
        beta2: float | Tensor = 0.999,
        epsilon: float = 1e-8,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        settings = {"beta1": beta1, "beta2": beta2, "epsilon": epsilon}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, **settings)

    def _bases(self, group: Group) -> dict[str, float]:
        return {f"{beta}_pow": float(group[beta]) for beta in ("beta1", "beta2")}

    def _descent(
        self, param: Tensor, weights: Tensor, grad: Tensor, rate: Any, state: State, group: Group
    ) -> Tensor:
        step, powers = self._count(state, group)
        mean, square = _moments(grad, state, group)
        # How many steps the second moment is a mean of: in the end, and now.
        most, bias = 2 / (1 - float(group["beta2"])) - 1, 1 - powers["beta2_pow"]
        span = most - 2 * store(state["rho"], step * powers["beta2_pow"] / bias)
        long = span.clip(5)  # A shorter one is not used, and would make a NaN.
        damping = ops.sqrt(
            bias * (long - 4) * (long - 2) * most / abs((most - 4) * (most - 2) * long)
        )
        scale = like(damping, grad) / (square.sqrt() + float(group["epsilon"]))
        scale = ops.where(span.reshape([]) > 5, scale, 1)
        return ops.multiply(mean / like(1 - powers["beta1_pow"], grad) * scale, rate)
