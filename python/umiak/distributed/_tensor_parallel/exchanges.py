"""Exchanges among ranks that compute one loss together.

A value that is alike on all of them has the whole gradient on each. So the exchanges come in pairs,
each the other's gradient: copy and sum, split and join, join and sum-and-split.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from umiak._collective.channel import Channel, describe
from umiak._collective.collectives import ReduceOp, private
from umiak._collective.group import Group, resolve
from umiak._core import Tensor, ops
from umiak._runtime.precision import Precision, use_precision
from umiak.autograd import PyLayer

Step: TypeAlias = Callable[[Channel, Tensor], Tensor]


def copy(channel: Channel, x: Tensor) -> Tensor:
    """Returns `x`."""
    return x


def total(channel: Channel, x: Tensor) -> Tensor:
    """Returns the sum of all ranks' tensors."""
    channel.agree(f"mp_allreduce of {describe(x)}")
    return channel.all_reduce(private(x))


def split(channel: Channel, x: Tensor, axis: int = 0) -> Tensor:
    """Returns this rank's slice."""
    _require_divisible(channel, x, axis)
    return private(x.split(channel.size, axis)[channel.rank])


def join(channel: Channel, x: Tensor, axis: int = 0) -> Tensor:
    """Returns all ranks' slices, joined."""
    channel.agree(f"mp_concat on axis {axis} of {describe(x)}")
    return ops.concat(channel.all_gather(x.detach().contiguous()), axis)


def total_and_split(channel: Channel, x: Tensor) -> Tensor:
    """Returns this rank's rows of the sum."""
    _require_divisible(channel, x, 0)
    channel.agree(f"mp_reduce_scatter of {describe(x)}")
    lengths = [len(x) // channel.size] * channel.size
    parts = channel.all_to_all(x.detach(), lengths, lengths)
    return parts.reshape([channel.size, lengths[0], *x.shape[1:]]).sum(0).astype(x.dtype)


def _require_divisible(channel: Channel, x: Tensor, axis: int) -> None:
    if x.shape[axis] % channel.size:
        raise ValueError(f"mp_split: cannot divide {describe(x)} among {channel.size} ranks")


class _Exchange(PyLayer):
    @staticmethod
    def forward(ctx: Any, x: Tensor, channel: Channel, there: Step, back: Step) -> Tensor:
        ctx.inverse = channel, back, there
        with use_precision(Precision()):
            return there(channel, x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return _Exchange.apply(grad, *ctx.inverse)


def exchange(x: Tensor, group: Group | None, there: Step, back: Step) -> Tensor:
    """Returns `there(x)`, with `back` as its gradient; without other ranks, `x`."""
    if group is None or group._channel is None:
        return x
    describe(x)  # It refuses a program's variable.
    result: Tensor = _Exchange.apply(x, group._channel, there, back)
    return result


def split_last(x: Tensor, group: Group | None) -> Tensor:
    """Returns this rank's slice of the last axis."""
    return exchange(x, group, partial(split, axis=-1), partial(join, axis=-1))


def join_last(x: Tensor, group: Group | None) -> Tensor:
    """Returns all ranks' slices of the last axis, joined."""
    return exchange(x, group, partial(join, axis=-1), partial(split, axis=-1))


# Under Paddle's names, where no group means all ranks. The flags tune Paddle's copies and streams.


def _c_identity(
    tensor: Tensor, group: Group | None = None, skip_c_identity_dynamic: bool = False
) -> Tensor:
    """Returns the tensor, whose gradient will be summed over the ranks."""
    return exchange(tensor, resolve("_c_identity", group), copy, total)


def _c_split(tensor: Tensor, group: Group | None = None) -> Tensor:
    """Returns this rank's slice of the last axis."""
    return split_last(tensor, resolve("_c_split", group))


def _c_concat(tensor: Tensor, group: Group | None = None) -> Tensor:
    """Returns all ranks' tensors, joined on the last axis."""
    return join_last(tensor, resolve("_c_concat", group))


def _mp_allreduce(
    tensor: Tensor,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    use_calc_stream: bool = True,
    use_model_parallel: bool = True,
    skip_c_identity_dynamic: bool = False,
) -> Tensor:
    """Returns the sum of all ranks' tensors, whose gradient each keeps to itself."""
    if op != ReduceOp.SUM:
        raise ValueError(f"_mp_allreduce: op must be ReduceOp.SUM, got {op!r}")
    return exchange(tensor, resolve("_mp_allreduce", group), total, copy)
