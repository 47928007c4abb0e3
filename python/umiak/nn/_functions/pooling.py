"""Pooling by norms and over fractional windows, and padding with zeros."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from umiak._composed import op
from umiak._composed._sizes import size_of
from umiak._core import DataType, Tensor, functional, ops
from umiak._runtime.arguments import per_axis
from umiak.nn._functions.arguments import require_shape, where, widened

__all__ = [
    "fractional_max_pool2d",
    "fractional_max_pool3d",
    "lp_pool1d",
    "lp_pool2d",
    "zeropad2d",
]


@op
def zeropad2d(
    x: Tensor,
    padding: Sequence[int] | Tensor,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Returns images with margins of zeros: [left, right, top, bottom]."""
    require_shape("zeropad2d", "x", x, [-1] * 4)
    return functional.pad(x, padding, "constant", 0.0, data_format)


@op
def lp_pool2d(
    x: Tensor,
    norm_type: float,
    kernel_size: int | Sequence[int],
    stride: int | Sequence[int] | None = None,
    padding: str | int | Sequence[int] = 0,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Returns `sum(x**p) ** (1 / p)` over each window, or for an infinite p its maximum."""
    if isinstance(padding, bool):  # PyTorch has `ceil_mode` in its place.
        padding, ceil_mode = 0, bool(padding or ceil_mode)
    windows = kernel_size, stride, padding
    if norm_type == 0:
        raise ValueError("lp_pool: norm_type cannot be 0")
    if norm_type == math.inf:
        return ops.assign(functional.max_pool2d(x, *windows, False, ceil_mode, data_format))
    # In float64, the powers of narrower numbers stay in range.
    powers = widened("lp_pool", x).astype(DataType.FLOAT64) ** norm_type
    sums = functional.avg_pool2d(powers, *windows, ceil_mode, True, 1, data_format)
    if norm_type > 1:  # The root is infinitely steep at zero, which follows many a ReLU.
        is_zero = sums == 0
        return where(is_zero, 0, where(is_zero, 1, sums) ** (1 / norm_type)).astype(x.dtype)
    return (sums ** (1 / norm_type)).astype(x.dtype)


@op
def lp_pool1d(
    x: Tensor,
    norm_type: float,
    kernel_size: list[int],
    stride: list[int] | None = None,
    padding: str | int | Sequence[int] = 0,
    ceil_mode: bool = False,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    """Returns `lp_pool2d` of sequences."""
    require_shape("lp_pool1d", "x", x, [-1] * 3)
    if data_format not in ("NCL", "NLC"):
        raise ValueError(f"lp_pool1d: data_format must be NCL or NLC, got {data_format!r}")
    height, planar = (2, "NCHW") if data_format == "NCL" else (1, "NHWC")
    amounts: Any = padding
    if isinstance(padding, list | tuple) and len(padding) == 3:  # A pair for each axis.
        amounts = [*padding[:height], [0, 0], *padding[height:]]
    elif isinstance(padding, list | tuple):
        amounts = [*[0] * len(padding), *padding]
    elif not isinstance(padding, str | bool):
        amounts = [0, padding]
    windows = [1, *kernel_size], [1, *(stride or kernel_size)], amounts
    pooled: Tensor = lp_pool2d(x.unsqueeze(height), norm_type, *windows, ceil_mode, planar)
    return pooled.squeeze(height)


def _fractional_windows(size: int, count: int, kernel: int | None, u: Tensor) -> Tensor:
    """Returns the positions of each window on an axis. A short window repeats its last."""
    if kernel:
        step = (size - kernel) / max(count - 1, 1)
    else:
        step, least = size / count, size // count
        # So that the first and the last window are no longer than the others may be.
        u = u * min((least + 2) / step - 1, (size + 1 - least) / step - (count - 1))
    edges = ((ops.arange(count + 1, dtype=u.dtype) + u) * step).floor() - (u * step).floor()
    starts, ends = edges[:-1, None].astype(DataType.INT64), edges[1:, None].astype(DataType.INT64)
    positions = starts + ops.arange(kernel or math.ceil(step), dtype=DataType.INT64)
    return (positions if kernel else ops.minimum(positions, ends - 1)).clip(0, size - 1)


def _fractional_max_pool(
    rank: int, x: Tensor, output_size: Any, kernel_size: Any, u: float | None, return_mask: bool
) -> Any:
    caller = f"fractional_max_pool{rank}d"
    require_shape(caller, "x", x, [-1] * (rank + 2))
    if u is not None and not 0 < u < 1:
        raise ValueError(f"{caller}: random_u must lie in (0, 1), got {u}")
    offset = ops.rand([], DataType.FLOAT64) if u is None else ops.full([], u, DataType.FLOAT64)
    counts = per_axis(caller, "output_size", output_size, rank, takes_none=True)
    kernels = per_axis(caller, "kernel_size", kernel_size, rank, least=0, takes_none=True)
    # It becomes [windows on each axis..., offsets on each...].
    index = ops.zeros([], DataType.INT64)
    for axis, (size, count, kernel) in enumerate(zip(x.shape[2:], counts, kernels, strict=True)):
        count = size if count is None else count
        if not 0 < count <= size or (kernel or 0) > size:
            raise ValueError(
                f"{caller}: cannot make {count} windows of {kernel} from a size {size}"
            )
        positions, spread = _fractional_windows(size, count, kernel, offset), [1] * (2 * rank)
        spread[axis], spread[rank + axis] = positions.shape
        index = index * size + positions.reshape(spread)
    index, planes = index.flatten(rank), x.flatten(2)
    chosen = planes.detach()[:, :, index].argmax(-1, keepdim=True)
    mask = ops.take_along_axis(index[None, None], chosen, -1).squeeze(-1)
    out = ops.take_along_axis(planes, mask.flatten(2), 2)
    out = out.reshape([size_of(x, 0), size_of(x, 1), *index.shape[:-1]])
    return (out, mask.astype(DataType.INT32)) if return_mask else out


@op
def fractional_max_pool2d(
    x: Tensor,
    output_size: int | Sequence[int | None],
    kernel_size: int | Sequence[int] | None = None,
    random_u: float | None = None,
    return_mask: bool = False,
    name: str | None = None,
) -> Any:
    """Returns the maxima of so many windows over images, and on request their positions.

    `random_u`, by default drawn from (0, 1), says where the uneven steps fall. Without a
    `kernel_size` the windows tile the image.
    """
    return _fractional_max_pool(2, x, output_size, kernel_size, random_u, return_mask)


@op
def fractional_max_pool3d(
    x: Tensor,
    output_size: int | Sequence[int | None],
    kernel_size: int | Sequence[int] | None = None,
    random_u: float | None = None,
    return_mask: bool = False,
    name: str | None = None,
) -> Any:
    """Returns `fractional_max_pool2d` of volumes."""
    return _fractional_max_pool(3, x, output_size, kernel_size, random_u, return_mask)
