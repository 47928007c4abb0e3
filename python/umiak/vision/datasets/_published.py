"""What the datasets that can be downloaded share."""

import io
import os
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from umiak._core import ops
from umiak.io import Dataset
from umiak.utils import try_import
from umiak.utils._archive import Path as Path
from umiak.utils._archive import reading
from umiak.utils.download import DATA_HOME as DATA_HOME
from umiak.utils.download import _fetch
from umiak.vision.image import _chosen

Transform: TypeAlias = Callable[[Any], Any] | None


class Published(Dataset[tuple[Any, np.ndarray]]):
    """Images with labels, divided for training and testing."""

    NAME: str
    _MODES: tuple[str, ...] = ("train", "test")

    def __init__(self, mode: str, transform: Transform, backend: str | None) -> None:
        self.mode, self.transform = mode.lower(), transform
        if self.mode not in self._MODES:
            modes = " or ".join(self._MODES)
            raise AssertionError(f"{type(self).__name__}: mode must be {modes}, got {mode!r}")
        self.backend, self.dtype = _chosen(type(self).__name__, backend), ops.get_default_dtype()

    def _locate(self, given: Path | None, download: bool, url: str, md5sum: str) -> Path:
        if given is not None:
            return given
        if not download:
            raise AssertionError(f"{type(self).__name__}: needs its files' paths, or download=True")
        return _fetch(url, os.path.join(DATA_HOME, self.NAME), md5sum)

    def _image(self, pixels: np.ndarray) -> Any:
        if self.backend == "pil":
            image = try_import("PIL.Image").fromarray(pixels.astype("uint8"))
            return image if self.transform is None else self.transform(image)
        # A transform may write to what it is given.
        image = pixels if self.transform is None else self.transform(pixels.copy())
        return image.astype(self.dtype)

    def _decoded(self, name: str, encoded: bytes) -> Any:
        image = opened(name, encoded)
        if self.backend != "pil":
            return self._image(np.array(image))
        return image if self.transform is None else self.transform(image)


def opened(name: str, encoded: bytes) -> Any:
    """Returns the PIL image in a file's bytes."""
    pil = try_import("PIL.Image")
    with reading(name):
        image = pil.open(io.BytesIO(encoded))
        image.load()
    return image
