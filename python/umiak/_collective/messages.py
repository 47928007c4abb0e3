"""Tensors from one rank to another. They pass through the host, wherever they lie."""

from contextlib import suppress
from typing import Any

from umiak._collective.channel import describe, note_of, text_of
from umiak._collective.collectives import Task, position_of, private, store
from umiak._collective.group import Group, resolve
from umiak._collective.session import session
from umiak._collective.transport import byte_size, start_whole
from umiak._core import Tensor, ops

_NOTE, _DATA = 1, 2

# MPI uses their memory until they are complete, whether or not the caller keeps them.
_under_way: set["_Message"] = set()


class _Message(Task):
    """A tensor's description and its bytes, on their way out or in."""

    def __init__(self, caller: str, tensor: Tensor, peer: int, group: Group | None) -> None:
        group = resolve(caller, group)
        position, channel = position_of(caller, group, peer), group._channel
        if channel is None or position == group.rank:
            raise ValueError(f"{caller}: needs this rank and another in the group {group.ranks}")
        channel.require_open()
        self._caller, self._tensor, self._peer, self._timeout = (
            caller,
            tensor,
            peer,
            channel.timeout,
        )
        self._sends = caller.endswith("send")
        self._expected = note_of(describe(tensor).removesuffix(" on a GPU"))
        self._note = bytearray(self._expected)
        if self._sends:
            self._data, start = private(tensor).cpu(), channel.communicator.Isend
            channel.count(byte_size(tensor))
        else:
            self._data = ops.empty(tensor.shape, tensor.dtype, device="cpu")
            start = channel.communicator.Irecv
        self._number = session().begin((channel.name, self._sends, peer))
        self._theirs = channel.name, not self._sends, session().rank
        self._requests = [
            start(self._note, position, _NOTE),
            start_whole(start, self._data, position, _DATA),
        ]
        for earlier in [m for m in _under_way if m._sends]:
            earlier.is_completed()  # One that is leaves the set.
        _under_way.add(self)

    def is_completed(self) -> bool:
        if self._requests and all(request.Get_status() for request in self._requests):
            self.wait()
        return not self._requests

    def wait(self) -> bool:
        if not self._requests:
            return True
        note, data = self._requests
        self._wait_for(note)
        if self._note != self._expected:
            with suppress(session().mpi.Exception):  # It was cut short.
                self._wait_for(data)
            self._requests = []
            _under_way.discard(self)
            raise ValueError(
                f"{self._caller}: rank {self._peer} sent {text_of(self._note)}, "
                f"and this one expects {text_of(self._expected)}"
            )
        self._wait_for(data)
        self._requests = []
        _under_way.discard(self)
        if not self._sends:
            store(self._tensor, self._data)
        return True

    def _wait_for(self, request: Any) -> None:
        session().wait(
            self._caller, request, [self._peer], self._theirs, self._number, self._timeout
        )


def isend(tensor: Tensor, dst: int, group: Group | None = None) -> Task:
    """Starts to send a copy of `tensor` to rank `dst`."""
    return _Message("isend", tensor, dst, group)


def irecv(tensor: Tensor, src: int, group: Group | None = None) -> Task:
    """Starts to receive from rank `src`. `tensor` is written when the task is found complete."""
    return _Message("irecv", tensor, src, group)


def send(tensor: Tensor, dst: int = 0, group: Group | None = None, sync_op: bool = True) -> Task:
    """Sends `tensor` to rank `dst`."""
    task = _Message("send", tensor, dst, group)
    if sync_op:
        task.wait()
    return task


def recv(tensor: Tensor, src: int = 0, group: Group | None = None, sync_op: bool = True) -> Task:
    """Replaces `tensor` by the next that rank `src` sends, which must have its shape and dtype."""
    task = _Message("recv", tensor, src, group)
    if sync_op:
        task.wait()
    return task
