"""An export's list of its tables' versions is refused, or gives a model that answers."""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

import atheris

import umiak

SAVED = Path(__file__).parent.parent / "tables/saved/format-2-export"
PREFIX = Path(shutil.copytree(SAVED, tempfile.mkdtemp(dir="."), dirs_exist_ok=True), "model")


def try_one(data):
    PREFIX.with_suffix(".pdtables").write_bytes(data)
    with contextlib.suppress(ValueError, FileNotFoundError):
        umiak.jit.load(PREFIX)(umiak.arange(5))


atheris.instrument_all()
atheris.Setup(sys.argv, try_one)
atheris.Fuzz()
