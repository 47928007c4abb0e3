"""Multi30K's English and German captions (Elliott, Frank, Sima'an and Specia), from WMT 2016.

A sample is three lists of ids: the source between "<s>" and "<e>", the target after "<s>", and the
target before "<e>". Those marks and "<unk>" have the ids 0, 1 and 2, and count in a dictionary's
size.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from umiak._runtime.arguments import require_count
from umiak.dataset import common
from umiak.dataset._vocabulary import numbered
from umiak.reader import _Reader
from umiak.utils import _archive

__all__ = ["get_dict", "test", "train", "validation"]

DATA_URL = "http://paddlemodels.bj.bcebos.com/wmt/wmt16.tar.gz"
DATA_MD5 = "0c38be43600334966403524a40dcd81e"

TOTAL_EN_WORDS, TOTAL_DE_WORDS = 11250, 19220
START_MARK, END_MARK, UNK_MARK = "<s>", "<e>", "<unk>"
_MARKS = [START_MARK, END_MARK, UNK_MARK]

_Sample: TypeAlias = tuple[list[int], list[int], list[int]]


def get_dict(lang: str, dict_size: int, reverse: bool = False) -> dict[str, int] | dict[int, str]:
    """Returns the ids of the commonest words in "en" or "de"; with `reverse`, the ids' words."""
    size = _size(lang, dict_size)
    words = _vocabulary(common.download(DATA_URL, "wmt16", DATA_MD5), lang, size)
    return dict(enumerate(words)) if reverse else numbered(words)


def train(src_dict_size: int, trg_dict_size: int, src_lang: str = "en") -> _Reader[_Sample]:
    """Returns a reader of the training set."""
    return _reader("train", src_dict_size, trg_dict_size, src_lang)


def test(src_dict_size: int, trg_dict_size: int, src_lang: str = "en") -> _Reader[_Sample]:
    """Returns a reader of the test set."""
    return _reader("test", src_dict_size, trg_dict_size, src_lang)


def validation(src_dict_size: int, trg_dict_size: int, src_lang: str = "en") -> _Reader[_Sample]:
    """Returns a reader of the validation set."""
    return _reader("val", src_dict_size, trg_dict_size, src_lang)


def _size(language: str, wanted: int) -> int:
    if language not in ("en", "de"):
        raise ValueError(f"wmt16: the language must be 'en' or 'de', got {language!r}")
    size = require_count("wmt16", "a dictionary's size", wanted, least=3, error=ValueError)
    return min(size, TOTAL_EN_WORDS if language == "en" else TOTAL_DE_WORDS)


def _captions(path: str, part: str) -> Iterator[dict[str, list[str]]]:
    """Yields the words of each caption by language, skipping lines that are not a pair."""
    lines = _archive.member(path, f"wmt16/{part}").split(b"\n")
    with _archive.reading(path):
        for line in lines:
            match line.decode().strip().split("\t"):
                case english, german:
                    yield {"en": english.split(), "de": german.split()}


def _vocabulary(path: str, language: str, size: int) -> list[str]:
    # Under Python 2, Paddle broke ties in another order. A model needs the list that it left.
    left = Path(path).with_name(f"{language}_{size}.dict")
    if left.is_file() and len(lines := left.read_bytes().splitlines()) == size:
        with _archive.reading(str(left)):
            words = [line.strip().decode() for line in lines]
            if words[:3] != _MARKS or len(set(words)) < size:
                raise ValueError(f"it must list {_MARKS} and then other words, each once")
            return words
    counts = Counter(word for caption in _captions(path, "train") for word in caption[language])
    return [*_MARKS, *(word for word, _ in counts.most_common() if word not in _MARKS)][:size]


def _ids(path: str, sizes: dict[str, int]) -> list[dict[str, int]]:
    return [numbered(_vocabulary(path, language, size)) for language, size in sizes.items()]


def _sample(
    source: list[str], target: list[str], source_ids: dict[str, int], target_ids: dict[str, int]
) -> _Sample:
    start, end, unknown = range(len(_MARKS))
    given = [source_ids.get(word, unknown) for word in source]
    wanted = [target_ids.get(word, unknown) for word in target]
    return [start, *given, end], [start, *wanted], [*wanted, end]


def _reader(part: str, source_size: int, target_size: int, source: str) -> _Reader[_Sample]:
    target = "de" if source == "en" else "en"
    sizes = {source: _size(source, source_size), target: _size(target, target_size)}
    path = common.download(DATA_URL, "wmt16", DATA_MD5)
    ids = _ids(path, sizes)
    return lambda: (_sample(pair[source], pair[target], *ids) for pair in _captions(path, part))
