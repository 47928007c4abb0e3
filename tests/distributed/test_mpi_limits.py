"""MPI has few communicators, and before its fourth version counts only to 2^31."""

import gc
import importlib

import numpy as np
import pytest

import umiak
from tests.distributed.rank import assert_close
from umiak import distributed as dist
from umiak import nn, to_tensor
from umiak._collective import transport


def average_of(*models):
    """Runs two passes, since the second is the first to use buckets."""
    for _ in range(2):
        for model in models:
            model.clear_gradients()
        sum(model(to_tensor([[1.0 + dist.get_rank()]])).sum() for model in models).backward()
    return [model.parameters()[0].grad.item() for model in models]


def on_ranks_drop_models():
    gc.disable()
    kept = [umiak.DataParallel(nn.Linear(1, 1))]
    for number in range(150):
        model = umiak.DataParallel(nn.Linear(1, 1))
        if dist.get_rank() == 0:
            vars(model)["cycle"] = model
        elif number == 7:
            kept.append(model)
        assert average_of(kept[0], model) == [1.5, 1.5]
    assert len(dist.get_group()._channel._lanes) <= 32


def on_ranks_destroy_groups():
    for _ in range(2100):
        dist.destroy_process_group(group := dist.new_group())
    for use in dist.barrier, dist.destroy_process_group:
        with pytest.raises((RuntimeError, ValueError), match="has been destroyed"):
            use(group)
    with pytest.raises(RuntimeError, match="has been destroyed"):
        dist.send(umiak.ones([1]), 1 - dist.get_rank(), group)
    assert average_of(umiak.DataParallel(nn.Linear(1, 1))) == [1.5]
    dist.destroy_process_group()
    assert not dist.is_initialized()
    assert average_of(umiak.DataParallel(nn.Linear(1, 1))) == [1.5]


@pytest.mark.parametrize("work", [on_ranks_drop_models, on_ranks_destroy_groups])
def test_communicators_do_not_run_out(job, work):
    job(2, work)


LIMIT = 256


def on_ranks_send_much():
    mpi, rank = importlib.import_module("mpi4py.MPI"), dist.get_rank()

    class Narrow(mpi.Intracomm):
        """Refuses a count above the limit, as an older MPI does one above 2^31."""

    def narrowed(name):
        def call(self, *arguments):
            for message in arguments:
                if isinstance(message, list):
                    assert (message[1] if len(message) == 3 else len(message[0])) <= LIMIT
                    used.add(name)
            return getattr(mpi.Intracomm, name)(self, *arguments)

        return call

    used, names = set(), {"Iallreduce", "Bcast", "Isend", "Irecv"}
    for name in names:
        setattr(Narrow, name, narrowed(name))
    transport._LARGEST_MESSAGE_BYTES = LIMIT
    importlib.import_module("mpi4py.util.pkl5")._bigmpi.blocksize = LIMIT
    channel = dist.get_group()._channel
    channel.communicator = channel._mpi._communicator = Narrow(channel.communicator)

    values = np.arange(2 * 2 * 301.0).reshape(2, 2, 301)  # By rank, and by its part for each.
    own = to_tensor(values[rank])
    dist.all_reduce(x := own.clone())
    assert_close(x, values.sum(0))
    dist.reduce(x := own.clone(), 1, dist.ReduceOp.MIN)
    assert_close(x, values[0])
    dist.broadcast(x := own.clone(), 1)
    assert_close(x, values[1])
    dist.all_gather(parts := [], own)
    assert_close(umiak.stack(parts), values)
    dist.alltoall(parts, own.unbind())
    assert_close(umiak.stack(parts), values[:, rank])
    dist.reduce_scatter(x := own[0].clone(), own.unbind())
    assert_close(x, values[:, rank].sum(0))
    dist.scatter(x, own.unbind(), 1)
    assert_close(x, values[1, rank])
    sending = dist.isend(own, 1 - rank)
    dist.recv(x := own.clone(), 1 - rank)
    sending.wait()
    assert_close(x, values[1 - rank])
    dist.all_gather_object(objects := [], values[rank])
    assert_close(objects, values)
    dist.broadcast_object_list(objects := [values[rank]], 1)
    assert_close(objects, values[1:])
    assert used == names


@pytest.mark.cpu_only
def test_every_exchange_stays_within_a_count(job):
    job(2, on_ranks_send_much)
