"""Oxford's flowers in 102 classes (Nilsback and Zisserman)."""

from typing import Any

import numpy as np

from umiak.utils import _archive, try_import
from umiak.vision.datasets._published import Path, Published, Transform

__all__ = ["Flowers"]

_HOME = "http://paddlemodels.bj.bcebos.com/flowers"
DATA_URL, DATA_MD5 = f"{_HOME}/102flowers.tgz", "52808999861908f626f3c1f4e79d11fa"
LABEL_URL, LABEL_MD5 = f"{_HOME}/imagelabels.mat", "e0620be6f572b9609742df49c70aed4d"
SETID_URL, SETID_MD5 = f"{_HOME}/setid.mat", "a5357ecc9cb78c4bef273ce3793fc85c"

_CLASSES = 102
# Training gets the largest part, which the authors call the test set.
_PARTS = {"train": "tstid", "test": "trnid", "valid": "valid"}


class Flowers(Published):
    """Photographs, with int64 labels of shape [1] that count from 1. The labels need SciPy."""

    NAME, _MODES = "flowers", tuple(_PARTS)

    def __init__(
        self,
        data_file: Path | None = None,
        label_file: Path | None = None,
        setid_file: Path | None = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, backend)
        photos = self._locate(data_file, download, DATA_URL, DATA_MD5)
        labels = self._locate(label_file, download, LABEL_URL, LABEL_MD5)
        parts = self._locate(setid_file, download, SETID_URL, SETID_MD5)
        self._samples = labelled_files(labels, parts, self.mode)
        self._files = _archive.contents(photos, [name for name, _ in self._samples])

    def __getitem__(self, idx: int) -> tuple[Any, np.ndarray]:
        name, label = self._samples[idx]
        return self._decoded(name, self._files[name]), np.array([label], "int64")

    def __len__(self) -> int:
        return len(self._samples)


def labelled_files(label_file: Path, setid_file: Path, mode: str) -> list[tuple[str, int]]:
    """Returns the names in the archive of a part's images, each with its class."""
    labels = _matlab_row(label_file, "labels", _CLASSES)
    numbers = _matlab_row(setid_file, _PARTS[mode], len(labels))
    return [(f"jpg/image_{number:05}.jpg", labels[number - 1]) for number in numbers]


def _matlab_row(path: Path, name: str, most: int) -> list[int]:
    """Returns a row of the numbers of images or classes, which MATLAB counts from 1."""
    loadmat = try_import("scipy.io").loadmat
    with _archive.reading(path):
        return [_archive.within(f"one of {name}", n, 1, most) for n in loadmat(path)[name][0]]
