"""The transport for tensors on GPUs. Its work is queued on the default stream, as umiak's is."""

import ctypes
from collections.abc import Mapping
from ctypes import c_size_t, c_void_p
from functools import cache
from typing import Any

from umiak._collective.transport import byte_size
from umiak._core import Tensor, dtype_name

# NCCL's own numbers.
_TYPES = {"int8": 0, "uint8": 1, "int32": 2, "int64": 4, "float32": 7, "float64": 8}
_OPS = {"SUM": 0, "PROD": 1, "MAX": 2, "MIN": 3}
_BYTES = _TYPES["uint8"]


class _Ticket(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_ubyte * 128)]


@cache
def _library() -> Any:
    try:
        library = ctypes.CDLL("libnccl.so.2")
    except OSError as error:
        raise RuntimeError(f"distributed: tensors on GPUs need NCCL: {error}") from None
    library.ncclGetErrorString.restype = ctypes.c_char_p
    return library


def _call(name: str, *arguments: Any) -> None:
    if status := getattr(_library(), f"nccl{name}")(*arguments):
        raise RuntimeError(f"nccl{name}: {_library().ncclGetErrorString(status).decode()}")


def new_ticket() -> bytes:
    """Returns what the ranks of a new transport find each other by."""
    ticket = _Ticket()
    _call("GetUniqueId", ctypes.byref(ticket))
    return bytes(ticket)


def reduces(tensor: Tensor) -> bool:
    """Returns whether NCCL has arithmetic for the tensor's dtype."""
    return dtype_name(tensor.dtype) in _TYPES


class Nccl:
    """Ranks that each have a GPU of their own."""

    def __init__(self, ticket: bytes, rank: int, size: int) -> None:
        self._ranks = c_void_p()
        _call(
            "CommInitRank", ctypes.byref(self._ranks), size, _Ticket.from_buffer_copy(ticket), rank
        )

    def close(self) -> None:
        """Frees NCCL's communicator."""
        _call("CommDestroy", self._ranks)

    def all_reduce(self, tensor: Tensor, op: str) -> list[Any]:
        data, kind = c_void_p(tensor.data_ptr()), _TYPES[dtype_name(tensor.dtype)]
        _call("AllReduce", data, data, c_size_t(tensor.size), kind, _OPS[op], self._ranks, None)
        return []

    def broadcast(self, tensor: Tensor, root: int) -> None:
        data = c_void_p(tensor.data_ptr())
        _call("Broadcast", data, data, c_size_t(byte_size(tensor)), _BYTES, root, self._ranks, None)

    def exchange(self, sent: Mapping[int, Tensor], received: Mapping[int, Tensor]) -> None:
        _call("GroupStart")
        for name, tensors in (("Send", sent), ("Recv", received)):
            for rank, tensor in tensors.items():
                memory = c_void_p(tensor.data_ptr()), c_size_t(byte_size(tensor))
                _call(name, *memory, _BYTES, rank, self._ranks, None)
        _call("GroupEnd")
