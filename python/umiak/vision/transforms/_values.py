"""Transforms that change pixels' values or their layout. They draw as Paddle's do."""

import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from umiak._core import Tensor, ops
from umiak.vision.transforms import functional as F
from umiak.vision.transforms._base import BaseTransform, Image, Keys, interval, probability
from umiak.vision.transforms._geometry import draw_sides

_ERASING_ATTEMPTS = 10


class ToTensor(BaseTransform):
    """Makes a tensor of an image. Bytes become 0 to 1."""

    def __init__(self, data_format: str = "CHW", keys: Keys = None) -> None:
        super().__init__(keys)
        self.data_format = data_format

    def _apply_image(self, img: Image) -> Tensor:
        return F.to_tensor(img, self.data_format)


class Transpose(BaseTransform):
    """Reorders the axes, by default from HWC to CHW. A PIL image becomes an array."""

    def __init__(self, order: Sequence[int] = (2, 0, 1), keys: Keys = None) -> None:
        super().__init__(keys)
        self.order = order

    def _apply_image(self, img: Image) -> Image:
        return (img if isinstance(img, Tensor) else np.atleast_3d(img)).transpose(self.order)


class Normalize(BaseTransform):
    """Gives `(img - mean) / std`. As in Paddle, a lone number stands for three channels."""

    def __init__(
        self,
        mean: float | Sequence[float] = 0.0,
        std: float | Sequence[float] = 1.0,
        data_format: str = "CHW",
        to_rgb: bool = False,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.mean: Any = [mean] * 3 if np.isscalar(mean) else mean
        self.std: Any = [std] * 3 if np.isscalar(std) else std
        self.data_format, self.to_rgb = data_format, to_rgb

    def _apply_image(self, img: Image) -> Image:
        return F.normalize(img, self.mean, self.std, self.data_format, self.to_rgb)


class Grayscale(BaseTransform):
    """Gives the luma, in one channel or three."""

    def __init__(self, num_output_channels: int = 1, keys: Keys = None) -> None:
        super().__init__(keys)
        self.num_output_channels = num_output_channels

    def _apply_image(self, img: Image) -> Image:
        return F.to_grayscale(img, self.num_output_channels)


class _Jitter(BaseTransform):
    """Adjusts by a random factor: within a pair, or at most a number from the neutral one."""

    _NEUTRAL, _LIMITS = 1, (0.0, math.inf)

    def __init__(self, value: float | Sequence[float], keys: Keys = None) -> None:
        super().__init__(keys)
        (low, high), (least, most) = interval(self, "value", value, self._NEUTRAL), self._LIMITS
        if self._NEUTRAL and not isinstance(value, Sequence):
            low = max(low, least)
        if low < least or high > most:
            raise ValueError(f"{type(self).__name__}: value leaves {self._LIMITS}, got {value!r}")
        self.value = None if low == high == self._NEUTRAL else (low, high)

    def _apply_image(self, img: Image) -> Image:
        return img if self.value is None else self._adjust(img, random.uniform(*self.value))

    @staticmethod
    def _adjust(img: Image, factor: float, /) -> Image:
        raise NotImplementedError


class BrightnessTransform(_Jitter):
    """Applies `adjust_brightness` with a factor within `value` of 1."""

    _adjust = staticmethod(F.adjust_brightness)


class ContrastTransform(_Jitter):
    """Applies `adjust_contrast` with a factor within `value` of 1."""

    _adjust = staticmethod(F.adjust_contrast)


class SaturationTransform(_Jitter):
    """Applies `adjust_saturation` with a factor within `value` of 1."""

    _adjust = staticmethod(F.adjust_saturation)


class HueTransform(_Jitter):
    """Applies `adjust_hue` with a factor within `value` of 0."""

    _NEUTRAL, _LIMITS = 0, (-0.5, 0.5)
    _adjust = staticmethod(F.adjust_hue)


class ColorJitter(BaseTransform):
    """Changes brightness, contrast, saturation and hue, in a random order."""

    def __init__(
        self,
        brightness: float | Sequence[float] = 0,
        contrast: float | Sequence[float] = 0,
        saturation: float | Sequence[float] = 0,
        hue: float | Sequence[float] = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.brightness, self.contrast = brightness, contrast
        self.saturation, self.hue = saturation, hue

    def _apply_image(self, img: Image) -> Image:
        kinds = (BrightnessTransform, ContrastTransform, SaturationTransform, HueTransform)
        values = (self.brightness, self.contrast, self.saturation, self.hue)
        jitters = [kind(v) for kind, v in zip(kinds, values, strict=True) if v is not None]
        random.shuffle(jitters)
        for jitter in jitters:
            img = jitter(img)
        return img


class RandomErasing(BaseTransform):
    """With probability `prob`, fills a random rectangle with `value`; "random" is noise."""

    def __init__(
        self,
        prob: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: float | Sequence[float] | str = 0,
        inplace: bool = False,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        if isinstance(value, str) and value != "random":
            raise ValueError(f"RandomErasing: value must be a colour or 'random', got {value!r}")
        self.prob, self.value, self.inplace = probability(self, "prob", prob), value, inplace
        self.scale, self.ratio = interval(self, "scale", scale), interval(self, "ratio", ratio)

    def _apply_image(self, img: Image) -> Image:
        if random.random() >= self.prob:
            return img
        width, height = F._size("RandomErasing", img)
        for _ in range(_ERASING_ATTEMPTS):
            rows, columns = draw_sides(width * height, self.scale, self.ratio)
            if rows < height and columns < width:
                patch = self._patch(img, rows, columns)
                top = np.random.randint(0, height - rows + 1)
                left = np.random.randint(0, width - columns + 1)
                return F.erase(img, top, left, rows, columns, patch, self.inplace)
        return img

    def _patch(self, img: Image, rows: int, columns: int) -> Any:
        is_noise = isinstance(self.value, str)
        if isinstance(img, Tensor):
            if is_noise:
                return ops.standard_normal([img.shape[-3], rows, columns]).astype(img.dtype)
            return ops.to_tensor(self.value, img.dtype).reshape([-1, 1, 1])
        if is_noise:
            return np.random.normal(size=(rows, columns, np.atleast_3d(img).shape[2])) * 255
        return self.value
