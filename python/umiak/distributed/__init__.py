"""Training on several processes, over MPI. A job of one needs no MPI. See docs/distributed.md."""

from umiak import _paths
from umiak._collective.collectives import (
    ReduceOp,
    all_gather,
    all_gather_object,
    all_reduce,
    alltoall,
    alltoall_single,
    barrier,
    broadcast,
    broadcast_object_list,
    gather,
    reduce,
    reduce_scatter,
    scatter,
)
from umiak._collective.group import (
    destroy_process_group,
    get_group,
    get_rank,
    get_world_size,
    init_parallel_env,
    is_available,
    is_initialized,
    new_group,
)
from umiak._collective.job import ParallelEnv
from umiak._collective.messages import irecv, isend, recv, send
from umiak.distributed._datasets.base import QueueDataset
from umiak.distributed._datasets.in_memory import InMemoryDataset
from umiak.distributed._spawn import spawn
from umiak.static._entries import CountFilterEntry, ProbabilityEntry, ShowClickEntry

__all__ = [
    "CountFilterEntry",
    "InMemoryDataset",
    "ParallelEnv",
    "ProbabilityEntry",
    "QueueDataset",
    "ReduceOp",
    "ShowClickEntry",
    "all_gather",
    "all_gather_object",
    "all_reduce",
    "alltoall",
    "alltoall_single",
    "barrier",
    "broadcast",
    "broadcast_object_list",
    "destroy_process_group",
    "gather",
    "get_group",
    "get_rank",
    "get_world_size",
    "init_parallel_env",
    "irecv",
    "is_available",
    "is_initialized",
    "isend",
    "new_group",
    "recv",
    "reduce",
    "reduce_scatter",
    "scatter",
    "send",
    "spawn",
]

_paths.serve(globals())
