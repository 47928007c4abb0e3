"""The corpora that the modules of `dataset` describe, as datasets whose samples are arrays."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from umiak._core import ops
from umiak._runtime.arguments import require_count
from umiak.dataset import common, conll05, imdb, imikolov, movielens, uci_housing, wmt16
from umiak.dataset._vocabulary import numbered
from umiak.io import Dataset
from umiak.utils import _archive
from umiak.vision.datasets._published import Path

__all__ = ["WMT14", "WMT16", "Conll05st", "Imdb", "Imikolov", "Movielens", "UCIHousing"]


class _Corpus(Dataset[tuple[np.ndarray, ...]]):
    """Keeps its samples in `data`, as sequences of fields."""

    data: list[Any]

    def _choice(self, name: str, value: str, choices: Sequence[str] = ("train", "test")) -> str:
        if value.lower() not in choices:
            raise AssertionError(
                f"{type(self).__name__}: {name} must be in {choices}, got {value!r}"
            )
        return value.lower()

    def _locate(
        self, given: Path | None, download: bool, url: str, folder: str, md5sum: str
    ) -> str:
        if given is not None:
            return os.fspath(given)
        if not download:
            raise AssertionError(f"{type(self).__name__}: needs its files' paths, or download=True")
        return common.download(url, folder, md5sum)

    def __getitem__(self, idx: int) -> tuple[np.ndarray, ...]:
        return tuple(np.array(field) for field in self.data[idx])

    def __len__(self) -> int:
        return len(self.data)


class Conll05st(_Corpus):
    """The semantic roles of CoNLL-2005's test set, in the nine fields of `dataset.conll05`."""

    def __init__(
        self,
        data_file: Path | None = None,
        word_dict_file: Path | None = None,
        verb_dict_file: Path | None = None,
        target_dict_file: Path | None = None,
        emb_file: Path | None = None,
        download: bool = True,
    ) -> None:
        self.data_file, words, verbs, targets, self.emb_file = (
            self._locate(given, download, url, "conll05st", md5sum)
            for given, url, md5sum in (
                (data_file, conll05.DATA_URL, conll05.DATA_MD5),
                (word_dict_file, conll05.WORDDICT_URL, conll05.WORDDICT_MD5),
                (verb_dict_file, conll05.VERBDICT_URL, conll05.VERBDICT_MD5),
                (target_dict_file, conll05.TRGDICT_URL, conll05.TRGDICT_MD5),
                (emb_file, conll05.EMB_URL, conll05.EMB_MD5),
            )
        )
        self.word_dict, self.predicate_dict, self.label_dict = conll05._ids(words, verbs, targets)
        self.data = list(conll05._samples(self.data_file, *self.get_dict()))

    def get_dict(self) -> tuple[dict[str, int], dict[str, int], dict[str, int]]:
        """Returns the ids of words, of predicates and of labels."""
        return self.word_dict, self.predicate_dict, self.label_dict

    def get_embedding(self) -> str:
        """Returns the path of a file of trained vectors, one for each word."""
        return self.emb_file


class Imdb(_Corpus):
    """Reviews as the ids in `word_idx` of their words, with [0] if positive and [1] if negative."""

    def __init__(
        self,
        data_file: Path | None = None,
        mode: str = "train",
        cutoff: int = 150,
        download: bool = True,
    ) -> None:
        self.mode = self._choice("mode", mode)
        path = self.data_file = self._locate(data_file, download, imdb.URL, "imdb", imdb.MD5)
        self.word_idx = imdb._ids(path, imdb._labelled("train|test"), cutoff)
        samples = imdb._samples(path, self.mode, self.word_idx)
        self.docs, self.labels = [doc for doc, _ in samples], [label for _, label in samples]

    def __getitem__(self, idx: int) -> tuple[np.ndarray, ...]:
        return np.array(self.docs[idx], "int64"), np.array([self.labels[idx]])

    def __len__(self) -> int:
        return len(self.docs)


class Imikolov(_Corpus):
    """The Penn Treebank, in samples of the kinds of `dataset.imikolov.DataType`."""

    def __init__(
        self,
        data_file: Path | None = None,
        data_type: str = "NGRAM",
        window_size: int = -1,
        mode: str = "train",
        min_word_freq: int = 50,
        download: bool = True,
    ) -> None:
        self.data_type = self._choice("data_type", data_type, ("ngram", "seq")).upper()
        self.mode, self.window_size = self._choice("mode", mode), window_size
        if self.data_type == "NGRAM":
            require_count("Imikolov", "window_size", window_size)
        path = self._locate(data_file, download, imikolov.URL, "imikolov", imikolov.MD5)
        self.data_file, self.word_idx = path, imikolov._ids(path, min_word_freq)
        kind = imikolov.DataType[self.data_type]
        self.data = list(imikolov._samples(path, self.mode, self.word_idx, window_size, kind))


