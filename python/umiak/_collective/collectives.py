"""Exchanges that all ranks of a group take part in. Each is complete on return, whatever `sync_op`
says, and does nothing on a rank outside the group. `src` and `dst` are ranks of the job."""

from collections.abc import Sequence
from typing import Any

from umiak._collective.channel import Channel, describe
from umiak._collective.group import Group, resolve
from umiak._core import DataType, Tensor, ops
from umiak._parameters.parameter import HALVES
from umiak._runtime.grad_mode import no_grad


class ReduceOp:
    """The ways in which tensors are combined."""

    SUM, MAX, MIN, PROD, AVG = range(5)


_OP_NAMES = ("SUM", "MAX", "MIN", "PROD", "AVG")


class Task:
    """An exchange that is complete."""

    def wait(self) -> bool:
        """Returns True, once it is complete."""
        return True

    def is_completed(self) -> bool:
        """Returns whether it is complete."""
        return True


def private(tensor: Tensor) -> Tensor:
    """Returns a contiguous copy without a history."""
    return tensor.detach().clone()


def store(target: Tensor, value: Tensor) -> None:
    """Overwrites a tensor outside any history."""
    with no_grad():
        target.detach()[...] = value


def position_of(caller: str, group: Group, rank: int) -> int:
    """Returns a rank's position in the group, which it must belong to."""
    if rank not in group.ranks:
        raise ValueError(f"{caller}: the group {group.ranks} has no rank {rank}")
    return group.get_group_rank(rank)


def _op_name(caller: str, op: int, tensor: Tensor) -> str:
    if op not in range(len(_OP_NAMES)):
        raise ValueError(f"{caller}: op must be a ReduceOp, got {op!r}")
    is_ordered = op in (ReduceOp.MAX, ReduceOp.MIN)
    if (op == ReduceOp.AVG and not (tensor.is_floating_point() or tensor.is_complex())) or (
        is_ordered and tensor.is_complex()
    ):
        raise TypeError(f"{caller}: cannot take the {_OP_NAMES[op]} of {describe(tensor)}")
    return _OP_NAMES[op]


def _reduced(channel: Channel, tensor: Tensor, op: str) -> Tensor:
    if op != "AVG":
        return channel.all_reduce(private(tensor), op)
    wide = tensor.astype(DataType.FLOAT32) if tensor.dtype in HALVES else tensor
    total: Tensor = channel.all_reduce(private(wide))
    return ops.cast(total / channel.size, tensor.dtype)


