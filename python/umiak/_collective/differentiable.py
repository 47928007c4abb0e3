"""Exchanges that gradients pass back through. Every rank's backward pass must reach them."""

from collections.abc import Sequence
from typing import Any

from umiak._collective.channel import Channel, describe
from umiak._collective.collectives import private
from umiak._core import Tensor, ops
from umiak.autograd import PyLayer


class _Sum(PyLayer):
    @staticmethod
    def forward(ctx: Any, what: str, channel: Channel, x: Tensor) -> Tensor:
        ctx.what, ctx.channel = what, channel
        channel.agree(f"{what} summing {describe(x)}")
        return channel.all_reduce(private(x))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return sum_over(f"{ctx.what} backward", ctx.channel, grad)


class _Swap(PyLayer):
    @staticmethod
    def forward(
        ctx: Any, what: str, channel: Channel, rows: Tensor, lengths: Any, anchor: Tensor
    ) -> Tensor:
        ctx.what, ctx.channel, ctx.lengths = what, channel, lengths
        channel.agree(f"{what} exchanging {describe(rows, 1)}")
        return channel.all_to_all(rows.detach().contiguous(), *lengths)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return swap_rows(f"{ctx.what} backward", ctx.channel, grad, *ctx.lengths[::-1]), None


def sum_over(what: str, channel: Channel | None, x: Tensor) -> Tensor:
    """Returns the sum of all ranks' `x`."""
    return x if channel is None else _Sum.apply(what, channel, x)


def swap_rows(
    what: str, channel: Channel, rows: Tensor, sent: Sequence[int], received: Sequence[int]
) -> Tensor:
    """Sends each rank in turn so many rows, and returns theirs."""
    # Other ranks' rows may need gradients where this one's do not, as when it has none.
    anchor = ops.empty([0], requires_grad=True)
    swapped: Tensor = _Swap.apply(what, channel, rows, (sent, received), anchor)
    return swapped
