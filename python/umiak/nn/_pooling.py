"""Pooling layers. Their fields have Paddle's names, which differ from form to form."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from umiak._core import Tensor, functional
from umiak.nn._conv import Padding, Sizes
from umiak.nn._keywords import also, second_name
from umiak.nn._layer import Layer

Counts: TypeAlias = int | Sequence[int | None]


class _Pool(Layer):
    def __init__(
        self, kernel_size: Sizes, stride: Sizes | None, padding: Padding, name: str | None
    ) -> None:
        super().__init__()
        self.kernel_size, self.stride, self.padding, self.name = kernel_size, stride, padding, name

    ksize = second_name("kernel_size")

    def _windows(self) -> tuple[Sizes, Sizes | None, Padding]:
        return self.kernel_size, self.stride, self.padding

    def extra_repr(self) -> str:
        return f"kernel_size={self.kernel_size}, stride={self.stride}, padding={self.padding}"


class MaxPool1D(_Pool):
    """The largest element of each window over sequences, and on request its position."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name)
        self.return_mask, self.ceil_mode = return_mask, ceil_mode

    def forward(self, input: Tensor) -> Any:
        return functional.max_pool1d(input, *self._windows(), self.return_mask, self.ceil_mode)


class MaxPool2D(_Pool):
    """The largest element of each window over images, and on request its position."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name)
        self.return_mask, self.ceil_mode, self.data_format = return_mask, ceil_mode, data_format

    def forward(self, x: Tensor) -> Any:
        return functional.max_pool2d(
            x, *self._windows(), self.return_mask, self.ceil_mode, self.data_format
        )


class MaxPool3D(_Pool):
    """The largest element of each window over volumes, and on request its position."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        return_mask: bool = False,
        ceil_mode: bool = False,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name)
        self.return_mask, self.ceil_mode, self.data_format = return_mask, ceil_mode, data_format

    def forward(self, x: Tensor) -> Any:
        return functional.max_pool3d(
            x, *self._windows(), self.return_mask, self.ceil_mode, self.data_format
        )


class AvgPool1D(_Pool):
    """The mean of each window over sequences."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        exclusive: bool = True,
        ceil_mode: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name)
        self.exclusive, self.ceil_mode = exclusive, ceil_mode

    def forward(self, x: Tensor) -> Tensor:
        return functional.avg_pool1d(x, *self._windows(), self.exclusive, self.ceil_mode)


class AvgPool2D(_Pool):
    """The mean of each window over images."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: float | None = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name)
        self.ceil_mode, self.exclusive = ceil_mode, exclusive
        self.divisor, self.data_format = divisor_override, data_format

    def forward(self, x: Tensor) -> Tensor:
        return functional.avg_pool2d(
            x, *self._windows(), self.ceil_mode, self.exclusive, self.divisor, self.data_format
        )


class AvgPool3D(_Pool):
    """The mean of each window over volumes."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        exclusive: bool = True,
        divisor_override: float | None = None,
        data_format: str = "NCDHW",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name)
        self.ceil_mode, self.exclusive = ceil_mode, exclusive
        self.divisor, self.data_format = divisor_override, data_format

    def forward(self, x: Tensor) -> Tensor:
        return functional.avg_pool3d(
            x, *self._windows(), self.ceil_mode, self.exclusive, self.divisor, self.data_format
        )


class MaxUnPool1D(_Pool):
    """Puts what MaxPool1D found back at its positions, among zeros."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        data_format: str = "NCL",
        output_size: Sizes | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name)
        self.data_format, self.output_size = data_format, output_size

    @also(input="x")
    def forward(self, x: Tensor, indices: Tensor, output_size: Sizes | None = None) -> Tensor:
        size = self.output_size if output_size is None else output_size
        return functional.max_unpool1d(x, indices, *self._windows(), self.data_format, size)


