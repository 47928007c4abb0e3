"""Loaders that a thread keeps ahead of the program."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from umiak import _core, io
from umiak._core import CPUPlace, LoDTensor, Tensor, ops
from umiak._graph.mode import mode_guard
from umiak._graph.program import Program
from umiak._runtime.arguments import as_list
from umiak.base.core import EOFException
from umiak.fluid._mode import in_dygraph_mode
from umiak.fluid.data_feeder import DataFeeder
from umiak.reader import batch, buffered

__all__ = ["DataLoader", "PyReader"]


_Reader: TypeAlias = Callable[[], Iterable[Any]]


class PyReader:
    """Batches from a Python reader, for `feed_list` or, without one, as eager tensors.

    An `iterable` one yields a list with one feed. Any other feeds each run of their program
    between `start` and `reset`, and then raises EOFException at the end of its data.
    `use_double_buffer` tunes Paddle's internals and has no effect on the result.
    """

    def __init__(
        self,
        feed_list: Sequence[Tensor] | None = None,
        capacity: int | None = None,
        use_double_buffer: bool = True,
        iterable: bool = True,
        return_list: bool = False,
    ) -> None:
        if not capacity or capacity < 0:
            raise ValueError(f"DataLoader: needs a positive capacity, got {capacity}")
        self._feed_list, self._capacity = list(feed_list or ()), capacity
        self.iterable, self._return_list = iterable or not self._feed_list, return_list
        self._reader: _Reader | None = None
        self._epoch: Iterator[list[Any]] | None = None
        self._place: Any = None
        if not self.iterable:
            Program._of(self._feed_list[0])._sources.append(self._next_feed)

    def set_batch_generator(self, reader: _Reader, places: Any = None) -> "PyReader":
        """Takes a reader of batches, each with an array or a LoDTensor for each field."""
        if len(as_list(places)) > 1:
            raise NotImplementedError(f"DataLoader: serves one place, got {len(places)}")
        self._reader, self._place = reader, next(iter(as_list(places)), None)
        return self

    def set_sample_list_generator(self, reader: _Reader, places: Any = None) -> "PyReader":
        """Takes a reader of lists of samples."""
        feeder = DataFeeder(self._feed_list, CPUPlace())

        def fields(samples: Sequence[Any]) -> list[Any]:
            if self._feed_list:
                return list(feeder.feed(samples).values())
            return [np.array(field) for field in zip(*samples, strict=True)]

        return self.set_batch_generator(lambda: map(fields, reader()), places)

    def set_sample_generator(
        self, reader: _Reader, batch_size: int, drop_last: bool = True, places: Any = None
    ) -> "PyReader":
        """Takes a reader of samples."""
        return self.set_sample_list_generator(batch(reader, batch_size, drop_last), places)

    decorate_batch_generator = decorate_tensor_provider = set_batch_generator
    decorate_sample_list_generator = decorate_paddle_reader = set_sample_list_generator
    decorate_sample_generator = set_sample_generator

    def _batches(self) -> Iterator[list[Any]]:
        if (reader := self._reader) is None:
            raise ValueError("DataLoader: has no reader yet")
        return iter(buffered(lambda: map(_copied, reader()), self._capacity)())

    def _feed(self, fields: list[Any]) -> dict[str, Any]:
        if len(fields) != len(self._feed_list):
            raise ValueError(
                f"DataLoader: feed_list has {len(self._feed_list)} fields, a batch {len(fields)}"
            )
        return {x.name: field for x, field in zip(self._feed_list, fields, strict=True)}

    def _served(self, fields: list[Any]) -> Any:
        if self._feed_list and not in_dygraph_mode():
            return [fields if self._return_list else self._feed(fields)]
        with mode_guard(dynamic=True):
            return [_core.from_lod_tensor(x).to(self._place or ops.get_device()) for x in fields]

    def __iter__(self) -> Iterator[Any]:
        if not self.iterable:
            raise ValueError("DataLoader: is not iterable; call start")
        return map(self._served, self._batches())

    __call__ = __iter__

    def start(self) -> None:
        """Begins an epoch."""
        if self.iterable:
            raise ValueError("DataLoader: is iterable, and needs no start")
        self._epoch = self._batches()

    def reset(self) -> None:
        """Ends the epoch."""
        self._epoch = None

    def _next_feed(self) -> Mapping[str, Any]:
        if self._epoch is None:
            return {}
        if (fields := next(self._epoch, None)) is None:
            raise EOFException("there is no next batch")
        return self._feed(fields)


def _copied(batch: Any) -> list[LoDTensor]:
    """A reader may fill the same arrays again for its next batch."""
    fields: list[Any] = [batch] if isinstance(batch, np.ndarray | LoDTensor) else list(batch)
    for n, field in enumerate(fields):
        if not isinstance(field, LoDTensor):
            fields[n] = LoDTensor()
            fields[n].set(np.asarray(field), CPUPlace())
    return fields


class DataLoader(io.DataLoader):
    """The loader of datasets, which in a program gives feeds by default."""

    def __init__(
        self,
        dataset: Any,
        feed_list: Sequence[Tensor] | None = None,
        places: Any = None,
        return_list: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        with mode_guard(dynamic=not feed_list):
            super().__init__(dataset, feed_list, places, return_list, *args, **kwargs)

    @staticmethod
    def from_generator(
        feed_list: Sequence[Tensor] | None = None,
        capacity: int | None = None,
        use_double_buffer: bool = True,
        iterable: bool = True,
        return_list: bool = False,
        use_multiprocess: bool = False,
        drop_last: bool = True,
    ) -> PyReader:
        """Returns a loader for a Python reader. It uses a thread, whatever `use_multiprocess` is,
        and as it serves one place, `drop_last` has nothing to drop."""
        return PyReader(feed_list, capacity, use_double_buffer, iterable, return_list)
