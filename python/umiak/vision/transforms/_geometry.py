"""Transforms that move pixels. They draw from `random` and NumPy as Paddle's do."""

import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from umiak.vision.transforms import functional as F
from umiak.vision.transforms._base import BaseTransform, Image, Keys, interval, probability
from umiak.vision.transforms._plane import Point

_CROP_ATTEMPTS = 10


class Resize(BaseTransform):
    """Resizes to (height, width), or for one number makes the shorter side that long."""

    def __init__(
        self, size: int | Sequence[int], interpolation: str = "bilinear", keys: Keys = None
    ) -> None:
        super().__init__(keys)
        self.size, self.interpolation = size, interpolation

    def _apply_image(self, img: Image) -> Image:
        return F.resize(img, self.size, self.interpolation)


class CenterCrop(BaseTransform):
    """Keeps the middle (height, width)."""

    def __init__(self, size: int | Sequence[int], keys: Keys = None) -> None:
        super().__init__(keys)
        self.size = F._pair("CenterCrop", "size", size)

    def _apply_image(self, img: Image) -> Image:
        return F.center_crop(img, self.size)


class Pad(BaseTransform):
    """Adds margins: one for all, (sides, ends), or (left, top, right, bottom)."""

    def __init__(
        self,
        padding: int | Sequence[int],
        fill: Any = 0,
        padding_mode: str = "constant",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.padding, self.fill, self.padding_mode = padding, fill, padding_mode

    def _apply_image(self, img: Image) -> Image:
        return F.pad(img, self.padding, self.fill, self.padding_mode)


class RandomCrop(BaseTransform):
    """Keeps (height, width) from a random place, after any padding."""

    def __init__(
        self,
        size: int | Sequence[int],
        padding: int | Sequence[int] | None = None,
        pad_if_needed: bool = False,
        fill: Any = 0,
        padding_mode: str = "constant",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.size = tuple(map(int, F._pair("RandomCrop", "size", size)))
        self.padding, self.pad_if_needed = padding, pad_if_needed
        self.fill, self.padding_mode = fill, padding_mode

    def _apply_image(self, img: Image) -> Image:
        if self.padding is not None:
            img = F.pad(img, self.padding, self.fill, self.padding_mode)
        spare_rows, spare_columns = self._spare(img)
        if min(spare_rows, spare_columns) < 0:
            if not self.pad_if_needed:
                width, height = F._size("RandomCrop", img)
                raise ValueError(f"RandomCrop: cannot cut {self.size} from {(height, width)}")
            lacking = max(-spare_columns, 0), max(-spare_rows, 0)
            img = F.pad(img, lacking, self.fill, self.padding_mode)
        spare = self._spare(img)
        top, left = [random.randint(0, room) for room in spare] if any(spare) else (0, 0)
        return F.crop(img, top, left, *self.size)

    def _spare(self, img: Image) -> tuple[int, int]:
        width, height = F._size("RandomCrop", img)
        return height - self.size[0], width - self.size[1]


class RandomResizedCrop(BaseTransform):
    """Resizes a random rectangle, with a share `scale` of the area and an aspect `ratio`."""

    def __init__(
        self,
        size: int | Sequence[int],
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: str = "bilinear",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.size, self.interpolation = F._pair("RandomResizedCrop", "size", size), interpolation
        self.scale, self.ratio = interval(self, "scale", scale), interval(self, "ratio", ratio)

    def _apply_image(self, img: Image) -> Image:
        rectangle = self._rectangle(*F._size("RandomResizedCrop", img))
        return F.resize(F.crop(img, *rectangle), self.size, self.interpolation)

    def _rectangle(self, width: int, height: int) -> tuple[int, int, int, int]:
        for _ in range(_CROP_ATTEMPTS):
            columns, rows = draw_sides(width * height, self.scale, self.ratio)
            if 0 < columns <= width and 0 < rows <= height:
                top, left = random.randint(0, height - rows), random.randint(0, width - columns)
                return top, left, rows, columns
        rows = min(height, round(width / self.ratio[0]))
        columns = min(width, round(height * self.ratio[1]))
        return (height - rows) // 2, (width - columns) // 2, rows, columns


def draw_sides(
    area: int, scale: tuple[float, float], ratio: tuple[float, float]
) -> tuple[int, int]:
    """Returns the sides of a rectangle with a random share of `area` and a log-uniform ratio."""
    part = area * np.random.uniform(*scale)
    aspect = math.exp(np.random.uniform(math.log(ratio[0]), math.log(ratio[1])))
    return round(math.sqrt(part * aspect)), round(math.sqrt(part / aspect))


class _RandomFlip(BaseTransform):
    def __init__(self, prob: float = 0.5, keys: Keys = None) -> None:
        super().__init__(keys)
        self.prob = probability(self, "prob", prob)


class RandomHorizontalFlip(_RandomFlip):
    """Exchanges left and right with probability `prob`."""

    def _apply_image(self, img: Image) -> Image:
        return F.hflip(img) if random.random() < self.prob else img


class RandomVerticalFlip(_RandomFlip):
    """Turns upside down with probability `prob`."""

    def _apply_image(self, img: Image) -> Image:
        return F.vflip(img) if random.random() < self.prob else img


class RandomRotation(BaseTransform):
    """Turns by an angle within `degrees`."""

    def __init__(
        self,
        degrees: float | Sequence[float],
        interpolation: str = "nearest",
        expand: bool = False,
        center: Point | None = None,
        fill: Any = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.degrees, self.interpolation = interval(self, "degrees", degrees), interpolation
        self.expand, self.center, self.fill = expand, center, fill

    def _apply_image(self, img: Image) -> Image:
        angle = random.uniform(*self.degrees)
        return F.rotate(img, angle, self.interpolation, self.expand, self.center, self.fill)


class RandomAffine(BaseTransform):
    """Applies `affine` with settings within these ranges.

    `translate` has shares of the width and height. `shear` is a range along x, or that and one
    along y.
    """

    def __init__(
        self,
        degrees: float | Sequence[float],
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: float | Sequence[float] | None = None,
        interpolation: str = "nearest",
        fill: Any = 0,
        center: Point | None = None,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.degrees = interval(self, "degrees", degrees)
        self.translate = translate and [
            probability(self, "translate", share)
            for share in F._pair("RandomAffine", "translate", translate)
        ]
        self.scale = None if scale is None else interval(self, "scale", scale)
        ranges = [shear[:2], shear[2:]] if isinstance(shear, Sequence) else [shear]
        self.shear = [interval(self, "shear", part) for part in ranges if part]
        self.interpolation, self.fill, self.center = interpolation, fill, center

    def _apply_image(self, img: Image) -> Image:
        angle, move = random.uniform(*self.degrees), [0, 0]
        if self.translate:
            reach = np.multiply(self.translate, F._size("RandomAffine", img))
            move = [int(random.uniform(-limit, limit)) for limit in reach]
        scale = random.uniform(*self.scale) if self.scale else 1
        shear = [random.uniform(*ends) for ends in self.shear] or [0]
        return F.affine(img, angle, move, scale, shear, self.interpolation, self.fill, self.center)


class RandomPerspective(BaseTransform):
    """With probability `prob`, draws the corners in by up to `distortion_scale` of the way."""

    def __init__(
        self,
        prob: float = 0.5,
        distortion_scale: float = 0.5,
        interpolation: str = "nearest",
        fill: Any = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.prob = probability(self, "prob", prob)
        self.distortion_scale = probability(self, "distortion_scale", distortion_scale)
        self.interpolation, self.fill = interpolation, fill

    def _apply_image(self, img: Image) -> Image:
        if random.random() >= self.prob:
            return img
        width, height = F._size("RandomPerspective", img)
        corners = [(0, 0), (width - 1, 0), (width - 1, height - 1), (0, height - 1)]
        moved = [(self._near(x, width), self._near(y, height)) for x, y in corners]
        return F.perspective(img, corners, moved, self.interpolation, self.fill)

    def _near(self, edge: int, side: int) -> int:
        reach = int(self.distortion_scale * (side // 2)) + 1
        return int(random.uniform(0, reach) if edge == 0 else random.uniform(side - reach, side))
