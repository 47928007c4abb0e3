"""Fills a folder for each fuzzer with the small files that the tests keep."""

import argparse
import collections
import datetime
import gzip
import pickle
import re
import sys
import tarfile
from pathlib import Path

import numpy as np

from tests.dataset.published_files import FILES, parts_of

TESTS = Path(__file__).parent.parent
LARGEST = 20_000
READERS = {
    ".pdmodel": "protobuf",
    "__model__": "protobuf",
    "variables": "tensors",
    ".json": "json",
    ".pdiparams": "tensors",
    ".pdparams": "checkpoint",
    ".pdopt": "checkpoint",
    ".pdshard": "embedding",
    ".pdtable": "embedding",
    ".pdtables": "table_list",
    ".rows": "table_checkpoint",
    ".served": "served_table",
    ".idx": "idx",
    ".slots": "slots",
}
PLAIN_DATA = [
    argparse.Namespace(out=Path("run"), began=datetime.datetime(2020, 1, 2), dtype=np.float32),
    [collections.defaultdict(list, a=[1]), collections.Counter("a"), collections.deque([1], 2)],
    [np.random.default_rng(0), np.random.RandomState(0)],
    [np.ones((2, 4, 8)).transpose(1, 0, 2), np.ones(1, "f4,M8[D]"), np.array([None])],
]


def samples():
    for protocol in 2, 4, 5:
        yield from ((".pdparams", pickle.dumps(value, protocol)) for value in PLAIN_DATA)
    image = bytes([0, 0, 8, 3, 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 2, 1, 2, 3, 4])
    yield from [(".idx", image), (".idx", gzip.compress(image))]
    yield ".slots", b"\xef\xbb\xbf1 a 2 -7 18446744073709551615 2 0.5 1e-60\r\n\n1 b 0 2 +1 nan"
    for path in filter(Path.is_file, TESTS.glob("*/saved/*/*")):
        yield path.suffix or path.name, path.read_bytes()
    for path in TESTS.glob("tables/saved/**/*-0.pdrows"):
        data = path.read_bytes()
        kind = ".served" if path.parent.suffix == ".pdrows" else ".rows"
        yield from [(kind, data), (kind, re.sub(rb'"base":"\w{16}"', b'"base":""', data))]
    for path in TESTS.glob("importing/*.tar.xz"):
        with tarfile.open(path) as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                yield Path(member.name).suffix, archive.extractfile(member).read()


def seeds():
    """Yields each seed with the name of its fuzzer."""
    for suffix, data in samples():
        if suffix in READERS and len(data) <= LARGEST:
            yield READERS[suffix], data
    for module in FILES:
        for number, data in enumerate(parts_of(module).values()):
            yield module.__name__.rpartition(".")[2], bytes([number]) + data


for number, (fuzzer, data) in enumerate(seeds()):
    folder = Path(sys.argv[1], fuzzer)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"seed-{number}").write_bytes(data)
