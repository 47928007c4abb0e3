"""A checkpoint is loaded or refused. atheris runs libFuzzer on Python code."""

import io
import sys
from contextlib import suppress

import atheris

from umiak._pickles.serialization import load


def try_one(data):
    with suppress(ValueError):
        load(io.BytesIO(data))


atheris.instrument_all()
atheris.Setup(sys.argv, try_one)
atheris.Fuzz()
