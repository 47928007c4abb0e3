"""Paddle's `fleet`, in its collective mode. umiak has no parameter servers."""

from umiak import _paths
from umiak.distributed.fleet import meta_optimizers
from umiak.distributed.fleet._fleet import Fleet
from umiak.distributed.fleet._strategy import DistributedStrategy
from umiak.distributed.fleet.base.role_maker import PaddleCloudRoleMaker
from umiak.distributed.fleet.base.topology import CommunicateTopology, HybridCommunicateGroup

__all__ = [
    "CommunicateTopology",
    "DistributedStrategy",
    "Fleet",
    "HybridCommunicateGroup",
    "PaddleCloudRoleMaker",
    "barrier_worker",
    "distributed_model",
    "distributed_optimizer",
    "distributed_scaler",
    "get_hybrid_communicate_group",
    "init",
    "is_first_worker",
    "is_server",
    "is_worker",
    "meta_optimizers",
    "worker_index",
    "worker_num",
]

fleet = Fleet()
barrier_worker = fleet.barrier_worker
distributed_model = fleet.distributed_model
distributed_optimizer = fleet.distributed_optimizer
distributed_scaler = fleet.distributed_scaler
get_hybrid_communicate_group = fleet.get_hybrid_communicate_group
init = fleet.init
is_first_worker = fleet.is_first_worker
is_server = fleet.is_server
is_worker = fleet.is_worker
worker_index = fleet.worker_index
worker_num = fleet.worker_num

_paths.serve(globals())
