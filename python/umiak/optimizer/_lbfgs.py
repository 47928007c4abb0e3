"""The limited-memory BFGS method, which treats all parameters as one vector."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn

from umiak._core import DataType, Tensor, ops
from umiak._runtime.grad_mode import enable_grad, no_grad
from umiak.nn.clip import ClipGradBase
from umiak.optimizer._line_search import Trial, strong_wolfe
from umiak.optimizer._optimizer import Decay, Group, Optimizer, Parameters, Rate

# A move that shows less curvature than this would make the estimate indefinite, or nearly so.
LEAST_CURVATURE = 1e-10


def two_loops(
    gradient: Tensor, moves: list[tuple[Tensor, Tensor, float]], first: Callable[[Tensor], Tensor]
) -> Tensor:
    """Returns minus the gradient times an inverse Hessian: `first`, as those moves correct it."""
    direction, shares = -gradient, []
    for change, move, inverse in reversed(moves):
        shares.append(move.dot(direction) * inverse)
        direction = direction - change * shares[-1]
    direction = first(direction)
    for change, move, inverse in moves:
        direction = direction + move * (shares.pop() - change.dot(direction) * inverse)
    return direction


@dataclass
class _Memory:
    """What one step leaves for the next, under the keys of Paddle's `state_dict`."""

    # The last direction, how far it was followed, and the objective where it began.
    d: Tensor
    alpha: float
    prev_flat_grad: Tensor
    prev_loss: float
    func_evals: int = 0
    n_iter: int = 0
    # For each remembered move: the change of the gradient, the move, and 1 over their product.
    old_yk: list[Tensor] = field(default_factory=list)
    old_sk: list[Tensor] = field(default_factory=list)
    ro: list[float] = field(default_factory=list)
    # The scale of the inverse Hessian that those moves correct.
    H_diag: float = 1.0

    def remember(self, gradient: Tensor, rates: Tensor, most: int) -> None:
        """Adds the last move, which ended at that gradient."""
        change, move = gradient - self.prev_flat_grad, self.d * self.alpha
        curvature = float(change.dot(move))
        if curvature > LEAST_CURVATURE:
            self.old_yk.append(change)
            self.old_sk.append(move)
            self.ro.append(1 / curvature)
            self.H_diag = curvature / float(change.dot(change * rates))
        for history in self.old_yk, self.old_sk, self.ro:
            del history[: max(0, len(history) - most)]

    def direction(self, gradient: Tensor, rates: Tensor) -> Tensor:
        """Returns minus the gradient times the estimated inverse Hessian."""
        moves = list(zip(self.old_yk, self.old_sk, self.ro, strict=True))
        return two_loops(gradient, moves, (rates * self.H_diag).multiply)


