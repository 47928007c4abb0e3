"""Counting elements in bins."""

from __future__ import annotations

import math
from typing import Any

from umiak._composed import op
from umiak._composed._sizes import size_of
from umiak._composed.elementwise import in_float64, inexact_dtype
from umiak._composed.searching import searchsorted
from umiak._core import DataType, Tensor, ops


def _span(
    function: str, x: Tensor, bins: int, bounds: tuple[float, float] | None, margin: float
) -> tuple[Tensor, Tensor]:
    """Returns the bounds, by default those of the finite elements. Equal ones move apart."""
    if bins < 1:
        raise ValueError(f"{function}: needs at least one bin, got {bins}")
    if bounds is None:
        values = ops.concat([x.detach().flatten(), ops.full([1], math.nan, "float64")])
        is_finite = values.isfinite()
        low = ops.where(is_finite, values, math.inf).min()
        high = ops.where(is_finite, values, -math.inf).max()
        low, high = (ops.where(is_finite.any(), bound, 0) for bound in (low, high))
    elif -math.inf < bounds[0] <= bounds[1] < math.inf:
        low, high = (ops.full([], bound, "float64") for bound in bounds)
    else:
        raise ValueError(f"{function}: the bounds must be finite and in order, got {bounds}")
    widening = (low == high).astype("float64") * margin
    return low - widening, high + widening


def _edges(low: Tensor, high: Tensor, bins: int) -> Tensor:
    shares = ops.linspace(0, 1, bins + 1, "float64")
    return low * (1 - shares) + high * shares


def _tally(places: Tensor, is_inside: Tensor, weights: Tensor, bins: int) -> Tensor:
    """Adds up the weights at each place. What lies outside goes to a spare bin."""
    index = ops.where(is_inside, places, bins).astype("int64")
    return ops.zeros([bins + 1], weights.dtype).index_add(index, 0, weights)[:bins]


@op
def histogram(
    input: Tensor,
    bins: int = 100,
    min: float = 0.0,
    max: float = 0.0,
    weight: Tensor | None = None,
    density: bool = False,
    name: str | None = None,
) -> Tensor:
    """Returns how many elements lie in each of `bins` equal parts of [min, max].

    Equal bounds stand for those of the finite elements. Weights and densities give float32.
    """
    x = in_float64("histogram", input.detach()).flatten()
    low, high = _span("histogram", x, bins, None if min == max else (min, max), 1)
    places = (x / 2 - low / 2) / (high / 2 - low / 2) * bins
    if input.dtype == DataType.FLOAT32:
        # An element that was meant to lie on an edge does so at its own precision.
        low, high, places = (
            each.astype("float32").astype("float64") for each in (low, high, places)
        )
    weights = ops.ones_like(x, "int64") if weight is None else weight.astype("float64").flatten()
    counts = _tally(places.floor().clip(0, bins - 1), (x >= low) & (x <= high), weights, bins)
    if density:
        counts = counts.astype("float64") / counts.sum() * (bins / (high - low))
    return counts.astype("float32") if counts.is_floating_point() else counts


@op
def histogram_bin_edges(
    input: Tensor, bins: int = 100, min: float = 0.0, max: float = 0.0, name: str | None = None
) -> Tensor:
    """Returns the float32 edges of equal parts of [min, max], or if both are 0 of the elements."""
    function = "histogram_bin_edges"
    bounds = None if min == max == 0 else (min, max)
    return _edges(*_span(function, in_float64(function, input), bins, bounds, 0.5), bins).astype(
        "float32"
    )


@op
def histogramdd(
    x: Tensor,
    bins: Any = 10,
    ranges: Any = None,
    density: bool = False,
    weights: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, list[Tensor]]:
    """Returns how many points lie in each cell of a grid, and the grid's edges.

    The last axis holds a point's coordinates. `bins` is a number of equal bins, or for each
    coordinate such a number or a vector of edges. `ranges` has two bounds for each coordinate.
    """
    if x.ndim < 2 or x.shape[-1] < 1:
        raise ValueError(f"histogramdd: needs points along the last of several axes, got {x.shape}")
    dtype = inexact_dtype(x)
    columns = in_float64("histogramdd", x.detach()).flatten(0, -2).unbind(1)
    bins = list(bins) if isinstance(bins, list | tuple) else [bins] * len(columns)
    if len(bins) != len(columns) or (ranges is not None and len(ranges) != 2 * len(columns)):
        raise ValueError(f"histogramdd: needs bins and two bounds for {len(columns)} coordinates")

    edges, sizes = [], []
    cells, is_inside = ops.zeros([], "int64"), ops.ones([], "bool")
    volumes = ops.ones([], "float64")
    for axis, (column, edge) in enumerate(zip(columns, bins, strict=True)):
        if not isinstance(edge, Tensor):
            bounds = None if ranges is None else (ranges[2 * axis], ranges[2 * axis + 1])
            edge = _edges(*_span("histogramdd", column, edge, bounds, 0.5), edge).astype(dtype)
        wide = edge.detach().astype("float64")
        size = size_of(wide, 0) - 1
        places = searchsorted(wide[1:-1], column, right=True)
        cells, is_inside = (
            cells * size + places,
            is_inside & (column >= wide[0]) & (column <= wide[-1]),
        )
        volumes = volumes.unsqueeze(-1) * (wide[1:] - wide[:-1])
        edges.append(edge.clone())
        sizes.append(size)
    terms = ops.ones_like(columns[0]) if weights is None else weights.astype("float64").flatten()
    counts = _tally(cells, is_inside, terms, math.prod(sizes)).reshape(sizes)
    return (counts / counts.sum() / volumes if density else counts).astype(dtype), edges
