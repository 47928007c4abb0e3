"""Convolutions that make their parameters as they are called. `use_cudnn` changes no result."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from umiak import _core
from umiak._core import Tensor, functional
from umiak._parameters.initializer import Normal
from umiak._parameters.parameter import AttrLike
from umiak._runtime.arguments import per_axis
from umiak.static._layers import Attr, activated, channels_of, new_bias, new_weight
from umiak.utils import unique_name

__all__ = ["conv2d", "conv2d_transpose", "conv3d", "conv3d_transpose", "deform_conv2d", "row_conv"]

Ints: TypeAlias = int | Sequence[int]


def _filters(
    owner: str, x: Tensor, layout: str, count: int, size: Ints, groups: int, attr: Attr
) -> Tensor:
    channels = channels_of(owner, x, layout)
    window = per_axis(owner, "filter_size", size, x.ndim - 2)
    if groups < 1 or channels < 1 or channels % groups:
        raise ValueError(f"{owner}: cannot make {groups} groups of {channels} channels")
    spread = Normal(0, math.sqrt(2 / (channels * math.prod(window))))
    return new_weight(owner, [count, channels // groups, *window], x.dtype, attr, spread)


def _window(
    owner: str,
    x: Tensor,
    layout: str,
    output_size: Ints | None,
    stride: Ints,
    padding: Any,
    dilation: Ints,
) -> list[int]:
    """Returns the size of the filters whose transposed convolution has that size."""
    axes = x.ndim - 2
    sizes = x.shape[1:-1] if layout.endswith("C") else x.shape[2:]
    if output_size is None or isinstance(padding, str) or -1 in sizes:
        raise ValueError(f"{owner}: needs filter_size, or output_size and known sizes")
    pads: list[Any] = list(padding) if isinstance(padding, Sequence) else [padding] * axes
    if isinstance(pads[0], Sequence):
        pads = [n for pair in (pads[1:-1] if layout.endswith("C") else pads[2:]) for n in pair]
    step = len(pads) // axes
    margins = [pads[axis * step] + pads[axis * step + step - 1] for axis in range(axes)]
    named = {"output_size": output_size, "stride": stride, "dilation": dilation}
    rest = (per_axis(owner, name, given, axes) for name, given in named.items())
    return [
        (wanted - (size - 1) * jump + margin - 1) // gap + 1
        for size, margin, wanted, jump, gap in zip(sizes, margins, *rest, strict=True)
    ]


def _convolution(convolve: Callable[..., Tensor], layout: str) -> Callable[..., Tensor]:
    def layer(
        input: Tensor,
        num_filters: int,
        filter_size: Ints,
        stride: Ints = 1,
        padding: Any = 0,
        dilation: Ints = 1,
        groups: int | None = None,
        param_attr: Attr = None,
        bias_attr: AttrLike = None,
        use_cudnn: bool = True,
        act: str | None = None,
        name: str | None = None,
        data_format: str = layout,
    ) -> Tensor:
        """Returns `act` of the input's convolution with new filters."""
        owner, groups = name or unique_name.generate(kind), 1 if groups is None else groups
        weight = _filters(owner, input, data_format, num_filters, filter_size, groups, param_attr)
        bias = new_bias(owner, [num_filters], input.dtype, bias_attr)
        out = convolve(input, weight, bias, stride, padding, dilation, groups, data_format)
        return activated(kind, out, act)

    kind = layer.__name__ = layer.__qualname__ = convolve.__name__
    return layer


def _transposed(convolve: Callable[..., Tensor], layout: str) -> Callable[..., Tensor]:
    def layer(
        input: Tensor,
        num_filters: int,
        output_size: Ints | None = None,
        filter_size: Ints | None = None,
        padding: Any = 0,
        stride: Ints = 1,
        dilation: Ints = 1,
        groups: int | None = None,
        param_attr: Attr = None,
        bias_attr: AttrLike = None,
        use_cudnn: bool = True,
        act: str | None = None,
        name: str | None = None,
        data_format: str = layout,
    ) -> Tensor:
        """Returns `act` of the input's transposed convolution with new filters."""
        owner, groups = name or unique_name.generate(kind), 1 if groups is None else groups
        if groups < 1 or num_filters % groups:
            raise ValueError(f"{owner}: cannot make {groups} groups of {num_filters} filters")
        size = filter_size or _window(
            owner, input, data_format, output_size, stride, padding, dilation
        )
        shape = [channels_of(owner, input, data_format), num_filters // groups]
        shape += per_axis(owner, "filter_size", size, input.ndim - 2)
        weight = new_weight(owner, shape, input.dtype, param_attr)
        bias = new_bias(owner, [num_filters], input.dtype, bias_attr)
        # By keyword, as the two functions take these in different orders.
        rest = {"dilation": dilation, "groups": groups, "output_size": output_size}
        out = convolve(input, weight, bias, stride, padding, data_format=data_format, **rest)
        return activated(kind, out, act)

    kind = layer.__name__ = layer.__qualname__ = convolve.__name__
    return layer


conv2d = _convolution(functional.conv2d, "NCHW")
conv3d = _convolution(functional.conv3d, "NCDHW")
conv2d_transpose = _transposed(functional.conv2d_transpose, "NCHW")
conv3d_transpose = _transposed(functional.conv3d_transpose, "NCDHW")


def deform_conv2d(
    x: Tensor,
    offset: Tensor,
    mask: Tensor | None,
    num_filters: int,
    filter_size: Ints,
    stride: Ints = 1,
    padding: Ints = 0,
    dilation: Ints = 1,
    groups: int = 1,
    deformable_groups: int = 1,
    im2col_step: int = 1,
    weight_attr: Attr = None,
    bias_attr: AttrLike = None,
    name: str | None = None,
) -> Tensor:
    """Returns `vision.ops.deform_conv2d` with new filters. `im2col_step` changes no result."""
    owner = name or unique_name.generate("deformable_conv")
    weight = _filters(owner, x, "NCHW", num_filters, filter_size, groups, weight_attr)
    bias = new_bias(owner, [num_filters], x.dtype, bias_attr)
    return _core.deform_conv2d(
        x, offset, weight, bias, stride, padding, dilation, deformable_groups, groups, mask
    )


def row_conv(
    input: Tensor, future_context_size: int, param_attr: Attr = None, act: str | None = None
) -> Tensor:
    """Returns, for [batch, steps, features], each feature's weighted sum over a step and the next
    `future_context_size`."""
    if input.ndim != 3:
        raise ValueError(f"row_conv: needs [batch, steps, features], got shape {input.shape}")
    owner, width = unique_name.generate("row_conv"), channels_of("row_conv", input, "NLC")
    weight = new_weight(owner, [future_context_size + 1, width], input.dtype, param_attr)
    out = functional.conv1d(
        input, weight.t().unsqueeze(1), None, 1, [0, future_context_size], 1, width, "NLC"
    )
    return activated("row_conv", out, act)