class _Objective:
    """A closure as a function of one vector, with each parameter's decay added to it."""

    def __init__(self, closure: Callable[[], Any], groups: list[Group]) -> None:
        self._closure, self._groups = closure, groups
        members = [(p, group) for group in groups for p in group["params"]]
        self._params = [p for p, _ in members]
        is_wide = any(p.dtype == DataType.FLOAT64 for p in self._params)
        self._dtype = DataType.FLOAT64 if is_wide else DataType.FLOAT32
        self._decays = {
            p: decay._terms()
            for p, group in members
            if (decay := getattr(p, "regularizer", None) or group["regularizer"])
        }
        self.evaluations = 0
        self.position = self._joined(self._params)
        factors = [_factor_of(p, group) for p, group in members]
        self.rates = self._joined(
            [ops.full_like(p, f, self._dtype) for p, f in zip(self._params, factors, strict=True)]
        )

    def _joined(self, tensors: list[Tensor]) -> Tensor:
        return ops.concat([x.flatten().astype(self._dtype) for x in tensors])

    def move_to(self, position: Tensor) -> None:
        start = 0
        for p in self._params:
            size = math.prod(p.shape)
            if not p.stop_gradient:
                ops.assign(position[start : start + size].reshape(p.shape).astype(p.dtype), p)
            start += size
        self.position = position

    def evaluate(self) -> tuple[Any, float, Tensor]:
        """Returns what the closure does, and the loss and the gradient where the parameters are."""
        with enable_grad():
            result = self._closure()
        if result is None:
            raise TypeError("LBFGS: the closure must return the loss")
        self.evaluations += 1
        loss = float(result)
        gradients: dict[Tensor, Tensor] = {}
        for group in self._groups:
            trained = [p for p in group["params"] if not p.stop_gradient]
            pairs = [(p, _dense(grad)) for p in trained if (grad := p.grad) is not None]
            gradients.update(group["grad_clip"](pairs) if group["grad_clip"] else pairs)
        for p, (l1, l2) in self._decays.items():
            if p in gradients:
                x = p.astype(self._dtype)
                loss += float((l1 * x.abs() + l2 / 2 * x.square()).sum())
                gradients[p] = gradients[p].astype(self._dtype) + l1 * x.sign() + l2 * x
        parts = [gradients[p] if p in gradients else ops.zeros_like(p) for p in self._params]
        return result, loss, self._joined(parts)

    def search(self, start: Trial, direction: Tensor, step: float, tolerance: float) -> Trial:
        """Moves to the trial that a line search chooses, and returns that."""
        origin = self.position

        def evaluate(step: float) -> Trial:
            self.move_to(origin + direction * step)
            _, loss, gradient = self.evaluate()
            return Trial(step, loss, float(gradient.dot(direction)), gradient)

        chosen = start
        try:
            chosen = strong_wolfe(evaluate, start, step, tolerance / _largest(direction))
        finally:
            # A closure that raises leaves the parameters where they were, not at some trial.
            self.move_to(origin + direction * chosen.step if chosen.step else origin)
        return chosen


def _factor_of(param: Tensor, group: Group) -> float:
    own = getattr(param, "optimize_attr", {}).get("learning_rate", 1.0)
    return 0.0 if param.stop_gradient else float(group.get("learning_rate", own))


def _dense(grad: Tensor) -> Tensor:
    return grad.to_dense() if grad.is_selected_rows() else grad


def _largest(vector: Tensor) -> float:
    return float(vector.abs().max())


