"""Functions of each element, or of each pair."""

from __future__ import annotations

import math

from umiak._composed import in_place, op
from umiak._core import DataType, Tensor, ops
from umiak._runtime.limits import finfo


def inexact_dtype(x: Tensor) -> DataType:
    """Returns the dtype that a function with real values gives for `x`."""
    return x.dtype if x.is_floating_point() or x.is_complex() else DataType.FLOAT32


def in_float64(function: str, x: Tensor) -> Tensor:
    """Returns a real tensor as float64."""
    if x.is_complex():
        raise TypeError(f"{function}: is not defined for complex numbers")
    return x.astype("float64")


@op
def positive(x: Tensor, name: str | None = None) -> Tensor:
    """Returns `x` itself, which may not be bool."""
    if x.dtype == DataType.BOOL:
        raise TypeError("positive: is not defined for bool")
    return x


@op
def deg2rad(x: Tensor, name: str | None = None) -> Tensor:
    """Returns angles in degrees as radians."""
    return x.astype(inexact_dtype(x)) * (math.pi / 180)


@op
def rad2deg(x: Tensor, name: str | None = None) -> Tensor:
    """Returns angles in radians as degrees."""
    return x.astype(inexact_dtype(x)) * (180 / math.pi)


@op
def stanh(
    x: Tensor, scale_a: float = 0.67, scale_b: float = 1.7159, name: str | None = None
) -> Tensor:
    """Returns `scale_b * tanh(scale_a * x)`."""
    return ops.tanh(x.astype(inexact_dtype(x)) * scale_a) * scale_b


@op
def sinc(x: Tensor, name: str | None = None) -> Tensor:
    """Returns `sin(pi * x) / (pi * x)`, and 1 at 0."""
    angle = in_float64("sinc", x) * math.pi
    # Near 0, the quotient's gradients would cancel.
    is_near = angle.abs() < 0.02
    far, square = ops.where(is_near, 1, angle), ops.where(is_near, angle, 0).square()
    series = 1 - square / 6 * (1 - square / 20 * (1 - square / 42))
    return ops.where(is_near, series, far.sin() / far).astype(inexact_dtype(x))  # type: ignore[no-any-return]


@op
def multigammaln(x: Tensor, p: int, name: str | None = None) -> Tensor:
    """Returns the logarithm of the multivariate gamma function of dimension `p`."""
    if p < 1:
        raise ValueError(f"multigammaln: p must be at least 1, got {p}")
    terms = ops.lgamma(
        in_float64("multigammaln", x).unsqueeze(-1) - ops.arange(p, dtype="float64") / 2
    )
    return (terms.sum(-1) + p * (p - 1) / 4 * math.log(math.pi)).astype(inexact_dtype(x))


@op
def hypot(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Returns `sqrt(x * x + y * y)`, also where the squares are out of range."""
    dtype = inexact_dtype(ops.maximum(x, y))
    a, b = in_float64("hypot", x).abs(), in_float64("hypot", y).abs()
    largest = ops.maximum(a, b).detach()
    is_zero = largest == 0
    unit = ops.where(is_zero | largest.isinf(), 1, largest)
    squares = (a / unit).square() + (b / unit).square()
    length = ops.where(is_zero, 0, ops.where(is_zero, 1, squares).sqrt() * unit)
    return ops.where(a.isinf() | b.isinf(), math.inf, length).astype(dtype)  # type: ignore[no-any-return]


@op
def logaddexp(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Returns `log(exp(x) + exp(y))`, without overflow."""
    is_first = x > y
    high, low = ops.where(is_first, x, y), ops.where(is_first, y, x)
    high = high.astype(inexact_dtype(high))
    gap = (low - ops.where(high.isinf(), 0, high)).clip(max=0)
    return high + gap.exp().log1p()  # type: ignore[no-any-return]


@op
def lcm(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Returns the least common multiple of each pair of integers."""
    return (x // ops.gcd(x, y).clip(min=1) * y).abs()


@op
def polar(abs: Tensor, angle: Tensor, name: str | None = None) -> Tensor:
    """Returns the complex numbers that have these magnitudes and phases."""
    return ops.complex(abs * angle.cos(), abs * angle.sin())


@op
def nan_to_num(
    x: Tensor,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns `x` with numbers for NaN and the infinities, by default its dtype's limits."""
    if x.is_complex():
        return nan_to_num(x.as_real(), nan, posinf, neginf).as_complex()
    if not x.is_floating_point():
        return x.clone()
    largest = finfo(x.dtype).max
    result = ops.where(x.isnan(), nan, x)
    result = ops.where(x == math.inf, largest if posinf is None else posinf, result)
    return ops.where(x == -math.inf, -largest if neginf is None else neginf, result)  # type: ignore[no-any-return]


@op
def signbit(x: Tensor, name: str | None = None) -> Tensor:
    """Returns whether each element has its sign bit set, as -0.0 has."""
    return (ops.copysign(1, x.detach()) if x.is_floating_point() else x) < 0


@op
def isposinf(x: Tensor, name: str | None = None) -> Tensor:
    """Returns whether each element is positive infinity."""
    return x.isinf() & (x > 0)


@op
def isneginf(x: Tensor, name: str | None = None) -> Tensor:
    """Returns whether each element is negative infinity."""
    return x.isinf() & (x < 0)


@op
def isreal(x: Tensor, name: str | None = None) -> Tensor:
    """Returns whether each element's imaginary part is zero."""
    return x.imag() == 0 if x.is_complex() else ops.ones_like(x, "bool")


@op
def increment(x: Tensor, value: float = 1.0, name: str | None = None) -> Tensor:
    """Adds `value` to the one element of `x`, in place, and returns `x`."""
    if any(size not in (1, -1) for size in x.shape):
        raise ValueError(f"increment: needs one element, got shape {x.shape}")
    return x.scale_(1, value)


hypot_ = in_place(hypot)
lcm_ = in_place(lcm)
multigammaln_ = in_place(multigammaln)
nan_to_num_ = in_place(nan_to_num)
sinc_ = in_place(sinc)
