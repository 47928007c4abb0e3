"""Members of `Tensor` that tell or change how it is stored."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from umiak._core import Tensor, address_of, ops
from umiak.device._names import Device


def get_device(self: Tensor) -> int:
    """Returns the number of its GPU, or -1."""
    return self.place.gpu_device_id() if self.place.is_gpu_place() else -1


def stride(self: Tensor, dim: int | None = None) -> Any:
    """Returns `strides`, or that of one axis."""
    return self.strides if dim is None else self.strides[dim]


def get_strides(self: Tensor) -> list[int]:
    """Returns `strides`."""
    return self.strides


def is_same_shape(self: Tensor, y: Tensor) -> bool:
    """Returns whether the two have one shape."""
    return self.shape == y.shape


def _is_shared_buffer_with(self: Tensor, other: Tensor) -> bool:
    """Returns whether the two lie in one piece of memory."""
    return address_of(self) - self.offset == address_of(other) - other.offset


def requires_grad_(self: Tensor, requires_grad: bool = True) -> Tensor:
    """Sets whether gradients reach it, and returns it."""
    self.stop_gradient = not requires_grad
    return self


def apply(self: Tensor, func: Callable[[Tensor], Tensor]) -> Tensor:
    """Returns `func` of a tensor that stops gradients."""
    if not self.stop_gradient:
        raise RuntimeError("apply: needs a tensor that stops gradients")
    return func(self)


def apply_(self: Tensor, func: Callable[[Tensor], Tensor]) -> Tensor:
    """Gives it the value of `apply`, and returns it."""
    return ops.assign(apply(self, func), self)


def reconstruct_from_(self: Tensor, other: Tensor) -> None:
    """Makes it stand for the memory and history of `other`."""
    self._rebind(other)


def _take_memory(function: str, x: Tensor, value: Tensor) -> Tensor:
    if not x.stop_gradient and (ops.is_grad_enabled() or not x.is_leaf):
        raise ValueError(f"{function}: cannot change a tensor that needs its gradient")
    x.data = value.detach()
    return x


def set_(
    x: Tensor,
    source: Tensor | None = None,
    shape: list[int] | None = None,
    stride: list[int] | None = None,
    offset: int = 0,
    name: str | None = None,
) -> Tensor:
    """Gives `x` the memory of `source`, as `as_strided` sees it, or none; and returns `x`."""
    if source is None:
        return _take_memory("set_", x, x.new_empty([0]))
    if shape is None and stride is None and offset == 0:
        return _take_memory("set_", x, source)
    if stride is None:
        stride = (
            source.strides
            if shape is None
            else [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        )
    view = source.as_strided(source.shape if shape is None else shape, stride, offset)
    return _take_memory("set_", x, view)


def resize_(
    x: Tensor, shape: list[int], fill_zero: bool = False, name: str | None = None
) -> Tensor:
    """Gives `x` a shape of any size, and returns it. New elements are always zero."""
    elements, count = x.detach().flatten(), math.prod(shape)
    if count > elements.size:
        elements = ops.concat([elements, x.new_zeros([count - elements.size])])
    return _take_memory("resize_", x, elements[:count].reshape(shape))


device = property(
    lambda self: Device(f"cuda:{get_device(self)}" if self.is_cuda else "cpu"),
    doc="Where the memory lies, by name.",
)
is_cuda = property(lambda self: self.place.is_gpu_place(), doc="Whether it lies on a GPU.")
itemsize = property(Tensor.element_size, doc="The bytes in one element.")
layout = property(lambda self: "NCHW", doc="Paddle's name for the plain order of axes.")
grad_ = Tensor.grad
requires_grad = property(
    lambda self: not self.stop_gradient,
    lambda self, value: setattr(self, "stop_gradient", not value),
    doc="Whether gradients reach it.",
)
num_shard = placements = process_mesh = property(
    lambda self: None, doc="None: umiak has no auto-parallel tensors."
)
