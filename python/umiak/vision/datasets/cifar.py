"""CIFAR-10 and CIFAR-100 (Krizhevsky, Nair and Hinton)."""

import operator
import os
import tarfile
from typing import IO, Any, TypeAlias

import numpy as np

from umiak._pickles import unpickler
from umiak.utils._unpack import tar_members
from umiak.vision.datasets._published import Path, Published, Transform

__all__ = ["Cifar10", "Cifar100"]

_Sample: TypeAlias = tuple[np.ndarray, int]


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
        batches = _batches(type(self).__name__, self.data_file, stem, self._LABELS)
        self.data = [sample for name in sorted(batches) for sample in batches[name]]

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


def _batches(caller: str, path: Path, stem: str, labels: str) -> dict[str, list[_Sample]]:
    """Returns the samples of each file whose name starts with `stem`, in the archive's order."""
    with open(path, "rb") as stream:
        try:
            with tarfile.open(fileobj=stream) as archive:
                batches = {
                    member.name: _samples(batch, labels)
                    for member in tar_members(archive)
                    if os.path.basename(member.name).startswith(stem)
                    and (batch := archive.extractfile(member))
                }
            if not batches:
                raise ValueError(f"it has no file named {stem}*")
        except Exception as error:  # Damaged bytes can make an unpickler raise anything.
            cause = str(error).splitlines()[0] if str(error) else repr(error)
            raise ValueError(f"{caller}: {path} cannot be read: {cause}") from error
    return batches


def _samples(batch: IO[bytes], labels: str) -> list[_Sample]:
    fields = {os.fsdecode(key): value for key, value in unpickler.read(batch).items()}
    if missing := {"data", labels} - fields.keys():
        raise ValueError(f"a batch has no {min(missing)}")
    if (pixels := fields["data"]).dtype != "uint8":
        raise ValueError(f"a batch's pixels are {pixels.dtype}, not uint8")
    classes = np.fromiter(map(operator.index, fields[labels]), "int64").tolist()
    return list(zip(pixels.reshape(-1, 3 * 32 * 32), classes, strict=True))
