"""Hooks that compute a layer's weight from other parameters before each call."""

from dataclasses import dataclass
from typing import Any

from umiak import nn
from umiak._core import Tensor, linalg, ops
from umiak._parameters.initializer import Assign
from umiak._parameters.parameter import HALVES, Parameter
from umiak._runtime.grad_mode import no_grad
from umiak.nn._layer import AnyLayer, Layer
from umiak.nn._spectral_norm import power_iteration, unit

_EPSILON = 1e-12


@dataclass
class _WeightNorm:
    name: str
    axis: int | None

    def __call__(self, layer: Layer, inputs: object) -> None:
        setattr(layer, self.name, self.weight(layer))

    def weight(self, layer: Layer) -> Tensor:
        direction: Tensor = getattr(layer, f"{self.name}_v")
        length: Tensor = getattr(layer, f"{self.name}_g")
        norms = self.norms(direction)
        return (direction / norms * length.reshape(norms.shape)).astype(direction.dtype)

    def norms(self, weight: Tensor) -> Tensor:
        """Returns `sqrt(sum(weight**2) + epsilon)`, in at least float32 and without the squares."""
        wide = weight.astype("float32") if weight.dtype in HALVES else weight
        others = [axis for axis in range(weight.ndim) if axis != self.axis]
        norms = linalg.vector_norm(wide, 2, others, keepdim=True) if others else wide
        return linalg.vector_norm(ops.stack([norms, ops.full_like(norms, _EPSILON**0.5)]), 2, 0)


def weight_norm(layer: AnyLayer, name: str = "weight", dim: int | None = 0) -> AnyLayer:
    """Trains a weight as a direction `name_v` and a length `name_g` for each index along `dim`.

    A `dim` of None or -1 gives the whole weight one length.
    """
    weight = _take("weight_norm", layer, name, dim)
    hook = _WeightNorm(name, None if dim is None or dim == -1 else dim % weight.ndim)
    lengths = hook.norms(weight).reshape([] if hook.axis is None else [-1])
    _add_copy(layer, f"{name}_v", weight)
    _add_copy(layer, f"{name}_g", lengths.astype(weight.dtype))
    layer.register_forward_pre_hook(hook)
    hook(layer, ())
    return layer


def remove_weight_norm(layer: AnyLayer, name: str = "weight") -> AnyLayer:
    """Makes the weight that `weight_norm` computes an ordinary parameter again."""
    for hook in layer._forward_pre_hooks:
        if isinstance(hook._function, _WeightNorm) and hook._function.name == name:
            _add_copy(layer, name, hook._function.weight(layer))
            delattr(layer, f"{name}_v")
            delattr(layer, f"{name}_g")
            hook.remove()
            return layer
    raise ValueError(f"remove_weight_norm: {type(layer).__name__} has no weight_norm of {name!r}")


@dataclass
class _SpectralNorm:
    name: str
    axis: int
    iterations: int
    epsilon: float

    def __call__(self, layer: Layer, inputs: object) -> None:
        weight, left, right = (getattr(layer, f"{self.name}_{end}") for end in ("orig", "u", "v"))
        iterations = self.iterations if layer.training else 0
        # The gradient rule keeps these, and the next call may write the buffers before it runs.
        u, v = left.clone(), right.clone()
        weight, u, v = power_iteration(weight, self.axis, u, v, iterations, self.epsilon, unit)
        if iterations:
            ops.assign(u, left)
            ops.assign(v, right)
        setattr(layer, self.name, weight)


def spectral_norm(
    layer: AnyLayer,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> AnyLayer:
    """Divides a weight by its largest singular value, which each training call estimates further.

    `dim` is the axis of the outputs: by default 1 for Linear and transposed convolutions, else 0.
    """
    if n_power_iterations < 1:
        raise ValueError(f"spectral_norm: needs at least one iteration, got {n_power_iterations}")
    if dim is None:
        transposed = nn.Linear | nn.Conv1DTranspose | nn.Conv2DTranspose | nn.Conv3DTranspose
        dim = int(isinstance(layer, transposed))
    weight = _take("spectral_norm", layer, name, dim)
    hook = _SpectralNorm(name, dim, n_power_iterations, eps)
    layer.add_parameter(f"{name}_orig", weight)
    setattr(layer, name, weight * 1)
    rows = weight.shape[dim]
    for end, size in (("u", rows), ("v", weight.size // rows)):
        layer.register_buffer(f"{name}_{end}", unit(ops.standard_normal([size], weight.dtype), eps))
    layer.register_forward_pre_hook(hook)
    return layer


def _take(caller: str, layer: Layer, name: str, dim: int | None) -> Parameter:
    """Returns a layer's parameter, which it removes if the other arguments suit it."""
    weight = layer._parameters.get(name)
    if weight is None:
        raise RuntimeError(f"{caller}: {type(layer).__name__} has no plain parameter {name!r}")
    if weight._is_symbol():
        raise NotImplementedError(f"{caller}: needs a layer that was made in eager mode")
    if dim is not None and not -weight.ndim <= dim < weight.ndim:
        raise ValueError(f"{caller}: dim {dim} is out of range for shape {weight.shape}")
    del layer._parameters[name]
    return weight


@no_grad()
def _add_copy(layer: Layer, name: str, value: Tensor) -> None:
    parameter: Any = layer.create_parameter(value.shape, Assign(value), value.dtype)
    layer.add_parameter(name, parameter)
