"""MNIST (LeCun, Cortes and Burges) and Fashion-MNIST (Xiao, Rasul and Vollgraf, of Zalando)."""

import gzip
import math
import zlib
from typing import Any

import numpy as np

from umiak.vision.datasets._published import Path, Published, Transform

__all__ = ["MNIST", "FashionMNIST"]


class MNIST(Published):
    """Handwritten digits: gray images of 28x28, with int64 labels of shape [1]."""

    NAME = "mnist"
    URL_PREFIX = "https://dataset.bj.bcebos.com/mnist/"
    TRAIN_IMAGE_MD5 = "f68b3c2dcbeaaa9fbdd348bbdeb94873"
    TRAIN_LABEL_MD5 = "d53e105ee54ea40749a09fcbcd1e9432"
    TEST_IMAGE_MD5 = "9fb629c4189551a2d022fa330f9573f3"
    TEST_LABEL_MD5 = "ec29112dd5afa0611ce80d1b7f02629c"

    def __init__(
        self,
        image_path: Path | None = None,
        label_path: Path | None = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, backend)
        stem, image_sum, label_sum = {
            "train": ("train", self.TRAIN_IMAGE_MD5, self.TRAIN_LABEL_MD5),
            "test": ("t10k", self.TEST_IMAGE_MD5, self.TEST_LABEL_MD5),
        }[self.mode]
        url = self.URL_PREFIX + stem
        self.image_path = self._locate(
            image_path, download, f"{url}-images-idx3-ubyte.gz", image_sum
        )
        self.label_path = self._locate(
            label_path, download, f"{url}-labels-idx1-ubyte.gz", label_sum
        )
        images, labels = self._read(self.image_path, 3), self._read(self.label_path, 1)
        if len(images) != len(labels):
            counts = f"{len(images)} images, and {self.label_path} {len(labels)} labels"
            raise ValueError(f"{type(self).__name__}: {self.image_path} has {counts}")
        self._shape = images.shape[1:]
        self.images = list(images.reshape(-1, math.prod(self._shape)).astype("float32"))
        self.labels = list(labels.astype("int64")[:, None])

    def _read(self, path: Path, rank: int) -> np.ndarray:
        """Returns the bytes in an IDX file, which may be compressed."""
        with open(path, "rb") as stream:
            data = stream.read()
        try:
            data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
            if not data.startswith(bytes([0, 0, 8, rank])):
                raise ValueError(f"it starts with {data[:16]!r}")
            shape = np.frombuffer(data, ">u4", rank, offset=4).tolist()
            if 0 in shape[1:]:
                raise ValueError(f"its images have the shape {shape[1:]}")
            return np.frombuffer(data, "uint8", offset=4 + 4 * rank).reshape(shape)
        except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            kind = "images" if rank == 3 else "labels"
            message = f"{type(self).__name__}: {path} is not a whole IDX file of {kind}: {error}"
            raise ValueError(message) from None

    def __getitem__(self, idx: int) -> tuple[Any, np.ndarray]:
        return self._image(self.images[idx].reshape(self._shape)), self.labels[idx].copy()

    def __len__(self) -> int:
        return len(self.labels)


class FashionMNIST(MNIST):
    """Ten kinds of clothing, in the form of MNIST."""

    NAME = "fashion-mnist"
    URL_PREFIX = "https://dataset.bj.bcebos.com/fashion_mnist/"
    TRAIN_IMAGE_MD5 = "8d4fb7e6c68d591d4c3dfef9ec88bf0d"
    TRAIN_LABEL_MD5 = "25c81989df183df01b3e8a0aad5dffbe"
    TEST_IMAGE_MD5 = "bef4ecab320f06d8554ea6380940ec79"
    TEST_LABEL_MD5 = "bb300cfdad3c16e7a12a480ee83cd310"
