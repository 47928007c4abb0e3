"""CIFAR-10 and CIFAR-100 (Krizhevsky, Nair and Hinton).

A sample is 3072 float32 values in [0, 1], the red plane first, and the class. With `cycle`, a
reader starts again at its end, for ever.
"""

from collections.abc import Iterator

from umiak.dataset import common
from umiak.reader import _cycled, _Reader
from umiak.vision.datasets.cifar import Cifar10, Cifar100, _batches, _Sample

__all__ = ["test10", "test100", "train10", "train100"]

CIFAR10_URL, CIFAR10_MD5 = Cifar10._URL, Cifar10._MD5
CIFAR100_URL, CIFAR100_MD5 = Cifar100._URL, Cifar100._MD5


def train10(cycle: bool = False) -> _Reader[_Sample]:
    """Returns a reader of CIFAR-10's training set."""
    return _reader(CIFAR10_URL, CIFAR10_MD5, "data_batch", "labels", cycle)


def test10(cycle: bool = False) -> _Reader[_Sample]:
    """Returns a reader of CIFAR-10's test set."""
    return _reader(CIFAR10_URL, CIFAR10_MD5, "test_batch", "labels", cycle)


def train100(cycle: bool = False) -> _Reader[_Sample]:
    """Returns a reader of CIFAR-100's training set."""
    return _reader(CIFAR100_URL, CIFAR100_MD5, "train", "fine_labels", cycle)


def test100(cycle: bool = False) -> _Reader[_Sample]:
    """Returns a reader of CIFAR-100's test set."""
    return _reader(CIFAR100_URL, CIFAR100_MD5, "test", "fine_labels", cycle)


def _reader(url: str, md5sum: str, stem: str, labels: str, cycle: bool) -> _Reader[_Sample]:
    path = common.download(url, "cifar", md5sum)

    # The batches come in the archive's order, where `vision.datasets` sorts them by name.
    def read() -> Iterator[_Sample]:
        for samples in _batches("dataset", path, stem, labels).values():
            for pixels, label in samples:
                yield (pixels / 255).astype("float32"), label

    return _cycled(read) if cycle else read
