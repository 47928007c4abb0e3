import numpy as np
import pytest

import umiak
from umiak import io


class Count(io.IterableDataset):
    def __iter__(self):
        return iter(range(2))


def test_datasets_combine():
    pairs = io.TensorDataset([umiak.arange(3), umiak.arange(3) * 2])
    assert [int(field) for field in io.ComposeDataset([pairs, [7, 8, 9]])[2]] == [2, 4, 9]
    joined = io.ConcatDataset([[0, 1], [], io.Subset([5, 6, 7], [2, 0])])
    assert (list(joined), joined[-1], len(joined)) == ([0, 1, 7, 5], 5, 4)
    assert list(io.ChainDataset([Count(), Count()])) == [0, 1, 0, 1]


@pytest.mark.parametrize(("lengths", "sizes"), [([5, 2], [5, 2]), ([0.5, 0.3, 0.2], [4, 2, 1])])
def test_random_split_divides_the_dataset_by_the_seed(lengths, sizes):
    def split():
        umiak.seed(1)
        return [list(part) for part in io.random_split(range(7), lengths)]

    assert list(map(len, split())) == sizes and split() == split()
    assert sorted(np.concatenate(split())) == list(range(7)) != list(np.concatenate(split()))


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: io.TensorDataset([np.ones(2), np.ones(3)]), AssertionError, r"\[2, 3\]"),
        (lambda: io.ConcatDataset([Count()]), AssertionError, "can be indexed, got Count"),
        (lambda: io.random_split(range(4), [2, 3]), ValueError, "add up to 4"),
        (lambda: io.RandomSampler(range(2), num_samples=3), ValueError, "3 of 2"),
        (lambda: io.BatchSampler(range(2), batch_size=0), AssertionError, "batch_size"),
        (lambda: iter(io.WeightedRandomSampler([1, np.nan], 1)), AssertionError, "finite"),
        (lambda: io.DistributedBatchSampler(range(4), 1, 2, 2), AssertionError, "rank 2"),
        (lambda: io.DataLoader(Count(), shuffle=True), ValueError, "shuffle"),
        (lambda: len(io.DataLoader(Count())), ValueError, "no length"),
    ],
)
def test_bad_arguments_are_named(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_samplers_give_their_indices():
    assert list(io.RandomSampler(range(9), num_samples=2, generator=iter([4, 5, 6]))) == [4, 5]
    assert sorted(io.SubsetRandomSampler([7, 3, 5])) == [3, 5, 7]
    assert sorted(io.WeightedRandomSampler([0, 2, 0, 1], 2, replacement=False)) == [1, 3]
    by_row = io.WeightedRandomSampler([[0, 1], [3, 0]], 2)
    assert (list(by_row), len(by_row)) == ([1, 1, 0, 0], 4)


@pytest.mark.parametrize(("drop_last", "want"), [(False, [[0, 1], [2]]), (True, [[0, 1]])])
@pytest.mark.parametrize("kind", [io.BatchSampler, io.DistributedBatchSampler])
def test_a_short_last_batch_is_kept_or_dropped(kind, drop_last, want):
    sampler = kind(range(3), batch_size=2, drop_last=drop_last)
    assert (list(sampler), len(sampler)) == (want, len(want))


def test_replicas_get_paddles_shares_in_each_epoch():
    samplers = [io.DistributedBatchSampler(range(7), 2, 3, rank, True) for rank in range(3)]
    assert [list(s) for s in samplers] == [[[0, 2], [3]], [[1, 4], [0]], [[1, 6], [5]]]
    assert list(samplers[0]) == [[1, 2], [4]]
    samplers[0].set_epoch(0)
    assert list(samplers[0]) == [[0, 2], [3]]
