"""MNIST's handwritten digits (LeCun, Cortes and Burges).

A sample is 784 float32 pixels in [-1, 1] and the digit.
"""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from umiak.dataset import common
from umiak.reader import _Reader
from umiak.vision.datasets import MNIST

__all__ = ["test", "train"]

TRAIN_IMAGE_URL = f"{MNIST.URL_PREFIX}train-images-idx3-ubyte.gz"
TRAIN_IMAGE_MD5 = MNIST.TRAIN_IMAGE_MD5
TRAIN_LABEL_URL = f"{MNIST.URL_PREFIX}train-labels-idx1-ubyte.gz"
TRAIN_LABEL_MD5 = MNIST.TRAIN_LABEL_MD5
TEST_IMAGE_URL = f"{MNIST.URL_PREFIX}t10k-images-idx3-ubyte.gz"
TEST_IMAGE_MD5 = MNIST.TEST_IMAGE_MD5
TEST_LABEL_URL = f"{MNIST.URL_PREFIX}t10k-labels-idx1-ubyte.gz"
TEST_LABEL_MD5 = MNIST.TEST_LABEL_MD5

_Sample: TypeAlias = tuple[np.ndarray, int]


def train() -> _Reader[_Sample]:
    """Returns a reader of the training set."""
    return _reader(
        common.download(TRAIN_IMAGE_URL, "mnist", TRAIN_IMAGE_MD5),
        common.download(TRAIN_LABEL_URL, "mnist", TRAIN_LABEL_MD5),
    )


def test() -> _Reader[_Sample]:
    """Returns a reader of the test set."""
    return _reader(
        common.download(TEST_IMAGE_URL, "mnist", TEST_IMAGE_MD5),
        common.download(TEST_LABEL_URL, "mnist", TEST_LABEL_MD5),
    )


def _reader(image_path: str, label_path: str) -> _Reader[_Sample]:
    def read() -> Iterator[_Sample]:
        digits = MNIST(image_path, label_path)
        for pixels, label in zip(digits.images, digits.labels, strict=True):
            yield pixels / 255 * 2 - 1, label.item()

    return read
