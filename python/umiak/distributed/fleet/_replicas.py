"""Keeping the ranks' copies of parameters and gradients alike."""

from collections.abc import Iterable
from typing import Any

from umiak._collective import gradients
from umiak._collective.group import Group, resolve
from umiak._core import Tensor


def fused_allreduce_gradients(parameter_list: Iterable[Tensor], hcg: Any) -> None:
    """Replaces each gradient by its mean over the data-parallel ranks; without `hcg`, over all."""
    group = None if hcg is None else hcg.get_data_parallel_group()
    average_gradients(parameter_list, resolve("fused_allreduce_gradients", group))


def average_gradients(parameters: Iterable[Tensor], group: Group) -> None:
    """Replaces each gradient by its mean over the group, in which a missing one is zero."""
    if (channel := group._channel) is None:
        return
    params = [p for p in parameters if not p.stop_gradient and not getattr(p, "no_sync", False)]
    channel.agree(f"fused_allreduce_gradients of {[list(param.shape) for param in params]}")
    means = gradients.average(channel, params, [param.grad for param in params])
    for param, mean in zip(params, means, strict=True):
        if mean is not None:
            param.grad = mean
