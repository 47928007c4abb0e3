"""Paddle's `fleet`, in its collective mode and in that of parameter servers."""

from umiak import _paths
from umiak.distributed._datasets.base import DatasetBase, QueueDataset
from umiak.distributed._datasets.generators import (
    MultiSlotDataGenerator,
    MultiSlotStringDataGenerator,
)
from umiak.distributed._datasets.in_memory import InMemoryDataset
from umiak.distributed.fleet import meta_optimizers, metrics
from umiak.distributed.fleet._fleet import Fleet
from umiak.distributed.fleet._strategy import DistributedStrategy
from umiak.distributed.fleet.base.role_maker import PaddleCloudRoleMaker, Role, UserDefinedRoleMaker
from umiak.distributed.fleet.base.topology import CommunicateTopology, HybridCommunicateGroup
from umiak.distributed.fleet.base.util_factory import UtilBase

__all__ = [
    "CommunicateTopology",
    "DatasetBase",
    "DistributedStrategy",
    "Fleet",
    "HybridCommunicateGroup",
    "InMemoryDataset",
    "MultiSlotDataGenerator",
    "MultiSlotStringDataGenerator",
    "PaddleCloudRoleMaker",
    "QueueDataset",
    "Role",
    "UserDefinedRoleMaker",
    "UtilBase",
    "all_reduce",
    "barrier_worker",
    "distributed_model",
    "distributed_optimizer",
    "distributed_scaler",
    "get_hybrid_communicate_group",
    "init",
    "init_server",
    "init_worker",
    "is_first_worker",
    "is_server",
    "is_worker",
    "load_inference_model",
    "load_model",
    "meta_optimizers",
    "metrics",
    "minimize",
    "run_server",
    "save",
    "save_inference_model",
    "save_persistables",
    "server_endpoints",
    "server_index",
    "server_num",
    "shrink",
    "stop_worker",
    "util",
    "worker_endpoints",
    "worker_index",
    "worker_num",
]

fleet = Fleet()
all_reduce = fleet.all_reduce
barrier_worker = fleet.barrier_worker
distributed_model = fleet.distributed_model
distributed_optimizer = fleet.distributed_optimizer
distributed_scaler = fleet.distributed_scaler
get_hybrid_communicate_group = fleet.get_hybrid_communicate_group
init = fleet.init
init_server = fleet.init_server
init_worker = fleet.init_worker
is_first_worker = fleet.is_first_worker
is_server = fleet.is_server
is_worker = fleet.is_worker
load_inference_model = fleet.load_inference_model
load_model = fleet.load_model
minimize = fleet.minimize
run_server = fleet.run_server
save = fleet.save
save_inference_model = fleet.save_inference_model
save_persistables = fleet.save_persistables
server_endpoints = fleet.server_endpoints
server_index = fleet.server_index
server_num = fleet.server_num
shrink = fleet.shrink
stop_worker = fleet.stop_worker
util = fleet.util
worker_endpoints = fleet.worker_endpoints
worker_index = fleet.worker_index
worker_num = fleet.worker_num

_paths.serve(globals())
