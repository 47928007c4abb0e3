"""Moving the bytes of contiguous tensors, whose sizes all ranks have agreed on."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

from umiak._collective.session import session
from umiak._core import Tensor, address_of, dtype_name

# Before MPI 4, as in Open MPI 4 and 5, a count is an int.
_LARGEST_MESSAGE_BYTES = 1 << 30


class Transport(Protocol):
    """MPI or NCCL. Ranks count within the group."""

    def all_reduce(self, tensor: Tensor, op: str) -> list[Any]:
        """Starts to reduce in place by "SUM", "PROD", "MAX" or "MIN". Returns any MPI requests."""

    def finish(self, requests: list[Any]) -> None:
        """Has what follows see the result of an all-reduce."""

    def broadcast(self, tensor: Tensor, root: int) -> None:
        """Overwrites the tensor with the root's."""

    def exchange(self, sent: Mapping[int, Tensor], received: Mapping[int, Tensor]) -> None:
        """Sends to some ranks and receives from some, all at once."""


def byte_size(tensor: Tensor) -> int:
    """Returns the size of a tensor's elements."""
    return int(tensor.size) * tensor.element_size()


_MPI_TYPES = {
    "uint8": "UINT8_T",
    "int8": "INT8_T",
    "int16": "INT16_T",
    "int32": "INT32_T",
    "int64": "INT64_T",
    "float32": "FLOAT",
    "float64": "DOUBLE",
    "complex64": "C_FLOAT_COMPLEX",
    "complex128": "C_DOUBLE_COMPLEX",
}


def _pieces(tensor: Tensor, kind: str = "BYTE") -> Iterator[list[Any]]:
    """Yields a CPU tensor's memory as messages for MPI. The tensor must outlive their use."""
    mpi = session().mpi
    memory = mpi.buffer.fromaddress(address_of(tensor), byte_size(tensor))
    for start in range(0, len(memory), _LARGEST_MESSAGE_BYTES):
        yield [memory[start : start + _LARGEST_MESSAGE_BYTES], getattr(mpi, kind)]


def start_whole(start: Callable[..., Any], tensor: Tensor, peer: int, tag: int) -> Any:
    """Starts to send or receive a CPU tensor as one message, whose size the peer may not expect."""
    mpi, size = session().mpi, byte_size(tensor)
    memory = mpi.buffer.fromaddress(address_of(tensor), size)
    if size <= _LARGEST_MESSAGE_BYTES:
        return start([memory, mpi.BYTE], peer, tag)
    whole = mpi.BYTE.Create_contiguous(size).Commit()
    try:
        return start([memory, 1, whole], peer, tag)
    finally:
        whole.Free()


class Mpi:
    """The transport for tensors on the CPU. Its messages have the tag 0."""

    def __init__(self, communicator: Any) -> None:
        self._mpi, self._communicator = session().mpi, communicator

    def all_reduce(self, tensor: Tensor, op: str) -> list[Any]:
        return [
            self._communicator.Iallreduce(self._mpi.IN_PLACE, piece, getattr(self._mpi, op))
            for piece in _pieces(tensor, _MPI_TYPES[dtype_name(tensor.dtype)])
        ]

    def finish(self, requests: list[Any]) -> None:
        self._mpi.Request.Waitall(requests)

    def broadcast(self, tensor: Tensor, root: int) -> None:
        for piece in _pieces(tensor):
            self._communicator.Bcast(piece, root)

    def exchange(self, sent: Mapping[int, Tensor], received: Mapping[int, Tensor]) -> None:
        parts = (self._communicator.Irecv, received), (self._communicator.Isend, sent)
        requests = [
            start(piece, rank, 0)
            for start, tensors in parts
            for rank, tensor in tensors.items()
            for piece in _pieces(tensor)
        ]
        self._mpi.Request.Waitall(requests)
