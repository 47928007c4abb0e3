"""Which library reads images."""

import os
from typing import Any

from umiak.utils import try_import

__all__ = ["get_image_backend", "image_load", "set_image_backend"]

_backend = "pil"


def _chosen(caller: str, backend: str | None) -> str:
    """Returns the backend, or for None the one that is set."""
    if backend not in (None, "pil", "cv2"):
        raise ValueError(f"{caller}: backend must be 'pil' or 'cv2', got {backend!r}")
    return backend or _backend


def set_image_backend(backend: str) -> None:
    """Makes datasets give PIL images, for "pil", or arrays, for "cv2"."""
    global _backend
    _backend = _chosen("set_image_backend", backend)


def get_image_backend() -> str:
    """Returns "pil" or "cv2"."""
    return _backend


def image_load(path: str | os.PathLike[str], backend: str | None = None) -> Any:
    """Returns a file as a PIL image, or as OpenCV's array in BGR order."""
    if _chosen("image_load", backend) == "pil":
        return try_import("PIL.Image").open(path)
    pixels = try_import("cv2").imread(os.fspath(path))
    if pixels is None:
        raise OSError(f"image_load: {path} cannot be read as an image")
    return pixels
