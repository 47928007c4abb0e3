"""The public test set of the CoNLL-2005 task on semantic roles (Carreras and Màrquez).

A sample is one predicate of one sentence, as nine lists of the sentence's length: its words; the
five words centred on the predicate, each repeated; the predicate, repeated; 1 at those five words
and 0 elsewhere; and the labels.
"""

import gzip
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from umiak.dataset import common
from umiak.dataset._vocabulary import numbered
from umiak.reader import _Reader
from umiak.utils import _archive

__all__ = ["get_dict", "get_embedding", "test"]

_HOME = "http://paddlemodels.bj.bcebos.com/conll05st"
DATA_URL, DATA_MD5 = f"{_HOME}/conll05st-tests.tar.gz", "387719152ae52d60422c016e92a742fc"
WORDDICT_URL, WORDDICT_MD5 = f"{_HOME}%2FwordDict.txt", "ea7fb7d4c75cc6254716f0177a506baa"
VERBDICT_URL, VERBDICT_MD5 = f"{_HOME}%2FverbDict.txt", "0d2977293bbb6cbefab5b0f97db1e77c"
TRGDICT_URL, TRGDICT_MD5 = f"{_HOME}%2FtargetDict.txt", "d8c7f03ceb5fc2e5a0fa7503a4353751"
EMB_URL, EMB_MD5 = f"{_HOME}%2Femb", "bf436eb0faa1f6f9103017f8be57cdb7"

UNK_IDX = 0


def get_dict() -> tuple[dict[str, int], dict[str, int], dict[str, int]]:
    """Returns the ids of words, of predicates and of labels.

    The labels are "B-" and then "I-" of each role, the roles in sorted order, and last "O".
    """
    files = (WORDDICT_URL, WORDDICT_MD5), (VERBDICT_URL, VERBDICT_MD5), (TRGDICT_URL, TRGDICT_MD5)
    return _ids(*(common.download(url, "conll05st", md5sum) for url, md5sum in files))


def get_embedding() -> str:
    """Returns the path of a file of trained vectors, one for each word of `get_dict`."""
    return common.download(EMB_URL, "conll05st", EMB_MD5)


def test() -> _Reader[tuple[list[int], ...]]:
    """Returns a reader of the test set's part from the Wall Street Journal."""
    ids, path = get_dict(), common.download(DATA_URL, "conll05st", DATA_MD5)
    return lambda: _samples(path, *ids)


def _ids(
    words: str, verbs: str, tags: str
) -> tuple[dict[str, int], dict[str, int], dict[str, int]]:
    roles = {tag[2:] for tag in _entries(tags) if tag[:2] in ("B-", "I-")}
    labels = [f"{place}-{role}" for role in sorted(roles) for place in "BI"]
    return numbered(_entries(words)), numbered(_entries(verbs)), numbered([*labels, "O"])


def _samples(
    path: str, word_ids: dict[str, int], verb_ids: dict[str, int], label_ids: dict[str, int]
) -> Iterator[tuple[list[int], ...]]:
    words, props = _lines(path, "words"), _lines(path, "props")
    with _archive.reading(path):
        for sentence, verb, labels in _propositions(words, props):
            length, centre = len(sentence), labels.index("B-V")
            padded = ["bos", "bos", *sentence, "eos", "eos"]
            ids = [word_ids.get(word, UNK_IDX) for word in padded]
            yield (
                ids[2:-2],
                *([neighbour] * length for neighbour in ids[centre : centre + 5]),
                [verb_ids[verb]] * length,
                [int(abs(position - centre) <= 2) for position in range(length)],
                [label_ids[label] for label in labels],
            )


def _entries(path: str) -> list[str]:
    with _archive.reading(path):
        return [line.decode().strip() for line in Path(path).read_bytes().splitlines()]


def _lines(path: str, layer: str) -> list[str]:
    packed = _archive.member(path, f"conll05st-release/test.wsj/{layer}/test.wsj.{layer}.gz")
    with _archive.reading(path):
        return [line.strip().decode() for line in gzip.decompress(packed).splitlines()]


def _propositions(
    words: list[str], props: list[str]
) -> Iterator[tuple[Sequence[str], str, list[str]]]:
    """Yields the sentence, the lemma and the labels of each predicate.

    Both lists have a line for each word and an empty one after each sentence. The first column of
    `props` is the word's lemma if it is a predicate; each predicate then has a column of its own.
    """
    rows = ([word, *line.split()] for word, line in zip(words, props, strict=True))
    for is_sentence, table in groupby(rows, lambda row: len(row) > 1):
        if is_sentence:
            sentence, lemmas, *columns = zip(*table, strict=True)
            verbs = [lemma for lemma in lemmas if lemma != "-"]
            for verb, column in zip(verbs, columns, strict=False):
                yield sentence, verb, list(_labels(column))


def _labels(column: Sequence[str]) -> Iterator[str]:
    """Turns brackets such as `(A0*`, `*)`, `*` into labels such as B-A0, I-A0, O."""
    role = None
    for cell in column:
        if cell.startswith("("):
            role = cell[1 : cell.index("*")]
            yield f"B-{role}"
        elif cell == "*" or (cell == "*)" and role):
            yield f"I-{role}" if role else "O"
        else:
            raise ValueError(f"{cell} neither opens, continues nor closes a role")
        if cell.endswith(")"):
            role = None
