"""Quasi-Newton minimization of a function of one vector, in eager mode."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from umiak._core import Tensor, as_dtype, linalg, ops
from umiak._graph.mode import in_dynamic_mode
from umiak.incubate.autograd import vjp
from umiak.optimizer._lbfgs import two_loops
from umiak.optimizer._line_search import Trial, strong_wolfe

__all__ = ["minimize_bfgs", "minimize_lbfgs"]


class _Descent:
    """Follows an estimate's directions from line search to line search."""

    def __init__(self, function: Any, position: Tensor, line_search_fn: str, dtype: str) -> None:
        if not in_dynamic_mode() or line_search_fn != "strong_wolfe":
            raise NotImplementedError("minimize: needs eager mode, and 'strong_wolfe'")
        if dtype not in ("float32", "float64") or position.dtype != as_dtype(dtype):
            raise ValueError(f"minimize: needs a position of {dtype}, float32 or float64")
        self.function, self.position, self.calls = function, position.detach().clone(), 0

    def trial(self, direction: Tensor, step: float) -> Trial:
        self.calls += 1
        results: Any = vjp(self.function, self.position + direction * step)
        loss, gradient = (x.detach() for x in results)
        return Trial(step, float(loss), float(gradient.dot(direction)), gradient)

    def run(
        self,
        estimate: "_Dense | _Limited",
        max_iters: int,
        tolerances: tuple[float, float],
        trials: int,
        step: float,
    ) -> tuple[Tensor, ...]:
        here = self.trial(ops.zeros_like(self.position), 0.0)
        has_converged = _largest(here.gradient) <= tolerances[0]
        for _ in range(0 if has_converged else max_iters):
            direction = estimate.direction(here.gradient)
            if has_converged := _largest(direction) <= tolerances[1]:
                break
            start = here._replace(step=0.0, slope=float(here.gradient.dot(direction)))
            finest = tolerances[1] / _largest(direction)
            here = strong_wolfe(partial(self.trial, direction), start, step, finest, trials)
            if not here.step:
                break
            move, change = direction * here.step, here.gradient - start.gradient
            self.position = self.position + move
            if (curvature := float(change.dot(move))) > 0:
                estimate.learn(change, move, 1 / curvature)
            if has_converged := _largest(here.gradient) <= tolerances[0]:
                break
        made = partial(ops.to_tensor, place=self.position.place)
        loss = made(here.loss, self.position.dtype)
        return made([has_converged]), made([self.calls]), self.position, loss, here.gradient


def _largest(vector: Tensor) -> float:
    return float(vector.abs().max())


def _checked(matrix: Tensor) -> Tensor:
    if not ops.allclose(matrix, matrix.t()) or linalg.eigvalsh(matrix).min() <= 0:
        raise ValueError("minimize: the first estimate must be symmetric and positive definite")
    return matrix.detach()


class _Dense:
    def __init__(self, matrix: Tensor) -> None:
        self.matrix = matrix

    def direction(self, gradient: Tensor) -> Tensor:
        return -(self.matrix @ gradient)

    def learn(self, change: Tensor, move: Tensor, inverse: float) -> None:
        shift = move * inverse
        half = self.matrix - ops.outer(shift, change @ self.matrix)
        self.matrix = half - ops.outer(half @ change - move, shift)


class _Limited:
    def __init__(self, first: Tensor | None, size: int) -> None:
        self.first = Tensor.clone if first is None else _checked(first).matmul
        self.moves: deque[tuple[Tensor, Tensor, float]] = deque(maxlen=size)

    def direction(self, gradient: Tensor) -> Tensor:
        return two_loops(gradient, list(self.moves), self.first)

    def learn(self, change: Tensor, move: Tensor, inverse: float) -> None:
        self.moves.append((change, move, inverse))


def minimize_bfgs(
    objective_func: Callable[[Tensor], Tensor],
    initial_position: Tensor,
    max_iters: int = 50,
    tolerance_grad: float = 1e-7,
    tolerance_change: float = 1e-9,
    initial_inverse_hessian_estimate: Tensor | None = None,
    line_search_fn: str = "strong_wolfe",
    max_line_search_iters: int = 50,
    initial_step_length: float = 1.0,
    dtype: str = "float32",
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """Returns whether it converged, the number of calls, the last position, and there the value,
    the gradient and the estimated inverse Hessian."""
    descent = _Descent(objective_func, initial_position, line_search_fn, dtype)
    first = initial_inverse_hessian_estimate
    dense = _Dense(ops.diag(ops.ones_like(descent.position)) if first is None else _checked(first))
    tolerances = tolerance_grad, tolerance_change
    found = descent.run(dense, max_iters, tolerances, max_line_search_iters, initial_step_length)
    return *found, dense.matrix


def minimize_lbfgs(
    objective_func: Callable[[Tensor], Tensor],
    initial_position: Tensor,
    history_size: int = 100,
    max_iters: int = 50,
    tolerance_grad: float = 1e-8,
    tolerance_change: float = 1e-8,
    initial_inverse_hessian_estimate: Tensor | None = None,
    line_search_fn: str = "strong_wolfe",
    max_line_search_iters: int = 50,
    initial_step_length: float = 1.0,
    dtype: str = "float32",
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """Returns all of `minimize_bfgs` but the matrix, as it keeps only `history_size` moves."""
    descent = _Descent(objective_func, initial_position, line_search_fn, dtype)
    limited = _Limited(initial_inverse_hessian_estimate, history_size)
    tolerances = tolerance_grad, tolerance_change
    return descent.run(limited, max_iters, tolerances, max_line_search_iters, initial_step_length)
