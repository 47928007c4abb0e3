"""Automatic differentiation."""

from collections.abc import Sequence

from umiak import _core, _paths
from umiak._core import Tensor
from umiak._core.ops import grad, is_grad_enabled
from umiak._runtime.grad_mode import enable_grad, no_grad, set_grad_enabled
from umiak.autograd._jacobian import hessian, jacobian
from umiak.autograd._py_layer import PyLayer, PyLayerContext
from umiak.autograd._saved_hooks import saved_tensors_hooks

Function = PyLayer

__all__ = [
    "Function",
    "PyLayer",
    "PyLayerContext",
    "backward",
    "enable_grad",
    "grad",
    "hessian",
    "is_grad_enabled",
    "jacobian",
    "no_grad",
    "saved_tensors_hooks",
    "set_grad_enabled",
]


def backward(
    tensors: Tensor | Sequence[Tensor],
    grad_tensors: Tensor | Sequence[Tensor | None] | None = None,
    retain_graph: bool = False,
) -> None:
    """Adds the gradients of `tensors` to their leaves, from `grad_tensors` or else from ones."""
    roots = [tensors] if isinstance(tensors, Tensor) else list(tensors)
    if grad_tensors is None:
        grad_tensors = [None] * len(roots)
    seeds = [grad_tensors] if isinstance(grad_tensors, Tensor) else list(grad_tensors)
    _core.backward(roots, seeds, retain_graph)


_paths.serve(globals())
