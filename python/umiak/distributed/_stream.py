"""`paddle.distributed.stream`: the collectives with other arguments. All work is on one stream."""

from collections.abc import Sequence
from typing import TypeAlias

from umiak._collective import collectives, messages
from umiak._collective.collectives import ReduceOp, Task
from umiak._collective.group import Group
from umiak._core import Tensor

__all__ = [
    "all_gather",
    "all_reduce",
    "alltoall",
    "alltoall_single",
    "broadcast",
    "gather",
    "recv",
    "reduce",
    "reduce_scatter",
    "scatter",
    "send",
]

Parts: TypeAlias = list[Tensor] | Tensor


def _waits(caller: str, sync_op: bool, use_calc_stream: bool) -> bool:
    if use_calc_stream and not sync_op:
        raise RuntimeError(f"{caller}: use_calc_stream needs sync_op")
    return sync_op


def all_gather(
    tensor_or_tensor_list: Parts,
    tensor: Tensor,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """Fills a list, or one tensor along its first axis, with every rank's tensor."""
    waits = _waits("all_gather", sync_op, use_calc_stream)
    return collectives.all_gather(tensor_or_tensor_list, tensor, group, waits)


def all_reduce(
    tensor: Tensor,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """Replaces `tensor` by the combination of every rank's."""
    waits = _waits("all_reduce", sync_op, use_calc_stream)
    return collectives.all_reduce(tensor, op, group, waits)


def alltoall(
    out_tensor_or_tensor_list: Parts,
    in_tensor_or_tensor_list: Parts,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """Sends each rank its part, and receives one from each."""
    waits = _waits("alltoall", sync_op, use_calc_stream)
    return collectives.alltoall(out_tensor_or_tensor_list, in_tensor_or_tensor_list, group, waits)


def alltoall_single(
    out_tensor: Tensor,
    in_tensor: Tensor,
    out_split_sizes: Sequence[int] | None = None,
    in_split_sizes: Sequence[int] | None = None,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """Sends each rank so many rows, and receives theirs."""
    waits = _waits("alltoall_single", sync_op, use_calc_stream)
    return collectives.alltoall_single(
        out_tensor, in_tensor, in_split_sizes, out_split_sizes, group, waits
    )


def broadcast(
    tensor: Tensor,
    src: int,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """Replaces `tensor` by that of rank `src`."""
    waits = _waits("broadcast", sync_op, use_calc_stream)
    return collectives.broadcast(tensor, src, group, waits)


def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """Fills the list of rank `dst` with every rank's tensor."""
    waits = _waits("gather", sync_op, use_calc_stream)
    return collectives.gather(tensor, gather_list, dst, group, waits)


def recv(
    tensor: Tensor,
    src: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """Replaces `tensor` by the next that rank `src` sends."""
    waits = _waits("recv", sync_op, use_calc_stream)
    return messages.recv(tensor, src, group, waits)


def reduce(
    tensor: Tensor,
    dst: int = 0,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """Replaces `tensor` on rank `dst` by the combination of every rank's."""
    waits = _waits("reduce", sync_op, use_calc_stream)
    return collectives.reduce(tensor, dst, op, group, waits)


def reduce_scatter(
    tensor: Tensor,
    tensor_or_tensor_list: Parts,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """Replaces `tensor` by the combination of every rank's part for this one."""
    waits = _waits("reduce_scatter", sync_op, use_calc_stream)
    return collectives.reduce_scatter(tensor, tensor_or_tensor_list, op, group, waits)


def scatter(
    tensor: Tensor,
    tensor_or_tensor_list: Parts | None = None,
    src: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """Replaces `tensor` by this rank's part of what rank `src` has."""
    waits = _waits("scatter", sync_op, use_calc_stream)
    return collectives.scatter(tensor, tensor_or_tensor_list, src, group, waits)


def send(
    tensor: Tensor,
    dst: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
    use_calc_stream: bool = False,
) -> Task:
    """Sends `tensor` to rank `dst`."""
    waits = _waits("send", sync_op, use_calc_stream)
    return messages.send(tensor, dst, group, waits)
