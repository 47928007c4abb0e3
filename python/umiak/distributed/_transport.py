"""Moving the bytes of contiguous tensors, whose sizes all ranks have agreed on."""

from collections.abc import Mapping
from typing import Any, Protocol

from umiak._core import Tensor, dtype_name
from umiak.distributed._session import session


class Transport(Protocol):
    """MPI or NCCL. Ranks count within the group."""

    def all_reduce(self, tensor: Tensor, op: str) -> Any:
        """Starts to reduce in place by "SUM", "PROD", "MAX" or "MIN". May return an MPI request."""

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


def message(tensor: Tensor, kind: str = "BYTE") -> list[Any]:
    """Returns a CPU tensor's memory as MPI takes it. The tensor must outlive its use."""
    mpi = session().mpi
    return [mpi.buffer.fromaddress(tensor.data_ptr(), byte_size(tensor)), getattr(mpi, kind)]


class Mpi:
    """The transport for tensors on the CPU."""

    def __init__(self, communicator: Any) -> None:
        self._mpi, self._communicator = session().mpi, communicator

    def all_reduce(self, tensor: Tensor, op: str) -> Any:
        numbers = message(tensor, _MPI_TYPES[dtype_name(tensor.dtype)])
        return self._communicator.Iallreduce(self._mpi.IN_PLACE, numbers, getattr(self._mpi, op))

    def broadcast(self, tensor: Tensor, root: int) -> None:
        self._communicator.Bcast(message(tensor), root)

    def exchange(self, sent: Mapping[int, Tensor], received: Mapping[int, Tensor]) -> None:
        requests = [self._communicator.Irecv(message(x), rank) for rank, x in received.items()]
        requests += [self._communicator.Isend(message(x), rank) for rank, x in sent.items()]
        self._mpi.Request.Waitall(requests)
