"""Keeping the ranks' copies of parameters and gradients alike."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from umiak._collective import gradients
from umiak._collective.channel import describe
from umiak._collective.collectives import position_of, private, store
from umiak._collective.group import Group, resolve
from umiak._collective.transport import byte_size
from umiak._core import Tensor, ops
from umiak.distributed.fleet.base.topology import HybridCommunicateGroup
from umiak.nn._layer import Layer

__all__ = [
    "broadcast_dp_parameters",
    "broadcast_input_data",
    "broadcast_mp_parameters",
    "broadcast_sharding_parameters",
    "fused_allreduce_gradients",
    "obtain_optimizer_parameters_list",
]

# Gradients are packed to travel, and this bounds the memory of the packed copies.
_BUCKET_BYTES = 32 << 20


def obtain_optimizer_parameters_list(optimizer: Any) -> list[Tensor]:
    """Returns the parameters of all its groups."""
    return list(optimizer._parameters())


def fused_allreduce_gradients(
    parameter_list: Iterable[Tensor], hcg: HybridCommunicateGroup | None
) -> None:
    """Replaces each gradient by its mean over the data-parallel ranks; without `hcg`, over all."""
    group = None if hcg is None else hcg.get_data_parallel_group()
    average_gradients(parameter_list, resolve("fused_allreduce_gradients", group))


def average_gradients(parameters: Iterable[Tensor], group: Group) -> None:
    """Replaces each gradient by its mean over the group, in which a missing one is zero."""
    if (channel := group._channel) is None:
        return
    params = [p for p in parameters if not p.stop_gradient and not getattr(p, "no_sync", False)]
    channel.agree(f"fused_allreduce_gradients of {' '.join(map(describe, params))}")
    for bucket in _buckets(params):
        means = gradients.average(channel, bucket, [param.grad for param in bucket])
        for param, mean in zip(bucket, means, strict=True):
            if mean is not None:
                param.grad = mean


def _buckets(params: Iterable[Tensor]) -> Iterator[list[Tensor]]:
    bucket, size = [], 0
    for param in params:
        bucket.append(param)
        if (size := size + byte_size(param)) >= _BUCKET_BYTES:
            yield bucket
            bucket, size = [], 0
    if bucket:
        yield bucket


def copy_from(caller: str, group: Group, root: int, tensors: Sequence[Tensor]) -> None:
    """Overwrites the tensors with those of the rank at that position in the group."""
    if (channel := group._channel) is None or not tensors:
        return
    channel.agree(f"{caller} copying from {root}: {' '.join(map(describe, tensors))}")
    for tensor in tensors:
        value = channel.broadcast(private(tensor), root)
        if root != group.rank:
            store(tensor, value)


def sync_params_buffers(
    model: Layer,
    comm_group: Group | None = None,
    src_rank: int = 0,
    is_model_parallel: bool = False,
    fuse_params: bool = True,
) -> None:
    """Gives every rank the state of rank `src_rank`, but for tensors that are `no_sync`, and with
    `is_model_parallel` those that are split. `fuse_params` changes no result."""
    caller = "sync_params_buffers"
    group = resolve(caller, comm_group)
    spared = ["no_sync", "is_distributed"] if is_model_parallel else ["no_sync"]
    state = dict.fromkeys(tensor for _, tensor in model._state())
    tensors = [x for x in state if not any(getattr(x, mark, False) for mark in spared)]
    copy_from(caller, group, position_of(caller, group, src_rank), tensors)


def broadcast_mp_parameters(
    model: Layer, hcg: HybridCommunicateGroup, fuse_params: bool = True
) -> None:
    """Gives the tensor-parallel ranks the first one's state, but for what is split."""
    group = hcg.get_model_parallel_group()
    sync_params_buffers(model, group, group.ranks[0], is_model_parallel=True)


def broadcast_dp_parameters(
    model: Layer, hcg: HybridCommunicateGroup, fuse_params: bool = True
) -> None:
    """Gives the data-parallel ranks the first one's state."""
    group = hcg.get_data_parallel_group()
    sync_params_buffers(model, group, group.ranks[0])


def broadcast_sharding_parameters(
    model: Layer, hcg: HybridCommunicateGroup, fuse_params: bool = True
) -> None:
    """Gives the sharding ranks the first one's state."""
    group = hcg.get_sharding_parallel_group()
    sync_params_buffers(model, group, group.ranks[0])


def broadcast_input_data(hcg: HybridCommunicateGroup, *inputs: Any, **kwargs: Any) -> Any:
    """Overwrites the tensors with the first tensor-parallel rank's, and returns the arguments."""
    if (channel := hcg.get_model_parallel_group()._channel) is not None:
        tensors = list(_tensors_in([inputs, kwargs]))
        channel.agree(f"TensorParallel with the inputs {' '.join(map(describe, tensors))}")
        for tensor in tensors:
            first = channel.broadcast(private(tensor), 0)
            # Most are equal already, and may be views that cannot be written.
            if channel.rank and not ops.equal_all(first, tensor.detach()):
                store(tensor, first)
    return inputs, kwargs


def _tensors_in(nest: Any) -> Iterator[Tensor]:
    if isinstance(nest, Tensor):
        yield nest
    elif isinstance(nest, dict | list | tuple):
        for item in nest.values() if isinstance(nest, dict) else nest:
            yield from _tensors_in(item)
