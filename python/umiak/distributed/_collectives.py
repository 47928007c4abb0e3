"""Exchanges among the processes of a job. Each is complete on return."""

from umiak._core import Tensor
from umiak.distributed._job import check_alone


class ReduceOp:
    """The ways in which `all_reduce` combines tensors."""

    SUM, MAX, MIN, PROD, AVG = range(5)


def all_reduce(
    tensor: Tensor, op: int = ReduceOp.SUM, group: None = None, sync_op: bool = True
) -> None:
    """Replaces `tensor` by the combination of every process's."""
    check_alone("all_reduce", group)
    if op not in range(5):
        raise ValueError(f"all_reduce: op must be a ReduceOp, got {op!r}")


def all_gather(
    tensor_list: list[Tensor], tensor: Tensor, group: None = None, sync_op: bool = True
) -> None:
    """Fills `tensor_list` with a copy of every process's tensor."""
    check_alone("all_gather", group)
    tensor_list[:] = [tensor.detach().clone()]


def broadcast(tensor: Tensor, src: int, group: None = None, sync_op: bool = True) -> None:
    """Replaces `tensor` by that of process `src`."""
    check_alone("broadcast", group)
    if src != 0:
        raise ValueError(f"broadcast: the job has no process {src}")


def barrier(group: None = None) -> None:
    """Returns once every process has called it."""
    check_alone("barrier", group)
