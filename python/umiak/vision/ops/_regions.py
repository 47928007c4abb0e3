"""Pooling over regions of interest."""

from typing import Any

from umiak import _C_ops
from umiak._core import Tensor, functional, ops
from umiak._runtime.arguments import per_axis
from umiak.nn._conv import Sizes
from umiak.nn._layer import Layer


def roi_align(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: Sizes,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = True,
    name: str | None = None,
) -> Tensor:
    """Returns, for each bin of each box, the mean of bilinear samples of its image."""
    bins = per_axis("roi_align", "output_size", output_size, 2)
    out: Tensor = _C_ops.roi_align(
        x, boxes, boxes_num, *bins, spatial_scale, sampling_ratio, aligned
    )
    return out


def roi_pool(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: Sizes,
    spatial_scale: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """Returns, for each bin of each box, the largest of its image's pixels there."""
    out: Tensor = _C_ops.roi_pool(
        x, boxes, boxes_num, *per_axis("roi_pool", "output_size", output_size, 2), spatial_scale
    )
    return out


def psroi_pool(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: Sizes,
    spatial_scale: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """Returns, for each bin of each box, the mean of the channels that belong to that bin."""
    rows, columns = per_axis("psroi_pool", "output_size", output_size, 2)
    if x.ndim != 4 or min(rows, columns) < 1 or x.shape[1] % (rows * columns):
        raise ValueError(f"psroi_pool: cannot divide the channels of {x.shape} among {output_size}")
    if boxes.ndim != 2 or boxes.shape[1] != 4:
        raise ValueError(f"psroi_pool: boxes must have 4 columns, got shape {boxes.shape}")
    images, channels, height, width = x.shape
    corners = (boxes.detach().abs() + 0.5).floor() * boxes.detach().sign()
    top, bottom = _bin_edges(corners[:, 1::2], spatial_scale, rows, height)
    left, right = _bin_edges(corners[:, 0::2], spatial_scale, columns, width)
    top, bottom = top[:, None, :, None], bottom[:, None, :, None]
    left, right = left[:, None, None, :], right[:, None, None, :]

    # A bin's sum is four reads of a summed-area table, whose differences need float64.
    table = functional.pad(x.astype("float64").cumsum(2).cumsum(3), [1, 0, 1, 0]).flatten()
    image = ops.repeat_interleave(ops.arange(images), boxes_num).reshape([-1, 1, 1, 1])
    plane = image * channels + ops.arange(channels).reshape([-1, rows, columns])

    def sum_before(row: Tensor, column: Tensor) -> Tensor:
        return table[(plane * (height + 1) + row) * (width + 1) + column]

    total = sum_before(bottom, right) - sum_before(top, right)
    total = total - (sum_before(bottom, left) - sum_before(top, left))
    area = ((bottom - top) * (right - left)).clip(min=1)
    return (total / area.astype("float64")).astype(x.dtype)


def _bin_edges(ends: Tensor, scale: float, bins: int, size: Any) -> tuple[Tensor, Tensor]:
    """Returns each bin's first pixel on one axis, and the one after its last."""
    start = ends[:, :1] * scale
    step = ((ends[:, 1:] + 1) * scale - start).clip(min=0.1) / bins
    edges = ops.arange(bins + 1).astype(ends.dtype) * step + start
    first, last = edges[:, :-1].floor(), edges[:, 1:].ceil()
    return first.astype("int64").clip(0, size), last.astype("int64").clip(0, size)


class _RegionPooling(Layer):
    def __init__(self, output_size: Sizes, spatial_scale: float = 1.0) -> None:
        super().__init__()
        self._output_size = output_size
        self._spatial_scale = spatial_scale

    def extra_repr(self) -> str:
        return f"output_size={self._output_size}, spatial_scale={self._spatial_scale}"


class RoIAlign(_RegionPooling):
    """`roi_align` as a layer."""

    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor, aligned: bool = True) -> Tensor:
        return roi_align(x, boxes, boxes_num, self._output_size, self._spatial_scale, -1, aligned)


class RoIPool(_RegionPooling):
    """`roi_pool` as a layer."""

    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor) -> Tensor:
        return roi_pool(x, boxes, boxes_num, self._output_size, self._spatial_scale)


class PSRoIPool(_RegionPooling):
    """`psroi_pool` as a layer."""

    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor) -> Tensor:
        return psroi_pool(x, boxes, boxes_num, self._output_size, self._spatial_scale)
