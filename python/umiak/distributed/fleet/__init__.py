"""Paddle's `fleet`, in its collective mode. umiak has no parameter servers."""

from typing import Any

from umiak import _paths
from umiak._collective.collectives import barrier
from umiak._collective.group import get_rank, get_world_size, init_parallel_env
from umiak._graph.mode import in_dynamic_mode
from umiak.distributed._data_parallel import DataParallel
from umiak.distributed._dgc import DGCMomentumOptimizer
from umiak.distributed.fleet import meta_optimizers
from umiak.distributed.fleet.base.role_maker import PaddleCloudRoleMaker
from umiak.nn._layer import Layer
from umiak.optimizer import Momentum, Optimizer

__all__ = [
    "DistributedStrategy",
    "Fleet",
    "PaddleCloudRoleMaker",
    "barrier_worker",
    "distributed_model",
    "distributed_optimizer",
    "init",
    "is_first_worker",
    "is_server",
    "is_worker",
    "meta_optimizers",
    "worker_index",
    "worker_num",
]


class DistributedStrategy:
    """How to train. Of Paddle's other strategies, any may be switched off and none on."""

    def __init__(self) -> None:
        self.__dict__.update(
            dgc=False,
            dgc_configs={},
            find_unused_parameters=False,
            fuse_all_reduce_ops=True,
            fuse_grad_size_in_MB=32,
            hybrid_configs={},
            last_comm_group_size_MB=1,
        )

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "hybrid_configs":
            for key, degree in value.items():
                if key != "dp_degree" and degree != 1:
                    raise NotImplementedError(
                        f"DistributedStrategy: umiak does not implement {key}"
                    )
        if name not in self.__dict__ and value:
            raise NotImplementedError(f"DistributedStrategy: umiak does not implement {name}")
        self.__dict__[name] = value

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"DistributedStrategy: umiak does not implement {name}")


_strategy = DistributedStrategy()


def init(
    role_maker: PaddleCloudRoleMaker | None = None,
    is_collective: bool = False,
    strategy: DistributedStrategy | None = None,
    log_level: int | str = "INFO",
) -> None:
    """Joins the job. umiak logs nothing here, at any `log_level`."""
    global _strategy
    if not (is_collective if role_maker is None else role_maker._is_collective):
        raise NotImplementedError(
            "fleet.init: umiak has no parameter servers; pass is_collective=True"
        )
    _strategy = strategy or DistributedStrategy()
    if (degree := _strategy.hybrid_configs.get("dp_degree", -1)) not in (-1, get_world_size()):
        raise ValueError(f"fleet.init: dp_degree is {degree}, in a job of {get_world_size()}")
    init_parallel_env()


def distributed_model(model: Layer) -> Layer:
    """Returns the model as `DataParallel`, if the job has several ranks."""
    if get_world_size() == 1:
        return model
    return DataParallel(
        model, None, _strategy.fuse_grad_size_in_MB, _strategy.last_comm_group_size_MB
    )


def distributed_optimizer(
    optimizer: Optimizer, strategy: DistributedStrategy | None = None
) -> Optimizer:
    """Returns an optimizer for the strategy, whose `minimize` makes a program data parallel."""
    strategy = strategy or _strategy
    if strategy.dgc:
        optimizer = _compressing(optimizer, strategy.dgc_configs)
    optimizer._average_over(init_parallel_env()._channel)
    return optimizer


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


worker_index, worker_num, barrier_worker = get_rank, get_world_size, barrier


def is_first_worker() -> bool:
    """Returns whether this is rank 0."""
    return get_rank() == 0


def is_worker() -> bool:
    """Returns True: in collective mode every rank trains."""
    return True


def is_server() -> bool:
    """Returns False: in collective mode every rank trains."""
    return False


class Fleet:
    """This module's functions, as methods."""

    init, distributed_model = staticmethod(init), staticmethod(distributed_model)
    distributed_optimizer = staticmethod(distributed_optimizer)
    worker_index, worker_num = staticmethod(worker_index), staticmethod(worker_num)


_paths.serve(globals())
