"""The transforms of a PIL image."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from umiak.vision.transforms import _on_array
from umiak.vision.transforms._plane import Point, Size

FILTERS = ("nearest", "bilinear", "bicubic", "box", "lanczos", "hamming")
WARP_FILTERS = FILTERS[:3]


def size(img: Image.Image) -> Size:
    return img.size


def resize(img: Image.Image, size: Size, interpolation: str) -> Image.Image:
    return img.resize(size, Image.Resampling[interpolation.upper()])


def crop(img: Image.Image, top: int, left: int, height: int, width: int) -> Image.Image:
    return img.crop((left, top, left + width, top + height))


def flip(img: Image.Image, horizontally: bool) -> Image.Image:
    return (ImageOps.mirror if horizontally else ImageOps.flip)(img)


def pad(img: Image.Image, margins: tuple[int, int, int, int], fill: Any, mode: str) -> Image.Image:
    if mode == "constant":
        return ImageOps.expand(img, margins, tuple(fill) if isinstance(fill, list) else fill)
    return _with_pixels(img, _on_array.pad(np.asarray(img), margins, fill, mode))


def erase(img: Image.Image, rows: slice, columns: slice, value: Any, inplace: bool) -> Image.Image:
    erased = _with_pixels(img, _on_array.erase(np.asarray(img), rows, columns, value, False))
    if not inplace:
        return erased
    img.paste(erased)
    return img


def rotate(
    img: Image.Image,
    angle: float,
    interpolation: str,
    expand: bool,
    center: Point | None,
    fill: Any,
) -> Image.Image:
    pivot = None if center is None else (center[0], center[1])
    kind = Image.Resampling[interpolation.upper()]
    return img.rotate(angle, kind, expand, pivot, fillcolor=_color(img, fill))


def affine(img: Image.Image, matrix: np.ndarray, interpolation: str, fill: Any) -> Image.Image:
    return _warp(img, Image.Transform.AFFINE, matrix.ravel()[:6], interpolation, fill)


def perspective(img: Image.Image, matrix: np.ndarray, interpolation: str, fill: Any) -> Image.Image:
    return _warp(img, Image.Transform.PERSPECTIVE, matrix.ravel()[:8], interpolation, fill)


def _warp(
    img: Image.Image, method: Image.Transform, data: np.ndarray, interpolation: str, fill: Any
) -> Image.Image:
    kind = Image.Resampling[interpolation.upper()]
    return img.transform(img.size, method, data.tolist(), kind, fillcolor=_color(img, fill))


def _color(img: Image.Image, fill: float | Sequence[float]) -> Any:
    if isinstance(fill, Sequence):
        return tuple(fill)
    bands = len(img.getbands())
    return fill if bands == 1 else (fill,) * min(bands, 3)


def _with_pixels(img: Image.Image, pixels: np.ndarray) -> Image.Image:
    """Returns an image of the same mode and palette."""
    if pixels.dtype != np.uint8:
        return Image.fromarray(pixels)
    result = Image.frombytes(img.mode, _on_array.size(pixels), pixels.tobytes())
    if palette := img.getpalette():
        result.putpalette(palette)
    return result


def grayscale(img: Image.Image, channels: int) -> Image.Image:
    return img.convert("L").convert("L" if channels == 1 else "RGB")


def brightness(img: Image.Image, factor: float) -> Image.Image:
    return ImageEnhance.Brightness(img).enhance(factor)


def contrast(img: Image.Image, factor: float) -> Image.Image:
    return ImageEnhance.Contrast(img).enhance(factor)


def saturation(img: Image.Image, factor: float) -> Image.Image:
    return ImageEnhance.Color(img).enhance(factor)


def hue(img: Image.Image, turn: float) -> Image.Image:
    if img.mode in ("1", "L", "I", "F"):
        return img
    hues, *rest = img.convert("HSV").split()
    turned = hues.point([(value + int(turn * 255)) % 256 for value in range(256)])
    return Image.merge("HSV", (turned, *rest)).convert(img.mode)
