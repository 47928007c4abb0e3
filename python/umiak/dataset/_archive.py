"""Reads the files in a dataset's archive, without unpacking it."""

import math
import tarfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from umiak.utils._unpack import tar_members


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Makes an error in the block a ValueError that names the file."""
    try:
        yield
    except Exception as error:  # Damaged bytes can make a parser raise anything.
        raise ValueError(f"dataset: {path} cannot be read: {error!r}") from error


def members(path: str, is_wanted: Callable[[str], object]) -> Iterator[tuple[str, bytes]]:
    """Yields the name and contents of each wanted file in a tar archive, in the archive's order."""
    with reading(path), tarfile.open(path) as archive:
        for entry in tar_members(archive):
            if is_wanted(entry.name) and (stream := archive.extractfile(entry)):
                yield entry.name, stream.read()


def member(path: str, name: str) -> bytes:
    """Returns the contents of one file in a tar archive."""
    for _, contents in members(path, name.__eq__):
        return contents
    raise ValueError(f"dataset: {path} has no file named {name}")


def within(what: str, value: str | int, least: int, most: float = math.inf) -> int:
    """Returns a field of a file as an integer, which must lie in a closed range."""
    if not least <= (number := int(value)) <= most:
        raise ValueError(f"{what} is {number}, outside [{least}, {most}]")
    return number
