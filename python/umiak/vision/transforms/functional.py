"""Transforms as functions. Each takes a PIL image, an array [H, W, C] or a tensor [C, H, W]."""

import sys
from collections.abc import Sequence
from importlib import import_module
from numbers import Integral, Real
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from umiak._core import Tensor, ops
from umiak.vision.transforms import _on_array, _on_tensor, _plane
from umiak.vision.transforms._plane import Point as _Point

__all__ = [
    "adjust_brightness",
    "adjust_contrast",
    "adjust_hue",
    "adjust_saturation",
    "affine",
    "center_crop",
    "crop",
    "erase",
    "hflip",
    "normalize",
    "pad",
    "perspective",
    "resize",
    "rotate",
    "to_grayscale",
    "to_tensor",
    "vflip",
]

_Image: TypeAlias = Any
_Sizes: TypeAlias = int | Sequence[int]
_Color: TypeAlias = float | Sequence[float]

_PADDING_MODES = ("constant", "edge", "reflect", "symmetric")


def _is_tensor_image(img: _Image) -> bool:
    return isinstance(img, Tensor) and img.ndim in (3, 4)


def _is_numpy_image(img: _Image) -> bool:
    return isinstance(img, np.ndarray) and img.ndim in (2, 3)


def _is_pil_image(img: _Image) -> bool:
    return "PIL.Image" in sys.modules and isinstance(img, sys.modules["PIL.Image"].Image)


def _backend(caller: str, img: _Image) -> ModuleType:
    """Returns the module that transforms this kind of image."""
    if _is_tensor_image(img):
        return _on_tensor
    if _is_numpy_image(img):
        return _on_array
    if _is_pil_image(img):
        return import_module("umiak.vision.transforms._on_pil")
    got = f"{type(img).__name__}{list(getattr(img, 'shape', ())) or ''}"
    raise TypeError(f"{caller}: needs a PIL image, array [H, W, C] or tensor [C, H, W], got {got}")


def _size(caller: str, img: _Image) -> _plane.Size:
    width, height = _backend(caller, img).size(img)
    return width, height


def _one_of(caller: str, name: str, value: Any, choices: Sequence[Any]) -> Any:
    if value not in choices:
        raise ValueError(f"{caller}: {name} must be one of {choices}, got {value!r}")
    return value


def _pair(caller: str, name: str, value: Any) -> tuple[Any, Any]:
    """Returns the two numbers in `value`, or its one number twice."""
    values = [value] * 2 if isinstance(value, Real) else list(value)
    if len(values) != 2:
        raise ValueError(f"{caller}: {name} must be one number or two, got {value!r}")
    return values[0], values[1]


# Values


def to_tensor(pic: _Image, data_format: str = "CHW") -> Tensor:
    """Returns an image as a tensor. The bytes of a PIL image or an array become 0 to 1."""
    is_planar = _one_of("to_tensor", "data_format", data_format, ("CHW", "HWC")) == "CHW"
    if _backend("to_tensor", pic) is _on_tensor:
        tensor: Tensor = pic if is_planar else pic.moveaxis(-3, -1)
        return tensor
    is_bitmap = getattr(pic, "mode", None) == "1"
    pixels = np.atleast_3d(pic.convert("L") if is_bitmap else pic)
    pixels = pixels.transpose(2, 0, 1) if is_planar else pixels
    if pixels.dtype.name == "uint16":  # A tensor would take these for bfloat16.
        pixels = pixels.astype("int32")
    tensor = ops.to_tensor(np.ascontiguousarray(pixels))
    return tensor.astype("float32") / 255 if pixels.dtype == np.uint8 else tensor


def normalize(
    img: _Image, mean: _Color, std: _Color, data_format: str = "CHW", to_rgb: bool = False
) -> Any:
    """Returns `(img - mean) / std` by channel: a tensor for a tensor, and otherwise an array.

    `to_rgb` first reverses the last axis of an array or a PIL image.
    """
    is_planar = _one_of("normalize", "data_format", data_format, ("CHW", "HWC")) == "CHW"
    shape = (-1, 1, 1) if is_planar else (1, 1, -1)
    shift, scale = (np.array(values, "float32").reshape(shape) for values in (mean, std))
    backend = _backend("normalize", img)
    if backend is _on_tensor:
        return (img - ops.to_tensor(shift)) / ops.to_tensor(scale)
    pixels = img if backend is _on_array else np.asarray(img, "float32")
    return ((pixels[..., ::-1] if to_rgb else pixels) - shift) / scale


def to_grayscale(img: _Image, num_output_channels: int = 1) -> _Image:
    """Returns the image's luma, in one channel or three."""
    _one_of("to_grayscale", "num_output_channels", num_output_channels, (1, 3))
    return _backend("to_grayscale", img).grayscale(img, num_output_channels)


def adjust_brightness(img: _Image, brightness_factor: float) -> _Image:
    """Returns the image for a factor of 1, and black for 0."""
    caller = "adjust_brightness"
    return _backend(caller, img).brightness(img, _factor(caller, brightness_factor))


def adjust_contrast(img: _Image, contrast_factor: float) -> _Image:
    """Returns the image for a factor of 1, and an even gray for 0."""
    caller = "adjust_contrast"
    return _backend(caller, img).contrast(img, _factor(caller, contrast_factor))


