"""A layer of experts, each of which sees only the tokens that are routed to it."""

from collections.abc import Iterable, Mapping
from typing import Any

from umiak import nn
from umiak._collective.differentiable import swap_rows
from umiak._collective.group import Group
from umiak._core import Tensor, ops
from umiak.incubate.distributed.models.moe.gate import GShardGate, NaiveGate, SwitchGate
from umiak.incubate.distributed.models.moe.utils import _channel_for

__all__ = ["MoELayer"]


class MoELayer(nn.Layer):
    """Gives each token the weighted sum of its chosen experts' results, and zeros if it has none.

    `gate` is a gate, or a dict of "type" ("gshard", "switch" or "naive") and "top_k". With a
    `moe_group`, `experts` are this rank's share, and all its ranks must call the layer together.
    """

    def __init__(
        self,
        d_model: int,
        experts: Iterable[nn.Layer],
        gate: NaiveGate | Mapping[str, Any] | None = None,
        moe_group: Group | None = None,
        mp_group: Group | None = None,
        recompute_interval: int = 0,
        recompute_ctx: Any = None,
    ) -> None:
        super().__init__()
        if (mp_group is not None and mp_group.nranks > 1) or recompute_interval > 0:
            raise NotImplementedError("MoELayer: umiak implements neither mp_group nor recompute")
        self.d_model, self.group = d_model, moe_group
        self.world_size = 1 if moe_group is None else moe_group.nranks
        self.experts = experts if isinstance(experts, nn.LayerList) else nn.LayerList(experts)
        self.num_expert = len(self.experts)
        self._channel = _channel_for("MoELayer", self.world_size, moe_group)
        self.gate = gate if isinstance(gate, NaiveGate) else self._new_gate(gate or {})
        self.top_k = self.gate.top_k
        if self.gate.tot_expert != self.num_expert * self.world_size:
            raise ValueError(
                f"MoELayer: the gate chooses among {self.gate.tot_expert} experts, "
                f"and there are {self.num_expert * self.world_size}"
            )
        if self._channel is not None:
            self._channel.agree(f"MoELayer of {self.num_expert} experts")
            for tensor in (*self.experts.parameters(), *self.experts.buffers()):
                vars(tensor).update(no_sync=True, _spread_over=moe_group, _differs_among=moe_group)

    def _new_gate(self, config: Mapping[str, Any]) -> NaiveGate:
        if not isinstance(config, Mapping):
            raise TypeError(
                f"MoELayer: gate must be a dict or a NaiveGate, got {type(config).__name__}"
            )
        if unknown := config.keys() - {"type", "top_k"}:
            raise ValueError(f"MoELayer: a gate has no setting {min(unknown)!r}")
        sizes = self.d_model, self.num_expert, self.world_size, config.get("top_k", 2)
        match config.get("type", "gshard"):
            case "naive" | None:
                return NaiveGate(*sizes)
            case "gshard":
                return GShardGate(*sizes, group=self.group)
            case "switch":
                return SwitchGate(*sizes, group=self.group)
            case other:
                raise AssertionError(f"MoELayer: there is no gate of type {other!r}")

    def forward(self, inp: Tensor) -> Tensor:
        if inp.ndim < 2 or inp.shape[-1] != self.d_model:
            raise ValueError(
                f"MoELayer: needs tokens of width {self.d_model}, got shape {inp.shape}"
            )
        tokens = inp.flatten(0, -2)
        weights, choices = self.gate(tokens)

        # A stable sort lines up the experts' queues, after that of the choices that were dropped.
        queues = choices.flatten() + 1
        dropped, *counts = queues.bincount(minlength=self.gate.tot_expert + 1).tolist()
        order = queues.argsort(stable=True)[dropped:]
        senders = order // self.top_k
        queued = tokens[senders]
        answers = (
            self._ask(queued, counts) if self._channel is None else self._ask_ranks(queued, counts)
        )
        weighed = answers * weights.flatten()[order, None].astype(answers.dtype)
        return ops.scatter_nd(senders[:, None], weighed, tokens.shape).reshape(inp.shape)

    def _ask(self, tokens: Tensor, counts: list[int]) -> Tensor:
        """Runs this rank's experts, each on so many of the tokens in turn."""
        queues = zip(self.experts, tokens.split(counts), strict=True)
        answers = [expert(queue) for expert, queue in queues if len(queue)]
        return ops.concat(answers) if answers else tokens

    def _ask_ranks(self, tokens: Tensor, counts: list[int]) -> Tensor:
        channel, own = self._channel, self.num_expert
        assert channel is not None
        channel.agree("MoELayer counting its tokens")
        by_rank = [counts[start : start + own] for start in range(0, len(counts), own)]
        arriving = ops.to_tensor(channel.communicator.alltoall(by_rank), place="cpu")
        sent, received = list(map(sum, by_rank)), arriving.sum(1).tolist()
        arrived = swap_rows("MoELayer", channel, tokens, sent, received)

        # They come rank by rank, and an expert takes all of its own at once.
        experts = ops.arange(own, device="cpu").tile([channel.size])
        order = experts.repeat_interleave(arriving.flatten()).argsort(stable=True)
        answers = self._ask(arrived[order], arriving.sum(0).tolist())
        # A rank without tokens cannot know the experts' dtype under mixed precision.
        answers = answers[order.argsort()].astype(tokens.dtype)
        return swap_rows("MoELayer", channel, answers, received, sent)