class LBFGS(Optimizer):
    """A quasi-Newton method that estimates curvature from its last `history_size` moves.

    A step makes up to `max_iter` moves. It stops early after `max_eval` evaluations, by default a
    quarter more than `max_iter`, or when the gradient or the progress is within its tolerance.
    Each move is `learning_rate` times the estimated Newton step, unless `line_search_fn` is
    "strong_wolfe", which searches from there. A parameter's own rate scales the first estimate.
    """

    def __init__(
        self,
        learning_rate: Rate = 1.0,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
        parameters: Parameters = None,
        weight_decay: Decay = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        if line_search_fn not in (None, "strong_wolfe"):
            raise ValueError(
                f"LBFGS: line_search_fn must be None or 'strong_wolfe', got {line_search_fn!r}"
            )
        if history_size < 0:
            raise ValueError(f"LBFGS: history_size must not be negative, got {history_size}")
        self.max_iter = max_iter
        self.max_eval = max_iter * 5 // 4 if max_eval is None else max_eval
        self.tolerance_grad, self.tolerance_change = tolerance_grad, tolerance_change
        self.history_size, self.line_search_fn = history_size, line_search_fn
        self._memory: _Memory | None = None
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name)

    def _check(self, group: Group) -> None:
        if group["grad_clip"] is not None and self.line_search_fn is not None:
            raise ValueError("LBFGS: a line search needs true gradients, and so takes no grad_clip")
        for p in group["params"]:
            if not p.is_floating_point():
                raise TypeError(f"LBFGS: parameters must be floating, got {p.dtype}")

    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        """Makes one step, and returns the loss before it.

        `closure` clears the gradients, computes the loss, calls its `backward` and returns it.
        """
        with no_grad():
            objective = _Objective(closure, self._param_groups)
            result, loss, gradient = objective.evaluate()
            if self._memory is None or self._memory.d.shape != gradient.shape:
                self._memory = _Memory(ops.zeros_like(gradient), 0.0, gradient, loss)
            self._descend(objective, self._memory, loss, gradient)
            self._memory.func_evals += objective.evaluations
        return result

    def _descend(
        self, objective: _Objective, memory: _Memory, loss: float, gradient: Tensor
    ) -> None:
        for moves in range(1, self.max_iter + 1):
            if _largest(gradient) <= self.tolerance_grad:
                return
            memory.remember(gradient, objective.rates, self.history_size)
            direction = memory.direction(gradient, objective.rates)
            memory.d, memory.alpha = direction, 0.0
            memory.prev_flat_grad, memory.prev_loss = gradient, loss
            memory.n_iter += 1
            slope = float(gradient.dot(direction))
            if slope > -self.tolerance_change:
                return
            step = self.get_lr()
            if memory.n_iter == 1:  # Nothing is known yet of the problem's scale.
                step /= max(1.0, float(gradient.abs().sum()))
            if self.line_search_fn is None:
                objective.move_to(objective.position + direction * step)
                memory.alpha = step
                if moves < self.max_iter:
                    _, loss, gradient = objective.evaluate()
            else:
                start = Trial(0.0, loss, slope, gradient)
                found = objective.search(start, direction, step, self.tolerance_change)
                memory.alpha, loss, gradient = found.step, found.loss, found.gradient
            if (
                objective.evaluations >= self.max_eval
                or _largest(direction) * memory.alpha <= self.tolerance_change
                or abs(loss - memory.prev_loss) < self.tolerance_change
            ):
                return

    def minimize(self, *arguments: Any, **keywords: Any) -> NoReturn:
        """Raises, since a step needs to compute the loss again and again."""
        raise NotImplementedError("LBFGS: has no minimize; call step with a closure")

    def state_dict(self) -> dict[str, Any]:
        """Returns the remembered moves under "state", as Paddle does, and the scheduler's state."""
        state = {} if self._memory is None else dict(vars(self._memory))
        if state:
            for key in "alpha", "H_diag":
                state[key] = ops.to_tensor(state[key], DataType.FLOAT64)
            state["ro"] = [ops.to_tensor(x, DataType.FLOAT64) for x in state["ro"]]
            state["old_yk"], state["old_sk"] = list(state["old_yk"]), list(state["old_sk"])
        return {"state": state} | self._schedule_state()

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Resumes from a copy of a `state_dict`."""
        if "state" not in state_dict:
            raise ValueError("set_state_dict: a state of LBFGS has the key 'state'")
        state = state_dict["state"]
        memory = self._memory_from(state) if "d" in state else None
        self._resume_schedule(state_dict)
        self._memory = memory

    def _memory_from(self, state: Mapping[str, Any]) -> _Memory:
        with no_grad():
            like = _Objective(lambda: None, self._param_groups).position

        def vector(saved: Any) -> Tensor:
            if list(saved.shape) != list(like.shape):
                raise ValueError(
                    f"set_state_dict: the parameters have {like.shape[0]} elements, but the state "
                    f"is for shape {list(saved.shape)}"
                )
            return ops.to_tensor(saved, like.dtype, like.place)

        return _Memory(
            d=vector(state["d"]),
            alpha=float(state["alpha"]),
            prev_flat_grad=vector(state["prev_flat_grad"]),
            prev_loss=float(state["prev_loss"]),
            func_evals=int(state["func_evals"]),
            n_iter=int(state["n_iter"]),
            old_yk=[vector(x) for x in state["old_yk"]],
            old_sk=[vector(x) for x in state["old_sk"]],
            ro=[float(x) for x in state["ro"]],
            H_diag=float(state["H_diag"]),
        )
