"""Convolution layers."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from umiak._core import Tensor, functional, ops
from umiak._parameters.initializer import Normal
from umiak._parameters.parameter import AttrLike
from umiak._runtime.arguments import per_axis
from umiak.nn._keywords import also
from umiak.nn._layer import Layer

Sizes: TypeAlias = int | Sequence[int]
Padding: TypeAlias = int | str | Sequence[Any]

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _ConvNd(Layer):
    """The weights and settings of a convolution over `_rank` spatial axes."""

    _rank: int
    _transposed = False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes,
        padding: Padding,
        dilation: Sizes,
        groups: int,
        weight_attr: AttrLike,
        bias_attr: AttrLike,
        data_format: str,
        *,
        padding_mode: str = "zeros",
        output_padding: Sizes = 0,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(dtype=dtype or ops.get_default_dtype())
        owner = type(self).__name__
        if weight_attr is False:
            raise ValueError(f"{owner}: weight_attr cannot be False")
        if min(in_channels, groups) <= 0 or in_channels % groups or out_channels % groups:
            raise ValueError(
                f"{owner}: cannot divide {in_channels} and {out_channels} channels"
                f" into {groups} groups"
            )
        if padding_mode not in _PADDING_MODES:
            raise ValueError(f"{owner}: padding_mode must be in {_PADDING_MODES}: {padding_mode!r}")
        self._in_channels, self._out_channels, self._groups = in_channels, out_channels, groups
        self._kernel_size = self._per_axis("kernel_size", kernel_size, least=1)
        self._stride = self._per_axis("stride", stride, least=1)
        self._dilation = self._per_axis("dilation", dilation, least=1)
        self._padding, self._padding_mode = padding, padding_mode
        self._param_attr, self._bias_attr = weight_attr, bias_attr
        self._data_format, self.output_padding = data_format, output_padding
        if padding_mode != "zeros":
            amounts = self._per_axis(f"padding for mode {padding_mode!r}", padding, least=0)
            self._margins = [amount for amount in reversed(amounts) for _ in range(2)]

        if self._transposed:
            channels, initializer = [in_channels, out_channels // groups], None
        else:
            # The whole fan-in counts, as in Paddle, however few channels a group has.
            deviation = math.sqrt(2 / (in_channels * math.prod(self._kernel_size)))
            channels, initializer = [out_channels, in_channels // groups], Normal(0, deviation)
        self.weight = self.create_parameter(
            channels + self._kernel_size,
            weight_attr,
            self._dtype,
            default_initializer=initializer,
            device=device,
        )
        self.bias = self.create_parameter(
            [out_channels], bias_attr, self._dtype, is_bias=True, device=device
        )

    def _per_axis(self, what: str, given: Any, least: int) -> list[int]:
        return per_axis(type(self).__name__, what, given, self._rank, least)

    def _convolve(self, function: Callable[..., Tensor], x: Tensor, **more: Any) -> Tensor:
        padding = self._padding
        if self._padding_mode != "zeros":
            x = functional.pad(x, self._margins, self._padding_mode, data_format=self._data_format)
            padding = 0
        return function(
            x,
            self.weight,
            self.bias,
            self._stride,
            padding,
            dilation=self._dilation,
            groups=self._groups,
            data_format=self._data_format,
            **more,
        )

    def _convolve_back(self, function: Callable[..., Tensor], x: Tensor, size: Any) -> Tensor:
        if size is None:
            return self._convolve(function, x, output_padding=self.output_padding)
        return self._convolve(function, x, output_size=size)

    def extra_repr(self) -> str:
        ones = [1] * self._rank
        settings = {
            "stride": (self._stride, ones),
            "padding": (self._padding, 0),
            "padding_mode": (self._padding_mode, "zeros"),
            "output_padding": (self.output_padding, 0),
            "dilation": (self._dilation, ones),
            "groups": (self._groups, 1),
        }
        stated = (
            f"{k}={value}, " for k, (value, usual) in settings.items() if f"{value}" != f"{usual}"
        )
        return (
            f"{self._in_channels}, {self._out_channels}, kernel_size={self._kernel_size},"
            f" {''.join(stated)}data_format={self._data_format}"
        )


class Conv1D(_ConvNd):
    """Correlates sequences with a weight of [out_channels, in_channels / groups, *kernel_size]."""

    _rank = 1

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCL",
    ) -> None:
        shape = in_channels, out_channels, kernel_size, stride, padding, dilation, groups
        attrs = weight_attr, bias_attr if bias else False
        super().__init__(
            *shape, *attrs, data_format, padding_mode=padding_mode, device=device, dtype=dtype
        )

    @also(input="x")
    def forward(self, x: Tensor) -> Tensor:
        return self._convolve(functional.conv1d, x)


class Conv2D(_ConvNd):
    """Correlates images with a weight of [out_channels, in_channels / groups, *kernel_size]."""

    _rank = 2

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCHW",
    ) -> None:
        shape = in_channels, out_channels, kernel_size, stride, padding, dilation, groups
        attrs = weight_attr, bias_attr if bias else False
        super().__init__(
            *shape, *attrs, data_format, padding_mode=padding_mode, device=device, dtype=dtype
        )

    @also(input="x")
    def forward(self, x: Tensor) -> Tensor:
        return self._convolve(functional.conv2d, x)


class Conv3D(_ConvNd):
    """Correlates volumes with a weight of [out_channels, in_channels / groups, *kernel_size]."""

    _rank = 3

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        *,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCDHW",
    ) -> None:
        shape = in_channels, out_channels, kernel_size, stride, padding, dilation, groups
        attrs = weight_attr, bias_attr if bias else False
        super().__init__(
            *shape, *attrs, data_format, padding_mode=padding_mode, device=device, dtype=dtype
        )

    @also(input="x")
    def forward(self, x: Tensor) -> Tensor:
        return self._convolve(functional.conv3d, x)


class Conv1DTranspose(_ConvNd):
    """The adjoint of Conv1D, with a weight of [in_channels, out_channels / groups, ...]."""

    _rank, _transposed = 1, True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        dilation: Sizes = 1,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCL",
    ) -> None:
        shape = in_channels, out_channels, kernel_size, stride, padding, dilation, groups
        super().__init__(*shape, weight_attr, bias_attr, data_format, output_padding=output_padding)

    def forward(self, x: Tensor, output_size: Sizes | Tensor | None = None) -> Tensor:
        return self._convolve_back(functional.conv1d_transpose, x, output_size)


class Conv2DTranspose(_ConvNd):
    """The adjoint of Conv2D, with a weight of [in_channels, out_channels / groups, ...]."""

    _rank, _transposed = 2, True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCHW",
    ) -> None:
        shape = in_channels, out_channels, kernel_size, stride, padding, dilation, groups
        super().__init__(*shape, weight_attr, bias_attr, data_format, output_padding=output_padding)

    def forward(self, x: Tensor, output_size: Sizes | Tensor | None = None) -> Tensor:
        return self._convolve_back(functional.conv2d_transpose, x, output_size)


class Conv3DTranspose(_ConvNd):
    """The adjoint of Conv3D, with a weight of [in_channels, out_channels / groups, ...]."""

    _rank, _transposed = 3, True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Padding = 0,
        output_padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        weight_attr: AttrLike = None,
        bias_attr: AttrLike = None,
        data_format: str = "NCDHW",
    ) -> None:
        shape = in_channels, out_channels, kernel_size, stride, padding, dilation, groups
        super().__init__(*shape, weight_attr, bias_attr, data_format, output_padding=output_padding)

    def forward(self, x: Tensor, output_size: Sizes | Tensor | None = None) -> Tensor:
        return self._convolve_back(functional.conv3d_transpose, x, output_size)
