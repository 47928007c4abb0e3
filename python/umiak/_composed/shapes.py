"""Reshaping, joining, splitting and turning."""

from __future__ import annotations

import functools
import itertools
import math
from typing import Any

from umiak import _core
from umiak._composed import op
from umiak._composed._sizes import axis_of, on_axis, size_of, sizes_of
from umiak._core import Tensor, ops

_MOST_PARTS = 2**20


def _with_rank(rank: int, inputs: tuple[Any, ...]) -> Any:
    if len(inputs) == 1 and isinstance(inputs[0], list | tuple):
        is_list = inputs[0] and all(isinstance(item, Tensor) for item in inputs[0])
        inputs = tuple(inputs[0]) if is_list else inputs

    def raised(value: Any) -> Tensor:
        x = value if isinstance(value, Tensor) else ops.to_tensor(value)
        x = x if x.ndim else x.flatten()
        while x.ndim < rank:
            x = x.unsqueeze(0 if x.ndim < 2 else -1)
        return x

    return raised(inputs[0]) if len(inputs) == 1 else [raised(value) for value in inputs]


@op
def atleast_1d(*inputs: Any, name: str | None = None) -> Any:
    """Returns each input with at least one axis. Several give a list."""
    return _with_rank(1, inputs)


@op
def atleast_2d(*inputs: Any, name: str | None = None) -> Any:
    """Returns each input with at least two axes, a vector as a row. Several give a list."""
    return _with_rank(2, inputs)


@op
def atleast_3d(*inputs: Any, name: str | None = None) -> Any:
    """Returns what `atleast_2d` does, with a last axis of size 1 where it has only two."""
    return _with_rank(3, inputs)


@op
def column_stack(x: list[Tensor], name: str | None = None) -> Tensor:
    """Returns the tensors joined along axis 1, with a vector as a column."""
    return ops.concat([part.flatten().unsqueeze(1) if part.ndim < 2 else part for part in x], 1)


@op
def dstack(x: list[Tensor], name: str | None = None) -> Tensor:
    """Returns the tensors, as `atleast_3d` gives them, joined along axis 2."""
    return ops.concat([atleast_3d(part) for part in x], 2)


def _split(function: str, x: Tensor, cuts: Any, axis: int) -> list[Tensor]:
    axis = axis_of(function, axis, x.ndim)
    if isinstance(cuts, list | tuple):
        bounds = [None, *cuts, None]
    elif not 0 < cuts <= _MOST_PARTS:
        raise ValueError(f"{function}: cannot make {cuts} parts")
    else:
        size = size_of(x, axis)
        least, spare = size // cuts, size % cuts
        bounds = [
            part * least + spare - (spare > part) * (spare - part) for part in range(cuts + 1)
        ]
    parts = [x[on_axis(axis, slice(*ends))] for ends in itertools.pairwise(bounds)]
    return parts if isinstance(cuts, list | tuple) else [part.clone() for part in parts]


@op
def tensor_split(
    x: Tensor, num_or_indices: int | list[int], axis: int = 0, name: str | None = None
) -> list[Tensor]:
    """Returns copies of so many parts of an axis, the longer ones first, or views between cuts."""
    return _split("tensor_split", x, num_or_indices, axis)


@op
def vsplit(x: Tensor, num_or_indices: int | list[int], name: str | None = None) -> list[Tensor]:
    """Returns `tensor_split` along axis 0."""
    return _split("vsplit", x, num_or_indices, 0)


@op
def hsplit(x: Tensor, num_or_indices: int | list[int], name: str | None = None) -> list[Tensor]:
    """Returns `tensor_split` along axis 1, or along a vector."""
    return _split("hsplit", x, num_or_indices, int(x.ndim > 1))


@op
def dsplit(x: Tensor, num_or_indices: int | list[int], name: str | None = None) -> list[Tensor]:
    """Returns `tensor_split` along axis 2."""
    return _split("dsplit", x, num_or_indices, 2)


