"""The order of samples. Shuffles draw as Paddle's do, so that a NumPy seed gives its order."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import islice
from typing import Any, Generic, TypeVar

import numpy as np

from umiak._collective.job import seat
from umiak._runtime.arguments import require_count
from umiak.io._datasets import IterableDataset, permutation

T = TypeVar("T")


def batched(items: Iterable[T], size: int, drop_last: bool) -> Iterator[list[T]]:
    """Yields lists of `size` items, and then the rest unless `drop_last`."""
    remaining = iter(items)
    while len(batch := list(islice(remaining, size))) == size:
        yield batch
    if batch and not drop_last:
        yield batch


class Sampler(Generic[T]):
    """An order of indices. A subclass defines `__iter__`, and `__len__` if it can."""

    def __init__(self, data_source: Sized | None = None) -> None:
        self.data_source: Any = data_source

    def __iter__(self) -> Iterator[T]:
        raise NotImplementedError(f"{type(self).__name__} does not define __iter__")


class SequenceSampler(Sampler[int]):
    """Every index, in order."""

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """Indices drawn with NumPy's global generator, or taken from the iterator `generator`."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Iterator[int] | None = None,
    ) -> None:
        super().__init__(data_source)
        self.replacement, self._num_samples, self.generator = replacement, num_samples, generator
        if not isinstance(replacement, bool):
            raise TypeError(f"RandomSampler: replacement must be a bool, got {replacement!r}")
        require_count("RandomSampler", "the number of samples", self.num_samples, error=ValueError)
        if not replacement and self.num_samples > len(data_source):
            raise ValueError(
                f"RandomSampler: cannot draw {num_samples} of {len(data_source)} samples "
                "without replacement"
            )

    @property
    def num_samples(self) -> int:
        """The number of indices in an epoch; by default the dataset's present length."""
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        if self.generator is not None:
            return islice(self.generator, len(self))
        draws = np.random.choice(len(self.data_source), len(self), self.replacement)
        return map(int, draws)

    def __len__(self) -> int:
        return self.num_samples


class WeightedRandomSampler(Sampler[int]):
    """Indices drawn in proportion to `weights`; from a matrix, `num_samples` for each row."""

    def __init__(self, weights: Any, num_samples: int, replacement: bool = True) -> None:
        owner = "WeightedRandomSampler"
        self.num_samples = require_count(owner, "num_samples", num_samples, error=ValueError)
        if not isinstance(replacement, bool):
            raise ValueError(f"{owner}: replacement must be a bool, got {replacement!r}")
        self.weights, self.replacement = weights, replacement

    def __iter__(self) -> Iterator[int]:
        owner = "WeightedRandomSampler"
        rows = np.atleast_2d(np.asarray(self.weights, dtype="float64"))
        if rows.ndim != 2 or not (np.isfinite(rows) & (rows >= 0)).all():
            raise AssertionError(f"{owner}: needs a vector or matrix of finite weights >= 0")
        needed = 1 if self.replacement else self.num_samples
        if (found := np.count_nonzero(rows, axis=1).min()) < needed:
            raise AssertionError(f"{owner}: needs {needed} positive weights, got {found}")
        draws = [
            np.random.choice(row.size, self.num_samples, self.replacement, row / row.sum())
            for row in rows
        ]
        return map(int, np.concatenate(draws))

    def __len__(self) -> int:
        return self.num_samples * len(np.atleast_2d(np.asarray(self.weights)))


class SubsetRandomSampler(Sampler[int]):
    """The given indices, in an order that umiak's generator draws."""

    def __init__(self, indices: Sequence[int]) -> None:
        if len(indices) == 0:
            raise ValueError("SubsetRandomSampler: needs at least one index")
        self.indices = indices

    def __iter__(self) -> Iterator[int]:
        return (self.indices[position] for position in permutation(len(self)))

    def __len__(self) -> int:
        return len(self.indices)


class BatchSampler(Sampler[list[int]]):
    """Lists of indices: those of a `dataset`, or those that a `sampler` gives."""

    _acc_steps = 1  # Subclasses in Paddle's toolkits multiply their batch size by it.

    def __init__(
        self,
        dataset: Sized | None = None,
        sampler: Iterable[int] | None = None,
        shuffle: bool = False,
        batch_size: int = 1,
        drop_last: bool = False,
    ) -> None:
        if (dataset is None) == (sampler is None):
            raise AssertionError("BatchSampler: needs either a dataset or a sampler")
        if isinstance(dataset, IterableDataset):
            raise AssertionError("BatchSampler: an IterableDataset has no indices")
        if dataset is not None:
            sampler = RandomSampler(dataset) if shuffle else SequenceSampler(dataset)
        elif shuffle:
            raise AssertionError("BatchSampler: the sampler sets the order; shuffle must be False")
        self.sampler: Any = sampler
        self.batch_size = require_count("BatchSampler", "batch_size", batch_size)
        self.shuffle, self.drop_last = shuffle, drop_last

    def __iter__(self) -> Iterator[list[int]]:
        return batched(self.sampler, self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return self._batches_in(len(self.sampler))

    def _batches_in(self, samples: int) -> int:
        whole, rest = divmod(samples, self.batch_size)
        return whole + bool(rest and not self.drop_last)


class DistributedBatchSampler(BatchSampler):
    """One replica's share of each epoch. The first samples repeat to make the shares equal.

    A shuffle is seeded with the epoch's number, so that all replicas agree on it.
    """

    def __init__(
        self,
        dataset: Sized,
        batch_size: int,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = False,
        drop_last: bool = False,
    ) -> None:
        owner = "DistributedBatchSampler"
        self.dataset, self.shuffle, self.drop_last = dataset, shuffle, drop_last
        self.batch_size = require_count(owner, "batch_size", batch_size)
        replicas = seat().size if num_replicas is None else num_replicas
        rank = seat().rank if rank is None else rank
        self.nranks = require_count(owner, "num_replicas", replicas)
        self.local_rank = require_count(owner, "rank", rank, least=0)
        if self.local_rank >= self.nranks:
            raise AssertionError(f"{owner}: rank {rank} is not among {self.nranks} replicas")
        self.epoch = 0
        self.num_samples = -(-len(dataset) // self.nranks)
        self.total_size = self.num_samples * self.nranks

    def __iter__(self) -> Iterator[list[int]]:
        order = np.resize(np.arange(len(self.dataset)), self.total_size)
        if self.shuffle:
            np.random.RandomState(self.epoch).shuffle(order)
            self.epoch += 1
        step = self.batch_size * self.nranks
        for start in range(0, self.total_size, step):
            share = order[start : start + step].reshape(self.nranks, -1)[self.local_rank]
            if len(share) == self.batch_size or not self.drop_last:
                yield share.tolist()

    def __len__(self) -> int:
        return self._batches_in(self.num_samples)

    def set_epoch(self, epoch: int) -> None:
        """Sets the number that seeds the next shuffle."""
        self.epoch = epoch
