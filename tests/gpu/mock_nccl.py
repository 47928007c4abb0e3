"""NCCL's functions for the mock GPU."""

import ctypes
import importlib

import numpy as np

from umiak import distributed as dist


class MockNccl:
    """Does each exchange by MPI, among all ranks."""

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

    def ncclCommDestroy(self, ranks):
        pass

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