@op
def split_with_sizes(self: Tensor, split_sizes: list[int], dim: int = 0) -> list[Tensor]:
    """Returns views of the parts of an axis that have these sizes."""
    size = self.shape[axis_of("split_with_sizes", dim, self.ndim)]
    if size < 0:
        return ops.split(self, split_sizes, dim)
    if sum(split_sizes) != size or min(split_sizes, default=-1) < 0:
        raise ValueError(f"split_with_sizes: {split_sizes} does not divide an axis of size {size}")
    return _split("split_with_sizes", self, list(itertools.accumulate(split_sizes[:-1])), dim)


@op
def narrow(input: Tensor, dim: int, start: int | Tensor, length: int | Tensor) -> Tensor:
    """Returns a view of `length` positions of an axis. A negative `start` counts from the end."""
    axis = axis_of("narrow", dim, input.ndim)
    size = size_of(input, axis)
    first: Any = start + (start < 0) * size
    end = first + length
    if any(isinstance(each, Tensor) and each._is_symbol() for each in (end, size)):
        # A slice ends where the axis does, and the run must then fail.
        return input[on_axis(axis, slice(first, end))].reshape(
            [length if at == axis else own for at, own in enumerate(sizes_of(input))]
        )
    if not 0 <= first <= end <= size:
        raise IndexError(f"narrow: {int(length)} positions from {int(start)} do not fit in {size}")
    return input[on_axis(axis, slice(int(first), int(end)))]


@functools.cache
def _crop() -> Any:
    return _core.op_functions()["crop"]


@op
def crop(x: Tensor, shape: Any = None, offsets: Any = None, name: str | None = None) -> Tensor:
    """Returns a copy of the part from `offsets` that has `shape`, in which -1 takes the rest."""
    sizes = [-1] * x.ndim if shape is None else shape
    return ops.clone(_crop()(x, sizes, [0] * x.ndim if offsets is None else offsets))


@op
def unflatten(x: Tensor, axis: int, shape: Any, name: str | None = None) -> Tensor:
    """Returns `x` with an axis made several, of which one may have size -1 and take the rest."""
    axis = axis_of("unflatten", axis, x.ndim)
    sizes, parts = sizes_of(x), list(shape)
    given = [part for part in parts if isinstance(part, Tensor) or part != -1]
    if len(given) == len(parts) - 1 and not any(isinstance(part, Tensor) for part in parts):
        # `reshape` could not tell it if another axis is empty.
        parts[parts.index(-1)] = sizes[axis] // max(math.prod(given), 1)
    return x.reshape([*sizes[:axis], *parts, *sizes[axis + 1 :]])


@op
def view_as(x: Tensor, other: Tensor, name: str | None = None) -> Tensor:
    """Returns the same memory under the shape of `other`."""
    return x.view(sizes_of(other))


@op
def rot90(
    x: Tensor,
    k: int = 1,
    axes: list[int] = [0, 1],  # noqa: B006
    name: str | None = None,
) -> Tensor:
    """Returns a copy turned by `k` right angles, from the first of two axes towards the second."""
    plane = [axis_of("rot90", axis, x.ndim) for axis in axes]
    if len(plane) != 2 or plane[0] == plane[1]:
        raise ValueError(f"rot90: needs two different axes, got {axes}")
    turned = x.flip([[], plane[1:], plane, plane[:1]][k % 4])
    return turned.swapaxes(*plane) if k % 2 else turned


@op
def rank(input: Tensor) -> Tensor:
    """Returns the number of axes, as an int32 tensor."""
    return ops.full([], input.ndim, "int32")


@op
def is_empty(x: Tensor, name: str | None = None) -> Tensor:
    """Returns whether `x` has no elements, as a tensor."""
    return ops.numel(x) == 0


def broadcast_shapes(*shapes: list[int]) -> list[int]:
    """Returns the shape to which all of them broadcast."""
    return functools.reduce(ops.broadcast_shape, shapes, [])
