"""Oxford's flowers in 102 classes (Nilsback and Zisserman).

`mapper` makes a sample from an image file's bytes and its class. With `use_xmap`, threads call it
up to `buffered_size` samples ahead, and the samples come in no fixed order. With `cycle`, a reader
starts again at its end, for ever. The labels need SciPy, and the default mappers OpenCV.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from umiak._runtime.startup import USABLE_CORES
from umiak.dataset import _archive, common
from umiak.reader import _cycled, _Reader, map_readers, xmap_readers
from umiak.utils import try_import

__all__ = ["test", "train", "valid"]

_HOME = "http://paddlemodels.bj.bcebos.com/flowers"
DATA_URL, DATA_MD5 = f"{_HOME}/102flowers.tgz", "52808999861908f626f3c1f4e79d11fa"
LABEL_URL, LABEL_MD5 = f"{_HOME}/imagelabels.mat", "e0620be6f572b9609742df49c70aed4d"
SETID_URL, SETID_MD5 = f"{_HOME}/setid.mat", "a5357ecc9cb78c4bef273ce3793fc85c"

_CLASSES = 102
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
    return _reader("tstid", mapper, buffered_size, use_xmap, cycle)


def test(
    mapper: _Mapper = test_mapper,
    buffered_size: int = 1024,
    use_xmap: bool = True,
    cycle: bool = False,
) -> _Reader[Any]:
    """Returns a reader of the part that the authors call the training set."""
    return _reader("trnid", mapper, buffered_size, use_xmap, cycle)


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


def _matlab_row(url: str, md5sum: str, name: str, most: int) -> list[int]:
    """Returns a row of the numbers of images or classes, which MATLAB counts from 1."""
    loadmat = try_import("scipy.io").loadmat
    path = common.download(url, "flowers", md5sum)
    with _archive.reading(path):
        return [_archive.within(f"one of {name}", n, 1, most) for n in loadmat(path)[name][0]]


def _reader(part: str, mapper: _Mapper, ahead: int, use_xmap: bool, cycle: bool) -> _Reader[Any]:
    labels = _matlab_row(LABEL_URL, LABEL_MD5, "labels", _CLASSES)
    numbers = _matlab_row(SETID_URL, SETID_MD5, part, len(labels))
    classes = {f"jpg/image_{number:05}.jpg": labels[number - 1] - 1 for number in numbers}
    path = common.download(DATA_URL, "flowers", DATA_MD5)

    def read() -> Iterator[_Photo]:
        for name, encoded in _archive.members(path, classes.__contains__):
            yield encoded, classes[name]

    photos = _cycled(read) if cycle else read
    if use_xmap:
        return xmap_readers(mapper, photos, min(_MOST_THREADS, USABLE_CORES), ahead)
    return map_readers(mapper, photos)