def _stacked(caller: str, group: Group, parts: Sequence[Tensor] | Tensor) -> Tensor:
    """Returns one part for each rank, on a new first axis."""
    if isinstance(parts, Tensor):
        if not parts.ndim or len(parts) % group.nranks:
            raise ValueError(
                f"{caller}: cannot divide {describe(parts)} among {group.nranks} ranks"
            )
        return private(parts).reshape([group.nranks, len(parts) // group.nranks, *parts.shape[1:]])
    if len(parts) != group.nranks:
        raise ValueError(
            f"{caller}: needs a tensor for each of {group.nranks} ranks, got {len(parts)}"
        )
    return ops.stack([part.detach() for part in parts])


def _deliver(caller: str, target: list[Tensor] | Tensor, parts: Sequence[Tensor]) -> None:
    """Fills a list, or a tensor with the parts joined."""
    if not isinstance(target, Tensor):
        target[:] = parts
        return
    whole = ops.concat(list(parts)) if parts[0].ndim else ops.stack(list(parts))
    if (whole.size, whole.dtype) != (target.size, target.dtype):
        raise ValueError(f"{caller}: cannot write {describe(whole)} to {describe(target)}")
    store(target, whole.reshape(target.shape))


def barrier(group: Group | None = None) -> None:
    """Returns once every rank has called it."""
    if channel := resolve("barrier", group)._channel:
        channel.agree("barrier")


def all_reduce(
    tensor: Tensor, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True
) -> Task:
    """Replaces `tensor` by the combination of every rank's."""
    name = _op_name("all_reduce", op, tensor)
    if channel := resolve("all_reduce", group)._channel:
        channel.agree(f"all_reduce by {name} of {describe(tensor)}")
        store(tensor, _reduced(channel, tensor, name))
    return Task()


def reduce(
    tensor: Tensor,
    dst: int,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Replaces `tensor` on rank `dst` by the combination of every rank's."""
    name, group = _op_name("reduce", op, tensor), resolve("reduce", group)
    root = position_of("reduce", group, dst)
    if channel := group._channel:
        channel.agree(f"reduce by {name} to {dst} of {describe(tensor)}")
        total = _reduced(channel, tensor, name)
        if group.rank == root:
            store(tensor, total)
    return Task()


def reduce_scatter(
    tensor: Tensor,
    tensor_list: Sequence[Tensor] | Tensor,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Replaces `tensor` by the combination of every rank's entry for this one."""
    name, group = _op_name("reduce_scatter", op, tensor), resolve("reduce_scatter", group)
    if group.is_member():
        parts = _stacked("reduce_scatter", group, tensor_list)
        if channel := group._channel:
            channel.agree(f"reduce_scatter by {name} of {describe(parts)}")
            parts = channel.all_to_all(parts, [1] * group.nranks, [1] * group.nranks)
        combine: Any = {
            "SUM": ops.sum,
            "PROD": ops.prod,
            "MAX": ops.max,
            "MIN": ops.min,
            "AVG": ops.mean,
        }
        _deliver("reduce_scatter", tensor, [combine[name](parts, 0).astype(parts.dtype)])
    return Task()


def broadcast(tensor: Tensor, src: int, group: Group | None = None, sync_op: bool = True) -> Task:
    """Replaces `tensor` by that of rank `src`."""
    group = resolve("broadcast", group)
    root = position_of("broadcast", group, src)
    if channel := group._channel:
        channel.agree(f"broadcast from {src} of {describe(tensor)}")
        store(tensor, channel.broadcast(private(tensor), root))
    return Task()


def all_gather(
    tensor_list: list[Tensor] | Tensor,
    tensor: Tensor,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Fills `tensor_list` with a copy of every rank's tensor."""
    group = resolve("all_gather", group)
    if group.is_member():
        parts = [private(tensor)[None]]
        if channel := group._channel:
            channel.agree(f"all_gather of {describe(tensor)}")
            parts = channel.all_gather(parts[0])
        _deliver("all_gather", tensor_list, [part[0] for part in parts])
    return Task()


def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Fills the list of rank `dst` with a copy of every rank's tensor."""
    group = resolve("gather", group)
    root, parts = position_of("gather", group, dst), [private(tensor)[None]]
    if channel := group._channel:
        channel.agree(f"gather to {dst} of {describe(tensor)}")
        senders = dict.fromkeys(range(group.nranks) if group.rank == root else (), 1)
        parts = channel.exchange({root: parts[0]}, senders, parts[0])
    if group.rank == root:
        if gather_list is None:
            raise ValueError(f"gather: rank {dst} needs a gather_list")
        gather_list[:] = [part[0] for part in parts]
    return Task()


def scatter(
    tensor: Tensor,
    tensor_list: Sequence[Tensor] | Tensor | None = None,
    src: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Replaces `tensor` by this rank's entry in the list of rank `src`."""
    group = resolve("scatter", group)
    root = position_of("scatter", group, src)
    if group.is_member():
        is_root = group.rank == root
        given = () if tensor_list is None else tensor_list
        parts = _stacked("scatter", group, given) if is_root else private(tensor)[None]
        if channel := group._channel:
            channel.agree(f"scatter from {src} of {describe(parts[0])}")
            sent = dict(enumerate(parts.split(group.nranks))) if is_root else {}
            (parts,) = channel.exchange(sent, {root: 1}, parts)
        _deliver("scatter", tensor, [parts[0]])
    return Task()


def alltoall(
    out_tensor_list: list[Tensor] | Tensor,
    in_tensor_list: Sequence[Tensor] | Tensor,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Sends each rank its entry of `in_tensor_list`, and fills the other list with theirs."""
    group = resolve("alltoall", group)
    if group.is_member():
        parts = _stacked("alltoall", group, in_tensor_list)
        if channel := group._channel:
            channel.agree(f"alltoall of {describe(parts)}")
            parts = channel.all_to_all(parts, [1] * group.nranks, [1] * group.nranks)
        _deliver("alltoall", out_tensor_list, parts.unbind())
    return Task()


def alltoall_single(
    out_tensor: Tensor,
    in_tensor: Tensor,
    in_split_sizes: Sequence[int] | None = None,
    out_split_sizes: Sequence[int] | None = None,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task:
    """Sends each rank so many rows of `in_tensor`, by default equally many, and receives theirs."""
    group = resolve("alltoall_single", group)
    if not group.is_member():
        return Task()

    def split(tensor: Tensor, sizes: Sequence[int] | None) -> list[int]:
        lengths = [len(tensor) // group.nranks] * group.nranks if not sizes else list(sizes)
        if len(lengths) != group.nranks or sum(lengths) != len(tensor) or min(lengths) < 0:
            raise ValueError(f"alltoall_single: cannot split {describe(tensor)} as {lengths}")
        return lengths

    rows, sent, expected = (
        private(in_tensor),
        split(in_tensor, in_split_sizes),
        split(out_tensor, out_split_sizes),
    )
    if channel := group._channel:
        channel.agree(f"alltoall_single of {describe(in_tensor, 1)}")
        offered = channel.lengths_from(sent)
        for rank, (got, wanted) in zip(
            group.ranks, channel.objects((offered, expected)), strict=True
        ):
            if got != wanted:
                raise ValueError(
                    f"alltoall_single: rank {rank} expects {wanted} rows, and is sent {got}"
                )
        rows = channel.all_to_all(rows, sent, expected)
    _deliver("alltoall_single", out_tensor, [rows])
    return Task()


def all_gather_object(object_list: list[Any], obj: Any, group: Group | None = None) -> None:
    """Appends every rank's object to the list. They travel pickled."""
    group = resolve("all_gather_object", group)
    if channel := group._channel:
        channel.agree("all_gather_object")
        object_list += channel.for_large_objects().allgather(obj)
    elif group.is_member():
        object_list.append(obj)


def broadcast_object_list(object_list: list[Any], src: int, group: Group | None = None) -> None:
    """Replaces the list's objects by those of rank `src`. They travel pickled."""
    group = resolve("broadcast_object_list", group)
    root = position_of("broadcast_object_list", group, src)
    if channel := group._channel:
        channel.agree(f"broadcast_object_list from {src}")
        object_list[:] = channel.for_large_objects().bcast(object_list, root)


def copy_from_first(channel: Channel, tensors: Sequence[Tensor]) -> None:
    """Overwrites the tensors with those of the first rank."""
    channel.agree(f"DataParallel with {len(tensors)} tensors: {' '.join(map(describe, tensors))}")
    for tensor in tensors:
        store(tensor, channel.broadcast(private(tensor), 0))
