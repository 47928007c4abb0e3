"""Deep gradient compression (Lin and others, 2018)."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from umiak import _core
from umiak._collective import gradients
from umiak._collective.collectives import store
from umiak._collective.group import init_parallel_env
from umiak._core import DataType, Tensor, ops
from umiak._parameters.optimizer_state import State
from umiak._parameters.parameter import table_of
from umiak._runtime.grad_mode import no_grad
from umiak.nn.clip import ClipGradByNorm
from umiak.optimizer._optimizer import Decay, Group, Optimizer, Pairs, Parameters, Rate

# As in Paddle, a parameter with fewer elements is sent whole.
_LEAST_COMPRESSED = 16384


class _Part(NamedTuple):
    """One parameter's share of a step."""

    param: Tensor
    grad: Tensor
    rate: Tensor
    velocity: Tensor
    residual: Tensor
    steps: Tensor


class DGCMomentumOptimizer(Optimizer):
    """Momentum over all ranks, each of which sends only the largest part of its update.

    The rest is carried over to later steps. Gradients travel whole until `rampup_begin_step`, and
    the stages of `sparsity` then divide `rampup_step` steps evenly; the last one stays. Each rank
    clips its own gradient, by the bound over the root of the number of ranks.
    """

    _SCALAR_SLOTS = ("current_step",)
    _EXCHANGES_GRADIENTS = True

    def __init__(
        self,
        learning_rate: Rate,
        momentum: float,
        rampup_begin_step: int,
        rampup_step: int = 1,
        sparsity: Sequence[float] = (0.999,),
        parameter_list: Parameters = None,
        use_nesterov: bool = False,
        num_trainers: int | None = None,
        regularization: Decay = None,
        grad_clip: ClipGradByNorm | None = None,
        name: str | None = None,
    ) -> None:
        owner, self._world = type(self).__name__, init_parallel_env()
        if num_trainers not in (None, self._world.nranks):
            raise ValueError(
                f"{owner}: num_trainers is {num_trainers}, in a job of {self._world.nranks}"
            )
        if rampup_begin_step < 0 or rampup_step < 1 or not all(0 <= s < 1 for s in sparsity or [1]):
            raise ValueError(
                f"{owner}: needs rampup_begin_step >= 0, rampup_step >= 1, sparsities in [0, 1); "
                f"got {rampup_begin_step}, {rampup_step} and {sparsity}"
            )
        if not isinstance(grad_clip, ClipGradByNorm | None):
            raise TypeError(f"{owner}: grad_clip must be a ClipGradByNorm, got {grad_clip!r}")
        if grad_clip := copy.copy(grad_clip):
            grad_clip.clip_norm /= self._world.nranks**0.5
        self._begin, self._ramp, self._stages = rampup_begin_step, rampup_step, list(sparsity)
        self._parts: list[_Part] = []
        self._terms: list[tuple[float, float]] = []
        settings = {"momentum": momentum, "use_nesterov": use_nesterov}
        super().__init__(learning_rate, parameter_list, regularization, grad_clip, name, **settings)

    def _adopt(self, param: Tensor) -> None:
        if hasattr(param, "_spread_over") or table_of(param):
            raise ValueError(
                f"{type(self).__name__}: {param.name} is spread or grows; give it another optimizer"
            )
        vars(param).update(_differs_among=self._world, _is_exchanged=gradients.Flag())

    def _check(self, group: Group) -> None:
        self._require(group, ["momentum"])

    def _slots(self, group: Group) -> dict[str, float]:
        return {"velocity": 0.0, "residual": 0.0, "current_step": 0.0}

    def step(self) -> None:
        """Updates every trainable parameter. Where a rank has no gradient, it counts as zero."""
        for group in self._param_groups:
            trained = [param for param in group["params"] if not param.stop_gradient]
            pairs = [(p, ops.zeros_like(p) if p.grad is None else p.grad) for p in trained]
            self._apply(group, pairs, self.get_lr())

    def _apply(self, group: Group, pairs: Pairs, rate: Any) -> None:
        self._parts, self._terms = [], []
        super()._apply(group, pairs, rate)
        tensors = [tensor for part in self._parts for tensor in part]
        step = partial(self._exchange, group, self._terms)
        if pairs and pairs[0][0]._is_symbol():
            _core.record_callback("dgc_momentum", step, tensors, 0)
        else:
            step(tensors)
        self._parts = []

    def _update(
        self, param: Tensor, grad: Tensor, rate: Any, state: State, group: Group, **shared: Any
    ) -> None:
        if not isinstance(rate, Tensor):
            rate = ops.to_tensor(rate, DataType.FLOAT64, "cpu")
        slots = (state[slot] for slot in self._slots(group))
        self._parts.append(_Part(param, grad, rate, *slots))
        self._terms.append((shared.get("l1", 0.0), shared.get("l2", 0.0)))

    def _count(self, part: _Part) -> int:
        """Returns how many elements of a parameter to send now, or zero for all."""
        size, steps = int(part.param.size), int(part.steps.item()) - self._begin
        fits = _LEAST_COMPRESSED <= size < 2**31 and part.param.dtype == DataType.FLOAT32
        if steps < 0 or not fits or part.grad.is_selected_rows():
            return 0
        stage = min(steps * len(self._stages) // self._ramp, len(self._stages) - 1)
        return max(int(size * (1 - self._stages[stage])), 1)

    @no_grad()
    def _exchange(
        self, group: Group, terms: list[tuple[float, float]], tensors: list[Tensor]
    ) -> None:
        width = len(_Part._fields)
        parts = [_Part(*tensors[i : i + width]) for i in range(0, len(tensors), width)]
        counts = list(map(self._count, parts))
        channel, rule = self._world._channel, (group["momentum"], group["use_nesterov"])
        if channel is not None:
            channel.agree(
                f"DGCMomentumOptimizer sending {counts} of {[p.param.shape for p in parts]}"
            )

        whole = [i for i, count in enumerate(counts) if not count]
        grads: Sequence[Any] = [parts[i].grad for i in whole]
        if channel is not None and whole:
            grads = gradients.average(channel, [parts[i].param for i in whole], grads)
        for i, grad in zip(whole, grads, strict=True):
            part, (l1, l2) = parts[i], terms[i]
            _core.momentum(part.param, grad, part.rate, part.velocity, *rule, l1=l1, l2=l2)

        if chosen := [i for i, count in enumerate(counts) if count]:
            own = ops.concat([_compress(parts[i], *terms[i], rule, counts[i]) for i in chosen])
            everyones = ops.stack([own] if channel is None else channel.all_gather(own))
            for i, sent in zip(
                chosen, everyones.split([2 * counts[i] for i in chosen], 1), strict=True
            ):
                positions, values = (half.flatten() for half in sent.split(2, 1))
                steps = values * (-parts[i].rate.item() / self._world.nranks)
                parts[i].param.detach().view([-1]).index_add_(positions.view("int32"), 0, steps)
        for part in parts:
            store(part.steps, part.steps + 1)


def _compress(part: _Part, l1: float, l2: float, rule: tuple[float, bool], count: int) -> Tensor:
    grad = part.grad
    if l1 or l2:
        grad = grad + l1 * part.param.sign() + l2 * part.param
    velocity, residual, message = _core.compress_gradient(
        grad, part.velocity, part.residual, *rule, count
    )
    store(part.velocity, velocity)
    store(part.residual, residual)
    return message
