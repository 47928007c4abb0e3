"""An IDX file of images is refused by its name, or gives an image for the label."""

import sys
import tempfile
from pathlib import Path

import atheris

from umiak.vision.datasets import MNIST

FOLDER = Path(tempfile.mkdtemp(dir="."))
IMAGES, LABELS = FOLDER / "images", FOLDER / "labels"
LABELS.write_bytes(bytes([0, 0, 8, 1, 0, 0, 0, 1, 7]))


def try_one(data):
    IMAGES.write_bytes(data)
    try:
        ((image, label),) = MNIST(IMAGES, LABELS, backend="cv2")
    except ValueError as error:
        assert str(IMAGES) in str(error)
    else:
        assert (image.ndim, label) == (2, 7)


atheris.instrument_all()
atheris.Setup(sys.argv, try_one)
atheris.Fuzz()
