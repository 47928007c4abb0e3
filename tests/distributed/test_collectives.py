"""Exchanges among real MPI ranks. A function named `on_ranks_*` runs on each of them."""

from datetime import timedelta

import numpy as np
import pytest

import umiak
from umiak import distributed as dist
from umiak import to_tensor
from umiak.io import DistributedBatchSampler


def on_ranks_reduce():
    rank, size = dist.get_rank(), dist.get_world_size()
    values = np.arange(6).reshape(3, 2)[None] % 3 + np.arange(1, size + 1)[:, None, None]
    ops = {"SUM": np.sum, "MAX": np.max, "MIN": np.min, "PROD": np.prod, "AVG": np.mean}
    for dtype in ("float16", "bfloat16", "float32", "float64", "int16", "int64", "complex64"):
        for name, combine in ops.items():
            x = to_tensor(values[rank].T.copy()).astype(dtype).T
            if (name == "AVG" and "int" in dtype) or (name[0] == "M" and "complex" in dtype):
                with pytest.raises(TypeError, match=f"cannot take the {name}"):
                    dist.all_reduce(x, getattr(dist.ReduceOp, name))
                continue
            assert dist.all_reduce(x, getattr(dist.ReduceOp, name), sync_op=False).wait()
            assert x.tolist() == combine(values, 0).tolist(), (dtype, name)

    flags, number, nothing = to_tensor([rank == 1, False]), to_tensor(rank), umiak.zeros([0, 2])
    for x in (flags, nothing):
        dist.all_reduce(x, dist.ReduceOp.MAX)
    dist.reduce(number, 1)
    assert (flags.tolist(), int(number)) == ([True, False], sum(range(size)) if rank == 1 else rank)
    part = umiak.zeros([2], "int64")
    dist.reduce_scatter(part, [to_tensor([rank, peer]) for peer in range(size)])
    assert part.tolist() == [sum(range(size)), rank * size]


def on_ranks_move():
    rank, size = dist.get_rank(), dist.get_world_size()
    x, parts, joined = to_tensor([rank, 7]), [], umiak.zeros([2 * size], "int64")
    dist.all_gather(parts, x)
    dist.all_gather(joined, x)
    assert (
        [part.tolist() for part in parts]
        == joined.reshape([-1, 2]).tolist()
        == [[r, 7] for r in range(size)]
    )
    dist.broadcast(x, size - 1)
    assert x.tolist() == [size - 1, 7]
    dist.scatter(x, [to_tensor([r, r]) for r in range(size)] if rank == 1 else None, src=1)
    assert x.tolist() == [rank, rank]
    dist.alltoall(parts, [to_tensor(10 * rank + peer) for peer in range(size)])
    assert [int(part) for part in parts] == [10 * peer + rank for peer in range(size)]

    out = umiak.zeros([rank * size, 1])
    dist.alltoall_single(
        out, umiak.full([sum(range(size)), 1], rank, "float32"), range(size), [rank] * size
    )
    assert out.flatten().tolist() == np.repeat(range(size), rank).tolist()

    objects, shared = [], [rank, "text"]
    dist.all_gather_object(objects, {"rank": rank})
    dist.broadcast_object_list(shared, 1)
    assert (objects, shared) == ([{"rank": r} for r in range(size)], [1, "text"])
    dist.all_gather_object(
        objects := [], [i for batch in DistributedBatchSampler(range(12), 2) for i in batch]
    )
    assert sorted(np.concatenate(objects)) == list(range(12))


def on_ranks_pass_messages():
    rank, size = dist.get_rank(), dist.get_world_size()
    large = umiak.zeros([1 << 20])
    arrival = dist.irecv(large, (rank - 1) % size)
    dist.send(umiak.full([1 << 20], rank, "float32"), (rank + 1) % size)
    assert arrival.wait() and arrival.is_completed()
    assert large.min() == large.max() == (rank - 1) % size
    if rank == 0:
        for length in (5, 2):
            dist.isend(umiak.ones([length]), 1).wait()
    elif rank == 1:
        with pytest.raises(
            ValueError, match=r"rank 0 sent float32\[5\], and .* expects float32\[2\]"
        ):
            dist.recv(large[:2], 0)
        assert large[:2].tolist() == [0, 0]
        dist.recv(large[:2], 0)
        assert large[:3].tolist() == [1, 1, 0]


def on_ranks_disagree():
    rank = dist.get_rank()
    with pytest.raises(ValueError, match=r"rank 0 came to .*float32\[2\].*, and rank 1 to .*\[3\]"):
        dist.all_reduce(umiak.ones([3 if rank == 1 else 2]))
    with pytest.raises(ValueError, match="rank 0 came to barrier, and rank 1 to broadcast"):
        dist.broadcast(umiak.ones([1]), 0) if rank == 1 else dist.barrier()
    size = dist.get_world_size()
    with pytest.raises(ValueError, match="rank 1 expects"):
        dist.alltoall_single(umiak.ones([size * (1 + (rank == 1))]), umiak.ones([size]))
    dist.all_reduce(x := umiak.ones([1]))
    assert float(x) == size


@pytest.mark.parametrize("ranks", [2, 3])
@pytest.mark.parametrize(
    "function", [on_ranks_reduce, on_ranks_move, on_ranks_pass_messages, on_ranks_disagree]
)
def test_exchanges(job, ranks, function):
    job(ranks, function)


def on_ranks_use_groups():
    rank = dist.get_rank()
    ends, alone = dist.new_group([2, 0]), dist.new_group([1])
    assert (ends.rank, dist.get_world_size(ends), dist.get_group(ends.id)) == (
        [0, -1, 1][rank],
        2,
        ends,
    )
    x = to_tensor([rank + 1])
    dist.all_reduce(x, group=ends)
    dist.all_reduce(x, group=alone)
    assert int(x) == [4, 2, 4][rank]
    dist.broadcast(y := to_tensor([rank]), 2, ends)
    assert int(y) == [2, 1, 2][rank]
    with pytest.raises(ValueError, match="has no rank 1"):
        dist.broadcast(x, 1, ends)

    hasty = dist.new_group([0, 1], timeout=timedelta(seconds=0.2))
    if rank == 0:
        with pytest.raises(TimeoutError, match="barrier: rank 0 has waited 0.2 s"):
            dist.barrier(hasty)
    dist.barrier()


def test_groups(job):
    job(3, on_ranks_use_groups)
