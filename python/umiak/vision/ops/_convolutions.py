"""Convolutional layers that only vision models use."""

from collections.abc import Callable
from typing import Any

from umiak import nn
from umiak._core import Tensor, deform_conv2d
from umiak._parameters.parameter import AttrLike
from umiak.nn._conv import Sizes, _ConvNd


class DeformConv2D(_ConvNd):
    """A convolution whose windows' elements move by computed offsets, as `deform_conv2d` says."""

    _rank = 2
    _padding: list[int]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        deformable_groups: int = 1,
        groups: int = 1,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
    ) -> None:
        amounts = self._per_axis("padding", padding, least=0)
        shape = in_channels, out_channels, kernel_size, stride, amounts, dilation, groups
        super().__init__(*shape, weight_attr, bias_attr, "NCHW")
        self._deformable_groups = deformable_groups

    def forward(self, x: Tensor, offset: Tensor, mask: Tensor | None = None) -> Tensor:
        return deform_conv2d(
            x,
            offset,
            self.weight,
            self.bias,
            self._stride,
            self._padding,
            self._dilation,
            self._deformable_groups,
            self._groups,
            mask,
        )


class ConvNormActivation(nn.Sequential):
    """A convolution, a norm and an activation. By default it keeps the size, and has a bias only
    without a norm."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any = 3,
        stride: Sizes = 1,
        padding: Any = None,
        groups: int = 1,
        norm_layer: Callable[[int], nn.Layer] | None = nn.BatchNorm2D,
        activation_layer: Callable[[], nn.Layer] | None = nn.ReLU,
        dilation: int = 1,
        bias: bool | None = None,
    ) -> None:
        if padding is None:
            sizes = [kernel_size] if isinstance(kernel_size, int) else kernel_size
            amounts = [(size - 1) // 2 * dilation for size in sizes]
            padding = amounts[0] if len(amounts) == 1 else amounts
        has_bias = norm_layer is None if bias is None else bias
        shape = in_channels, out_channels, kernel_size, stride, padding, dilation, groups
        layers: list[nn.Layer] = [nn.Conv2D(*shape, bias_attr=has_bias)]
        layers += [] if norm_layer is None else [norm_layer(out_channels)]
        layers += [] if activation_layer is None else [activation_layer()]
        super().__init__(*layers)
