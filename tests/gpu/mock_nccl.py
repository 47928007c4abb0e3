"""NCCL's functions for the mock GPU."""

import ctypes
import importlib

import numpy as np

from umiak import distributed as dist

TAG = 7000


class MockNccl:
    """Does each exchange by MPI."""

    def __init__(self):
        self.mpi = importlib.import_module("mpi4py.MPI")
        self.groups, self.requests = [], []

    def memory(self, pointer, count, kind):
        dtype = np.dtype({0: "i1", 1: "u1", 2: "i4", 4: "i8", 7: "f4", 8: "f8"}[kind])
        assert pointer.value >> 62 == 1, "not the GPU's memory"
        room = (ctypes.c_char * (count.value * dtype.itemsize)).from_address(pointer.value - 2**62)
        return np.frombuffer(room, dtype)

    def ncclGetUniqueId(self, ticket):
        ctypes.memset(ticket, dist.get_rank() + 1, 128)

    def ncclCommInitRank(self, ranks, size, ticket, rank):
        """The ticket names the first rank, which tells the others who they all are."""
        world, first = self.mpi.COMM_WORLD, bytes(ticket)[0] - 1
        assert bytes(ticket) == bytes([first + 1]) * 128
        assert (rank == 0) == (first == world.rank)
        if rank == 0:
            members = [first, *(world.recv(tag=TAG + other) for other in range(1, size))]
            for member in members[1:]:
                world.send(members, member, TAG)
        else:
            world.send(world.rank, first, TAG + rank)
            members = world.recv(source=first, tag=TAG)
        self.groups.append(world.Create_group(world.group.Incl(members)))
        ranks._obj.value = len(self.groups)

    def group(self, ranks):
        return self.groups[ranks.value - 1]

    def ncclCommDestroy(self, ranks):
        pass

    def ncclAllReduce(self, source, target, count, kind, op, ranks, stream):
        op = (self.mpi.SUM, self.mpi.PROD, self.mpi.MAX, self.mpi.MIN)[op]
        self.group(ranks).Allreduce(
            self.memory(source, count, kind).copy(), self.memory(target, count, kind), op
        )

    def ncclBroadcast(self, source, target, count, kind, root, ranks, stream):
        self.group(ranks).Bcast(self.memory(target, count, kind), root)

    def ncclSend(self, data, count, kind, peer, ranks, stream):
        self.requests.append(self.group(ranks).Isend(self.memory(data, count, kind), peer))

    def ncclRecv(self, data, count, kind, peer, ranks, stream):
        self.requests.append(self.group(ranks).Irecv(self.memory(data, count, kind), peer))

    def ncclGroupStart(self):
        self.requests = []

    def ncclGroupEnd(self):
        self.mpi.Request.Waitall(self.requests)
