"""What the functions' bodies check and convert. Errors open with the caller's name."""

from collections.abc import Callable, Sequence
from typing import Any

from umiak import _core
from umiak._composed._sizes import size_of
from umiak._core import DataType, Tensor, dtype_name, ops
from umiak._parameters.parameter import HALVES

# With three arguments, as here, its result is one tensor.
where: Callable[..., Tensor] = ops.where


def as_tensor(x: Any) -> Tensor:
    """Returns a tensor itself, and an array as one. Paddle takes those in a few places."""
    return x if isinstance(x, Tensor) else ops.to_tensor(x)


def widened(caller: str, x: Tensor) -> Tensor:
    """Returns a floating tensor in the dtype in which it is computed."""
    if not x.is_floating_point():
        raise TypeError(f"{caller}: needs a floating dtype, got {dtype_name(x.dtype)}")
    return x.astype(DataType.FLOAT32) if x.dtype in HALVES else x


def integers(caller: str, what: str, x: Tensor) -> Tensor:
    """Returns an integer tensor as int64."""
    if not x.is_integer():
        raise TypeError(f"{caller}: {what} must be integers, got {dtype_name(x.dtype)}")
    return x.astype(DataType.INT64)


def fits(x: Tensor, shape: Sequence[int]) -> bool:
    """Returns whether `x` may have that shape. A size of -1, on either side, is any."""
    return x.ndim == len(shape) and all(
        -1 in pair or pair[0] == pair[1] for pair in zip(x.shape, shape, strict=True)
    )


def require_shape(caller: str, what: str, x: Tensor, *shapes: Sequence[int]) -> None:
    """Raises unless `x` fits one of the shapes."""
    if not any(fits(x, shape) for shape in shapes):
        wanted = " or ".join(str(list(shape)) for shape in shapes)
        raise ValueError(f"{caller}: {what} must have shape {wanted}, got {list(x.shape)}")


def require_all(caller: str, condition: Tensor, message: str) -> None:
    """Raises unless a condition holds everywhere: now, or when its program runs."""
    if condition._is_symbol() or _core.is_recording():
        _core.append_assert(condition.all(), f"{caller}: {message}")
    elif not condition.all():
        raise ValueError(f"{caller}: {message}")


def class_labels(caller: str, label: Tensor, count: Any) -> Tensor:
    """Returns labels as a vector of int64. Each must be one of so many classes."""
    label = integers(caller, "labels", label).flatten()
    require_all(caller, (label >= 0) & (label < count), "a label is out of range")
    return label


def places(x: Tensor, axis: int) -> Tensor:
    """Returns the positions along an axis of `x`."""
    return ops.arange(size_of(x, axis), dtype=DataType.INT64)


def reduced(caller: str, losses: Tensor, reduction: str, dtype: DataType) -> Tensor:
    """Returns the losses, their sum or their mean, in that dtype."""
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"{caller}: reduction must be 'mean', 'sum' or 'none', got {reduction!r}")
    if reduction != "none":
        losses = losses.sum() if reduction == "sum" else losses.mean()
    return losses.astype(dtype)