class MaxUnPool2D(_Pool):
    """Puts what MaxPool2D found back at its positions, among zeros."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        data_format: str = "NCHW",
        output_size: Sizes | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name)
        self.data_format, self.output_size = data_format, output_size

    @also(input="x")
    def forward(self, x: Tensor, indices: Tensor, output_size: Sizes | None = None) -> Tensor:
        size = self.output_size if output_size is None else output_size
        return functional.max_unpool2d(x, indices, *self._windows(), self.data_format, size)


class MaxUnPool3D(_Pool):
    """Puts what MaxPool3D found back at its positions, among zeros."""

    def __init__(
        self,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        data_format: str = "NCDHW",
        output_size: Sizes | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name)
        self.data_format, self.output_size = data_format, output_size

    @also(input="x")
    def forward(self, x: Tensor, indices: Tensor, output_size: Sizes | None = None) -> Tensor:
        size = self.output_size if output_size is None else output_size
        return functional.max_unpool3d(x, indices, *self._windows(), self.data_format, size)


class _AdaptivePool(Layer):
    def __init__(self, output_size: Counts, name: str | None) -> None:
        super().__init__()
        self._output_size, self._name = output_size, name

    output_size = second_name("_output_size")

    def extra_repr(self) -> str:
        return f"output_size={self._output_size}"


class AdaptiveAvgPool1D(_AdaptivePool):
    """Averages sequences down to a fixed size."""

    def __init__(self, output_size: Counts, name: str | None = None) -> None:
        super().__init__(output_size, name)

    def forward(self, input: Tensor) -> Tensor:
        return functional.adaptive_avg_pool1d(input, self._output_size)


class AdaptiveAvgPool2D(_AdaptivePool):
    """Averages images down to a fixed size."""

    def __init__(
        self, output_size: Counts, data_format: str = "NCHW", name: str | None = None
    ) -> None:
        super().__init__(output_size, name)
        self._data_format = data_format

    @also(input="x")
    def forward(self, x: Tensor) -> Tensor:
        return functional.adaptive_avg_pool2d(x, self._output_size, self._data_format)


class AdaptiveAvgPool3D(_AdaptivePool):
    """Averages volumes down to a fixed size."""

    def __init__(
        self, output_size: Counts, data_format: str = "NCDHW", name: str | None = None
    ) -> None:
        super().__init__(output_size, name)
        self._data_format = data_format

    @also(input="x")
    def forward(self, x: Tensor) -> Tensor:
        return functional.adaptive_avg_pool3d(x, self._output_size, self._data_format)


class AdaptiveMaxPool1D(_AdaptivePool):
    """The maxima of sequences in a fixed number of windows, and on request their positions."""

    return_indices = second_name("_return_mask")

    @also(return_indices="return_mask")
    def __init__(
        self, output_size: Counts, return_mask: bool = False, name: str | None = None
    ) -> None:
        super().__init__(output_size, name)
        self._return_mask = return_mask

    def forward(self, input: Tensor) -> Any:
        return functional.adaptive_max_pool1d(input, self._output_size, self._return_mask)


class AdaptiveMaxPool2D(_AdaptivePool):
    """The maxima of images in a fixed number of windows, and on request their positions."""

    return_indices = second_name("_return_mask")

    @also(return_indices="return_mask")
    def __init__(
        self, output_size: Counts, return_mask: bool = False, name: str | None = None
    ) -> None:
        super().__init__(output_size, name)
        self._return_mask = return_mask

    @also(input="x")
    def forward(self, x: Tensor) -> Any:
        return functional.adaptive_max_pool2d(x, self._output_size, self._return_mask)


class AdaptiveMaxPool3D(_AdaptivePool):
    """The maxima of volumes in a fixed number of windows, and on request their positions."""

    return_indices = second_name("_return_mask")

    @also(return_indices="return_mask")
    def __init__(
        self, output_size: Counts, return_mask: bool = False, name: str | None = None
    ) -> None:
        super().__init__(output_size, name)
        self._return_mask = return_mask

    @also(input="x")
    def forward(self, x: Tensor) -> Any:
        return functional.adaptive_max_pool3d(x, self._output_size, self._return_mask)
