"""Functions that PyTorch and Paddle both have, with PyTorch's arguments and results."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from umiak import _paths
from umiak._composed import quantiles, shapes
from umiak._core import Tensor, ops, sign_and_logdet
from umiak._runtime.generator import Generator

__all__ = [
    "equal",
    "max",
    "median",
    "min",
    "nanmedian",
    "seed",
    "slogdet",
    "sort",
    "split",
    "unique",
]


class Ranked(NamedTuple):
    """Elements, and the positions that they have along an axis."""

    values: Tensor
    indices: Tensor


class SlogdetResult(NamedTuple):
    """A determinant's sign, and the real logarithm of its size."""

    sign: Tensor
    logabsdet: Tensor


MedianRetType = MinMaxRetType = SortRetType = Ranked


def _delivered(result: Any, out: Any) -> Any:
    if isinstance(result, Tensor):
        return result if out is None else ops.assign(result, out)
    return Ranked(*(result if out is None else map(_delivered, result, out)))


def _extreme(
    name: str,
    over_all: Callable[..., Tensor],
    pairwise: Callable[..., Tensor],
    find: Callable[..., Tensor],
) -> Callable[..., Any]:
    def extreme(
        input: Tensor,
        dim: int | Tensor | None = None,
        keepdim: bool = False,
        *,
        other: Tensor | None = None,
        out: Any = None,
    ) -> Any:
        if isinstance(dim, Tensor) and other is None:
            dim, other = None, dim
        if (dim is None and keepdim) or (dim is not None and other is not None):
            raise TypeError(f"{name}: takes either dim and keepdim, or another tensor")
        if dim is None:
            return _delivered(over_all(input) if other is None else pairwise(input, other), out)
        index = find(input, dim, True)
        found = input.take_along_axis(index, dim) if input.ndim else input.clone(), index
        return _delivered([each if keepdim else each.squeeze(dim) for each in found], out)

    extreme.__name__ = extreme.__qualname__ = name
    extreme.__doc__ = (
        f"Returns the {name}imum: of all elements, of each pair, or along `dim` with its position."
    )
    return extreme


max = _extreme("max", ops.max, ops.maximum, ops.argmax)
min = _extreme("min", ops.min, ops.minimum, ops.argmin)


def median(input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Any = None) -> Any:
    """Returns the lower middle element: of all, or along `dim` with its position."""
    return _delivered(quantiles.median(input, dim, keepdim, "min"), out)


def nanmedian(
    input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Any = None
) -> Any:
    """Returns the `median` of the elements that are not NaN."""
    found = quantiles.nanmedian(input, dim, keepdim, "min")
    return _delivered(found if dim is None else (found[0], found[1].clip(min=0)), out)


def sort(
    input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False, out: Any = None
) -> Any:
    """Returns the elements sorted along `dim`, and the positions that they had."""
    order = input.argsort(dim, descending, stable)
    return _delivered(
        (input.take_along_axis(order, dim) if input.ndim else input.clone(), order), out
    )


def split(tensor: Tensor, split_size_or_sections: Any, dim: int = 0) -> tuple[Tensor, ...]:
    """Returns the parts of an axis that have one size, but for the last, or the listed sizes."""
    if isinstance(split_size_or_sections, list | tuple):
        return tuple(ops.split(tensor, split_size_or_sections, dim))
    length = tensor.shape[dim]
    if split_size_or_sections < 1 or length < 0:
        raise ValueError("split: needs a positive size, and an axis whose own size is known")
    cuts = list(range(split_size_or_sections, length, split_size_or_sections))
    return tuple(shapes.tensor_split(tensor, cuts, dim))


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """Returns what `paddle.unique` does."""
    return ops.unique(input, False, return_inverse, return_counts, dim, sorted=sorted)


def equal(input: Tensor, other: Tensor) -> bool:
    """Returns whether the shapes and all elements are equal."""
    return input.shape == other.shape and bool((input == other).all())


def seed() -> int:
    """Restarts the random generator from a seed that the system chooses, and returns that."""
    return Generator().seed()


def slogdet(x: Tensor, out: Any = None) -> SlogdetResult:
    """Returns the two parts of `linalg.slogdet` apart."""
    return SlogdetResult(*sign_and_logdet(x, out=out))  # type: ignore[call-arg]


_paths.serve(globals())
