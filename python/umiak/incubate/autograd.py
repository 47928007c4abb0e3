"""Derivatives of functions, where `umiak.autograd` takes tensors that are already computed."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from umiak import _paths
from umiak._core import Tensor, ops
from umiak._graph.backward import gradients as gradients_in_program
from umiak._runtime.grad_mode import enable_grad
from umiak.autograd import _jacobian
from umiak.autograd._jacobian import pull_back

__all__ = [
    "Hessian",
    "Jacobian",
    "disable_prim",
    "enable_prim",
    "forward_grad",
    "grad",
    "jvp",
    "vjp",
]

Tensors: TypeAlias = Tensor | Sequence[Tensor]
Function: TypeAlias = Callable[..., Tensors]


def _listed(function: str, name: str, tensors: Tensors) -> list[Tensor]:
    listed = list(tensors) if isinstance(tensors, Sequence) else [tensors]
    for x in listed:
        if not isinstance(x, Tensor):
            raise TypeError(f"{function}: {name} must be tensors, got {type(x).__name__}")
    return listed


def _like(model: Tensors, tensors: list[Tensor]) -> Tensors:
    return tuple(tensors) if isinstance(model, Sequence) else tensors[0]


def _variable(x: Tensor) -> Tensor:
    """Returns a tensor whose gradient counts only its own uses, and flows on to `x`."""
    own = x.clone()
    own.stop_gradient = False
    return own


def _call(function: str, func: Function, xs: Tensors) -> tuple[list[Tensor], Tensors]:
    with enable_grad():
        inputs = [_variable(x) for x in _listed(function, "xs", xs)]
        return inputs, func(*inputs)


def _vectors(function: str, v: Tensors | None, models: list[Tensor]) -> list[Tensor]:
    if v is None:
        return [ops.ones_like(x) for x in models]
    vectors = _listed(function, "v", v)
    wanted, got = ([list(x.shape) for x in tensors] for tensors in (models, vectors))
    if wanted != got:
        raise ValueError(f"{function}: v must have the shapes {wanted}, got {got}")
    return vectors


def vjp(func: Function, xs: Tensors, v: Tensors | None = None) -> tuple[Tensors, Tensors]:
    """Returns `func(*xs)`, and the gradient for `xs` when that of the result is `v` or ones."""
    inputs, ys = _call("vjp", func, xs)
    outputs = _listed("vjp", "the results", ys)
    return ys, _like(xs, pull_back(outputs, inputs, _vectors("vjp", v, outputs)))


def jvp(func: Function, xs: Tensors, v: Tensors | None = None) -> tuple[Tensors, Tensors]:
    """Returns `func(*xs)`, and its rate of change as `xs` move along `v` or ones."""
    inputs, ys = _call("jvp", func, xs)
    outputs = _listed("jvp", "the results", ys)
    tangents = _vectors("jvp", v, inputs)
    # A gradient is linear in its seed, so its own gradient by that seed is the forward derivative.
    with enable_grad():
        seeds = [_variable(ops.ones_like(y)) for y in outputs]
        gradients = pull_back(outputs, inputs, seeds)
    return ys, _like(ys, pull_back(gradients, seeds, tangents))


def enable_prim() -> None:
    """Has no effect. Paddle needs it for gradients of high order, which umiak always has."""


def disable_prim() -> None:
    """Has no effect either."""


def _appended(outputs: list[Tensor], inputs: list[Tensor], seeds: Any) -> list[Tensor]:
    found = gradients_in_program(outputs, inputs, seeds)
    return [ops.zeros_like(x) if y is None else y for x, y in zip(inputs, found, strict=True)]


def grad(outputs: Tensors, inputs: Tensors, grad_outputs: Tensors | None = None) -> Tensors:
    """Returns a program's gradient for `inputs` when that of `outputs` is given, or ones."""
    ys, xs = _listed("grad", "outputs", outputs), _listed("grad", "inputs", inputs)
    return _like(inputs, _appended(ys, xs, _vectors("grad", grad_outputs, ys)))


def forward_grad(outputs: Tensors, inputs: Tensors, grad_inputs: Tensors | None = None) -> Tensors:
    """Returns the rate of change of a program's `outputs` as `inputs` move along those, or ones."""
    ys, xs = _listed("forward_grad", "outputs", outputs), _listed("forward_grad", "inputs", inputs)
    seeds = [_variable(ops.ones_like(y)) for y in ys]
    tangents = _vectors("forward_grad", grad_inputs, xs)
    return _like(outputs, _appended(_appended(ys, xs, seeds), seeds, tangents))


def _flat_call(function: str, func: Function, xs: Tensors, is_batched: bool) -> list[Tensor]:
    """Returns all outputs as one vector and all inputs as another, or such a row a sample."""

    def joined(tensors: list[Tensor]) -> Tensor:
        shapes = [[*x.shape[:is_batched], math.prod(x.shape[is_batched:])] for x in tensors]
        return ops.concat([x.reshape(s) for x, s in zip(tensors, shapes, strict=True)], -1)

    inputs = _listed(function, "xs", xs)
    with enable_grad():
        flat = _variable(joined(inputs))
        parts = ops.split(flat, [math.prod(x.shape[is_batched:]) for x in inputs], -1)
        ys = func(*(p.reshape(x.shape).astype(x.dtype) for p, x in zip(parts, inputs, strict=True)))
        return [joined(_listed(function, "the results", ys)), flat]


class Jacobian(_jacobian.Jacobian):
    """The derivatives of all of `func`'s flattened results by all of its flattened arguments."""

    def __init__(self, func: Function, xs: Tensors, is_batched: bool = False) -> None:
        y, x = _flat_call("Jacobian", func, xs, is_batched)
        super().__init__(y, x, is_batched)
        self.shape = tuple(self.shape)


class Hessian(_jacobian.Hessian):
    """The second derivatives of `func`'s one result by all of its flattened arguments."""

    def __init__(self, func: Function, xs: Tensors, is_batched: bool = False) -> None:
        y, x = _flat_call("Hessian", func, xs, is_batched)
        if y.shape[-1] != 1:
            raise ValueError(f"Hessian: needs one result for each sample, got {y.shape[-1]}")
        with enable_grad():
            super().__init__(pull_back([y], [x])[0], x, is_batched)
        self.shape = tuple(self.shape)


_paths.serve(globals())
