"""Decorators of readers. A reader is a function that returns an iterable of samples."""

import queue
import random
import threading
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeAlias, TypeVar

from umiak.io._samplers import batched, require_count

__all__ = ["buffered", "firstn", "shuffle"]

_T = TypeVar("_T")
_Reader: TypeAlias = Callable[[], Iterable[_T]]


def batch(reader: _Reader[_T], batch_size: int, drop_last: bool = False) -> _Reader[list[_T]]:
    """Returns a reader of lists of `batch_size` samples."""
    size = require_count("batch", "batch_size", int(batch_size), error=ValueError)
    return lambda: batched(reader(), size, drop_last)


def firstn(reader: _Reader[_T], n: int) -> _Reader[_T]:
    """Returns a reader of the first `n` samples."""
    return lambda: islice(reader(), n)


def shuffle(reader: _Reader[_T], buf_size: int) -> _Reader[_T]:
    """Returns a reader that shuffles each run of `buf_size` samples with Python's `random`."""
    size = require_count("shuffle", "buf_size", int(buf_size), error=ValueError)

    def read() -> Iterator[_T]:
        for run in batched(reader(), size, drop_last=False):
            random.shuffle(run)
            yield from run

    return read


def buffered(reader: _Reader[_T], size: int) -> _Reader[_T]:
    """Returns a reader that a thread keeps up to `size` samples ahead; 0 sets no limit.

    The reader's exception is raised in its turn, and the thread ends with an abandoned loop.
    """

    def read() -> Iterator[_T]:
        ahead: queue.Queue[tuple[bool, Any]] = queue.Queue(size)
        abandoned = threading.Event()
        threading.Thread(target=_fill, args=(reader(), ahead, abandoned), daemon=True).start()
        try:
            while True:
                is_sample, item = ahead.get()
                if not is_sample:
                    break
                yield item
        finally:
            abandoned.set()
            while not ahead.empty():  # The thread may be waiting for room.
                ahead.get()
        if item is not None:
            raise item

    return read


def _fill(
    samples: Iterable[Any], ahead: queue.Queue[tuple[bool, Any]], abandoned: threading.Event
) -> None:
    try:
        for sample in samples:
            ahead.put((True, sample))
            if abandoned.is_set():
                return
        ahead.put((False, None))
    except BaseException as error:
        ahead.put((False, error))
