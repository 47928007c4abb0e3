"""The rule that `strategy.adam_d2sum` puts in the place of Adam's, for dense parameters."""

from collections.abc import Iterable
from typing import Any

from umiak._core import Tensor
from umiak._graph.program import Program
from umiak._parameters.optimizer_state import State
from umiak.distributed.fleet._strategy import DistributedStrategy
from umiak.optimizer import Adam, AdamW
from umiak.optimizer._composed import ComposedOptimizer, average_in, like, store
from umiak.optimizer._optimizer import Group, Optimizer

_MOMENT_DECAY, _SUM_DECAY, _EPSILON = 0.99, 0.9999, 1e-8


class _D2Sum(ComposedOptimizer):
    """Divides a running mean of the gradient by the root of `g2sum / d2sum`: decaying sums of its
    squares, and of a one for each step."""

    _SCALAR_SLOTS = ("d2sum",)

    def _slots(self, group: Group) -> dict[str, float]:
        return {"moment": 0.0, "g2sum": 0.0, "d2sum": 0.0}

    def _descent(
        self, param: Tensor, weights: Tensor, grad: Tensor, rate: Any, state: State, group: Group
    ) -> Tensor:
        steps = store(state["d2sum"], state["d2sum"] * _SUM_DECAY + 1)
        squares = store(state["g2sum"], state["g2sum"] * _SUM_DECAY + grad.square())
        moment = average_in(state["moment"], grad, _MOMENT_DECAY)
        rate = like(rate, grad) if isinstance(rate, Tensor) else rate
        descent: Tensor = moment * rate / (squares / like(steps, grad) + _EPSILON).sqrt()
        return descent


def other_rules(
    optimizer: Optimizer, strategy: DistributedStrategy, program: Program, params: Iterable[Tensor]
) -> dict[Tensor, Optimizer]:
    """Returns it for the parameters that Paddle's servers would train by it. Those are none under
    another optimizer or with `k_steps`, and never an embedding with sparse gradients."""
    is_adam = isinstance(optimizer, Adam) and not isinstance(optimizer, AdamW)
    has_local_steps = strategy.a_sync and strategy.a_sync_configs["k_steps"] > 0
    if not strategy.adam_d2sum or not is_adam or has_local_steps:
        return {}
    if optimizer._has_own_step():
        raise NotImplementedError(f"fleet: adam_d2sum cannot replace {type(optimizer).__name__}")
    sparse = {
        name
        for block in program.blocks
        for op in block.ops
        if op.all_attrs().get("sparse") or op.all_attrs().get("is_sparse")
        for name in op.input_arg_names
    }
    return dict.fromkeys((x for x in params if x.name not in sparse), _D2Sum(1.0, []))
