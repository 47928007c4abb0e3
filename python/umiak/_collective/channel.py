"""Exchanges of whole tensors among a group's ranks, on whichever transport fits them."""

import gc
import hashlib
import weakref
from collections.abc import Mapping, Sequence
from importlib import import_module
from itertools import accumulate, pairwise
from typing import Any, ClassVar

from umiak import _core
from umiak._collective import nccl as _nccl
from umiak._collective.session import session
from umiak._collective.transport import Mpi, Transport, byte_size
from umiak._core import DataType, Tensor, dtype_name, ops

_NOTE_BYTES = 192
# With this many lanes in use, or a multiple, garbage is collected before another is made.
_MANY_LANES = 32
_WIDER = {
    DataType.FLOAT16: DataType.FLOAT32,
    DataType.BFLOAT16: DataType.FLOAT32,
    DataType.BOOL: DataType.INT32,
}

# MPI cannot cancel an exchange, and may yet write to its memory.
_abandoned: list[Any] = []


def describe(tensor: Tensor, first_axis: int = 0) -> str:
    """Returns what ranks must agree on to exchange a tensor, from that axis on."""
    if tensor._is_symbol():
        raise NotImplementedError(
            "distributed: ranks exchange tensors in eager mode; a program's gradients are averaged "
            "by fleet.distributed_optimizer"
        )
    if tensor.is_selected_rows():
        raise TypeError("distributed: needs a dense tensor, got SelectedRows")
    sizes = ", ".join(["*"] * first_axis + [str(size) for size in tensor.shape[first_axis:]])
    return f"{dtype_name(tensor.dtype)}[{sizes}]{' on a GPU' * tensor.place.is_gpu_place()}"


def note_of(text: str) -> bytes:
    """Returns text in a fixed size: its hash, and as much of it as fits."""
    digest = hashlib.blake2b(text.encode(), digest_size=8).digest()
    return (digest + text.encode()).ljust(_NOTE_BYTES)[:_NOTE_BYTES]


def text_of(note: bytes | bytearray) -> str:
    """Returns the text that a note has room for."""
    return note[8:].decode(errors="replace").rstrip()


