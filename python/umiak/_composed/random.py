"""Random values that are a function of uniform or normal ones."""

from __future__ import annotations

import math
from typing import Any

from umiak._composed import op
from umiak._composed._sizes import sizes_of
from umiak._core import DataType, Tensor, ops
from umiak._runtime.generator import Generator
from umiak._runtime.limits import finfo, iinfo


def _open_unit(x: Tensor) -> Tensor:
    """Returns float64 values strictly between 0 and 1, in the shape of `x`."""
    return ops.uniform(sizes_of(x), "float64", 2**-54, 1)


def _fill(function: str, x: Tensor, values: Tensor) -> Tensor:
    if not x.is_floating_point():
        raise TypeError(f"{function}: needs a floating dtype, got {x.dtype}")
    return x.copy_(values.astype(x.dtype))


def _require(function: str, holds: Any, need: str) -> None:
    if isinstance(holds, Tensor):
        holds = holds._is_symbol() or holds.all()
    if not holds:
        raise ValueError(f"{function}: {need}")


@op
def rand_like(input: Tensor, name: str | None = None, *, dtype: DataType | None = None) -> Tensor:
    """Returns values spread evenly over [0, 1), in the shape and by default dtype of `input`."""
    return ops.rand(sizes_of(input), input.dtype if dtype is None else dtype)


@op
def randn_like(x: Tensor, dtype: DataType | None = None, name: str | None = None) -> Tensor:
    """Returns standard normal values, in the shape and by default the dtype of `x`."""
    return ops.randn(sizes_of(x), x.dtype if dtype is None else dtype)


@op
def log_normal(
    mean: Tensor | float = 1.0,
    std: Tensor | float = 2.0,
    shape: Any = None,
    name: str | None = None,
) -> Tensor:
    """Returns values whose logarithms are what `normal` gives."""
    return ops.normal(mean, std, shape).exp()


@op
def log_normal_(x: Tensor, mean: float = 1.0, std: float = 2.0, name: str | None = None) -> Tensor:
    """Fills `x` with values whose logarithms are normal, and returns it."""
    logarithms = ops.normal_(ops.empty_like(x, "float64"), mean, std)
    return _fill("log_normal_", x, logarithms.exp())


@op
def bernoulli_(x: Tensor, p: Tensor | float = 0.5, name: str | None = None) -> Tensor:
    """Fills `x` with ones at the probability `p` and otherwise zeros, and returns it."""
    _require("bernoulli_", isinstance(p, Tensor) or 0 <= p <= 1, "p must lie in [0, 1]")
    return x.copy_((_open_unit(x) < p).astype(x.dtype))


@op
def exponential_(x: Tensor, lam: float = 1.0, name: str | None = None) -> Tensor:
    """Fills `x` with exponential values of the rate `lam`, and returns it."""
    _require("exponential_", lam >= 0, "lam must not be negative")
    return _fill("exponential_", x, -_open_unit(x).log() / lam)


@op
def cauchy_(
    x: Tensor, loc: Tensor | float = 0, scale: Tensor | float = 1, name: str | None = None
) -> Tensor:
    """Fills `x` with Cauchy values of that median and half-width, and returns it."""
    return _fill("cauchy_", x, ((_open_unit(x) - 0.5) * math.pi).tan() * scale + loc)


@op
def geometric_(x: Tensor, probs: Tensor | float, name: str | None = None) -> Tensor:
    """Fills `x` with waiting times, and returns it.

    As in Paddle they are not rounded: their floor counts the failures before the first success.
    """
    _require("geometric_", (probs > 0) & (probs <= 1), "probs must lie in (0, 1]")
    chances = ops.zeros([], "float64") + probs
    return _fill("geometric_", x, _open_unit(x).log() / (-chances).log1p())


@op
def random_(x: Tensor, from_: int = 0, to: int | None = None, *, generator: Any = None) -> Tensor:
    """Fills `x` with integers spread evenly over [from_, to), or over [0, from_), and returns it.

    Without bounds, they go up to the last that its dtype holds without gaps.
    """
    if not isinstance(generator, Generator | None):
        raise TypeError(f"random_: generator must be a Generator, got {type(generator).__name__}")
    if to is None and from_ != 0:
        from_, to = 0, from_
    elif to is None and x.is_integer():
        to = min(iinfo(x.dtype).max + 1, 2**63 - 1)
    elif to is None:
        to = 2 if x.dtype == DataType.BOOL else int(2 / finfo(x.dtype).eps)
    return x.copy_(ops.randint_like(x, from_, to))


@op
def top_p_sampling(
    x: Tensor,
    ps: Tensor,
    threshold: Tensor | None = None,
    topp_seed: Tensor | None = None,
    seed: int = -1,
    k: int = 0,
    mode: str = "truncated",
    return_top: bool = False,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """Draws a column of each row of probabilities, from the likeliest whose sum reaches `ps`.

    It returns their probabilities and numbers, and with `return_top` those of the `k` likeliest.
    In mode 'truncated', the last of them counts only up to `ps`. Those below `threshold` are left
    out. `seed`, or `topp_seed` for each row, fixes the draw.
    """
    if x.ndim != 2 or mode not in ("truncated", "non-truncated"):
        raise ValueError("top_p_sampling: needs a matrix, and mode 'truncated' or 'non-truncated'")
    order = x.argsort(1, descending=True)
    chances = x.take_along_axis(order, 1).astype("float64")
    room = (ps.reshape([-1, 1]) - (chances.cumsum(1) - chances)).clip(min=0)
    weights = chances.minimum(room) if mode == "truncated" else ops.where(room > 0, chances, 0)
    if threshold is not None:
        weights = ops.where(chances < threshold.reshape([-1, 1]), 0, weights)
    if topp_seed is None:
        draws = ops.uniform([sizes_of(x)[0], 1], "float64", seed=max(seed + 1, 0))
    else:
        seeds = topp_seed.flatten().tolist()
        draws = ops.stack([ops.uniform([1], "float64", seed=own + 1) for own in seeds])
    sums = weights.cumsum(1)
    ids = order.take_along_axis((sums < draws * sums[:, -1:]).sum(1, keepdim=True), 1)
    drawn = x.take_along_axis(ids, 1), ids
    return (*drawn, *x.topk(k, 1)) if return_top else drawn
