"""Reads the files in a dataset's archive, without unpacking it."""

import math
import os
import tarfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from umiak.utils._unpack import tar_members

Path: TypeAlias = str | os.PathLike[str]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Makes an error in the block a ValueError that names the file."""
    try:
        yield
    except Exception as error:  # Damaged bytes can make a parser raise anything.
        raise ValueError(f"dataset: {path} cannot be read: {error!r}") from error


def members(path: Path, is_wanted: Callable[[str], object]) -> Iterator[tuple[str, bytes]]:
    """Yields the name and contents of each wanted file in a tar archive, in the archive's order."""
    with reading(path), tarfile.open(path) as archive:
        for entry in tar_members(archive):
            if is_wanted(entry.name) and (stream := archive.extractfile(entry)):
                yield entry.name, stream.read()


def member(path: Path, name: str) -> bytes:
    """Returns the contents of one file in a tar archive."""
    for _, data in members(path, name.__eq__):
        return data
    raise ValueError(f"dataset: {path} has no file named {name}")


def contents(path: Path, names: Iterable[str]) -> dict[str, bytes]:
    """Returns the contents of several, which must all be there."""
    wanted = set(names)
    found = dict(members(path, wanted.__contains__))
    if missing := wanted - found.keys():
        raise ValueError(f"dataset: {path} has no file named {min(missing)}")
    return found


def within(what: str, value: str | int, least: int, most: float = math.inf) -> int:
    """Returns a field of a file as an integer, which must lie in a closed range."""
    if not least <= (number := int(value)) <= most:
        raise ValueError(f"{what} is {number}, outside [{least}, {most}]")
    return number
