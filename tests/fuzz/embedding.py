"""A HashEmbedding's checkpoint is refused, or gives a table that trains.

An input stands in for each file in turn, of a checkpoint that is otherwise whole.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import atheris

import umiak
from umiak.nn import HashEmbedding

SAVED = Path(__file__).parent.parent / "distributed" / "saved" / "umiak-0.1"
FOLDER = Path(shutil.copytree(SAVED, tempfile.mkdtemp(dir="."), dirs_exist_ok=True))
WHOLE = {path: path.read_bytes() for path in FOLDER.iterdir()}


def try_one(data):
    for path, whole in WHOLE.items():
        path.write_bytes(data)
        table = HashEmbedding(3)
        adam = umiak.optimizer.Adam(0.1, parameters=table.parameters(), lazy_mode=True)
        try:
            table.load(FOLDER, adam)
        except (ValueError, FileNotFoundError):
            continue
        finally:
            path.write_bytes(whole)
        table(umiak.arange(20)).sum().backward()
        adam.step()


atheris.instrument_all()
atheris.Setup(sys.argv, try_one)
atheris.Fuzz()
