"""Tensors from other data, in PyTorch's manner."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from umiak._core import CUDAPinnedPlace, Tensor, ops


def as_tensor(
    data: Any,
    dtype: Any = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Returns a new tensor that holds a copy of a number, list, array or tensor."""
    place = CUDAPinnedPlace() if pin_memory else device
    return ops.to_tensor(data, dtype, place, not requires_grad)


def asarray(
    obj: Any,
    *,
    dtype: Any = None,
    device: Any = None,
    copy: bool | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """Returns the data as a tensor: a copy, unless `copy` is False and its memory will do."""
    if copy is False and isinstance(obj, Tensor | np.ndarray):
        shared = obj.detach() if isinstance(obj, Tensor) else from_numpy(obj)
        result = shared.to(device=device).astype(shared.dtype if dtype is None else dtype)
        result.stop_gradient = not requires_grad
        return result
    return as_tensor(obj, dtype, device, requires_grad)


def from_numpy(ndarray: np.ndarray) -> Tensor:
    """Returns a CPU tensor on the memory of an array, or on a copy if that may not be written."""
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"from_numpy: needs a NumPy array, got {type(ndarray).__name__}")
    shares = ndarray.flags.behaved and ndarray.dtype.isnative and ndarray.dtype != np.uint16
    return ops.from_dlpack(ndarray) if shares else Tensor(ndarray, "cpu", zero_copy=True)


def _typed(name: str, dtype: str) -> Callable[..., Tensor]:
    def make(*data: Any, device: Any = None) -> Tensor:
        if all(isinstance(size, int) for size in data):
            return ops.empty(data or [0], dtype, device=device)
        (values,) = data
        if isinstance(values, Tensor):
            return values.detach().astype(dtype).to(device=device)
        return ops.to_tensor(values, dtype, device)

    make.__name__ = make.__qualname__ = name
    make.__doc__ = f"Returns a {dtype} tensor of the data, or with unset elements for sizes."
    return make


BFloat16Tensor = _typed("BFloat16Tensor", "bfloat16")
BoolTensor = _typed("BoolTensor", "bool")
ByteTensor = _typed("ByteTensor", "uint8")
CharTensor = _typed("CharTensor", "int8")
DoubleTensor = _typed("DoubleTensor", "float64")
FloatTensor = _typed("FloatTensor", "float32")
HalfTensor = _typed("HalfTensor", "float16")
IntTensor = _typed("IntTensor", "int32")
LongTensor = _typed("LongTensor", "int64")
ShortTensor = _typed("ShortTensor", "int16")
