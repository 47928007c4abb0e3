"""Functions of each element of one tensor."""

from typing import Protocol

from umiak._core import Tensor
from umiak.fluid.layers._emit import Act, Name, apply, introduce, number, warn_if_given

__all__ = [
    "abs",
    "acos",
    "asin",
    "atan",
    "brelu",
    "ceil",
    "clamp",
    "clip",
    "cos",
    "cumsum",
    "elu",
    "erf",
    "exp",
    "floor",
    "gelu",
    "hard_shrink",
    "hard_sigmoid",
    "hard_swish",
    "leaky_relu",
    "log",
    "logsigmoid",
    "pow",
    "reciprocal",
    "relu",
    "relu6",
    "round",
    "rsqrt",
    "scale",
    "selu",
    "sigmoid",
    "sign",
    "sin",
    "soft_relu",
    "softmax",
    "softplus",
    "softshrink",
    "softsign",
    "sqrt",
    "square",
    "stanh",
    "swish",
    "tanh",
    "tanh_shrink",
    "thresholded_relu",
]


class _Plain(Protocol):
    def __call__(self, x: Tensor, name: Name = None) -> Tensor:
        """Returns the function of this name at each element."""


def _plain(type: str) -> _Plain:
    def layer(x: Tensor, name: Name = None) -> Tensor:
        return apply(type, name, X=x)

    introduce(layer, type, _Plain)
    return layer


abs = _plain("abs")
acos = _plain("acos")
asin = _plain("asin")
atan = _plain("atan")
ceil = _plain("ceil")
cos = _plain("cos")
erf = _plain("erf")
exp = _plain("exp")
floor = _plain("floor")
log = _plain("log")
logsigmoid = _plain("logsigmoid")
reciprocal = _plain("reciprocal")
relu = _plain("relu")
round = _plain("round")
rsqrt = _plain("rsqrt")
sigmoid = _plain("sigmoid")
sign = _plain("sign")
sin = _plain("sin")
softplus = _plain("softplus")
softsign = _plain("softsign")
sqrt = _plain("sqrt")
square = _plain("square")
tanh = _plain("tanh")
tanh_shrink = _plain("tanh_shrink")


def brelu(x: Tensor, t_min: float = 0.0, t_max: float = 24.0, name: Name = None) -> Tensor:
    """Returns `x` held between two bounds."""
    return apply("brelu", name, X=x, t_min=t_min, t_max=t_max)


def relu6(x: Tensor, threshold: float = 6.0, name: Name = None) -> Tensor:
    """Returns `x` held between 0 and the threshold."""
    return apply("relu6", name, X=x, threshold=threshold)


def leaky_relu(x: Tensor, alpha: float = 0.02, name: Name = None) -> Tensor:
    """Returns `x` with its negative elements scaled."""
    return apply("leaky_relu", name, X=x, alpha=alpha)


def soft_relu(x: Tensor, threshold: float = 40.0, name: Name = None) -> Tensor:
    """Returns the softplus of `x` held within the threshold."""
    return apply("soft_relu", name, X=x, threshold=threshold)


def thresholded_relu(x: Tensor, threshold: float | None = None) -> Tensor:
    """Returns `x` where it is above the threshold, by default 1, and elsewhere 0."""
    return apply("thresholded_relu", X=x, threshold=threshold)


def elu(x: Tensor, alpha: float = 1.0, name: Name = None) -> Tensor:
    """Returns `x` where it is positive, and elsewhere `alpha * expm1(x)`."""
    return apply("elu", name, X=x, alpha=alpha)


def selu(
    x: Tensor, scale: float | None = None, alpha: float | None = None, name: Name = None
) -> Tensor:
    """Returns `scale * elu(x, alpha)`, by default with the constants that keep a unit variance."""
    return apply("selu", name, X=x, scale=scale, alpha=alpha)


def gelu(x: Tensor, approximate: bool = False) -> Tensor:
    """Returns `x` times the normal distribution function of `x`."""
    return apply("gelu", X=x, approximate=bool(approximate))


def swish(x: Tensor, beta: float = 1.0, name: Name = None) -> Tensor:
    """Returns `x * sigmoid(beta * x)`."""
    warn_if_given("swish", beta != 1, "beta")
    return apply("swish", name, X=x, beta=beta)


def hard_sigmoid(x: Tensor, slope: float = 0.2, offset: float = 0.5, name: Name = None) -> Tensor:
    """Returns `slope * x + offset` held between 0 and 1."""
    return apply("hard_sigmoid", name, X=x, slope=slope, offset=offset)


def hard_swish(
    x: Tensor, threshold: float = 6.0, scale: float = 6.0, offset: float = 3.0, name: Name = None
) -> Tensor:
    """Returns `x * relu6(x + offset, threshold) / scale`."""
    return apply("hard_swish", name, X=x, threshold=threshold, scale=scale, offset=offset)


def hard_shrink(x: Tensor, threshold: float | None = None) -> Tensor:
    """Returns 0 within the threshold, by default 0.5, and elsewhere `x`."""
    return apply("hard_shrink", X=x, threshold=threshold)


def softshrink(x: Tensor, alpha: float | None = None) -> Tensor:
    """Returns `x` moved towards 0 by at most `alpha`, by default 0.5."""
    return apply("softshrink", X=x, **{"lambda": alpha})  # type: ignore[arg-type]


def stanh(x: Tensor, scale_a: float = 0.67, scale_b: float = 1.7159, name: Name = None) -> Tensor:
    """Returns `scale_b * tanh(scale_a * x)`."""
    return apply("stanh", name, X=x, scale_a=scale_a, scale_b=scale_b)


def pow(x: Tensor, factor: float | Tensor = 1.0, name: Name = None) -> Tensor:
    """Returns `x` to a power."""
    return apply("pow", name, X=x, **number(factor, "factor", "FactorTensor"))


def scale(
    x: Tensor,
    scale: float | Tensor = 1.0,
    bias: float = 0.0,
    bias_after_scale: bool = True,
    act: Act = None,
    name: Name = None,
) -> Tensor:
    """Returns `x * scale + bias`, or `(x + bias) * scale`."""
    factor = number(scale, "scale", "ScaleTensor")
    return apply(
        "scale", name, act=act, X=x, bias=bias, bias_after_scale=bias_after_scale, **factor
    )


def clip(x: Tensor, min: float, max: float, name: Name = None) -> Tensor:
    """Returns `x` held between two bounds."""
    return apply("clip", name, X=x, min=float(min), max=float(max))


def clamp(
    input: Tensor,
    min: float | Tensor | None = None,
    max: float | Tensor | None = None,
    output: Tensor | None = None,
    name: Name = None,
) -> Tensor:
    """Returns `input` held between the bounds that are given."""
    limits = {"min": -float("inf"), "max": float("inf")}
    for side, bound in (("min", min), ("max", max)):
        limits.update({} if bound is None else number(bound, side, side.capitalize()))
    return apply("clip", name, stem="clamp", X=input, Out=output, **limits)  # type: ignore[arg-type]


def softmax(input: Tensor, use_cudnn: bool = False, name: Name = None, axis: int = -1) -> Tensor:
    """Returns `exp(input)` over its sum along an axis."""
    return apply("softmax", name, X=input, axis=axis)


def cumsum(
    x: Tensor, axis: int | None = None, exclusive: bool | None = None, reverse: bool | None = None
) -> Tensor:
    """Returns the running sums along an axis, by default the last."""
    return apply("cumsum", X=x, axis=axis, exclusive=exclusive, reverse=reverse)
