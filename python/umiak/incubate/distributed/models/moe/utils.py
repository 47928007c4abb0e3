"""Routing tokens to experts."""

from umiak import _core
from umiak._collective.channel import Channel
from umiak._collective.group import Group, resolve
from umiak._core import Tensor, ops

__all__ = ["limit_by_capacity"]


def _channel_for(caller: str, world_size: int, group: Group | None) -> Channel | None:
    """Returns the ranks that share the experts, or None if this one has them all."""
    if world_size == 1 and group is None:
        return None
    group = resolve(caller, group)
    if world_size != group.nranks or not group.is_member():
        raise ValueError(f"{caller}: world_size is {world_size}, for this rank in {group}")
    return group._channel


def limit_by_capacity(
    topk_idx: Tensor, num_expert: int, world_size: int, capacity: int, group: Group | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """Has each expert keep its earliest `capacity` tokens, those of lower ranks first.

    Returns how many of this rank's tokens each expert keeps, how many of each rank's tokens this
    rank's experts keep, and the choices with -1 for the tokens that were not kept.
    """
    experts = num_expert * world_size
    channel = _channel_for("limit_by_capacity", world_size, group)
    counts, choices = _core.limit_by_capacity(topk_idx, experts, capacity)
    if channel is None:
        return counts, counts.clone(), choices
    channel.agree(f"limit_by_capacity of {capacity} for {experts} experts")
    wanted = ops.concat(channel.all_gather(counts.cpu()[None]))
    earlier = wanted.cumsum(0) - wanted
    counts, choices = _core.limit_by_capacity(topk_idx, experts, capacity, earlier[channel.rank])
    kept = ops.minimum(wanted, (capacity - earlier).clip(min=0))
    arriving = kept[:, channel.rank * num_expert :][:, :num_expert]
    return counts, arriving.flatten().to(counts.place), choices
