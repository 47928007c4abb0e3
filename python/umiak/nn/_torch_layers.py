"""`compat.nn`: layers with PyTorch's arguments and layouts."""

from typing import Any

from umiak._core import Tensor
from umiak.nn import _image, _pooling, _torch_functional
from umiak.nn._layer import Layer
from umiak.nn.initializer import Uniform

__all__ = ["AvgPool1D", "AvgPool1d", "AvgPool2D", "AvgPool2d", "AvgPool3D", "AvgPool3d"]
__all__ += ["Linear", "Softmax", "Unfold"]


class Linear(Layer):
    """An affine map whose weight has a row for each output."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.in_features, self.out_features = in_features, out_features
        bound = in_features**-0.5 if in_features else 0
        options = {"dtype": dtype, "default_initializer": Uniform(-bound, bound), "device": device}
        self.weight = self.create_parameter([out_features, in_features], **options)
        self.bias = self.create_parameter([out_features], is_bias=True, **options) if bias else None

    def forward(self, input: Tensor) -> Tensor:
        return _torch_functional.linear(input, self.weight, self.bias)


class Softmax(Layer):
    """`paddle.softmax` along `dim`."""

    def __init__(self, dim: int | None = None) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, input: Tensor) -> Tensor:
        return _torch_functional.softmax(input, self.dim)


class Unfold(_image.Unfold):
    """Makes a column of each window of an image."""

    def __init__(
        self, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
    ) -> None:
        super().__init__(kernel_size, dilations=dilation, paddings=padding, strides=stride)


class AvgPool1D(_pooling.AvgPool1D):
    """Takes the mean of each window of a sequence, by default with its padding."""

    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        super().__init__(kernel_size, stride, padding, not count_include_pad, ceil_mode)


class AvgPool2D(_pooling.AvgPool2D):
    """Takes the mean of each window of an image, by default with its padding."""

    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        super().__init__(
            kernel_size, stride, padding, ceil_mode, not count_include_pad, divisor_override
        )


class AvgPool3D(_pooling.AvgPool3D):
    """Takes the mean of each window of a volume, by default with its padding."""

    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        super().__init__(
            kernel_size, stride, padding, ceil_mode, not count_include_pad, divisor_override
        )


AvgPool1d, AvgPool2d, AvgPool3d = AvgPool1D, AvgPool2D, AvgPool3D