class Movielens(_Corpus):
    """Ratings in the eight fields of `dataset.movielens`, each a vector."""

    def __init__(
        self,
        data_file: Path | None = None,
        mode: str = "train",
        test_ratio: float = 0.1,
        rand_seed: int = 0,
        download: bool = True,
    ) -> None:
        self.mode, self.test_ratio, self.rand_seed = (
            self._choice("mode", mode),
            test_ratio,
            rand_seed,
        )
        path = self._locate(data_file, download, movielens.URL, "sentiment", movielens.MD5)
        catalog = movielens._read_catalog(path)
        self.data_file, self.movie_info, self.user_info = path, catalog.movies, catalog.users
        self.categories_dict, self.movie_title_dict = catalog.categories, catalog.title_words
        self.data = list(
            movielens._ratings(path, catalog, rand_seed, test_ratio, self.mode == "test")
        )

    def __getitem__(self, idx: int) -> tuple[np.ndarray, ...]:
        return tuple(np.array(field, ndmin=1) for field in self.data[idx])


class UCIHousing(_Corpus):
    """Houses as 13 scaled features and a price, in the default dtype."""

    def __init__(
        self, data_file: Path | None = None, mode: str = "train", download: bool = True
    ) -> None:
        self.mode, self.dtype = self._choice("mode", mode), ops.get_default_dtype()
        path = self._locate(data_file, download, uci_housing.URL, "uci_housing", uci_housing.MD5)
        self.data_file, self.data = path, list(uci_housing._rows(path, self.mode == "test"))

    def __getitem__(self, idx: int) -> tuple[np.ndarray, ...]:
        row = self.data[idx].astype(self.dtype)
        return row[:-1], row[-1:]


def _inverse(ids: dict[str, int]) -> dict[int, str]:
    return {number: word for word, number in ids.items()}


class WMT14(_Corpus):
    """A part of WMT 2014's English and French, in samples as those of `dataset.wmt16`."""

    _URL = "http://paddlemodels.bj.bcebos.com/wmt/wmt14.tgz"
    _MD5 = "0791583d57d5beb693b9414c5b36798c"
    # Pairs with more ids on either side are left out.
    _LONGEST = 80

    def __init__(
        self,
        data_file: Path | None = None,
        mode: str = "train",
        dict_size: int = -1,
        download: bool = True,
    ) -> None:
        self.mode = self._choice("mode", mode, ("train", "test", "gen"))
        self.dict_size = require_count("WMT14", "dict_size", dict_size)
        path = self.data_file = self._locate(data_file, download, self._URL, "wmt14", self._MD5)
        endings = "src.dict", "trg.dict", f"{self.mode}/{self.mode}"
        files = dict(_archive.members(path, lambda name: name.endswith(endings)))
        with _archive.reading(path):
            source, target, pairs = (self._lines(files, ending) for ending in endings)
        self.src_dict, self.trg_dict = numbered(source[:dict_size]), numbered(target[:dict_size])
        sides = (line.split("\t") for line in pairs)
        samples = (
            wmt16._sample(pair[0].split(), pair[1].split(), self.src_dict, self.trg_dict)
            for pair in sides
            if len(pair) == 2
        )
        self.data = [x for x in samples if max(len(x[0]), len(x[1]) - 1) <= self._LONGEST]

    @staticmethod
    def _lines(files: dict[str, bytes], ending: str) -> list[str]:
        texts = [text for name, text in files.items() if name.endswith(ending)]
        if not texts:
            raise ValueError(f"no file's name ends in {ending}")
        return [line.decode().strip() for text in texts for line in text.splitlines()]

    def get_dict(self, reverse: bool = False) -> tuple[Any, Any]:
        """Returns the ids of the source's words and of the target's; or the ids' words."""
        ids = self.src_dict, self.trg_dict
        return (_inverse(ids[0]), _inverse(ids[1])) if reverse else ids


class WMT16(_Corpus):
    """The captions of `dataset.wmt16`, from `lang` into the other language."""

    def __init__(
        self,
        data_file: Path | None = None,
        mode: str = "train",
        src_dict_size: int = -1,
        trg_dict_size: int = -1,
        lang: str = "en",
        download: bool = True,
    ) -> None:
        self.mode, self.lang = self._choice("mode", mode, ("train", "test", "val")), lang
        other = "de" if lang == "en" else "en"
        sizes = {lang: wmt16._size(lang, src_dict_size), other: wmt16._size(other, trg_dict_size)}
        path = self._locate(data_file, download, wmt16.DATA_URL, "wmt16", wmt16.DATA_MD5)
        self.data_file, (self.src_dict, self.trg_dict) = path, wmt16._ids(path, sizes)
        self.data = [
            wmt16._sample(caption[lang], caption[other], self.src_dict, self.trg_dict)
            for caption in wmt16._captions(path, self.mode)
        ]

    def get_dict(self, lang: str, reverse: bool = False) -> dict[Any, Any]:
        """Returns the ids of a language's words; or the ids' words."""
        is_source = self._choice("lang", lang, ("en", "de")) == self.lang
        ids = self.src_dict if is_source else self.trg_dict
        return _inverse(ids) if reverse else ids