class Reduction:
    """An all-reduce that is under way."""

    def __init__(self, channel: "Channel", tensor: Tensor, op: str) -> None:
        self._dtype, self._place = tensor.dtype, tensor.place
        wide = tensor.astype(_WIDER.get(tensor.dtype, tensor.dtype))
        self._transport, self._work = channel.route(wide, _nccl.reduces(wide) and wide.size > 0)
        self._requests = self._transport.all_reduce(self._work, op)
        self._under_way = channel.under_way
        self._under_way.add(self)
        channel.count(2 * byte_size(wide) * (channel.size - 1) // channel.size)

    def advance(self) -> None:
        """Lets MPI move data, which it does only while it is called."""
        session().mpi.Request.Testall(self._requests)

    def result(self) -> Tensor:
        """Waits for it."""
        self._transport.finish(self._requests)
        self._under_way.discard(self)
        return self._work.to(self._place, self._dtype)


class Agreement:
    """The ranks' descriptions of their next exchange, on their way to each other."""

    def __init__(self, channel: "Channel", what: str) -> None:
        channel.require_open()
        self._channel, self._caller = channel, what.partition(" ")[0]
        self.number, self._own = session().begin(channel.name), note_of(what)
        self._notes = bytearray(_NOTE_BYTES * channel.size)
        self._request = channel.communicator.Iallgather(self._own, self._notes)

    def wait(self) -> None:
        """Raises unless they are alike."""
        channel, notes, ranks = self._channel, self._notes, self._channel.ranks
        try:
            session().wait(
                self._caller, self._request, ranks, channel.name, self.number, channel.timeout
            )
        except (RuntimeError, TimeoutError) as error:
            channel._failure = error
            _abandoned.append(self)
            raise
        first = notes[:_NOTE_BYTES]
        for position, rank in enumerate(ranks):
            if (other := notes[position * _NOTE_BYTES :][:_NOTE_BYTES]) != first:
                raise ValueError(
                    f"{self._caller}: rank {ranks[0]} came to {text_of(first)}, "
                    f"and rank {rank} to {text_of(other)}"
                )


class Channel:
    """Two or more ranks, which count from zero here. Every one calls the same methods in the same
    order, and `agree` before each run of them. Tensors are contiguous and have no history."""

    # What this process has sent. An all-reduce counts as a ring would send it.
    bytes_sent: ClassVar[int] = 0

    def __init__(self, communicator: Any, name: str, ranks: Sequence[int], timeout: float) -> None:
        self.communicator, self.name, self.ranks, self.timeout = communicator, name, ranks, timeout
        self.rank, self.size = communicator.rank, communicator.size
        # MPI writes to their memory until they are complete, whoever has dropped them.
        self.under_way: set[object] = set()
        self._mpi = Mpi(communicator)
        self._lanes: list[tuple[Channel, weakref.ref[object]]] = []
        self._nccl: _nccl.Nccl | None = None
        self._is_lane = self._shares_gpus = False
        self._failure: Exception | None = None

    def __deepcopy__(self, memo: object) -> "Channel":
        return self

    def lane(self, user: object) -> "Channel":
        """Returns a channel of the same ranks, whose order of exchanges is its own while `user`
        lives.

        MPI has few communicators, so a lane is used again. Each rank collects its garbage at other
        times, and they take a lane that is idle on all.
        """
        idle = self._idle_lanes()
        if not idle and self._lanes and len(self._lanes) % _MANY_LANES == 0:
            gc.collect()
            idle = self._idle_lanes()
        if idle:
            lane, _ = self._lanes.pop(min(idle))
        else:
            name = f"{self.name}/{len(self._lanes)}"
            lane = Channel(self.communicator.Dup(), name, self.ranks, self.timeout)
            lane._is_lane = True
        self._lanes.append((lane, weakref.ref(user)))
        return lane

    def _idle_lanes(self) -> set[int]:
        lanes = enumerate(self._lanes)
        own = {i for i, (lane, user) in lanes if user() is None and not lane.under_way}
        return own.intersection(*self.objects(own))

    def close(self) -> None:
        """Frees its communicators, and those of its lanes."""
        for lane, _ in self._lanes:
            lane.close()
        if self._nccl is not None:
            self._nccl.close()
        _abandoned.extend(self.under_way)
        self.communicator.Free()
        self._failure = RuntimeError(f"distributed: {self.name} has been destroyed")

    def require_open(self) -> None:
        """Raises if it is closed, or an exchange has broken off."""
        if self._failure is not None:
            raise self._failure

    def agree(self, what: str) -> None:
        """Returns once all ranks are here, and raises on all unless they describe it alike."""
        Agreement(self, what).wait()

    @staticmethod
    def count(size: int) -> None:
        """Adds to `bytes_sent`."""
        Channel.bytes_sent += size

    def route(self, tensor: Tensor, nccl_can: bool = True) -> tuple[Transport, Tensor]:
        """Returns the transport for a tensor, and the tensor where that reaches it."""
        self.require_open()
        if tensor.place.is_gpu_place() and nccl_can and (nccl := self.connect(tensor.place)):
            return nccl, tensor
        return self._mpi, tensor.cpu()

    def connect(self, gpu: Any) -> Transport | None:
        """Returns NCCL, unless ranks share a GPU, which it refuses. All ranks ask at once."""
        if self._nccl is None and not self._shares_gpus:
            cards = self.objects(_core.gpu_properties(gpu)["uuid"])
            self._shares_gpus = len(set(cards)) < self.size
            if not self._shares_gpus:
                ticket = self.objects(_nccl.new_ticket())[0]
                self._nccl = _nccl.Nccl(ticket, self.rank, self.size, self._is_lane)
        return self._nccl

    def objects(self, value: Any) -> list[Any]:
        """Returns each rank's value, which is small and is pickled."""
        return list(self.communicator.allgather(value))

    def for_large_objects(self) -> Any:
        """Returns the communicator, with methods for pickles of 2 GiB and more."""
        return import_module("mpi4py.util.pkl5").Intracomm(self.communicator)

    def all_reduce(self, tensor: Tensor, op: str = "SUM") -> Tensor:
        """Returns the combination of all ranks' tensors. It may overwrite this one."""
        return Reduction(self, tensor, op).result()

    def broadcast(self, tensor: Tensor, root: int) -> Tensor:
        """Returns the root's tensor. It may overwrite this one."""
        transport, work = self.route(tensor, tensor.size > 0)
        transport.broadcast(work, root)
        self.count(byte_size(tensor) * (self.rank == root))
        return work.to(tensor.place)

    def exchange(
        self, sent: Mapping[int, Tensor], lengths: Mapping[int, int], like: Tensor
    ) -> list[Tensor]:
        """Sends each rank its rows, and returns so many from each, of the kind of `like`."""
        transport, sample = self.route(like[:0])
        received = {
            rank: ops.empty([length, *like.shape[1:]], like.dtype, device=sample.place)
            for rank, length in lengths.items()
            if rank != self.rank
        }
        outgoing = {r: x.to(sample.place) for r, x in sent.items() if r != self.rank and x.size}
        transport.exchange(outgoing, {rank: x for rank, x in received.items() if x.size})
        self.count(sum(map(byte_size, outgoing.values())))
        return [sent[r] if r == self.rank else received[r].to(like.place) for r in lengths]

    def all_gather(self, rows: Tensor, lengths: Sequence[int] | None = None) -> list[Tensor]:
        """Returns each rank's rows, which are as many as here unless there are `lengths`."""
        lengths = [len(rows)] * self.size if lengths is None else lengths
        return self.exchange(dict.fromkeys(range(self.size), rows), dict(enumerate(lengths)), rows)

    def lengths_from(self, lengths: Sequence[int]) -> list[int]:
        """Tells each rank its number, and returns those that they tell this one."""
        return list(self.communicator.alltoall(list(lengths)))

    def all_to_all(self, rows: Tensor, sent: Sequence[int], received: Sequence[int]) -> Tensor:
        """Sends each rank in turn so many of the rows, and returns theirs in order."""
        transport, work = self.route(rows.contiguous())
        out = ops.empty([sum(received), *rows.shape[1:]], rows.dtype, device=work.place)
        outgoing, incoming = runs_of(work, sent), runs_of(out, received)
        if self.rank in outgoing:
            incoming.pop(self.rank)[:] = outgoing.pop(self.rank)
        transport.exchange(outgoing, incoming)
        self.count(sum(map(byte_size, outgoing.values())))
        return out.to(rows.place)


def runs_of(rows: Tensor, lengths: Sequence[int], with_empty: bool = False) -> dict[int, Tensor]:
    """Returns views of so many rows in turn, by rank."""
    runs = (rows[start:end] for start, end in pairwise(accumulate(lengths, initial=0)))
    return {rank: run for rank, run in enumerate(runs) if with_empty or run.size}
