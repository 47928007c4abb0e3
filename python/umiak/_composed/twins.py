"""The in-place twins of rarely overwritten C++ functions."""

from __future__ import annotations

from umiak import _core
from umiak._composed import in_place, op
from umiak._core import DataType, Tensor, ops

cast_ = in_place(ops.cast, may_replace=True)
copysign_ = in_place(ops.copysign)
fill_diagonal_ = in_place(_core.fill_diagonal)
frac_ = in_place(ops.frac)
gammainc_ = in_place(ops.gammainc)
gammaincc_ = in_place(ops.gammaincc)
gcd_ = in_place(ops.gcd)
i0_ = in_place(ops.i0)
ldexp_ = in_place(ops.ldexp, may_replace=True)
logit_ = in_place(ops.logit)
t_ = in_place(ops.t, may_replace=True)
transpose_ = in_place(ops.transpose, may_replace=True)
tril_ = in_place(ops.tril)
triu_ = in_place(ops.triu)
where_ = in_place(ops.where, position=1)


def cumsum(
    x: Tensor, axis: int | None = None, dtype: DataType | None = None, name: str | None = None
) -> Tensor:
    """Returns the running sums, by default in the dtype of `x`."""
    return ops.cumsum(x, axis, x.dtype if dtype is None else dtype)


def cumprod(
    x: Tensor, dim: int | None = None, dtype: DataType | None = None, name: str | None = None
) -> Tensor:
    """Returns the running products."""
    return ops.cumprod(x, dim, dtype=dtype)


cumprod_ = in_place(op(cumprod), may_replace=True)
cumsum_ = in_place(op(cumsum), may_replace=True)
