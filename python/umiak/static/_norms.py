"""Norms, and a learnt activation, that make their parameters as they are called."""

import math

from umiak._core import Tensor, functional, ops
from umiak._parameters.initializer import Constant, Normal
from umiak._parameters.parameter import AttrLike, ParamAttr
from umiak.nn._spectral_norm import power_iteration
from umiak.static._layers import activated, channels_of, new_bias, new_weight
from umiak.utils import unique_name

__all__ = ["batch_norm", "group_norm", "instance_norm", "prelu", "spectral_norm"]


def _affine(
    owner: str, x: Tensor, layout: str, scale: AttrLike, shift: AttrLike
) -> tuple[Tensor | None, Tensor | None]:
    shape = [channels_of(owner, x, layout)]
    weight = None if scale is False else new_weight(owner, shape, x.dtype, scale, Constant(1))
    return weight, new_bias(owner, shape, x.dtype, shift)


def batch_norm(
    input: Tensor,
    act: str | None = None,
    is_test: bool = False,
    momentum: float | Tensor = 0.9,
    epsilon: float = 1e-5,
    param_attr: AttrLike = None,
    bias_attr: AttrLike = None,
    data_layout: str = "NCHW",
    in_place: bool = False,
    name: str | None = None,
    moving_mean_name: str | None = None,
    moving_variance_name: str | None = None,
    do_model_average_for_mean_and_var: bool = True,
    use_global_stats: bool = False,
) -> Tensor:
    """Standardizes each channel: by the batch in training, and otherwise by running statistics.

    `in_place` saves memory in Paddle; here the input stays as it is.
    """
    owner = name or unique_name.generate("batch_norm")
    affine = _affine(owner, input, data_layout, param_attr, bias_attr)
    shape, averaged = [channels_of(owner, input, data_layout)], do_model_average_for_mean_and_var
    mean, variance = (
        new_weight(
            owner, shape, input.dtype, ParamAttr(own, Constant(first), 1, None, False, averaged)
        )
        for own, first in ((moving_mean_name, 0), (moving_variance_name, 1))
    )
    fixed = use_global_stats or None
    out = functional.batch_norm(
        input, mean, variance, *affine, not is_test, momentum, epsilon, data_layout, fixed
    )
    return activated("batch_norm", out, act)


def group_norm(
    input: Tensor,
    groups: int,
    epsilon: float = 1e-5,
    param_attr: AttrLike = None,
    bias_attr: AttrLike = None,
    act: str | None = None,
    data_layout: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Standardizes each run of channels in each sample. It has a scale or a bias only if that
    attribute is given."""
    owner = name or unique_name.generate("group_norm")
    affine = _affine(owner, input, data_layout, param_attr or False, bias_attr or False)
    out = functional.group_norm(input, groups, epsilon, *affine, data_layout)
    return activated("group_norm", out, act)


def instance_norm(
    input: Tensor,
    epsilon: float = 1e-5,
    param_attr: AttrLike = None,
    bias_attr: AttrLike = None,
    name: str | None = None,
) -> Tensor:
    """Standardizes each channel of each sample. It has parameters only if an attribute is given."""
    owner = name or unique_name.generate("instance_norm")
    attrs = (param_attr, bias_attr) if param_attr or bias_attr else (False, False)
    weight, bias = _affine(owner, input, "NCHW", *attrs)
    return functional.instance_norm(input, weight=weight, bias=bias, eps=epsilon)


def spectral_norm(
    weight: Tensor, dim: int = 0, power_iters: int = 1, eps: float = 1e-12, name: str | None = None
) -> Tensor:
    """Divides a weight, as a matrix of axis `dim` by the rest, by its largest singular value."""
    shape, owner = weight.shape, name or unique_name.generate("spectral_norm")
    if not 0 <= dim < len(shape) or min(shape) < 1:
        raise ValueError(f"spectral_norm: needs known sizes and an axis {dim}, got shape {shape}")
    left, right = (
        new_weight(owner, [size], weight.dtype, ParamAttr(trainable=False), Normal())
        for size in (shape[dim], math.prod(shape) // shape[dim])
    )
    return power_iteration(weight, dim, left, right, power_iters, eps)[0]


def prelu(
    x: Tensor,
    mode: str,
    param_attr: AttrLike = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Scales negative elements by a learnt slope: one for "all", or each "channel" or "element"."""
    if mode not in ("all", "channel", "element"):
        raise ValueError(f"prelu: mode must be all, channel or element, got {mode!r}")
    owner, shape = name or unique_name.generate("prelu"), [1]
    if mode == "channel":
        size = channels_of("prelu", x, data_format)
        shape = [1, 1, 1, size] if data_format.endswith("C") else [1, size, 1, 1]
    elif mode == "element":
        shape = [1, *x.shape[1:]]
    slope = new_weight(owner, shape, x.dtype, param_attr, Constant(0.25))
    if mode == "element":
        out: Tensor = ops.where(x > 0, x, x * slope)
        return out
    return functional.prelu(x, slope.flatten(), data_format)
