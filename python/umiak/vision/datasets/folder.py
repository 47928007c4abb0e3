"""Datasets of the files in a folder, in the order of their sorted paths."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from umiak.io import Dataset
from umiak.utils import try_import
from umiak.vision.datasets._published import Path, Transform
from umiak.vision.image import get_image_backend, image_load

__all__ = ["DatasetFolder", "ImageFolder"]

IMG_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")


def default_loader(path: str) -> Any:
    """Returns a file as an RGB image of the backend that is set."""
    if get_image_backend() == "cv2":
        return image_load(path)[..., ::-1].copy()
    with try_import("PIL.Image").open(path) as image:
        try:
            return image.convert("RGB")
        except OSError as error:
            raise OSError(f"{path} cannot be read: {error}") from None


class _Folder(Dataset[Any]):
    samples: list[Any]

    def __init__(
        self,
        root: Path,
        loader: Callable[[str], Any] | None = None,
        extensions: Sequence[str] | str | None = None,
        transform: Transform = None,
        is_valid_file: Callable[[str], bool] | None = None,
    ) -> None:
        self.root, self.transform = root, transform
        self.loader = loader or default_loader
        self.extensions = (extensions,) if isinstance(extensions, str) else extensions
        if extensions is None and is_valid_file is None:
            self.extensions = IMG_EXTENSIONS
        self._is_valid = is_valid_file
        self._scan(os.path.expanduser(root))
        if not self.samples:
            kinds = f" ending in {', '.join(self.extensions)}" if self.extensions else ""
            raise RuntimeError(f"{type(self).__name__}: found no sample{kinds} in {root}")

    def _scan(self, root: str) -> None:
        raise NotImplementedError

    def _files(self, top: str) -> list[str]:
        walk = sorted(os.walk(top, onerror=_raise, followlinks=True))
        paths = (os.path.join(folder, name) for folder, _, names in walk for name in sorted(names))
        return [path for path in paths if self._admits(path)]

    def _admits(self, path: str) -> bool:
        endings = tuple(ending.lower() for ending in self.extensions or [""])
        return path.lower().endswith(endings) and (self._is_valid is None or self._is_valid(path))

    def _load(self, path: str) -> Any:
        return self.loader(path) if self.transform is None else self.transform(self.loader(path))

    def __len__(self) -> int:
        return len(self.samples)


def _raise(error: OSError) -> None:
    raise error


class DatasetFolder(_Folder):
    """Pairs of a file and the number of its class. Each folder in `root` is a class."""

    def _scan(self, root: str) -> None:
        self.classes = sorted(entry.name for entry in os.scandir(root) if entry.is_dir())
        self.class_to_idx = {name: number for number, name in enumerate(self.classes)}
        self.samples = [
            (path, number)
            for name, number in self.class_to_idx.items()
            for path in self._files(os.path.join(root, name))
        ]
        self.targets = [number for _, number in self.samples]

    def __getitem__(self, index: int) -> tuple[Any, int]:
        path, number = self.samples[index]
        return self._load(path), number


class ImageFolder(_Folder):
    """The files under `root`, each in a list of one."""

    def _scan(self, root: str) -> None:
        self.samples = self._files(root)

    def __getitem__(self, index: int) -> list[Any]:
        return [self._load(self.samples[index])]
