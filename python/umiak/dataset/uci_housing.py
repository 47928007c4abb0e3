"""House prices around Boston (Harrison and Rubinfeld), from the UCI Machine Learning Repository.

A sample is two float64 arrays: the 13 features, each less its mean and divided by its range over
all rows, and the price.
"""

from pathlib import Path
from typing import TypeAlias

import numpy as np

from umiak.dataset import common
from umiak.reader import _Reader
from umiak.utils import _archive

__all__ = ["feature_names", "test", "train"]

URL = "http://paddlemodels.bj.bcebos.com/uci_housing/housing.data"
MD5 = "d4accdce7a25600298819f8e28e8d593"

feature_names = [
    *("CRIM", "ZN", "INDUS", "CHAS", "NOX", "RM", "AGE"),
    *("DIS", "RAD", "TAX", "PTRATIO", "B", "LSTAT"),
]

_TRAIN_SHARE = 0.8

_Sample: TypeAlias = tuple[np.ndarray, np.ndarray]


def train() -> _Reader[_Sample]:
    """Returns a reader of the first four fifths of the rows."""
    return _reader(is_test=False)


def test() -> _Reader[_Sample]:
    """Returns a reader of the last fifth of the rows."""
    return _reader(is_test=True)


def _rows(path: str, is_test: bool) -> np.ndarray:
    with _archive.reading(path), np.errstate(all="ignore"):
        table = np.array(Path(path).read_bytes().split(), "float64").reshape(-1, 14)
        features = table[:, :-1]
        spans = np.ptp(features, axis=0)
        features[:] = (features - features.mean(axis=0)) / spans
        if not np.isfinite(table).all():
            raise ValueError("a number is not finite, or a feature is the same in every row")
    boundary = int(len(table) * _TRAIN_SHARE)
    return table[boundary:] if is_test else table[:boundary]


def _reader(is_test: bool) -> _Reader[_Sample]:
    rows = _rows(common.download(URL, "uci_housing", MD5), is_test)
    return lambda: ((row[:-1], row[-1:]) for row in rows.copy())
