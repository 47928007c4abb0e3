"""Layers that pool by norms, or over fractional windows."""

from typing import Any

from umiak._core import Tensor
from umiak.nn import functional as F
from umiak.nn._conv import Padding, Sizes
from umiak.nn._keywords import also
from umiak.nn._pooling import Counts, _AdaptivePool, _Pool


class LPPool1D(_Pool):
    """Applies `functional.lp_pool1d`."""

    def __init__(
        self,
        norm_type: float,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        data_format: str = "NCL",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name)
        self.norm_type, self.ceil_mode, self.data_format = norm_type, ceil_mode, data_format

    @also(input="x")
    def forward(self, x: Tensor) -> Tensor:
        return F.lp_pool1d(x, self.norm_type, *self._windows(), self.ceil_mode, self.data_format)


class LPPool2D(_Pool):
    """Applies `functional.lp_pool2d`."""

    def __init__(
        self,
        norm_type: float,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Padding = 0,
        ceil_mode: bool = False,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding, name)
        self.norm_type, self.ceil_mode, self.data_format = norm_type, ceil_mode, data_format

    @also(input="x")
    def forward(self, x: Tensor) -> Tensor:
        return F.lp_pool2d(x, self.norm_type, *self._windows(), self.ceil_mode, self.data_format)


class _FractionalMaxPool(_AdaptivePool):
    def __init__(
        self,
        output_size: Counts,
        kernel_size: Sizes | None = None,
        random_u: float | None = None,
        return_mask: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(output_size, name)
        self._kernel_size, self._random_u, self._return_mask = kernel_size, random_u, return_mask

    def _settings(self) -> tuple[Any, ...]:
        return self._output_size, self._kernel_size, self._random_u, self._return_mask


class FractionalMaxPool2D(_FractionalMaxPool):
    """Applies `functional.fractional_max_pool2d`."""

    def forward(self, x: Tensor) -> Any:
        return F.fractional_max_pool2d(x, *self._settings())


class FractionalMaxPool3D(_FractionalMaxPool):
    """Applies `functional.fractional_max_pool3d`."""

    def forward(self, x: Tensor) -> Any:
        return F.fractional_max_pool3d(x, *self._settings())
