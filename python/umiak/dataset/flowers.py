"""Oxford's flowers in 102 classes (Nilsback and Zisserman).

`mapper` makes a sample from an image file's bytes and its class. With `use_xmap`, threads call it
up to `buffered_size` samples ahead, and the samples come in no fixed order. With `cycle`, a reader
starts again at its end, for ever. The labels need SciPy, and the default mappers OpenCV.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from umiak._runtime.startup import USABLE_CORES
from umiak.dataset import common
from umiak.reader import _cycled, _Reader, map_readers, xmap_readers
from umiak.utils import _archive, try_import
from umiak.vision.datasets.flowers import (
    DATA_MD5,
    DATA_URL,
    LABEL_MD5,
    LABEL_URL,
    SETID_MD5,
    SETID_URL,
    labelled_files,
)

__all__ = ["test", "train", "valid"]

_SHORT_SIDE, _CROP = 256, 224
_MEAN_BGR = np.array([103.94, 116.78, 123.68], "float32")
_MOST_THREADS = 4

_Photo: TypeAlias = tuple[bytes, int]
_Mapper: TypeAlias = Callable[[_Photo], Any]


def train_mapper(sample: _Photo) -> tuple[np.ndarray, int]:
    """Returns what `test_mapper` does, of a crop that `numpy.random` places and may mirror."""
    image = _scaled(sample[0])
    top, left = (np.random.randint(side - _CROP + 1) for side in image.shape[:2])
    crop = image[top : top + _CROP, left : left + _CROP]
    return _planes(crop if np.random.randint(2) else crop[:, ::-1]), sample[1]


def test_mapper(sample: _Photo) -> tuple[np.ndarray, int]:
    """Returns the middle 224x224 as flat float32 BGR planes less their means, and the class."""
    image = _scaled(sample[0])
    top, left = ((side - _CROP) // 2 for side in image.shape[:2])
    return _planes(image[top : top + _CROP, left : left + _CROP]), sample[1]


def train(
    mapper: _Mapper = train_mapper,
    buffered_size: int = 1024,
    use_xmap: bool = True,
    cycle: bool = False,
) -> _Reader[Any]:
    """Returns a reader of the largest part, which the authors call the test set."""
    return _reader("train", mapper, buffered_size, use_xmap, cycle)


def test(
    mapper: _Mapper = test_mapper,
    buffered_size: int = 1024,
    use_xmap: bool = True,
    cycle: bool = False,
) -> _Reader[Any]:
    """Returns a reader of the part that the authors call the training set."""
    return _reader("test", mapper, buffered_size, use_xmap, cycle)


def valid(
    mapper: _Mapper = test_mapper,
    buffered_size: int = 1024,
    use_xmap: bool = True,
    cycle: bool = False,
) -> _Reader[Any]:
    """Returns a reader of the validation set."""
    return _reader("valid", mapper, buffered_size, use_xmap, cycle)


def _scaled(encoded: bytes) -> np.ndarray:
    cv2 = try_import("cv2")
    image = cv2.imdecode(np.frombuffer(encoded, "uint8"), cv2.IMREAD_COLOR) if encoded else None
    if image is None:
        raise ValueError(f"flowers: a file that starts with {encoded[:16]!r} is not an image")
    height, width = (side * _SHORT_SIDE // min(image.shape[:2]) for side in image.shape[:2])
    scaled: np.ndarray = cv2.resize(image, (width, height), interpolation=cv2.INTER_CUBIC)
    return scaled


def _planes(crop: np.ndarray) -> np.ndarray:
    return np.ravel((crop - _MEAN_BGR).transpose(2, 0, 1))


def _reader(part: str, mapper: _Mapper, ahead: int, use_xmap: bool, cycle: bool) -> _Reader[Any]:
    labels = common.download(LABEL_URL, "flowers", LABEL_MD5)
    parts = common.download(SETID_URL, "flowers", SETID_MD5)
    classes = {name: label - 1 for name, label in labelled_files(labels, parts, part)}
    path = common.download(DATA_URL, "flowers", DATA_MD5)

    def read() -> Iterator[_Photo]:
        for name, encoded in _archive.members(path, classes.__contains__):
            yield encoded, classes[name]

    photos = _cycled(read) if cycle else read
    if use_xmap:
        return xmap_readers(mapper, photos, min(_MOST_THREADS, USABLE_CORES), ahead)
    return map_readers(mapper, photos)
