"""NCCL's functions for the mock GPU."""

import ctypes
import importlib

import numpy as np

from tests.gpu.mock_gpu import LIBRARY
from umiak import _core
from umiak import distributed as dist
from umiak._collective import nccl

TAG = 7000


class MockNccl:
    """Does each exchange by MPI. Its results arrive only when their stream gets there."""

    def __init__(self):
        self.mpi = importlib.import_module("mpi4py.MPI")
        self.groups, self.requests, self.arrivals, self.reductions = [], [], [], []
        # A reduction on a stream of its own must not hold the host up, as NCCL's would not.
        finish = nccl.Nccl.finish
        nccl.Nccl.finish = lambda *given: (self.complete_reductions(), finish(*given))

    def read(self, pointer, count, kind, stream):
        dtype = np.dtype({0: "i1", 1: "u1", 2: "i4", 4: "i8", 7: "f4", 8: "f8"}[kind])
        assert pointer.value >> 62 == 1, "not the GPU's memory"
        _core.synchronize_stream(stream.value or 0)
        data = ctypes.string_at(pointer.value - 2**62, count.value * dtype.itemsize)
        return np.frombuffer(data, dtype).copy()

    def write(self, values, pointer, stream):
        upload = ctypes.CDLL(LIBRARY).umiak_mock_upload
        upload(stream.value or 0, values.ctypes, pointer, ctypes.c_size_t(values.nbytes))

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
        values = self.read(source, count, kind, stream)
        request = self.group(ranks).Iallreduce(self.mpi.IN_PLACE, values, op)
        self.reductions.append((request, values, target, stream))
        if (stream.value or 0) == _core.current_stream():
            self.complete_reductions()

    def complete_reductions(self):
        while self.reductions:
            request, *arrival = self.reductions.pop(0)
            request.Wait()
            self.write(*arrival)

    def ncclBroadcast(self, source, target, count, kind, root, ranks, stream):
        self.group(ranks).Bcast(values := self.read(source, count, kind, stream), root)
        self.write(values, target, stream)

    def ncclSend(self, data, count, kind, peer, ranks, stream):
        self.requests.append(self.group(ranks).Isend(self.read(data, count, kind, stream), peer))

    def ncclRecv(self, data, count, kind, peer, ranks, stream):
        self.arrivals.append((values := self.read(data, count, kind, stream), data, stream))
        self.requests.append(self.group(ranks).Irecv(values, peer))

    def ncclGroupStart(self):
        self.requests, self.arrivals = [], []

    def ncclGroupEnd(self):
        self.mpi.Request.Waitall(self.requests)
        for arrival in self.arrivals:
            self.write(*arrival)
