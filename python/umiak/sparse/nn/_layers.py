"""Layers for sparse tensors."""

import math
from collections.abc import Callable
from typing import Any

from umiak import nn
from umiak._core import Tensor
from umiak._parameters.initializer import Normal
from umiak._parameters.parameter import AttrLike
from umiak._runtime.arguments import per_axis
from umiak.nn._batch_norm import _BatchNormBase
from umiak.sparse._tensor import as_sparse
from umiak.sparse.nn import functional as F


class ReLU(nn.Layer):
    """Applies `functional.relu`."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__()
        self._name = name

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(x)


class ReLU6(nn.Layer):
    """Applies `functional.relu6`."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__()
        self._name = name

    def forward(self, x: Tensor) -> Tensor:
        return F.relu6(x)


class LeakyReLU(nn.Layer):
    """Applies `functional.leaky_relu`."""

    def __init__(self, negative_slope: float = 0.01, name: str | None = None) -> None:
        super().__init__()
        self._negative_slope, self._name = negative_slope, name

    def forward(self, x: Tensor) -> Tensor:
        return F.leaky_relu(x, self._negative_slope)


class Softmax(nn.Layer):
    """Applies `functional.softmax`."""

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__()
        self._axis, self._name = axis, name

    def forward(self, x: Tensor) -> Tensor:
        return F.softmax(x, self._axis)


class MaxPool3D(nn.Layer):
    """Applies `functional.max_pool3d`."""

    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NDHWC",
        name: str | None = None,
    ) -> None:
        super().__init__()
        if return_mask:
            raise ValueError("sparse.nn.MaxPool3D: return_mask is not supported")
        self.ksize, self.stride, self.padding = kernel_size, stride, padding
        self.ceil_mode, self.data_format, self.name = ceil_mode, data_format, name

    def forward(self, x: Tensor) -> Tensor:
        return F.max_pool3d(
            x, self.ksize, self.stride, self.padding, self.ceil_mode, self.data_format
        )

    def extra_repr(self) -> str:
        return f"kernel_size={self.ksize}, stride={self.stride}, padding={self.padding}"


def _normalized(x: Tensor, forward: Callable[[Tensor], Tensor]) -> Tensor:
    x = as_sparse("nn.BatchNorm", x)._without_repeats()
    if x.dense_dim() != 1:
        raise ValueError(f"sparse.nn.BatchNorm: needs one dense axis, got {x.dense_dim()}")
    return x._with(forward(x._values))


class BatchNorm(_BatchNormBase):
    """Standardizes each channel over the entries of a COO tensor. Absent ones take no part."""

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NDHWC",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        if data_format not in ("NDHWC", "NHWC"):
            raise ValueError(f"sparse.nn.BatchNorm: needs 'NDHWC' or 'NHWC', got {data_format!r}")
        attrs = weight_attr, bias_attr
        super().__init__(
            num_features, momentum, epsilon, *attrs, data_format, use_global_stats, name
        )

    def forward(self, input: Tensor) -> Tensor:
        return _normalized(input, super().forward)


class SyncBatchNorm(nn.SyncBatchNorm):
    """A `BatchNorm` over the entries of all ranks, which must all call it."""

    def forward(self, x: Tensor) -> Tensor:
        return _normalized(x, super().forward)

    @classmethod
    def _replacement_class(cls, layer: nn.Layer) -> type[nn.SyncBatchNorm]:
        return cls if isinstance(layer, BatchNorm | SyncBatchNorm) else nn.SyncBatchNorm


class _Conv(nn.Layer):
    """The weights and settings of a convolution."""

    _rank: int
    _function: Callable[..., Tensor]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any,
        padding: Any,
        dilation: Any,
        groups: int,
        padding_mode: str,
        weight_attr: AttrLike,
        bias_attr: AttrLike,
        data_format: str,
        backend: str | None = None,
    ) -> None:
        super().__init__()
        owner = f"sparse.nn.{type(self).__name__}"
        if weight_attr is False or groups != 1 or padding_mode != "zeros":
            raise ValueError(f"{owner}: needs a weight, one group and the padding_mode 'zeros'")
        if backend not in (None, "igemm"):
            raise ValueError(f"{owner}: backend must be None or 'igemm', got {backend!r}")
        self._in_channels, self._out_channels = in_channels, out_channels
        self._kernel_size = per_axis(owner, "kernel_size", kernel_size, self._rank)
        self._stride, self._padding, self._dilation = stride, padding, dilation
        self._data_format = data_format
        deviation = math.sqrt(2 / (in_channels * math.prod(self._kernel_size)))
        self.weight = self.create_parameter(
            [*self._kernel_size, in_channels, out_channels],
            weight_attr,
            default_initializer=Normal(0, deviation),
        )
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True)

    def forward(self, x: Tensor) -> Tensor:
        settings = self._stride, self._padding, self._dilation, 1, self._data_format
        return type(self)._function(x, self.weight, self.bias, *settings)

    def extra_repr(self) -> str:
        return (
            f"{self._in_channels}, {self._out_channels}, kernel_size={self._kernel_size},"
            f" data_format={self._data_format}"
        )


class Conv2D(_Conv):
    """Applies `functional.conv2d` with a weight of [*kernel_size, in, out]."""

    _rank, _function = 2, F.conv2d

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NHWC",
    ) -> None:
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation, groups
        super().__init__(*sizes, padding_mode, weight_attr, bias_attr, data_format)


class Conv3D(_Conv):
    """Applies `functional.conv3d` with a weight of [*kernel_size, in, out]."""

    _rank, _function = 3, F.conv3d

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NDHWC",
    ) -> None:
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation, groups
        super().__init__(*sizes, padding_mode, weight_attr, bias_attr, data_format)


class SubmConv2D(_Conv):
    """Applies `functional.subm_conv2d` with a weight of [*kernel_size, in, out]."""

    _rank, _function = 2, F.subm_conv2d

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        key: str | None = None,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NHWC",
        backend: str | None = None,
    ) -> None:
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation, groups
        super().__init__(*sizes, padding_mode, weight_attr, bias_attr, data_format, backend)


class SubmConv3D(_Conv):
    """Applies `functional.subm_conv3d` with a weight of [*kernel_size, in, out]."""

    _rank, _function = 3, F.subm_conv3d

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        key: str | None = None,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NDHWC",
        backend: str | None = None,
    ) -> None:
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation, groups
        super().__init__(*sizes, padding_mode, weight_attr, bias_attr, data_format, backend)
