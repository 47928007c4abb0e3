"""Gates, which choose experts for tokens and weigh them.

Capacities and balance losses go by the tokens of all ranks, so that spreading the experts changes
no result.
"""

import math
from collections.abc import Sequence

from umiak import nn
from umiak._collective.differentiable import sum_over
from umiak._collective.group import Group
from umiak._core import Tensor, ops
from umiak.incubate.distributed.models.moe.utils import _channel_for, limit_by_capacity

__all__ = ["BaseGate", "GShardGate", "NaiveGate", "SwitchGate"]


class BaseGate(nn.Layer):
    """A gate over `num_expert` experts on each of `world_size` ranks."""

    def __init__(self, num_expert: int, world_size: int) -> None:
        super().__init__()
        self.num_expert, self.world_size = num_expert, world_size
        self.tot_expert = num_expert * world_size
        self.loss: Tensor | None = None

    def set_loss(self, loss: Tensor) -> None:
        """Keeps the balance loss of a forward pass."""
        self.loss = loss

    def get_loss(self, clear: bool = True) -> Tensor | None:
        """Returns the last balance loss, or None, and by default forgets it."""
        loss = self.loss
        if clear:
            self.loss = None
        return loss


class NaiveGate(BaseGate):
    """Chooses the `topk` experts of the highest scores. As in Paddle, those are the weights."""

    def __init__(self, d_model: int, num_expert: int, world_size: int, topk: int = 2) -> None:
        super().__init__(num_expert, world_size)
        self.gate, self.top_k = nn.Linear(d_model, self.tot_expert), topk
        for parameter in self.gate.parameters():
            parameter.name = f"gate_{parameter.name}"

    def forward(self, inp: Tensor, return_all_scores: bool = False) -> tuple[Tensor, ...]:
        scores = self.gate(inp)
        return (
            (*scores.topk(self.top_k), scores)
            if return_all_scores
            else tuple(scores.topk(self.top_k))
        )


class _LimitedGate(NaiveGate):
    """An expert takes `capacity[0]` times the tokens in training, and `capacity[1]` otherwise."""

    def __init__(
        self,
        sizes: tuple[int, int, int],
        topk: int,
        needed: int,
        capacity: Sequence[float],
        group: Group | None,
    ) -> None:
        if topk != needed:
            raise AssertionError(f"{type(self).__name__}: topk must be {needed}, got {topk}")
        super().__init__(*sizes, topk)
        self.capacity, self.group = capacity, group
        self._channel = _channel_for(type(self).__name__, self.world_size, group)

    def _total(self, x: Tensor) -> Tensor:
        return sum_over(type(self).__name__, self._channel, x)

    def _token_count(self, inp: Tensor) -> int:
        return int(self._total(ops.to_tensor(len(inp), place="cpu")))

    def _limit(self, choices: Tensor, tokens: int) -> tuple[Tensor, Tensor]:
        room = math.ceil(self.capacity[0 if self.training else 1] * tokens)
        counts, _, kept = limit_by_capacity(
            choices, self.num_expert, self.world_size, room, self.group
        )
        return counts, kept


class SwitchGate(_LimitedGate):
    """Chooses one expert, weighed by its probability (Fedus and others, 2021)."""

    def __init__(
        self,
        d_model: int,
        num_expert: int,
        world_size: int,
        topk: int = 1,
        switch_eps: float = 0.1,
        capacity: Sequence[float] = (1.2, 2.4),
        group: Group | None = None,
    ) -> None:
        super().__init__((d_model, num_expert, world_size), topk, 1, capacity, group)
        self.switch_eps = switch_eps

    def forward(self, inp: Tensor) -> tuple[Tensor, ...]:  # type: ignore[override]
        scores = self.gate(inp)
        if self.training and self.switch_eps:
            scores = scores + ops.empty_like(scores).uniform_(-self.switch_eps, self.switch_eps)
        probabilities = nn.functional.softmax(scores)
        weights, choices = probabilities.topk(1)
        counts, choices = self._limit(choices, self._token_count(inp))
        load = self._total(counts).astype(probabilities.dtype)
        kept = load.sum().clip(min=1)
        self.set_loss(
            (load / kept * self._total(probabilities.sum(0)) / kept).sum() * self.tot_expert
        )
        return weights, choices


class GShardGate(_LimitedGate):
    """Chooses two experts (Lepikhin and others, 2020). With `random_routing`, the second is kept
    with a chance of twice its weight."""

    def __init__(
        self,
        d_model: int,
        num_expert: int,
        world_size: int,
        topk: int = 2,
        capacity: Sequence[float] = (1.2, 2.4),
        random_routing: bool = True,
        group: Group | None = None,
    ) -> None:
        super().__init__((d_model, num_expert, world_size), topk, 2, capacity, group)
        self.random_routing = random_routing

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:  # type: ignore[override]
        weights, choices, scores = super().forward(x, return_all_scores=True)
        tokens = self._token_count(x)
        probabilities = self._total(nn.functional.softmax(scores).sum(0)) / max(tokens, 1)
        chosen = self._total(choices.flatten().bincount(minlength=self.tot_expert))
        shares = chosen.astype(probabilities.dtype) / max(tokens, 1)
        self.set_loss((shares * probabilities).mean() * self.tot_expert**2)
        choices = self._limit(choices, tokens)[1]
        if self.random_routing:
            draws = ops.rand([len(x)], device=weights.place)
            choices[:, 1] = ops.where(2 * weights[:, 1] < draws, -1, choices[:, 1])
        return weights, choices
