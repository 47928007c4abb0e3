"""PyTorch's forms of functions that Paddle has too, with the axis before the index.

`machinery/function.cpp` hands a call in such a form to the function of its name here.
"""

from __future__ import annotations

from umiak._composed import in_place, op
from umiak._core import Tensor, ops


@op
def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    """Returns one element of `dim` for each of `index`."""
    if sparse_grad:
        raise NotImplementedError("gather: has no sparse gradient; `embedding` has")
    return ops.take_along_axis(input, index, dim, broadcast=False)


@op
def index_select(input: Tensor, dim: int, index: Tensor, name: str | None = None) -> Tensor:
    """Returns the slices of `dim` that `index` names."""
    return ops.index_select(input, index, dim)


@op
def index_add(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    alpha: complex = 1,
    name: str | None = None,
) -> Tensor:
    """Returns a copy with `alpha * source` added to the slices of `dim` that `index` names."""
    return ops.index_add(input, index, dim, source, alpha)


@op
def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor | float | None = None,
    reduce: str | None = None,
    *,
    value: Tensor | float | None = None,
) -> Tensor:
    """Returns a copy with each of `src`, or one `value`, at the position of `dim` in `index`."""
    given = [each for each in (src, value) if each is not None]
    if len(given) != 1:
        raise TypeError("scatter: needs either src or value")
    return ops.put_along_axis(input, index, given[0], dim, reduce or "assign", broadcast=False)


index_add_ = in_place(index_add)
scatter_ = in_place(scatter)
