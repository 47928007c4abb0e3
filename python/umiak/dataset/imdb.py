"""The Large Movie Review Dataset (Maas, Daly, Pham, Huang, Ng and Potts).

A sample is the ids of a review's words, and 0 if it is positive or 1 if it is negative. The
positive reviews come first. A dictionary's words are bytes, except for "<unk>".
"""

import re
import string
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from umiak.dataset import common
from umiak.dataset._vocabulary import UNKNOWN, Word, ranked
from umiak.reader import _Reader
from umiak.utils import _archive

__all__ = ["build_dict", "test", "train", "word_dict"]

URL = "https://dataset.bj.bcebos.com/imdb%2FaclImdb_v1.tar.gz"
MD5 = "7c2ac02c03563afcf9b574c7e56c153a"

_PUNCTUATION = string.punctuation.encode()

_Sample: TypeAlias = tuple[list[int], int]


def build_dict(pattern: str | re.Pattern[str], cutoff: int) -> dict[Word, int]:
    """Returns ids for the words seen more than `cutoff` times in the files whose paths match."""
    return _ids(common.download(URL, "imdb", MD5), pattern, cutoff)


def word_dict() -> dict[Word, int]:
    """Returns ids for the words seen more than 150 times in the labelled reviews."""
    return build_dict(_labelled("train|test"), 150)


def train(word_idx: Mapping[Word, int]) -> _Reader[_Sample]:
    """Returns a reader of the training set."""
    return _reader("train", word_idx)


def test(word_idx: Mapping[Word, int]) -> _Reader[_Sample]:
    """Returns a reader of the test set."""
    return _reader("test", word_idx)


def _labelled(parts: str) -> str:
    return rf"aclImdb/({parts})/(pos|neg)/.*\.txt$"


def _ids(path: str, pattern: str | re.Pattern[str], cutoff: int) -> dict[Word, int]:
    return ranked(Counter(word for _, words in _reviews(path, pattern) for word in words), cutoff)


def _reviews(path: str, pattern: str | re.Pattern[str]) -> Iterator[tuple[str, list[bytes]]]:
    for name, text in _archive.members(path, re.compile(pattern).match):
        yield name, text.lower().translate(None, _PUNCTUATION).split()


def _samples(path: str, part: str, ids: Mapping[Word, int]) -> list[_Sample]:
    unknown = ids[UNKNOWN]
    samples = [
        ([ids.get(word, unknown) for word in words], int(name.split("/")[2] == "neg"))
        for name, words in _reviews(path, _labelled(part))
    ]
    return sorted(samples, key=lambda sample: sample[1])


def _reader(part: str, ids: Mapping[Word, int]) -> _Reader[_Sample]:
    samples = _samples(common.download(URL, "imdb", MD5), part, ids)
    return lambda: ((words.copy(), label) for words, label in samples)
