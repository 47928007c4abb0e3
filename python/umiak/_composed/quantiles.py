"""Order statistics: medians, quantiles and modes."""

from __future__ import annotations

import math
from typing import Any

from umiak._composed import op
from umiak._composed._sizes import axis_of, size_of
from umiak._composed.elementwise import inexact_dtype
from umiak._core import DataType, Tensor, ops


class _Lines:
    """The elements along some axes, or along all, sorted on one last axis."""

    def __init__(self, function: str, x: Tensor, axes: list[int] | None, keepdim: bool) -> None:
        rank = max(x.ndim, 1)
        named = [axis_of(function, axis, rank) for axis in (range(rank) if axes is None else axes)]
        if not named:
            raise ValueError(f"{function}: the list of axes is empty")
        self._kept = sorted(named) if keepdim and x.ndim else []
        ends = list(range(-len(named), 0))
        lines = (x if x.ndim else x.flatten()).moveaxis(named, ends).flatten(ends[0])
        self.length = size_of(lines, -1)
        if lines.shape[-1] <= 0 and x.is_floating_point():
            # Where there are no elements, this is the result.
            lines = ops.concat([lines, ops.full_like(lines.sum(-1, keepdim=True), math.nan)], -1)
        self.order = lines.argsort(-1)
        self.values = lines.take_along_axis(self.order, -1)

    def place_of(self, share: Tensor | float, skips_nan: bool) -> Tensor:
        """Returns the float64 position at a share of each line: that of a NaN, if one counts."""
        count = (~self.values.isnan()).sum(-1, keepdim=True).astype("float64")
        place = (count - 1).clip(min=0) * share
        return place if skips_nan else ops.where(count < self.length, count, place)

    def at(self, place: Tensor) -> Tensor:
        return self.values.take_along_axis(place.astype("int64"), -1)

    def between(self, place: Tensor, weight: Tensor | float) -> Tensor:
        """Returns a float64 point between the elements on both sides of a position."""
        low, high = (self.at(side).astype("float64") for side in (place.floor(), place.ceil()))
        mixed = low * (1 - weight) + high * weight
        return ops.where((low == high) & (low.isinf() | (place == place.floor())), low, mixed)  # type: ignore[no-any-return]

    def shaped(self, result: Tensor) -> Tensor:
        """Returns one value for each line, with the axes that are to be kept."""
        return result.squeeze(-1).unsqueeze(self._kept)

    def element(self, place: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the element at a position of each line, and where it was before the sort."""
        index = self.order.take_along_axis(place.astype("int64"), -1)
        return self.shaped(self.at(place)), self.shaped(index)


def _median(function: str, x: Tensor, axis: Any, keepdim: bool, mode: str, dtype: DataType) -> Any:
    if mode not in ("avg", "min"):
        raise ValueError(f"{function}: mode must be 'avg' or 'min', got {mode!r}")
    is_one_axis = axis is not None and not isinstance(axis, list | tuple)
    if mode == "avg" and x.is_integer():
        x = x.astype("float64")
    lines = _Lines(function, x, [axis] if is_one_axis else axis, keepdim)
    place = lines.place_of(0.5, skips_nan=function == "nanmedian")
    if mode == "avg":
        return lines.shaped(lines.between(place, 0.5)).astype(dtype)
    value, index = lines.element(place)
    if function == "nanmedian":
        index = ops.where(value.isnan(), -1, index)
    return (value, index) if is_one_axis else value


@op
def median(
    x: Tensor | None = None,
    axis: int | None = None,
    keepdim: bool = False,
    mode: str | None = None,
    name: str | None = None,
    *,
    input: Tensor | None = None,
    dim: int | None = None,
) -> Any:
    """Returns the middle element along `axis`, or of all, and NaN if there is one.

    Of two middle ones, mode 'avg' takes the mean. 'min' takes the lower, and along an axis also
    returns its position; that is the default if PyTorch's `input` or `dim` is given.
    """
    given = [tensor for tensor in (x, input) if tensor is not None]
    if len(given) != 1 or None not in (axis, dim):
        raise TypeError("median: needs one tensor, and at most one axis")
    if mode is None:
        mode = "avg" if input is None and dim is None else "min"
    dtype = DataType.FLOAT64 if given[0].dtype == DataType.FLOAT64 else DataType.FLOAT32
    return _median("median", given[0], axis if dim is None else dim, keepdim, mode, dtype)


@op
def nanmedian(
    x: Tensor,
    axis: int | list[int] | None = None,
    keepdim: bool = False,
    mode: str = "avg",
    name: str | None = None,
) -> Any:
    """Returns the `median` of the elements that are not NaN. Without any, the position is -1."""
    axes = getattr(axis, "tolist", lambda: axis)()
    return _median("nanmedian", x, axes, keepdim, mode, inexact_dtype(x))


def _quantile(
    function: str, x: Tensor, q: Any, axes: list[int] | None, keepdim: bool, interpolation: str
) -> Tensor:
    if isinstance(q, Tensor):
        shares = q.astype("float64").flatten().unbind()
    else:
        shares = list(q) if isinstance(q, list | tuple) else [q]
    is_known = not (isinstance(q, Tensor) and q._is_symbol())
    if not shares or (is_known and not all(0 <= share <= 1 for share in shares)):
        raise ValueError(f"{function}: q must be one or more numbers in [0, 1]")
    dtype = inexact_dtype(x)
    lines = _Lines(function, x if x.dtype == dtype else x.astype("float64"), axes, keepdim)
    readers = {
        "linear": lambda place: lines.between(place, place.frac()),
        "midpoint": lambda place: lines.between(place, 0.5),
        "lower": lambda place: lines.at(place.floor()),
        "higher": lambda place: lines.at(place.ceil()),
        "nearest": lambda place: lines.at(place.round()),
    }
    if interpolation not in readers:
        raise ValueError(f"{function}: interpolation must be one of {list(readers)}")
    places = (lines.place_of(share, function == "nanquantile") for share in shares)
    results = [lines.shaped(readers[interpolation](place)).astype(dtype) for place in places]
    return ops.stack(results) if len(results) > 1 else results[0]


@op
def quantile(
    x: Tensor,
    q: Any,
    axis: list[int] | None = None,
    keepdim: bool = False,
    interpolation: str = "linear",
    name: str | None = None,
) -> Tensor:
    """Returns the value below which the share `q` lies, along `axis` or of all elements.

    Several shares give a new first axis. A NaN among the elements gives NaN.
    """
    return _quantile("quantile", x, q, axis, keepdim, interpolation)


@op
def nanquantile(
    x: Tensor,
    q: Any,
    axis: list[int] | None = None,
    keepdim: bool = False,
    interpolation: str = "linear",
) -> Tensor:
    """Returns the `quantile` of the elements that are not NaN."""
    return _quantile("nanquantile", x, q, axis, keepdim, interpolation)


@op
def mode(
    x: Tensor, axis: int = -1, keepdim: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Returns the most frequent element along `axis`, the least of such, and its last position."""
    lines = _Lines("mode", x, [axis], keepdim)
    if x.ndim and x.shape[axis] == 0:
        raise ValueError(f"mode: axis {axis} is empty")
    places = ops.arange(size_of(lines.values, -1))
    starts_run = lines.values != lines.values.roll(1, -1)
    run_starts, _ = ops.where(starts_run, places, 0).cummax(-1)
    return lines.element((places - run_starts).argmax(-1, keepdim=True))
