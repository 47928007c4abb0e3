"""A dataset's file is refused by its name, or gives samples of the promised form.

The first argument names the dataset. An input's first byte chooses one part of its files, and the
rest stands in for that part. The archives around the parts stay whole: libraries read those.
"""

import os
import sys
import tempfile

import atheris
import numpy as np

from tests.dataset.published_files import FILES, fill_cache, parts_of
from umiak import dataset
from umiak.dataset import (
    cifar,
    common,
    conll05,
    flowers,
    imdb,
    imikolov,
    movielens,
    uci_housing,
    wmt16,
)
from umiak.vision.datasets import Cifar10


def are_ids(numbers, count):
    return all(type(number) is int and 0 <= number < count for number in numbers)


def read_cifar():
    for reader in (cifar.train10, cifar.test100):
        for pixels, label in reader()():
            assert pixels.shape == (3072,) and 0 <= pixels.min() <= pixels.max() <= 1
            assert type(label) is int
    archive = f"{common.DATA_HOME}/{FILES[cifar][0].path}"
    for image, label in Cifar10(archive, mode="test", backend="cv2"):
        assert (image.shape, label.shape) == ((32, 32, 3), ())


def read_conll05():
    words, verbs, labels = (max(ids.values(), default=0) + 1 for ids in conll05.get_dict())
    counts = [*[words] * 6, verbs, 2, labels]
    for sample in conll05.test()():
        assert len(set(map(len, sample))) == 1
        assert all(are_ids(ids, count) for ids, count in zip(sample, counts, strict=True))


def read_flowers():
    for pixels, label in flowers.train(use_xmap=False)():
        assert pixels.shape == (3 * 224 * 224,) and are_ids([label], 102)


def read_imdb():
    ids = imdb.build_dict("aclImdb/", 1)
    for words, label in [*imdb.train(ids)(), *imdb.test(ids)()]:
        assert are_ids(words, len(ids)) and are_ids([label], 2)


def read_imikolov():
    ids = imikolov.build_dict(1)
    for words in imikolov.train(ids, 3)():
        assert len(words) == 3 and are_ids(words, len(ids))
    for given, wanted in imikolov.test(ids, 0, imikolov.DataType.SEQ)():
        assert given[1:] == wanted[:-1] and are_ids(given + wanted, len(ids))


def read_movielens():
    greatest = movielens.max_user_id(), 1, 6, movielens.max_job_id(), movielens.max_movie_id()
    kinds, words = movielens.movie_categories(), movielens.get_movie_title_dict()
    for *numbers, categories, title, (score,) in movielens.train()():
        assert all(0 <= number <= most for number, most in zip(numbers, greatest, strict=True))
        assert are_ids(categories, len(kinds)) and are_ids(title, len(words)) and -5 <= score <= 5


def read_uci_housing():
    for features, price in [*uci_housing.train()(), *uci_housing.test()()]:
        assert (features.shape, price.shape) == ((13,), (1,))
        assert np.isfinite([*features, *price]).all()


def read_wmt16():
    marks = {0: "<s>", 1: "<e>", 2: "<unk>"}
    assert marks.items() <= wmt16.get_dict("en", 8, reverse=True).items()
    for source, given, wanted in [*wmt16.train(8, 8)(), *wmt16.test(8, 8)()]:
        assert (source[0], given[0], source[-1], wanted[-1]) == (0, 0, 1, 1)
        assert given[1:] == wanted[:-1] and are_ids(source + given, 8)


NAME = sys.argv.pop(1)
MODULE, READ = getattr(dataset, NAME), globals()[f"read_{NAME}"]
PARTS = list(parts_of(MODULE))
common.DATA_HOME = tempfile.mkdtemp(dir=os.getcwd())


def try_one(data):
    changed = {PARTS[data[0] % len(PARTS)]: data[1:]} if data else {}
    fill_cache(MODULE, changed)
    try:
        READ()
    except ValueError as error:
        assert changed and (common.DATA_HOME in str(error) or "is not an image" in str(error))


atheris.instrument_all()
atheris.Setup(sys.argv, try_one)
atheris.Fuzz()
