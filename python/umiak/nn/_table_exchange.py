"""A lookup in a sharded table. Each distinct id travels once, with its count, to the rank that
holds it; its row comes back, and the row's gradient goes there."""

from typing import Any

from umiak import _core
from umiak._collective.channel import Channel, describe
from umiak._collective.differentiable import swap_rows
from umiak._collective.transfer import Transfer
from umiak._core import Tensor, ops
from umiak.autograd import PyLayer
from umiak.nn._growing_table import GrowingTable


class Request:
    """Ids on their way. `places` has each one's line among the rows that will come back."""

    def __init__(self, channel: Channel, ids: Tensor) -> None:
        lines, self.places, lengths = _core.request_ids(ids, channel.size)
        self.channel, self.sent = channel, lengths.tolist()
        self.transfer = Transfer(channel, "HashEmbedding sending ids", lines, self.sent)


class Answer:
    """Rows on their way. What is computed between its making and `rows` overlaps their exchange,
    and the backward pass of that overlaps the exchange of their gradients."""

    def __init__(
        self, channel: Channel, table: GrowingTable, request: Request, grows: bool
    ) -> None:
        asked = request.transfer.result()
        self._trip = _Trip(channel, request, " in training" * grows)
        # Other ranks' rows may need gradients where this one's do not, as when it has none.
        anchor = ops.empty([0], requires_grad=True)
        rows = table.rows_of(asked[:, 0], grows, asked[:, 1])
        self._token = _Departure.apply(self._trip, rows, anchor)

    def rows(self) -> Tensor:
        """Waits for the row of each line of the request."""
        rows: Tensor = _Arrival.apply(self._trip, self._token)
        return rows


class _Trip:
    """What the two ends of an exchange share."""

    def __init__(self, channel: Channel, request: Request, mode: str) -> None:
        self.channel, self.mode = channel, mode
        self.outwards = request.transfer.received, request.sent
        self.load: Any = None

    def start(self, what: str, rows: Tensor, lengths: Any) -> None:
        text = f"HashEmbedding {what}{self.mode} exchanging {describe(rows, 1)}"
        self.load = Transfer(self.channel, text, rows.detach(), *lengths)

    def take(self) -> Any:
        load, self.load = self.load, None
        return load


class _Departure(PyLayer):
    @staticmethod
    def forward(ctx: Any, trip: _Trip, rows: Tensor, anchor: Tensor) -> Tensor:
        ctx.trip = trip
        trip.start("lookup", rows, trip.outwards)
        return ops.empty([0], device="cpu")

    @staticmethod
    def backward(ctx: Any, token: Tensor) -> tuple[Tensor, None]:
        load = ctx.trip.take()
        return load.result() if isinstance(load, Transfer) else load, None


class _Arrival(PyLayer):
    @staticmethod
    def forward(ctx: Any, trip: _Trip, token: Tensor) -> Any:
        ctx.trip = trip
        return trip.take().result()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        trip = ctx.trip
        if grad.stop_gradient:
            trip.start("backward", grad, trip.outwards[::-1])
        else:  # It will be differentiated again.
            trip.load = swap_rows(
                "HashEmbedding backward", trip.channel, grad, *trip.outwards[::-1]
            )
        return ops.empty([0], device="cpu")
