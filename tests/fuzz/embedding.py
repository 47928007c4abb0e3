"""A HashEmbedding's checkpoint is refused, or gives a table that trains.

An input stands in for each file in turn, of checkpoints that are otherwise whole: all files of
format 1, and the manifest of format 2, whose others `table.cpp` tries.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import atheris

import umiak
from umiak.nn import HashEmbedding

TESTS = Path(__file__).parent.parent
FOLDERS = [
    Path(shutil.copytree(TESTS / saved, tempfile.mkdtemp(dir="."), dirs_exist_ok=True))
    for saved in ("distributed/saved/umiak-0.1", "tables/saved/format-2")
]
WHOLE = {x: x.read_bytes() for folder in FOLDERS for x in folder.iterdir() if x.suffix != ".pdrows"}


def try_one(data):
    for path, whole in WHOLE.items():
        # Without its checksum, a manifest of format 2 would get no further.
        path.write_bytes(data + umiak._core.checksum(data) * (path.parent == FOLDERS[1]))
        table = HashEmbedding(3)
        adam = umiak.optimizer.Adam(0.1, parameters=table.parameters(), lazy_mode=True)
        try:
            table.load(path.parent, adam)
        except (ValueError, FileNotFoundError):
            continue
        finally:
            path.write_bytes(whole)
        table(umiak.arange(20)).sum().backward()
        adam.step()


atheris.instrument_all()
atheris.Setup(sys.argv, try_one)
atheris.Fuzz()
