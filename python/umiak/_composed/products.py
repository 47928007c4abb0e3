"""Products of tensors that are a few ops each."""

from __future__ import annotations

from string import ascii_letters
from typing import Any

from umiak._composed import in_place, op
from umiak._composed._sizes import size_of
from umiak._core import Tensor, ops

__all__ = ["addmm_", "baddbmm_", "ger", "inner", "pdist", "tensordot", "vander", "vecdot"]

addmm_ = in_place(ops.addmm)
baddbmm_ = in_place(ops.baddbmm)
ger = ops.outer


@op
def vecdot(x: Tensor, y: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    """Returns the sums of `conj(x) * y` along an axis. The two broadcast."""
    return (x.conj() * y).sum(axis)


def _contract(function: str, x: Tensor, y: Tensor, x_axes: list[int], y_axes: list[int]) -> Tensor:
    for tensor, axes in ((x, x_axes), (y, y_axes)):
        if len({a % tensor.ndim for a in axes if -tensor.ndim <= a < tensor.ndim}) != len(axes):
            raise ValueError(f"{function}: {axes} are not distinct axes of shape {tensor.shape}")
    left, right = ascii_letters[: x.ndim], list(ascii_letters[x.ndim : x.ndim + y.ndim])
    for x_axis, y_axis in zip(x_axes, y_axes, strict=True):
        if len({x.shape[x_axis], y.shape[y_axis]} - {1, -1}) > 1:
            raise ValueError(
                f"{function}: axes {x_axes} of {x.shape} and {y_axes} of {y.shape} differ in size"
            )
        right[y_axis] = left[x_axis]
    kept = [label for label in (*left, *right) if (label in left) != (label in right)]
    return ops.einsum(f"{left},{''.join(right)}->{''.join(kept)}", x, y)


@op
def inner(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Returns the inner product of each line of x's last axis with each of y's.

    A tensor of one element that does not fit the other multiplies it as a number.
    """
    if x.ndim == 0 or y.ndim == 0:
        return x * y
    if x.shape[-1] != y.shape[-1]:
        if {1} in (set(x.shape), set(y.shape)):
            return x * y
        if -1 not in (x.shape[-1], y.shape[-1]):
            raise ValueError(f"inner: the last axes of {x.shape} and {y.shape} differ")
    return _contract("inner", x, y, [-1], [-1])


def _plain(axes: Any) -> Any:
    """Returns nested lists for tuples, arrays and tensors."""
    axes = axes.tolist() if hasattr(axes, "tolist") else axes
    return [_plain(item) for item in axes] if isinstance(axes, list | tuple) else int(axes)


@op
def tensordot(x: Tensor, y: Tensor, axes: Any = 2, name: str | None = None) -> Tensor:
    """Returns the sums of products over pairs of axes, with the other axes of `x` and then of `y`.

    A number pairs that many last axes of `x` with the first of `y`. A list names the same axes of
    both. Two lists name those of each, and the shorter goes on as the longer does. An axis of
    size 1 broadcasts.
    """
    axes = _plain(axes)
    if isinstance(axes, int):
        if not 0 <= axes <= min(x.ndim, y.ndim):
            raise ValueError(f"tensordot: shapes {x.shape} and {y.shape} do not have {axes} axes")
        axes = [list(range(-axes, 0)), list(range(axes))]
    lists = axes[:2] if axes and isinstance(axes[0], list) else [axes]
    first, second = lists[0], lists[-1]
    return _contract("tensordot", x, y, first + second[len(first) :], second + first[len(second) :])


@op
def pdist(x: Tensor, p: float = 2.0, name: str | None = None) -> Tensor:
    """Returns the p-norm distance of each row from each later one, as a vector."""
    if x.ndim != 2:
        raise ValueError(f"pdist: needs a matrix, got shape {x.shape}")
    distances = ops.cdist(x, x, p)
    return distances.masked_select(ops.ones_like(distances, "bool").triu(1))


@op
def vander(
    x: Tensor, n: int | None = None, increasing: bool = False, name: str | None = None
) -> Tensor:
    """Returns the powers of a vector from `n - 1` down to 0 as columns; by default a square."""
    if x.ndim != 1 or (n or 0) < 0:
        raise ValueError(f"vander: needs a vector and an n from 0, got shape {x.shape} and {n}")
    is_first = ops.arange(size_of(x, 0) if n is None else n) == 0
    powers: Tensor = ops.where(is_first, 1, x.unsqueeze(1)).cumprod(1).astype(x.dtype)
    return powers if increasing else powers.flip(1)
