"""Datasets, and ways to combine and divide them."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, Generic, TypeVar

from umiak._core import ops
from umiak._graph.mode import mode_guard

T = TypeVar("T")


class Unsupported(TypeError, ValueError, RuntimeError):
    """A stream has no length or index.

    Paddle raises the last two types. `list()` asks for a length, and forgives only the first.
    """


class Dataset(Generic[T]):
    """Samples by index. A subclass defines `__getitem__` and `__len__`."""

    def __getitem__(self, idx: int) -> T:
        raise NotImplementedError(f"{type(self).__name__} does not define __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} does not define __len__")


class IterableDataset(Dataset[T]):
    """A stream of samples. A subclass defines `__iter__`."""

    def __iter__(self) -> Iterator[T]:
        raise NotImplementedError(f"{type(self).__name__} does not define __iter__")

    def __getitem__(self, idx: int) -> T:
        raise Unsupported(f"{type(self).__name__} is an IterableDataset, and cannot be indexed")

    def __len__(self) -> int:
        raise Unsupported(f"{type(self).__name__} is an IterableDataset, and has no length")


class TensorDataset(Dataset[tuple[Any, ...]]):
    """Sample `i` is row `i` of each tensor."""

    def __init__(self, tensors: Sequence[Any]) -> None:
        _require_one_length("TensorDataset", tensors)
        self.tensors = tensors

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])


class ComposeDataset(Dataset[tuple[Any, ...]]):
    """Datasets side by side: sample `i` has the fields of sample `i` of each."""

    def __init__(self, datasets: Iterable[Dataset[Any]]) -> None:
        self.datasets = _members("ComposeDataset", datasets, streams=False)
        _require_one_length("ComposeDataset", self.datasets)

    def __getitem__(self, idx: int) -> tuple[Any, ...]:
        samples = (dataset[idx] for dataset in self.datasets)
        return tuple(chain(*(s if isinstance(s, list | tuple) else [s] for s in samples)))

    def __len__(self) -> int:
        return len(self.datasets[0])


class ChainDataset(IterableDataset[Any]):
    """Streams, one after another."""

    def __init__(self, datasets: Iterable[IterableDataset[Any]]) -> None:
        self.datasets = _members("ChainDataset", datasets, streams=True)

    def __iter__(self) -> Iterator[Any]:
        return chain(*self.datasets)


class ConcatDataset(Dataset[T]):
    """Indexed datasets, one after another."""

    def __init__(self, datasets: Iterable[Dataset[T]]) -> None:
        self.datasets: list[Dataset[T]] = _members("ConcatDataset", datasets, streams=False)
        self.cumulative_sizes = list(accumulate(map(len, self.datasets)))

    def __getitem__(self, idx: int) -> T:
        if not -len(self) <= idx < len(self):
            error = ValueError if idx < 0 else IndexError
            raise error(f"ConcatDataset: index {idx} is out of range for {len(self)} samples")
        position = idx % len(self)
        member = bisect_right(self.cumulative_sizes, position)
        start = self.cumulative_sizes[member - 1] if member else 0
        return self.datasets[member][position - start]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class Subset(Dataset[T]):
    """The samples of a dataset at the given indices."""

    def __init__(self, dataset: Dataset[T], indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, idx: int) -> T:
        return self.dataset[self.indices[idx]]

    def __len__(self) -> int:
        return len(self.indices)


def random_split(
    dataset: Dataset[T], lengths: Sequence[float], generator: None = None
) -> list[Subset[T]]:
    """Returns random disjoint subsets. `lengths` are counts, or fractions that add up to 1."""
    if generator is not None:
        raise NotImplementedError("random_split: takes no generator; call seed() instead")
    total = len(dataset)
    if any(length < 0 for length in lengths):
        raise ValueError(f"random_split: lengths must not be negative, got {list(lengths)}")
    if math.isclose(sum(lengths), 1):
        counts = [math.floor(total * fraction) for fraction in lengths]
        for turn in range(total - sum(counts)):
            counts[turn % len(counts)] += 1
    else:
        counts = [int(length) for length in lengths]
    if sum(counts) != total:
        raise ValueError(f"random_split: lengths must add up to {total} or 1, got {list(lengths)}")
    order = permutation(total)
    return [Subset(dataset, order[start:end]) for start, end in pairwise([0, *accumulate(counts)])]


def permutation(count: int) -> list[int]:
    """Returns the integers below `count`, in an order that umiak's generator draws."""
    with mode_guard(dynamic=True):
        return list(ops.randperm(count).tolist())


def _members(owner: str, datasets: Iterable[Any], streams: bool) -> list[Any]:
    members = list(datasets)
    if not members:
        raise AssertionError(f"{owner}: needs at least one dataset")
    for member in members:
        if isinstance(member, IterableDataset) != streams:
            needs = "IterableDatasets" if streams else "datasets that can be indexed"
            raise AssertionError(f"{owner}: needs {needs}, got {type(member).__name__}")
    return members


def _require_one_length(owner: str, members: Iterable[Any]) -> None:
    lengths = [len(member) for member in members]
    if len(set(lengths)) != 1:
        raise AssertionError(f"{owner}: needs members of one length, got lengths {lengths}")
