"""The state of a `fleet` job, and the functions that use it."""

from typing import Any

from umiak._collective.collectives import barrier
from umiak._collective.group import get_rank, get_world_size, init_parallel_env
from umiak._collective.sharding import set_tensor_parallel_group
from umiak._graph.mode import in_dynamic_mode
from umiak.distributed._data_parallel import DataParallel
from umiak.distributed._dgc import DGCMomentumOptimizer
from umiak.distributed._random import model_parallel_random_seed
from umiak.distributed.fleet._models import ShardingParallel, TensorParallel
from umiak.distributed.fleet._optimizers import HybridParallelOptimizer
from umiak.distributed.fleet._servers.mode import ServerMode
from umiak.distributed.fleet._servers.training import ServerOptimizer
from umiak.distributed.fleet._strategy import DistributedStrategy
from umiak.distributed.fleet.base import topology
from umiak.distributed.fleet.base.role_maker import PaddleCloudRoleMaker
from umiak.distributed.fleet.base.topology import (
    CommunicateTopology,
    HybridCommunicateGroup,
    ParallelMode,
)
from umiak.nn._layer import Layer
from umiak.optimizer import Momentum, Optimizer


class Fleet(ServerMode):
    """A job. The functions of `fleet` are the methods of one of these."""

    # It is missing until `init`, which programs test for.
    _hcg: HybridCommunicateGroup

    def __init__(self) -> None:
        super().__init__()
        self._user_defined_strategy = DistributedStrategy()
        self._distributed: Any = None

    def init(
        self,
        role_maker: PaddleCloudRoleMaker | None = None,
        is_collective: bool = False,
        strategy: DistributedStrategy | None = None,
        log_level: int | str = "INFO",
    ) -> "Fleet":
        """Joins the job, and makes its groups. umiak logs nothing here, at any `log_level`."""
        self._role_maker = role_maker or PaddleCloudRoleMaker(is_collective)
        strategy = strategy or DistributedStrategy()
        if not self._role_maker._is_collective:
            if max(strategy.hybrid_configs[f"{kind}_degree"] for kind in ("mp", "sharding")) > 1:
                raise ValueError(
                    "fleet.init: mp_degree and sharding_degree need is_collective=True"
                )
            self._join(self._role_maker)
        grid = CommunicateTopology(*strategy._grid(get_world_size()))
        self._hcg = topology._HYBRID_PARALLEL_GROUP = HybridCommunicateGroup(grid)
        self._user_defined_strategy = strategy
        set_tensor_parallel_group(self._hcg.get_model_parallel_group())
        if self._mode() == ParallelMode.TENSOR_PARALLEL:
            seed = strategy.tensor_parallel_configs.get("tensor_init_seed", -1)
            model_parallel_random_seed(None if seed == -1 else seed)
        return self

    def _mode(self) -> int:
        is_ready = hasattr(self, "_hcg")
        return self._hcg.get_parallel_mode() if is_ready else ParallelMode.DATA_PARALLEL

    def get_hybrid_communicate_group(self) -> HybridCommunicateGroup:
        """Returns this rank's groups."""
        if not hasattr(self, "_hcg"):
            raise AttributeError("get_hybrid_communicate_group: call fleet.init first")
        return self._hcg

    def distributed_model(self, model: Layer) -> Layer:
        """Returns the model wrapped as the strategy needs, if the job has several ranks."""
        strategy = self._user_defined_strategy
        if get_world_size() == 1:
            return model
        if self._mode() == ParallelMode.TENSOR_PARALLEL:
            return TensorParallel(model, self._hcg, strategy)
        if self._mode() == ParallelMode.SHARDING_PARALLEL:
            return ShardingParallel(model, self._hcg, strategy)
        sizes = strategy.fuse_grad_size_in_MB, strategy.last_comm_group_size_MB
        return DataParallel(model, None, *sizes)

    def distributed_optimizer(
        self, optimizer: Optimizer, strategy: DistributedStrategy | None = None
    ) -> Any:
        """Returns an optimizer for the strategy, whose `minimize` makes a program data parallel."""
        self._distributed = self._adapted(optimizer, strategy or self._user_defined_strategy)
        return self._distributed

    def _adapted(self, optimizer: Optimizer, strategy: DistributedStrategy) -> Any:
        if not self._role_maker._is_collective and not in_dynamic_mode():
            self._optimizer = ServerOptimizer(optimizer, strategy)
            return self._optimizer
        if self._mode() != ParallelMode.DATA_PARALLEL:
            if strategy.dgc or not in_dynamic_mode():
                raise NotImplementedError(
                    "fleet: with mp_degree or sharding_degree, umiak has neither dgc nor programs"
                )
            return HybridParallelOptimizer(optimizer, self._hcg, strategy)
        if strategy.dgc:
            optimizer = _compressing(optimizer, strategy.dgc_configs)
        optimizer._average_over(init_parallel_env()._channel)
        return optimizer

    def distributed_scaler(self, scaler: Any) -> Any:
        """Returns the scaler, which already has all ranks skip a step that overflows on one."""
        return scaler

    worker_index, worker_num = staticmethod(get_rank), staticmethod(get_world_size)

    def barrier_worker(self) -> None:
        """Returns when all workers have come here."""
        barrier() if self._role_maker._is_collective else self.util.barrier()

    def all_reduce(self, input: Any, mode: str = "sum") -> Any:
        """Returns the sum, max or min of all workers' arrays."""
        return self.util.all_reduce(input, mode)

    def minimize(self, *arguments: Any, **keywords: Any) -> Any:
        """Calls that of the last `distributed_optimizer`."""
        if self._distributed is None:
            raise RuntimeError("fleet.minimize: call fleet.distributed_optimizer first")
        return self._distributed.minimize(*arguments, **keywords)


def _compressing(optimizer: Optimizer, configs: dict[str, Any]) -> Optimizer:
    if type(optimizer) is not Momentum or len(optimizer._param_groups) > 1:
        raise TypeError("fleet.distributed_optimizer: dgc needs a Momentum of one group")
    settings = optimizer._param_groups[0]
    if settings["rescale_grad"] != 1 or settings["multi_precision"]:
        raise NotImplementedError("fleet: dgc takes neither rescale_grad nor multi_precision")
    return DGCMomentumOptimizer(
        optimizer._learning_rate,
        settings["momentum"],
        **{"rampup_begin_step": 0, **configs},
        parameter_list=settings["params"] if in_dynamic_mode() or settings["params"] else None,
        use_nesterov=settings["use_nesterov"],
        regularization=settings["weight_decay"],
        grad_clip=settings["grad_clip"],
    )
