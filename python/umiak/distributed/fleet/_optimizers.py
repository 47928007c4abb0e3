"""Optimizers for hybrid jobs. Each wraps another, to which it passes what it does not define."""

from collections.abc import Iterable
from typing import Any, NoReturn

from umiak._collective.group import init_parallel_env
from umiak._core import Tensor
from umiak.distributed.fleet._replicas import average_gradients, copy_from
from umiak.distributed.fleet._strategy import DistributedStrategy
from umiak.distributed.fleet.base.topology import HybridCommunicateGroup

__all__ = ["DygraphShardingOptimizer", "HybridParallelOptimizer"]
from umiak.optimizer import Optimizer


class OptimizerWrapper:
    """Stands for `_inner_opt`."""

    _inner_opt: Any

    def __init__(self, optimizer: Any, **own: Any) -> None:
        vars(self).update(own, _inner_opt=optimizer)

    def __getattr__(self, name: str) -> Any:
        if "_inner_opt" not in vars(self) or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._inner_opt, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self):
            vars(self)[name] = value
        else:
            setattr(self._inner_opt, name, value)

    # Second names, which must reach a wrapper's own methods.
    zero_grad = Optimizer.zero_grad
    load_state_dict = Optimizer.load_state_dict


class _Stepping(OptimizerWrapper):
    def apply_gradients(self, params_grads: object) -> NoReturn:
        """Raises: only `step` and `minimize` exchange values with the other ranks."""
        raise NotImplementedError(f"{type(self).__name__}: has no apply_gradients; use step")

    def minimize(
        self,
        loss: Tensor,
        startup_program: None = None,
        parameters: Iterable[Tensor] | None = None,
        no_grad_set: None = None,
    ) -> tuple[list[Any], list[tuple[Tensor, Tensor]]]:
        """Steps with the gradients that `loss.backward()` left."""
        own = self._parameters()
        if (
            loss._is_symbol()
            or no_grad_set
            or set(own if parameters is None else parameters) != set(own)
        ):
            raise NotImplementedError(
                f"{type(self).__name__}.minimize: steps all of its parameters, in eager mode"
            )
        self.step()
        return [], [(p, p.grad) for p in own if not p.stop_gradient and p.grad is not None]


class DygraphShardingOptimizer(_Stepping):
    """Sharding stage 1: each rank keeps the state of a share of the parameters, and updates those.

    Every rank gets all the mean gradients, so clipping and loss scaling need no exchange.
    """

    def __init__(self, optimizer: Any, hcg: HybridCommunicateGroup) -> None:
        group = hcg.get_sharding_parallel_group()
        shares: dict[int, list[Tensor]] = {rank: [] for rank in range(group.nranks)}
        loads = dict.fromkeys(shares, 0)
        shared = [p for p in optimizer._parameters() if not getattr(p, "no_sync", False)]
        # Largest first to the least loaded, as in Paddle, whose checkpoints then fit.
        for param in sorted(shared, key=lambda param: -int(param.size)):
            rank = min(loads, key=loads.__getitem__)
            shares[rank].append(param)
            loads[rank] += int(param.size)
        super().__init__(
            optimizer,
            _hcg=hcg,
            _group=group,
            _differs_among=group,
            _rank2params=shares,
            _param2rank={p.name: rank for rank, share in shares.items() for p in share},
            _sharding_rank=group.rank,
            _sharding_world_size=group.nranks,
        )
        optimizer._leave_to_others(set(shared) - set(shares[group.rank]))

    def reduce_gradients(self, parameter_list: Iterable[Tensor], hcg: object = None) -> None:
        """Replaces each gradient by its mean over the sharding ranks."""
        average_gradients(parameter_list, self._group)

    def step(self) -> None:
        """Averages the gradients, updates this rank's share, and exchanges the shares."""
        self.reduce_gradients(self._parameters())
        self._update_shares()

    def _update_shares(self) -> None:
        self._inner_opt.step()
        for rank, share in self._rank2params.items():
            copy_from("sharding", self._group, rank, [p for p in share if not p.stop_gradient])


class HybridParallelOptimizer(_Stepping):
    """Averages gradients over the ranks that divide the data, and then steps."""

    def __init__(
        self,
        optimizer: Any,
        hcg: HybridCommunicateGroup,
        strategy: DistributedStrategy | None = None,
    ) -> None:
        is_sharded = hcg.get_sharding_parallel_world_size() > 1
        if is_sharded and not isinstance(optimizer, DygraphShardingOptimizer):
            optimizer = DygraphShardingOptimizer(optimizer, hcg)
        super().__init__(
            optimizer,
            _hcg=hcg,
            _strategy=strategy or DistributedStrategy(),
            _differs_among=init_parallel_env(),
            _sharding_enable=is_sharded,
            _dp_enable=hcg.get_data_parallel_world_size() > 1,
        )

    def step(self) -> None:
        """Updates every trainable parameter that has a gradient on some rank."""
        params = self._parameters()
        average_gradients(params, self._hcg.get_sharding_parallel_group())
        average_gradients(params, self._hcg.get_data_parallel_group())
        self._step(params)

    def _step(self, parameters_list: Iterable[Tensor]) -> None:
        """Steps with gradients that have been averaged.

        A GPU's sums may differ in their last bits, so that copies of a parameter drift apart. The
        strategy names those that the tensor-parallel ranks take from the first.
        """
        group = self._hcg.get_model_parallel_group()
        settings, names = (
            self._strategy.hybrid_configs["mp_configs"],
            self._strategy.sync_param_name,
        )
        copies = [
            param
            for param in parameters_list
            if not (param.stop_gradient or getattr(param, "is_distributed", False))
            and any(part in param.name for part in names)
        ]
        if settings.sync_grad:
            grads = [grad for p in copies if (grad := p.grad) is not None and grad.is_dense()]
            copy_from("sync_grad", group, 0, grads)
        if self._sharding_enable:
            self._inner_opt._update_shares()
        else:
            self._inner_opt.step()
        states = [self._states.get(param, {}) for param in copies]
        if settings.sync_param:
            masters = [state["master"] for state in states if "master" in state]
            copy_from("sync_param", group, 0, [*copies, *masters])
        if settings.sync_moment:
            copy_from("sync_moment", group, 0, [x for state in states for x in state.values()])
