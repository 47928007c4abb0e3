"""An exchange of rows among all ranks, which goes on while they compute."""

from collections.abc import Sequence

from umiak._collective.channel import Agreement, Channel, runs_of
from umiak._collective.session import session
from umiak._collective.transport import byte_size, start_whole
from umiak._core import Tensor, ops

# Several may be under way, so each has a tag of its own, above those of other messages.
_FIRST_TAG, _TAGS = 1 << 14, 1 << 14


class Transfer:
    """Sends each rank in turn so many of the rows. No rank waits for another until `result`.

    Without `received`, the numbers of rows that the others send are learnt then.
    """

    def __init__(
        self,
        channel: Channel,
        what: str,
        rows: Tensor,
        sent: Sequence[int],
        received: Sequence[int] | None = None,
    ) -> None:
        self._channel, self._place, self.received = channel, rows.place, list(received or ())
        self._agreement = Agreement(channel, what)
        self._requests: list[object] = []
        if rows.place.is_gpu_place() and received is not None:
            # NCCL must not start on ranks that disagree, and its work is queued in any case.
            self._agreement.wait()
            self._out = channel.all_to_all(rows, sent, received)
            return
        self._tag = _FIRST_TAG + self._agreement.number % _TAGS
        self._rows, self._sent = rows.cpu().contiguous(), sent
        self._outgoing = runs_of(self._rows, sent, with_empty=True)
        channel.under_way.add(self)
        for rank, run in self._outgoing.items():
            if rank != channel.rank:
                self._requests.append(start_whole(channel.communicator.Isend, run, rank, self._tag))
                channel.count(byte_size(run))
        if received is not None:
            self._receive()

    def result(self) -> Tensor:
        """Waits for the others' rows, and returns them in the order of the ranks."""
        if self in self._channel.under_way:
            # Whoever has come to the same exchange has begun to send.
            self._agreement.wait()
            if not self.received:
                self.received = [self._length_from(rank) for rank in range(self._channel.size)]
                self._receive()
            session().mpi.Request.Waitall(self._requests)
            self._channel.under_way.discard(self)
        return self._out.to(self._place)

    def _length_from(self, rank: int) -> int:
        if rank == self._channel.rank:
            return self._sent[rank]
        mpi = session().mpi
        self._channel.communicator.Probe(rank, self._tag, status := mpi.Status())
        row = ops.empty(self._rows.shape[1:], self._rows.dtype, device="cpu")
        return int(status.Get_elements(mpi.BYTE)) // byte_size(row)

    def _receive(self) -> None:
        shape, channel = [sum(self.received), *self._rows.shape[1:]], self._channel
        self._out = ops.empty(shape, self._rows.dtype, device="cpu")
        for rank, run in runs_of(self._out, self.received, with_empty=True).items():
            if rank == channel.rank:
                run[:] = self._outgoing[rank]
            else:
                self._requests.append(start_whole(channel.communicator.Irecv, run, rank, self._tag))
