"""What the `job` fixture runs on each rank, and what its functions share."""

import ctypes
import importlib
import sys
import warnings
from pathlib import Path

import numpy as np

import umiak
from umiak import distributed as dist


def share(array):
    """This rank's part of a batch."""
    return np.split(array, dist.get_world_size())[dist.get_rank()]


def assert_close(got, expected):
    np.testing.assert_allclose(np.array(got), np.array(expected), 1e-5, 1e-5, strict=True)


class MockNccl:
    """NCCL's functions for the mock GPU, done by MPI among all ranks."""

    def __init__(self):
        self.mpi = importlib.import_module("mpi4py.MPI")
        self.requests = []

    def memory(self, pointer, count, kind):
        dtype = np.dtype({0: "i1", 1: "u1", 2: "i4", 4: "i8", 7: "f4", 8: "f8"}[kind])
        assert pointer.value >> 62 == 1, "not the GPU's memory"
        room = (ctypes.c_char * (count.value * dtype.itemsize)).from_address(pointer.value - 2**62)
        return np.frombuffer(room, dtype)

    def ncclGetUniqueId(self, ticket):
        ctypes.memset(ticket, 7, 128)

    def ncclCommInitRank(self, ranks, size, ticket, rank):
        assert (bytes(ticket), size, rank) == (b"\7" * 128, dist.get_world_size(), dist.get_rank())
        self.world = getattr(self, "world", None) or self.mpi.COMM_WORLD.Dup()

    def ncclAllReduce(self, source, target, count, kind, op, ranks, stream):
        op = (self.mpi.SUM, self.mpi.PROD, self.mpi.MAX, self.mpi.MIN)[op]
        self.world.Allreduce(
            self.memory(source, count, kind).copy(), self.memory(target, count, kind), op
        )

    def ncclBroadcast(self, source, target, count, kind, root, ranks, stream):
        self.world.Bcast(self.memory(target, count, kind), root)

    def ncclSend(self, data, count, kind, peer, ranks, stream):
        self.requests.append(self.world.Isend(self.memory(data, count, kind), peer))

    def ncclRecv(self, data, count, kind, peer, ranks, stream):
        self.requests.append(self.world.Irecv(self.memory(data, count, kind), peer))

    def ncclGroupStart(self):
        self.requests = []

    def ncclGroupEnd(self):
        self.mpi.Request.Waitall(self.requests)


if __name__ == "__main__":
    device, module, function, *arguments = sys.argv[1:]
    if device == "mock":
        sys.path.append(str(Path(__file__).parents[1] / "gpu"))
        importlib.import_module("mock_gpu")
        library = MockNccl()
        dist._nccl._library = lambda: library
    # The mock has two GPUs, so two ranks use NCCL, and three share and go through the host.
    umiak.set_device("cpu" if device == "cpu" else "gpu")
    warnings.simplefilter("error")
    dist.init_parallel_env()
    getattr(importlib.import_module(module), function)(*arguments)
