"""The transport for tensors on GPUs."""

import ctypes
import os
import sys
from collections.abc import Mapping
from ctypes import c_size_t, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

from umiak import _core
from umiak._collective.transport import byte_size
from umiak._core import Tensor, address_of, dtype_name

# NCCL's own numbers.
_TYPES = {"int8": 0, "uint8": 1, "int32": 2, "int64": 4, "float32": 7, "float64": 8}
_OPS = {"SUM": 0, "PROD": 1, "MAX": 2, "MIN": 3}
_BYTES = _TYPES["uint8"]


class _Ticket(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_ubyte * 128)]


def _file() -> str:
    """Returns the library in NVIDIA's wheel, or else the name of the system's."""
    name = "libnccl.so.2"
    in_wheels = (Path(folder, "nvidia/nccl/lib", name) for folder in sys.path)
    return str(next(filter(Path.exists, in_wheels), name))


@cache
def _library() -> Any:
    # Or a transport's first exchange of each kind would wait on the host for the other ranks.
    os.environ.setdefault("NCCL_RUNTIME_CONNECT", "0")
    try:
        library = ctypes.CDLL(_file())
    except OSError as error:
        raise RuntimeError(
            f"distributed: tensors on GPUs need NCCL; try `pip install nvidia-nccl-cu13`: {error}"
        ) from None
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


def _hold_back(stream: int, until: int) -> None:
    """Has a stream's later work wait for all that the other has been given."""
    if stream != until:
        reached: Any = _core.GpuEvent.make(False)
        reached.record(until)
        reached.hold_back(stream)


class Nccl:
    """Ranks that each have a GPU of their own.

    Exchanges go on the current stream. With `overlaps`, all-reduces have a stream of their own.
    """

    def __init__(self, ticket: bytes, rank: int, size: int, overlaps: bool = False) -> None:
        self._ranks, self._own = c_void_p(), _core.next_stream(True) if overlaps else None
        _call(
            "CommInitRank", ctypes.byref(self._ranks), size, _Ticket.from_buffer_copy(ticket), rank
        )

    def close(self) -> None:
        """Frees NCCL's communicator."""
        _call("CommDestroy", self._ranks)

    def all_reduce(self, tensor: Tensor, op: str) -> list[Any]:
        stream = _core.current_stream() if self._own is None else self._own
        _hold_back(stream, _core.current_stream())
        data, kind = _address(tensor, stream), _TYPES[dtype_name(tensor.dtype)]
        self._queue("AllReduce", stream, data, data, c_size_t(tensor.size), kind, _OPS[op])
        return []

    def finish(self, requests: list[Any]) -> None:
        if self._own is not None:
            _hold_back(_core.current_stream(), self._own)

    def broadcast(self, tensor: Tensor, root: int) -> None:
        data = _address(tensor, stream := _core.current_stream())
        self._queue("Broadcast", stream, data, data, c_size_t(byte_size(tensor)), _BYTES, root)

    def exchange(self, sent: Mapping[int, Tensor], received: Mapping[int, Tensor]) -> None:
        stream = _core.current_stream()
        _call("GroupStart")
        for name, tensors in (("Send", sent), ("Recv", received)):
            for rank, tensor in tensors.items():
                memory = _address(tensor, stream), c_size_t(byte_size(tensor))
                self._queue(name, stream, *memory, _BYTES, rank)
        _call("GroupEnd")

    def _queue(self, name: str, stream: int, *arguments: Any) -> None:
        _call(name, *arguments, self._ranks, c_void_p(_core.stream_handle(stream)))


def _address(tensor: Tensor, stream: int) -> c_void_p:
    _core.use_on_stream(tensor, stream)
    return c_void_p(address_of(tensor))
