"""From samples to batches, alike in the main process and in a worker."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np

from umiak._core import Tensor, ops
from umiak.io._samplers import batched


def default_collate_fn(batch: Sequence[Any]) -> Any:
    """Returns one sample's structure, with each field stacked over the batch. Text stays a list."""
    first = batch[0]
    if isinstance(first, np.ndarray):
        try:
            return np.array(batch)
        except ValueError:
            shapes = list(dict.fromkeys(map(np.shape, batch)))[:2]
            raise ValueError(f"DataLoader: a field's shape differs in a batch: {shapes}") from None
    if isinstance(first, Tensor):
        return ops.stack(list(batch))
    if isinstance(first, str | bytes):
        return list(batch)
    if isinstance(first, Number | np.bool_):
        return np.array(batch)
    if isinstance(first, Mapping):
        return {key: default_collate_fn([sample[key] for sample in batch]) for key in first}
    if isinstance(first, Sequence):
        if len(counts := set(map(len, batch))) > 1:
            raise RuntimeError(f"DataLoader: samples in a batch have {sorted(counts)} fields")
        return [default_collate_fn(field) for field in zip(*batch, strict=True)]
    raise TypeError(f"DataLoader: cannot make a batch of {type(first).__name__}; give a collate_fn")


def as_tensors(batch: Any, place: Any = None) -> Any:
    """Returns a batch in which arrays of numbers are tensors on `place`, and sequences lists."""
    if isinstance(batch, Tensor):
        return batch.to(device=place or ops.get_device())
    if isinstance(batch, np.ndarray):
        return ops.to_tensor(batch, place=place) if batch.dtype.kind in "biufc" else batch
    if isinstance(batch, Mapping):
        return {key: as_tensors(field, place) for key, field in batch.items()}
    if isinstance(batch, list | tuple):
        return [as_tensors(field, place) for field in batch]
    return batch


class End:
    """Stands for the batch after a stream's last."""


@dataclass
class Source:
    """Makes the batch for a task: a list of indices, one index, or for a stream nothing."""

    dataset: Any
    is_stream: bool
    is_batched: bool
    batch_size: int
    drop_last: bool
    collate: Callable[[Any], Any] | None

    def epoch(self) -> Callable[[Any], Any]:
        """Returns a function from each task of a new epoch to its batch, or to `End`."""
        stream = self._stream()

        def fetch(task: Any) -> Any:
            if self.is_stream:
                samples = next(stream, End)
            else:
                samples = [self.dataset[i] for i in task] if self.is_batched else self.dataset[task]
            return samples if samples is End or self.collate is None else self.collate(samples)

        return fetch

    def _stream(self) -> Iterator[Any]:
        if self.is_batched:
            yield from batched(self.dataset, self.batch_size, self.drop_last)
        else:
            yield from self.dataset
