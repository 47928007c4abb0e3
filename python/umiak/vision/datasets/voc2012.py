"""The segmentations of PASCAL VOC 2012 (Everingham, Van Gool, Williams, Winn and Zisserman)."""

from typing import Any

import numpy as np

from umiak.utils import _archive
from umiak.vision.datasets._published import Path, Published, Transform, opened

__all__ = ["VOC2012"]

VOC_URL = "https://dataset.bj.bcebos.com/voc/VOCtrainval_11-May-2012.tar"
VOC_MD5 = "6cd6e144f989b92b3379bac3b3de84fd"

_ROOT = "VOCdevkit/VOC2012"
_PARTS = {"train": "trainval", "test": "train", "valid": "val"}


class VOC2012(Published):
    """Photographs, each with an image of its pixels' classes, which `transform` does not get.

    As in Paddle, "train" is all of them, and "test" and "valid" are its two halves.
    """

    NAME, _MODES = "voc2012", tuple(_PARTS)

    def __init__(
        self,
        data_file: Path | None = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, backend)
        path = self.data_file = self._locate(data_file, download, VOC_URL, VOC_MD5)
        listing = _archive.member(path, f"{_ROOT}/ImageSets/Segmentation/{_PARTS[self.mode]}.txt")
        with _archive.reading(path):
            stems = listing.decode("utf-8-sig").split()
        self.data = [f"{_ROOT}/JPEGImages/{stem}.jpg" for stem in stems]
        self.labels = [f"{_ROOT}/SegmentationClass/{stem}.png" for stem in stems]
        self._files = _archive.contents(path, self.data + self.labels)

    def __getitem__(self, idx: int) -> tuple[Any, Any]:
        photo, classes = self.data[idx], self.labels[idx]
        label = opened(classes, self._files[classes])
        label = label if self.backend == "pil" else np.array(label, self.dtype)
        return self._decoded(photo, self._files[photo]), label

    def __len__(self) -> int:
        return len(self.data)
