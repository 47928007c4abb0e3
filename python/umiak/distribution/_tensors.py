"""Parameters as tensors, and the draws and terms that several families share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from umiak._composed._sizes import sizes_of
from umiak._core import Tensor, ops
from umiak._graph.mode import mode_guard
from umiak._runtime.limits import finfo

# With both values it always returns one tensor.
where: Callable[..., Tensor] = ops.where


def tensor_of(value: Any, dtype: Any = None) -> Tensor:
    """Returns a tensor of any data; in a program, a constant."""
    if isinstance(value, Tensor):
        return value if dtype is None else value.astype(dtype)
    with mode_guard(dynamic=True):
        return ops.to_tensor(value, dtype)


def parameters_of(owner: str, *values: Any) -> list[Tensor]:
    """Returns tensors of one shape, in the dtype of the first floating array or else float32."""
    if any(tensor_of(value).is_complex() for value in values):
        raise NotImplementedError(f"{owner}: parameters must be real")
    arrays = (tensor_of(value) for value in values if hasattr(value, "dtype"))
    dtype = next((array.dtype for array in arrays if array.is_floating_point()), "float32")
    tensors = [tensor_of(value, dtype) for value in values]
    shapes = {tuple(tensor.shape) for tensor in tensors}
    return tensors if len(shapes) == 1 else ops.broadcast_tensors(tensors)


def draw_shape(shape: Sequence[int], like: Tensor) -> list[Any]:
    """Returns `shape`, and after it the sizes of `like`."""
    if not isinstance(shape, Iterable):
        raise TypeError(f"sample: shape must be a list of sizes, got {shape!r}")
    return [*shape, *sizes_of(like)]


def require(owner: str, holds: Tensor, what: str) -> None:
    """Checks parameters that have values."""
    if not holds._is_symbol() and not holds.all():
        raise ValueError(f"{owner}: {what}")


def open_uniform(shape: Sequence[int], like: Tensor) -> Tensor:
    """Returns uniform draws that are neither 0 nor 1: `shape` for each element of `like`."""
    return ops.uniform(draw_shape(shape, like), like.dtype, 0, 1).clip(finfo(like.dtype).eps / 4)


def xlogy(x: Tensor, y: Tensor) -> Tensor:
    """Returns `x * log(y)`, which is 0 where both are."""
    return x * where((x == 0) & (y == 0), ops.ones_like(y), y).log()


def xlog1m(x: Tensor, y: Tensor) -> Tensor:
    """Returns `x * log(1 - y)`, which is 0 where `x` is 0 and `y` is 1."""
    return x * where((x == 0) & (y == 1), ops.zeros_like(y), -y).log1p()


def sum_last(x: Tensor, count: int) -> Tensor:
    """Returns the sum over the last `count` axes, which may be none."""
    return x.sum(list(range(-count, 0))) if count > 0 else x
