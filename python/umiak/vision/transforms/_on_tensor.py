"""The transforms of a tensor of shape [C, H, W] or [N, C, H, W], with colours from 0 to 1."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from umiak._core import DataType, Tensor, ops
from umiak.nn import functional
from umiak.vision.transforms import _plane
from umiak.vision.transforms._plane import Point, Size

FILTERS = ("nearest", "bilinear", "bicubic", "area")
WARP_FILTERS = FILTERS[:2]

_LUMA = (0.2989, 0.587, 0.114)


def _bytes_as_floats(transform: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Lets a transform of colours from 0 to 1 take a uint8 image."""

    @wraps(transform)
    def wrapped(img: Tensor, *arguments: Any) -> Tensor:
        if img.dtype != DataType.UINT8:
            return transform(img, *arguments)
        return (transform(img.astype("float32") / 255, *arguments) * 255).astype("uint8")

    return wrapped


def _as_batch(img: Tensor) -> Tensor:
    batch = img.unsqueeze(0) if img.ndim == 3 else img
    return batch if img.is_floating_point() else batch.astype("float32")


def _like(img: Tensor, batch: Tensor) -> Tensor:
    if img.dtype == DataType.UINT8:
        batch = batch.clip(0, 255)
    return (batch.squeeze(0) if img.ndim == 3 else batch).astype(img.dtype)


def _channels(img: Tensor, color: Any) -> Tensor:
    return ops.to_tensor(color, img.dtype).reshape([-1, 1, 1])


def size(img: Tensor) -> Size:
    return img.shape[-1], img.shape[-2]


def resize(img: Tensor, size: Size, interpolation: str) -> Tensor:
    return _like(img, functional.interpolate(_as_batch(img), size[::-1], mode=interpolation))


def crop(img: Tensor, top: int, left: int, height: int, width: int) -> Tensor:
    if min(top, left) < 0:
        raise ValueError(f"crop: the corner ({top}, {left}) lies outside a tensor of {img.shape}")
    return img[..., top : top + height, left : left + width]


def flip(img: Tensor, horizontally: bool) -> Tensor:
    return img.flip(-1 if horizontally else -2)


def pad(img: Tensor, margins: tuple[int, int, int, int], fill: Any, mode: Any) -> Tensor:
    (width, height), (left, top, right, bottom) = size(img), margins
    if mode == "constant":
        shape = [*img.shape[:-2], top + height + bottom, left + width + right]
        padded = _channels(img, fill).broadcast_to(shape).clone()
        padded[..., top : top + height, left : left + width] = img
        return padded
    rows = ops.to_tensor(np.pad(np.arange(height), (top, bottom), mode))
    columns = ops.to_tensor(np.pad(np.arange(width), (left, right), mode))
    return img.index_select(rows, -2).index_select(columns, -1)


def erase(img: Tensor, rows: slice, columns: slice, value: Any, inplace: bool) -> Tensor:
    result = img if inplace else img.clone()
    result[..., rows, columns] = value
    return result


def rotate(
    img: Tensor, angle: float, interpolation: str, expand: bool, center: Point | None, fill: Any
) -> Tensor:
    middle = [side / 2 for side in size(img)]
    return _warp(
        img, *_plane.rotation(size(img), angle, expand, center, middle), interpolation, fill
    )


def affine(img: Tensor, matrix: np.ndarray, interpolation: str, fill: Any) -> Tensor:
    return _warp(img, matrix, size(img), interpolation, fill)


perspective = affine


def _warp(img: Tensor, matrix: np.ndarray, result: Size, interpolation: str, fill: Any) -> Tensor:
    x, y = np.meshgrid(np.arange(result[0]) + 0.5, np.arange(result[1]) + 0.5)
    sources = np.stack([x, y, np.ones_like(x)], -1) @ matrix.T
    batch = _as_batch(img)
    grid = ops.to_tensor(2 * sources[..., :2] / sources[..., 2:] / size(img) - 1, batch.dtype)
    grid = grid.broadcast_to([batch.shape[0], *grid.shape])
    # One more channel, of ones, tells how much of each pixel came from inside the image.
    marked = ops.concat([batch, ops.ones_like(batch[:, :1])], 1)
    sampled = functional.grid_sample(marked, grid, interpolation, align_corners=False)
    colors, inside = sampled[:, :-1], sampled[:, -1:]
    return _like(img, colors * inside + _channels(batch, fill) * (1 - inside))


def _luma(img: Tensor) -> Tensor:
    if img.shape[-3] not in (1, 3):
        raise ValueError(f"a tensor image needs 1 or 3 channels, got shape {img.shape}")
    return img if img.shape[-3] == 1 else (img * _channels(img, _LUMA)).sum(-3, keepdim=True)


@_bytes_as_floats
def grayscale(img: Tensor, channels: int) -> Tensor:
    return ops.concat([_luma(img)] * channels, -3)


@_bytes_as_floats
def brightness(img: Tensor, factor: float) -> Tensor:
    return (img * factor).clip(0, 1)


@_bytes_as_floats
def contrast(img: Tensor, factor: float) -> Tensor:
    return _luma(img).mean([-2, -1], keepdim=True).lerp(img, factor).clip(0, 1)


@_bytes_as_floats
def saturation(img: Tensor, factor: float) -> Tensor:
    return _luma(img).lerp(img, factor).clip(0, 1)


@_bytes_as_floats
def hue(img: Tensor, turn: float) -> Tensor:
    if img.shape[-3] == 1:
        return img
    red, green, blue = img.split(3, -3)
    value = img.max(-3, keepdim=True)
    chroma = value - img.min(-3, keepdim=True)
    divisor = ops.where(chroma == 0, ops.ones_like(chroma), chroma)
    # The hue in sixths of a turn, on which red, green and blue lie at 0, 2 and 4.
    sixths = ops.where(value == green, 2 + (blue - red) / divisor, 4 + (red - green) / divisor)
    sixths = ops.where(value == red, (green - blue) / divisor, sixths)
    phase = (sixths + 6 * turn + _channels(img, (5, 3, 1))) % 6
    return value - chroma * ops.minimum(phase, 4 - phase).clip(0, 1)
