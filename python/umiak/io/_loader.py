"""The DataLoader."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import repeat, takewhile
from typing import Any

from umiak import _core
from umiak._core import Tensor
from umiak._graph.mode import in_dynamic_mode, mode_guard
from umiak._runtime.arguments import as_list, require_count
from umiak.io._batches import End, Source, as_tensors, default_collate_fn
from umiak.io._datasets import IterableDataset, Unsupported
from umiak.io._samplers import BatchSampler
from umiak.io._workers import Workers
from umiak.profiler._events import log


class DataLoader:
    """Batches of a dataset as tensors, an epoch for each iteration or call. See docs/data.md.

    `use_buffer_reader`, `reader_buffer_size` and `use_shared_memory` tune Paddle's internals and
    have no effect on the result.
    """

    def __init__(
        self,
        dataset: Any,
        feed_list: Sequence[Tensor] | None = None,
        places: Any = None,
        return_list: bool = True,
        batch_sampler: Iterable[Sequence[int]] | None = None,
        batch_size: int | None = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        collate_fn: Callable[[Any], Any] | None = None,
        num_workers: int = 0,
        use_buffer_reader: bool = True,
        reader_buffer_size: int = 2,
        prefetch_factor: int = 2,
        use_shared_memory: bool = True,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        persistent_workers: bool = False,
    ) -> None:
        owner = "DataLoader"
        self._is_stream = isinstance(dataset, IterableDataset)
        if self._is_stream and (shuffle or batch_sampler is not None):
            raise ValueError(f"{owner}: an IterableDataset takes neither shuffle nor batch_sampler")
        if batch_sampler is not None:
            if batch_size != 1 or shuffle or drop_last:
                raise AssertionError(
                    f"{owner}: batch_sampler takes the place of batch_size, shuffle and drop_last"
                )
            batch_size = None
        elif batch_size is not None:
            batch_size = require_count(owner, "batch_size", batch_size)
            if not self._is_stream:
                batch_sampler = BatchSampler(dataset, None, shuffle, batch_size, drop_last)
        elif shuffle:
            raise ValueError(f"{owner}: shuffle needs a batch_size")
        if timeout < 0:
            raise AssertionError(f"{owner}: timeout must not be negative, got {timeout}")
        self._gives_feeds = not return_list and not in_dynamic_mode()
        if self._gives_feeds and feed_list is None:
            raise AssertionError(f"{owner}: return_list=False needs a feed_list")
        self.places = [_core.as_place(place) for place in as_list(places)]
        if len(self.places) > 1:
            raise NotImplementedError(f"{owner}: serves one place, got {len(self.places)}")

        self.dataset, self.feed_list, self.return_list = dataset, feed_list, return_list
        self.batch_sampler: Any = batch_sampler
        self.batch_size, self.drop_last, self.collate_fn = batch_size, drop_last, collate_fn
        self.num_workers = require_count(owner, "num_workers", num_workers, least=0)
        self.prefetch_factor = require_count(owner, "prefetch_factor", prefetch_factor)
        self.timeout, self.worker_init_fn = timeout, worker_init_fn
        self.use_buffer_reader, self.reader_buffer_size = use_buffer_reader, reader_buffer_size
        self.use_shared_memory = use_shared_memory
        self._persistent_workers = persistent_workers
        self._idle_workers: Workers | None = None

    def __len__(self) -> int:
        if self._is_stream:
            raise Unsupported("DataLoader: an IterableDataset has no length")
        return len(self.dataset if self.batch_sampler is None else self.batch_sampler)

    def __iter__(self) -> _Epoch:
        return _Epoch(self)

    __call__ = __iter__

    def _batches(self) -> Iterator[Any]:
        is_batched = self.batch_sampler is not None or self.batch_size is not None
        collate = self.collate_fn or (default_collate_fn if is_batched else None)
        source = Source(
            self.dataset, self._is_stream, is_batched, self.batch_size or 1, self.drop_last, collate
        )
        if self.num_workers == 0:
            yield from takewhile(lambda batch: batch is not End, self._fetch_here(source))
            return
        # An epoch owns its workers. Only one that ran to its end leaves them with nothing pending.
        workers, self._idle_workers = self._idle_workers, None
        if workers is None or workers.owner != os.getpid():
            workers = Workers(source, self.num_workers, self.worker_init_fn)
        try:
            yield from workers.epoch(self._tasks(), self.prefetch_factor, self.timeout)
        except BaseException:
            workers.kill()
            raise
        if self._persistent_workers:
            self._idle_workers = workers
        else:
            workers.close()

    def _fetch_here(self, source: Source) -> Iterator[Any]:
        fetch = source.epoch()
        # Unlike `map`, a generator does not take a dataset's stray StopIteration for the end.
        return (fetch(task) for task in self._tasks())

    def _tasks(self) -> Iterator[Any]:
        if self._is_stream:
            return repeat(None)
        return iter(range(len(self.dataset)) if self.batch_sampler is None else self.batch_sampler)

    def _as_feeds(self, batch: Any) -> list[dict[str, Any]]:
        names = [variable.name for variable in self.feed_list or ()]
        fields = list(batch.values()) if isinstance(batch, Mapping) else as_list(batch)
        if len(fields) != len(names):
            raise ValueError(
                f"DataLoader: feed_list has {len(names)} fields, a batch {len(fields)}"
            )
        return [dict(zip(names, fields, strict=True))]


class _Epoch:
    """One pass over a loader. Dropping it stops its workers."""

    def __init__(self, loader: DataLoader) -> None:
        self._loader, self._batches = loader, loader._batches()

    def __iter__(self) -> _Epoch:
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        start = time.monotonic_ns()
        with mode_guard(dynamic=True):
            batch = as_tensors(next(self._batches), *self._loader.places)
        log.mark_loading(start)
        return self._loader._as_feeds(batch) if self._loader._gives_feeds else batch

    next = __next__
