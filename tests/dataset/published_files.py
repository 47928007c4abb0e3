"""Tiny files in the formats of those that the modules of `dataset` download."""

import gzip
import hashlib
import io
import pickle
import struct
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.io import savemat

from tests.scenarios.image_files import idx, tar, zipped
from umiak.dataset import (
    cifar,
    common,
    conll05,
    flowers,
    imdb,
    imikolov,
    mnist,
    movielens,
    uci_housing,
    wmt16,
)


def md5(data):
    return hashlib.md5(data).hexdigest()


class File(NamedTuple):
    constant: str | None
    """The name under which the module keeps the file's sum, if it is a download."""
    path: str
    parts: dict[str, bytes]
    pack: Callable[[dict[str, bytes]], bytes] = tar

    def write(self, changed):
        """Puts the file in the cache, and returns its sum."""
        parts = {name: changed.get(Path(name).name, data) for name, data in self.parts.items()}
        path = Path(common.DATA_HOME, self.path)
        data = changed[path.name] if path.name in changed else self.pack(parts)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
        return md5(data)


def plain(constant, path, data):
    return File(constant, path, {path: data}, lambda parts: parts[path])


def tar_of_gzipped(parts):
    return tar({f"{name}.gz": gzip.compress(data) for name, data in parts.items()})


def digits(part, stem, step):
    images = (np.arange(100 * 784) * step).astype("uint8").reshape(100, 28, 28)
    labels = (np.arange(100) * step % 10).astype("uint8")
    return [
        plain(f"{part}_IMAGE_MD5", f"mnist/{stem}-images-idx3-ubyte.gz", idx(images)),
        plain(f"{part}_LABEL_MD5", f"mnist/{stem}-labels-idx1-ubyte.gz", idx(labels)),
    ]


class Python2Pickler(pickle._Pickler):
    """Writes bytes as Python 2 wrote its strings, as in the real batches."""

    def save(self, part, *options):
        if isinstance(part, bytes):
            self.write(pickle.BINSTRING + struct.pack("<i", len(part)) + part)
        else:
            super().save(part, *options)


def cifar_batch(labels, key=b"labels"):
    pixels = np.add.outer(labels, np.arange(3072)).astype("uint8")
    stream = io.BytesIO()
    Python2Pickler(stream, 2).dump({b"data": pixels, key: labels, b"coarse_labels": [0, 0]})
    return stream.getvalue().replace(b"numpy._core", b"numpy.core")


