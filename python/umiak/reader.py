"""Decorators of readers. A reader is a function that returns an iterable of samples."""

import atexit
import os
import queue
import random
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from itertools import islice, zip_longest
from typing import Any, TypeAlias, TypeVar

from umiak._runtime.arguments import require_count
from umiak.io._samplers import batched
from umiak.io._workers import require_owner

__all__ = [
    "ComposeNotAligned",
    "buffered",
    "cache",
    "chain",
    "compose",
    "firstn",
    "map_readers",
    "shuffle",
    "xmap_readers",
]

_T = TypeVar("_T")
_U = TypeVar("_U")
_Reader: TypeAlias = Callable[[], Iterable[_T]]


class ComposeNotAligned(ValueError):
    """The readers given to `compose` have different lengths."""


def batch(reader: _Reader[_T], batch_size: int, drop_last: bool = False) -> _Reader[list[_T]]:
    """Returns a reader of lists of `batch_size` samples."""
    size = require_count("batch", "batch_size", int(batch_size), error=ValueError)
    return lambda: batched(reader(), size, drop_last)


def firstn(reader: _Reader[_T], n: int) -> _Reader[_T]:
    """Returns a reader of the first `n` samples."""
    return lambda: islice(reader(), n)


def cache(reader: _Reader[_T]) -> _Reader[_T]:
    """Reads all the samples now, and returns a reader of them from memory."""
    samples = list(reader())
    return lambda: iter(samples)


def chain(*readers: _Reader[_T]) -> _Reader[_T]:
    """Returns a reader of each reader's samples in turn."""
    return lambda: (sample for reader in readers for sample in reader())


def _cycled(reader: _Reader[_T]) -> _Reader[_T]:
    """Returns a reader that starts again at each end, unless there was no sample."""

    def read() -> Iterator[_T]:
        has_samples = True
        while has_samples:
            has_samples = False
            for sample in reader():
                has_samples = True
                yield sample

    return read


def compose(*readers: _Reader[Any], check_alignment: bool = True) -> _Reader[tuple[Any, ...]]:
    """Returns a reader of tuples of a sample from each reader; a sample that is a tuple is spliced.

    When one reader ends before another, it raises `ComposeNotAligned`, or without
    `check_alignment` it ends too.
    """

    def read() -> Iterator[tuple[Any, ...]]:
        ended = object()
        for count, row in enumerate(zip_longest(*(r() for r in readers), fillvalue=ended)):
            fields: list[Any] = []
            for number, sample in enumerate(row):
                if sample is ended:
                    if not check_alignment:
                        return
                    message = f"compose: reader {number} ends after {count} samples, before another"
                    raise ComposeNotAligned(message)
                fields += sample if isinstance(sample, tuple) else [sample]
            yield tuple(fields)

    return read


def map_readers(func: Callable[..., _T], *readers: _Reader[Any]) -> _Reader[_T]:
    """Returns a reader of `func` of a sample from each reader, which ends with the shortest."""
    return lambda: map(func, *(reader() for reader in readers))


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
        abandoned, owner = threading.Event(), os.getpid()
        threading.Thread(target=_fill, args=(reader(), ahead, abandoned), daemon=True).start()
        try:
            while True:
                is_sample, item = ahead.get()
                if not is_sample:
                    break
                yield item
                require_owner("buffered", owner)
        finally:
            if os.getpid() == owner:  # In a fork, the thread is gone, and may have held a lock.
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


def xmap_readers(
    mapper: Callable[[_T], _U],
    reader: _Reader[_T],
    process_num: int,
    buffer_size: int,
    order: bool = False,
) -> _Reader[_U]:
    """Returns a reader of `mapper` of each sample, which `process_num` threads compute.

    They keep up to `buffer_size` results ready; 0 sets no limit. Results come as they are ready,
    or with `order` in the reader's order. The mapper's or the reader's exception is raised in its
    turn. An abandoned loop waits for the mapper's calls under way, and ends the threads.
    """
    threads = require_count("xmap_readers", "process_num", process_num, error=ValueError)
    size = require_count("xmap_readers", "buffer_size", int(buffer_size), 0, ValueError)

    # A ThreadPoolExecutor would map its whole backlog before it let the program exit.
    def read() -> Iterator[_U]:
        tasks: queue.SimpleQueue[tuple[_T, Future[_U]] | None] = queue.SimpleQueue()
        results: queue.SimpleQueue[Future[_U] | BaseException | None] = queue.SimpleQueue()
        room = threading.Semaphore(size + threads if size else sys.maxsize)
        abandoned, owner = threading.Event(), os.getpid()

        def work() -> None:
            while (task := tasks.get()) and not abandoned.is_set():
                sample, result = task
                try:
                    result.set_result(mapper(sample))
                except BaseException as error:
                    result.set_exception(error)

        def feed() -> None:
            end = None
            try:
                for sample in reader():
                    room.acquire()
                    if abandoned.is_set():
                        break
                    result: Future[_U] = Future()
                    if order:
                        results.put(result)
                    else:
                        result.add_done_callback(results.put)
                    tasks.put((sample, result))
            except BaseException as error:
                end = error
            dismiss()  # So the end is queued after every result.
            results.put(end)

        def dismiss() -> None:
            for _ in workers:
                tasks.put(None)
            for worker in workers:
                if worker is not threading.current_thread():  # Any thread may collect garbage.
                    worker.join()

        def abandon() -> None:
            if os.getpid() != owner:
                return
            abandoned.set()
            room.release()  # `feed` may be waiting for it.
            dismiss()

        workers = [threading.Thread(target=work, daemon=True) for _ in range(threads)]
        for thread in [*workers, threading.Thread(target=feed, daemon=True)]:
            thread.start()
        # A mapper still inside C++, such as OpenCV's, would abort the process as Python ends.
        atexit.register(abandon)
        try:
            while isinstance(item := results.get(), Future):
                yield item.result()
                require_owner("xmap_readers", owner)
                room.release()
        finally:
            abandon()
            atexit.unregister(abandon)
        if item is not None:
            raise item

    return read