def adjust_saturation(img: _Image, saturation_factor: float) -> _Image:
    """Returns the image for a factor of 1, and its luma for 0. For arrays, see docs/vision.md."""
    caller = "adjust_saturation"
    return _backend(caller, img).saturation(img, _factor(caller, saturation_factor))


def adjust_hue(img: _Image, hue_factor: float) -> _Image:
    """Returns the image with its hues moved by that share of a turn."""
    if not -0.5 <= hue_factor <= 0.5:
        raise ValueError(f"adjust_hue: hue_factor must be in [-0.5, 0.5], got {hue_factor}")
    return _backend("adjust_hue", img).hue(img, hue_factor)


def _factor(caller: str, factor: float) -> float:
    if not factor >= 0:
        raise ValueError(f"{caller}: the factor must not be negative, got {factor}")
    return factor


def erase(img: _Image, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> _Image:
    """Returns the image with `v` in the `h` rows from `i` and the `w` columns from `j`."""
    return _backend("erase", img).erase(img, slice(i, i + h), slice(j, j + w), v, inplace)


# Geometry


def resize(img: _Image, size: _Sizes, interpolation: str = "bilinear") -> _Image:
    """Returns the image at (height, width), or for one number with its shorter side that long."""
    backend, (height, width) = _backend("resize", img), _pair("resize", "size", size)
    _one_of("resize", "interpolation", interpolation, backend.FILTERS)
    if not all(isinstance(side, Integral) and int(side) > 0 for side in (height, width)):
        raise ValueError(f"resize: size must be made of positive integers, got {size!r}")
    if isinstance(size, Integral):
        sides = backend.size(img)
        width, height = (size * side // min(sides) for side in sides)
    return backend.resize(img, (int(width), int(height)), interpolation)


def crop(img: _Image, top: int, left: int, height: int, width: int) -> _Image:
    """Returns a rectangle. Past the edge, a PIL image is black, and the others end."""
    return _backend("crop", img).crop(img, top, left, height, width)


def center_crop(img: _Image, output_size: _Sizes) -> _Image:
    """Returns the middle (height, width) of the image."""
    width, height = _size("center_crop", img)
    rows, columns = map(int, _pair("center_crop", "output_size", output_size))
    return crop(img, round((height - rows) / 2), round((width - columns) / 2), rows, columns)


def hflip(img: _Image) -> _Image:
    """Returns the image with left and right exchanged."""
    return _backend("hflip", img).flip(img, True)


def vflip(img: _Image) -> _Image:
    """Returns the image upside down."""
    return _backend("vflip", img).flip(img, False)


def pad(img: _Image, padding: _Sizes, fill: _Color = 0, padding_mode: str = "constant") -> _Image:
    """Returns the image with margins: one for all, (sides, ends), or (left, top, right, bottom)."""
    _one_of("pad", "padding_mode", padding_mode, _PADDING_MODES)
    margins = np.ravel(padding)
    if len(margins) not in (1, 2, 4) or margins.dtype.kind not in "iu" or margins.min() < 0:
        raise ValueError(f"pad: padding must be 1, 2 or 4 integers of at least 0, got {padding!r}")
    return _backend("pad", img).pad(img, tuple(np.resize(margins, 4).tolist()), fill, padding_mode)


def rotate(
    img: _Image,
    angle: float,
    interpolation: str = "nearest",
    expand: bool = False,
    center: _Point | None = None,
    fill: _Color = 0,
) -> _Image:
    """Returns the image turned counter-clockwise by degrees; with `expand`, grown to hold it."""
    backend = _warping("rotate", img, interpolation)
    return backend.rotate(img, angle, interpolation, expand, center, fill)


def affine(
    img: _Image,
    angle: float,
    translate: _Point,
    scale: float,
    shear: float | _Point,
    interpolation: str = "nearest",
    fill: _Color = 0,
    center: _Point | None = None,
) -> _Image:
    """Returns the image sheared, turned clockwise and scaled about `center`, and then moved."""
    backend = _warping("affine", img, interpolation)
    if not scale > 0:
        raise ValueError(f"affine: scale must be positive, got {scale}")
    slants = np.ravel(shear).tolist()
    slants = _pair("affine", "shear", [*slants, 0] if len(slants) == 1 else slants)
    pivot = [side / 2 for side in backend.size(img)] if center is None else center
    matrix = _plane.affine(pivot, angle, _pair("affine", "translate", translate), scale, slants)
    return backend.affine(img, matrix, interpolation, fill)


def perspective(
    img: _Image,
    startpoints: Sequence[_Point],
    endpoints: Sequence[_Point],
    interpolation: str = "nearest",
    fill: _Color = 0,
) -> _Image:
    """Returns the image in the perspective that takes four startpoints to their endpoints."""
    backend = _warping("perspective", img, interpolation)
    return backend.perspective(img, _plane.perspective(startpoints, endpoints), interpolation, fill)


def _warping(caller: str, img: _Image, interpolation: str) -> ModuleType:
    backend = _backend(caller, img)
    _one_of(caller, "interpolation", interpolation, backend.WARP_FILTERS)
    return backend
