"""The text of the Penn Treebank (Marcus, Santorini and Marcinkiewicz), as Mikolov prepared it.

A dictionary's words are bytes, and its marks "<s>", "<e>" and "<unk>" are str. So the corpus's own
b"<unk>" is a word like any other.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import TypeAlias

from umiak._runtime.arguments import require_count
from umiak.dataset import common
from umiak.dataset._vocabulary import UNKNOWN, Word, ranked
from umiak.reader import _Reader
from umiak.utils import _archive

__all__ = ["DataType", "build_dict", "test", "train"]

URL = "https://dataset.bj.bcebos.com/imikolov%2Fsimple-examples.tgz"
MD5 = "30177ea32e27c525793142b6bf2c8e2d"

_Sample: TypeAlias = tuple[int, ...] | tuple[list[int], list[int]]


class DataType(IntEnum):
    """What a sample holds."""

    NGRAM = 1
    """The ids of `n` words in a row, of a sentence between "<s>" and "<e>"."""
    SEQ = 2
    """A sentence after "<s>", and the same before "<e>". A positive `n` leaves out longer ones."""


def build_dict(min_word_freq: int = 50) -> dict[Word, int]:
    """Returns ids for the words seen more than `min_word_freq` times in both sets together."""
    return _ids(common.download(URL, "imikolov", MD5), min_word_freq)


def train(
    word_idx: Mapping[Word, int], n: int, data_type: int = DataType.NGRAM
) -> _Reader[_Sample]:
    """Returns a reader of the training set."""
    return _reader("train", word_idx, n, DataType(data_type))


def test(word_idx: Mapping[Word, int], n: int, data_type: int = DataType.NGRAM) -> _Reader[_Sample]:
    """Returns a reader of the corpus's validation set."""
    return _reader("valid", word_idx, n, DataType(data_type))


def _sentences(path: str, part: str) -> list[list[Word]]:
    text = _archive.member(path, f"./simple-examples/data/ptb.{part}.txt")
    return [["<s>", *line.split(), "<e>"] for line in text.splitlines()]


def _ids(path: str, cutoff: int) -> dict[Word, int]:
    sentences = _sentences(path, "train") + _sentences(path, "valid")
    return ranked(Counter(word for words in sentences for word in words), cutoff)


def _samples(
    path: str, part: str, ids: Mapping[Word, int], n: int, kind: DataType
) -> Iterator[_Sample]:
    unknown = ids[UNKNOWN]
    for words in _sentences(path, part):
        sentence = [ids.get(word, unknown) for word in words]
        if kind == DataType.NGRAM:
            for start in range(len(sentence) - n + 1):
                yield tuple(sentence[start : start + n])
        elif n <= 0 or len(sentence) - 1 <= n:
            yield sentence[:-1], sentence[1:]


def _reader(part: str, ids: Mapping[Word, int], n: int, kind: DataType) -> _Reader[_Sample]:
    if kind == DataType.NGRAM:
        require_count("imikolov", "n", n, error=ValueError)
    path = common.download(URL, "imikolov", MD5)
    return lambda: _samples(path, part, ids, n, kind)
