"""The transforms of an array [H, W] or [H, W, C]. OpenCV resamples and converts colours."""

from typing import Any

import numpy as np

from umiak.utils import try_import
from umiak.vision.transforms import _plane
from umiak.vision.transforms._plane import Point, Size

_FLAGS = {
    "nearest": "INTER_NEAREST",
    "bilinear": "INTER_LINEAR",
    "bicubic": "INTER_CUBIC",
    "area": "INTER_AREA",
    "lanczos": "INTER_LANCZOS4",
}
FILTERS = WARP_FILTERS = tuple(_FLAGS)

_MID_GRAY = 74  # The level that Paddle's contrast leaves in place.


def size(img: np.ndarray) -> Size:
    return img.shape[1], img.shape[0]


def resize(img: np.ndarray, size: Size, interpolation: str) -> np.ndarray:
    cv2 = try_import("cv2")
    return _like(img, cv2.resize(img, size, interpolation=getattr(cv2, _FLAGS[interpolation])))


def crop(img: np.ndarray, top: int, left: int, height: int, width: int) -> np.ndarray:
    if min(top, left) < 0:
        raise ValueError(f"crop: the corner ({top}, {left}) lies outside an array of {img.shape}")
    return img[top : top + height, left : left + width]


def flip(img: np.ndarray, horizontally: bool) -> np.ndarray:
    return np.flip(img, int(horizontally)).copy()


def pad(img: np.ndarray, margins: tuple[int, int, int, int], fill: Any, mode: Any) -> np.ndarray:
    left, top, right, bottom = margins
    if mode != "constant":
        return np.asarray(np.pad(img, [(top, bottom), (left, right), (0, 0)][: img.ndim], mode))
    width, height = size(img)
    padded = np.zeros((top + height + bottom, left + width + right, *img.shape[2:]), img.dtype)
    channels = np.atleast_3d(padded)
    color = np.ravel(fill)[: channels.shape[2]]
    channels[..., : len(color)] = color
    padded[top : top + height, left : left + width] = img
    return padded


def erase(img: np.ndarray, rows: slice, columns: slice, value: Any, inplace: bool) -> np.ndarray:
    result = img if inplace else img.copy()
    np.atleast_3d(result)[rows, columns] = np.asarray(value)
    return result


def rotate(
    img: np.ndarray, angle: float, interpolation: str, expand: bool, center: Point | None, fill: Any
) -> np.ndarray:
    cv2 = try_import("cv2")
    (width, height), (_, result) = size(img), _plane.rotation(size(img), angle, expand, center)
    pivot = (width / 2, height / 2) if center is None else tuple(center)
    forward = cv2.getRotationMatrix2D(pivot, angle, 1)
    forward[:, 2] += (result[0] - width) / 2, (result[1] - height) / 2
    flags = getattr(cv2, _FLAGS[interpolation])
    return _like(img, cv2.warpAffine(img, forward, result, flags=flags, borderValue=fill))


def affine(img: np.ndarray, matrix: np.ndarray, interpolation: str, fill: Any) -> np.ndarray:
    cv2 = try_import("cv2")
    # OpenCV has pixels' centres at whole numbers.
    matrix = _plane.shift(-0.5, -0.5) @ matrix @ _plane.shift(0.5, 0.5)
    flags = getattr(cv2, _FLAGS[interpolation]) | cv2.WARP_INVERSE_MAP
    color = (fill,) * 3 if np.isscalar(fill) else fill
    return _like(img, cv2.warpAffine(img, matrix[:2], size(img), flags=flags, borderValue=color))


def perspective(img: np.ndarray, matrix: np.ndarray, interpolation: str, fill: Any) -> np.ndarray:
    cv2 = try_import("cv2")
    flags = getattr(cv2, _FLAGS[interpolation]) | cv2.WARP_INVERSE_MAP
    return _like(img, cv2.warpPerspective(img, matrix, size(img), flags=flags, borderValue=fill))


def _like(img: np.ndarray, result: np.ndarray) -> np.ndarray:
    """Restores the axis of a single channel, which OpenCV drops."""
    return result.reshape(*result.shape[:2], *img.shape[2:])


def _is_gray(img: np.ndarray) -> bool:
    return img.shape[2:] in ((), (1,))


def grayscale(img: np.ndarray, channels: int) -> np.ndarray:
    if not _is_gray(img):
        cv2 = try_import("cv2")
        img = cv2.cvtColor(img, cv2.COLOR_RGB2GRAY)
    return np.atleast_3d(img).repeat(channels, axis=2)


def brightness(img: np.ndarray, factor: float) -> np.ndarray:
    return _look_up(np.arange(256) * factor, img)


def contrast(img: np.ndarray, factor: float) -> np.ndarray:
    if img.dtype != np.uint8:
        raise TypeError(f"adjust_contrast: an array must be uint8, got {img.dtype}")
    return _look_up((np.arange(256) - _MID_GRAY) * factor + _MID_GRAY, img)


def _look_up(levels: np.ndarray, img: np.ndarray) -> np.ndarray:
    return np.asarray(levels.clip(0, 255).astype("uint8")[img.astype("uint8", copy=False)])


def saturation(img: np.ndarray, factor: float) -> np.ndarray:
    if _is_gray(img):
        return img
    cv2 = try_import("cv2")
    share = np.random.uniform(max(0, 1 - factor), 1 + factor)
    colors = img.astype("float32")
    gray = cv2.cvtColor(colors, cv2.COLOR_BGR2GRAY)[..., None]
    return np.asarray((colors * share + gray * (1 - share)).clip(0, 255), img.dtype)


def hue(img: np.ndarray, turn: float) -> np.ndarray:
    if _is_gray(img):
        return img
    cv2 = try_import("cv2")
    hsv = cv2.cvtColor(img.astype("uint8"), cv2.COLOR_BGR2HSV_FULL)
    hsv[..., 0] += np.uint8(int(turn * 255) % 256)
    return np.asarray(cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR_FULL), img.dtype)