def photo(height, width):
    """Blue counts the rows and green the columns. PNG, as decoders of JPEG differ slightly."""
    rows, columns = np.indices((height, width))
    pixels = np.stack([rows, columns, (rows // 8 + columns // 8) % 2 * 200], axis=2)
    return cv2.imencode(".png", pixels.astype("uint8"))[1].tobytes()


def matlab(rows):
    stream = io.BytesIO()
    savemat(stream, {name: np.frombuffer(row, "uint8")[None] for name, row in rows.items()})
    return stream.getvalue()


CIFAR10 = {
    "cifar-10-batches-py/data_batch_2": cifar_batch([3, 4]),
    "cifar-10-batches-py/test_batch": cifar_batch([9, 8]),
    "cifar-10-batches-py/readme.html": b"<html>",
    "cifar-10-batches-py/data_batch_1": cifar_batch([1, 2]),
}
CIFAR100 = {
    "cifar-100-python/train": cifar_batch([99, 50], b"fine_labels"),
    "cifar-100-python/test": cifar_batch([20, 30], b"fine_labels"),
}

HOUSES = "".join(
    f" {'  '.join(str((row * row + row * column) % 23 / 4) for column in range(14))}\n"
    for row in range(7)
)

REVIEWS = {
    "aclImdb/test/neg/0_2.txt": b"Bad, bad film.\n",
    "aclImdb/test/pos/0_9.txt": b"film " * 148 + b"a " * 148,
    "aclImdb/train/urls_pos.txt": b"bad " * 200,
    "aclImdb/train/neg/1_1.txt": b"It's a BAD film!<br />",
    "aclImdb/train/pos/1_8.txt": b"A good film; caf\xc3\xa9.",
    "aclImdb/train/pos/0_7.txt": b"Good... good film\r\n",
    "aclImdb/train/unsup/0_0.txt": b"good " * 200,
}

TREEBANK = {
    "./simple-examples/data/ptb.test.txt": b" dog dog dog \n",
    "./simple-examples/data/ptb.train.txt": (
        b" the cat sat \n the <unk> saw the cat \n the the <unk> \n"
    ),
    "./simple-examples/data/ptb.valid.txt": b" the dog sat \n cat \n",
}

MOVIES = {
    "ml-1m/movies.dat": (
        b"7::Toy Boat (1995)::Comedy|Animation\n3::\xc9t\xe9 (Boat Two) (1990)::Drama|Comedy\n"
    ),
    "ml-1m/users.dat": b"5::F::1::10::48067\n2::M::56::16::70072\n",
    "ml-1m/ratings.dat": b"".join(
        b"%d::%d::%d::978300760\n" % ((5, 2)[i % 2], (7, 7, 3)[i % 3], i % 5 + 1) for i in range(20)
    ),
}

PROPOSITIONS = b"""\
The    -     (A0*  (A0*
old    -     *     *
cat    -     *)    *)
tried  try   (V*)  *
to     -     (A1*  *
give   give  *     (V*
up     -     *)    *)

Hello  -

Try    try   (V*)
it     -     (A1*)

"""
LAYERS = {
    f"conll05st-release/test.wsj/{layer}/test.wsj.{layer}": b"".join(
        line.partition(b" ")[column] + b"\n" for line in PROPOSITIONS.splitlines()
    )
    for layer, column in [("words", 0), ("props", 2)]
}
WORDS = b"<unk>\nbos\neos\ncat\ntried\nto\ngive\nup\nit\nold\n"

CAPTIONS = {
    "wmt16/train": "two dogs run\tzwei Hunde\nno pair\na dog , a cat\tein Hund , ein Bär\n",
    "wmt16/test": "a cat\tein Bär\nx\ty\tz\n",
    "wmt16/val": "two birds\tzwei Vögel\n",
}

PHOTOS = {
    f"jpg/image_{number:05}.jpg": photo(*size)
    for number, size in {3: (256, 300), 1: (280, 256), 2: (64, 97), 4: (256, 256)}.items()
}
SETS = {"tstid": bytes([1, 3]), "trnid": bytes([4]), "valid": bytes([2])}

FILES = {
    cifar: [
        File("CIFAR10_MD5", "cifar/cifar-10-python.tar.gz", CIFAR10),
        File("CIFAR100_MD5", "cifar/cifar-100-python.tar.gz", CIFAR100),
    ],
    conll05: [
        File("DATA_MD5", "conll05st/conll05st-tests.tar.gz", LAYERS, tar_of_gzipped),
        plain("WORDDICT_MD5", "conll05st/conll05st%2FwordDict.txt", WORDS),
        plain("VERBDICT_MD5", "conll05st/conll05st%2FverbDict.txt", b"try\ngive\n"),
        plain("TRGDICT_MD5", "conll05st/conll05st%2FtargetDict.txt", b"B-V\nO\nI-A1\nB-A0\nI-A0\n"),
        plain("EMB_MD5", "conll05st/conll05st%2Femb", b"vectors"),
    ],
    flowers: [
        File("DATA_MD5", "flowers/102flowers.tgz", PHOTOS),
        File("LABEL_MD5", "flowers/imagelabels.mat", {"labels": bytes([77, 1, 102, 5])}, matlab),
        File("SETID_MD5", "flowers/setid.mat", SETS, matlab),
    ],
    imdb: [File("MD5", "imdb/imdb%2FaclImdb_v1.tar.gz", REVIEWS)],
    imikolov: [File("MD5", "imikolov/imikolov%2Fsimple-examples.tgz", TREEBANK)],
    mnist: [*digits("TRAIN", "train", 1), *digits("TEST", "t10k", 3)],
    movielens: [File("MD5", "movielens/movielens%2Fml-1m.zip", MOVIES, zipped)],
    uci_housing: [plain("MD5", "uci_housing/housing.data", HOUSES.encode())],
    wmt16: [
        File("DATA_MD5", "wmt16/wmt16.tar.gz", {k: text.encode() for k, text in CAPTIONS.items()}),
        plain(None, "wmt16/en_8.dict", b"<s>\n<e>\n<unk>\na\ncat\ndog\nrun\ntwo\n"),
    ],
}


def fill_cache(module, changed, assign=setattr):
    """Writes a module's files, and makes their sums the ones that it expects.

    `changed` has other contents for some files or parts, by the last names in their paths.
    """
    for file in FILES[module]:
        digest = file.write(changed)
        if file.constant:
            assign(module, file.constant, digest)


def parts_of(module):
    """The contents of every part of a module's files, by the names that `fill_cache` takes."""
    return {Path(name).name: data for file in FILES[module] for name, data in file.parts.items()}
