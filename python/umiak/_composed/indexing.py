"""Reading and writing by positions and masks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from umiak._composed import in_place, op
from umiak._composed._sizes import axis_of, count_of, on_axis, size_of
from umiak._core import DataType, Tensor, ops

_LONGEST_COMBINATION = 1024


def _require_integers(function: str, index: Tensor) -> None:
    if not index.is_integer():
        raise TypeError(f"{function}: needs an index of integers, got {index.dtype}")


@op
def take(x: Tensor, index: Tensor, mode: str = "raise", name: str | None = None) -> Tensor:
    """Returns the elements at row-major positions. Those out of range 'raise', 'wrap' or 'clip'."""
    _require_integers("take", index)
    index = index.astype("int64")
    if mode == "wrap":
        index = index % count_of(x)
    elif mode == "clip":
        index = index.minimum(count_of(x) - 1).clip(min=0)
    elif mode != "raise":
        raise ValueError(f"take: mode must be 'raise', 'wrap' or 'clip', got {mode!r}")
    return x.flatten().gather_nd(index.unsqueeze(-1))


@op
def multiplex(inputs: list[Tensor], index: Tensor, name: str | None = None) -> Tensor:
    """Returns each row from the input that `index` names for it."""
    _require_integers("multiplex", index)
    choices = index.flatten().astype("int64")
    return ops.stack(inputs)[choices, ops.arange(size_of(choices, 0))]


@op
def shard_index(
    input: Tensor, index_num: int, nshards: int, shard_id: int, ignore_value: int = -1
) -> Tensor:
    """Returns each id's position in one of `nshards` equal ranges, or `ignore_value` outside it."""
    _require_integers("shard_index", input)
    if index_num < 1 or not 0 <= shard_id < nshards:
        raise ValueError(
            f"shard_index: there is no shard {shard_id} of {nshards} for {index_num} ids"
        )
    ids = input.astype("int64")
    is_valid = (ids >= 0) & (ids < index_num)
    if not is_valid._is_symbol() and not is_valid.all():
        raise ValueError(f"shard_index: the ids must lie in [0, {index_num})")
    size = -(-index_num // nshards)
    return ops.where(is_valid & (ids // size == shard_id), ids % size, ignore_value).astype(  # type: ignore[no-any-return]
        input.dtype
    )


@op
def masked_scatter(x: Tensor, mask: Tensor, value: Tensor, name: str | None = None) -> Tensor:
    """Returns `x` with the first elements of `value`, in order, wherever `mask` is true."""
    if mask.dtype != DataType.BOOL:
        raise TypeError(f"masked_scatter: needs a bool mask, got {mask.dtype}")
    mask = mask.expand_as(x)
    marks = mask.flatten().astype("int64")
    if not marks._is_symbol() and 0 <= value.size < marks.sum():
        raise ValueError(f"masked_scatter: needs {int(marks.sum())} values, got {value.size}")
    supply = ops.concat([ops.zeros([1], x.dtype), value.astype(x.dtype).flatten()])
    taken = supply.index_select(marks.cumsum(0) * marks)
    return ops.where(mask, taken.view_as(x), x)  # type: ignore[no-any-return]


@op
def select_scatter(
    x: Tensor, values: Tensor, axis: int, index: int, name: str | None = None
) -> Tensor:
    """Returns a copy of `x` with `values` at one position of an axis."""
    result = x.clone()
    result[on_axis(axis_of("select_scatter", axis, x.ndim), index)] = values
    return result


@op
def slice_scatter(
    x: Tensor,
    value: Tensor,
    axes: list[int],
    starts: Any,
    ends: Any,
    strides: Any,
    name: str | None = None,
) -> Tensor:
    """Returns a copy of `x` with `value` in a slice of each of `axes`."""
    if not len(axes) == len(starts) == len(ends) == len(strides):
        raise ValueError(f"slice_scatter: needs a start, an end and a stride for each of {axes}")
    key = [slice(None)] * x.ndim
    for axis, *bounds in zip(axes, starts, ends, strides, strict=True):
        key[axis_of("slice_scatter", axis, x.ndim)] = slice(*bounds)
    result = x.clone()
    result[tuple(key)] = value
    return result


@op
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """Returns a copy with each of `src` added at the position of `dim` that `index` has for it."""
    return input.put_along_axis(index, src, dim, "add", broadcast=False)


@op
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool = True
) -> Tensor:
    """Returns what `scatter_add` does, but by 'sum', 'prod', 'mean', 'amax' or 'amin'."""
    combination = {"sum": "add", "prod": "multiply"}.get(reduce, reduce)
    return input.put_along_axis(index, src, dim, combination, include_self, broadcast=False)


@op
def cartesian_prod(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Returns a row for each way to take one element of each vector; for one vector, that."""
    grids = ops.meshgrid(x)
    return x[0] if len(grids) == 1 else ops.stack([grid.flatten() for grid in grids], 1)


@op
def combinations(
    x: Tensor, r: int = 2, with_replacement: bool = False, name: str | None = None
) -> Tensor:
    """Returns a row for each way to choose `r` elements of a vector, in the order of positions."""
    if x.ndim != 1 or not 0 <= r <= _LONGEST_COMBINATION:
        raise ValueError(f"combinations: cannot choose {r} elements of shape {x.shape}")
    if r == 0:
        return x[:0].clone()
    length = size_of(x, 0)
    places, gap = ops.arange(length), int(not with_replacement)
    chosen = ops.zeros([1, 1], "int64") - gap
    for left in reversed(range(r)):
        may_follow = (chosen[:, -1:] + gap <= places) & (places + gap * left < length)
        pairs = may_follow.nonzero()
        chosen = ops.concat([chosen[pairs[:, 0]], pairs[:, 1:]], 1)
    return x[chosen[:, 1:]]


masked_scatter_ = in_place(masked_scatter)
scatter_add_ = in_place(scatter_add)
