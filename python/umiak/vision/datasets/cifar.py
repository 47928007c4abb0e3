"""CIFAR-10 and CIFAR-100 (Krizhevsky, Nair and Hinton)."""

import os
import tarfile
from typing import IO, Any

import numpy as np

from umiak import _unpickler
from umiak.vision.datasets._published import Path, Published, Transform

__all__ = ["Cifar10", "Cifar100"]


class Cifar10(Published):
    """Colour images of 32x32 in ten classes, with int64 labels of rank 0."""

    NAME = "cifar"
    _URL = "https://dataset.bj.bcebos.com/cifar/cifar-10-python.tar.gz"
    _MD5 = "c58f30108f718f92721af3b95e74349a"
    _TRAIN_STEM, _LABELS = "data_batch", "labels"

    def __init__(
        self,
        data_file: Path | None = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, backend)
        self.data_file = self._locate(data_file, download, self._URL, self._MD5)
        stem = self._TRAIN_STEM if self.mode == "train" else "test"
        batches = {}
        with open(self.data_file, "rb") as stream:
            try:
                with tarfile.open(fileobj=stream) as archive:
                    for member in archive:
                        is_wanted = os.path.basename(member.name).startswith(stem)
                        if is_wanted and (batch := archive.extractfile(member)):
                            batches[member.name] = self._samples(batch)
                if not batches:
                    raise ValueError(f"it has no file named {stem}*")
            except Exception as error:  # Damaged bytes can make an unpickler raise anything.
                cause = str(error).splitlines()[0] if str(error) else repr(error)
                message = f"{type(self).__name__}: {self.data_file} cannot be read: {cause}"
                raise ValueError(message) from error
        self.data = [sample for name in sorted(batches) for sample in batches[name]]

    def _samples(self, stream: IO[bytes]) -> list[tuple[np.ndarray, int]]:
        fields = {os.fsdecode(key): value for key, value in _unpickler.read(stream).items()}
        if missing := {"data", self._LABELS} - fields.keys():
            raise ValueError(f"a batch has no {min(missing)}")
        return list(zip(fields["data"].reshape(-1, 3 * 32 * 32), fields[self._LABELS], strict=True))

    def __getitem__(self, idx: int) -> tuple[Any, np.ndarray]:
        planes, label = self.data[idx]
        return self._image(planes.reshape(3, 32, 32).transpose(1, 2, 0)), np.array(label, "int64")

    def __len__(self) -> int:
        return len(self.data)


class Cifar100(Cifar10):
    """The same in a hundred classes."""

    _URL = "https://dataset.bj.bcebos.com/cifar/cifar-100-python.tar.gz"
    _MD5 = "eb9058c3a382ffc7106e4002c42a8d85"
    _TRAIN_STEM, _LABELS = "train", "fine_labels"
