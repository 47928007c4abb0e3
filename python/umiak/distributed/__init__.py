"""Training on several processes. umiak runs a job of one, in which programs written for several
keep their meaning; it refuses to be one of several."""

from umiak.distributed._collectives import ReduceOp, all_gather, all_reduce, barrier, broadcast
from umiak.distributed._job import (
    ParallelEnv,
    get_rank,
    get_world_size,
    init_parallel_env,
    is_available,
    is_initialized,
)

__all__ = [
    "ParallelEnv",
    "ReduceOp",
    "all_gather",
    "all_reduce",
    "barrier",
    "broadcast",
    "get_rank",
    "get_world_size",
    "init_parallel_env",
    "is_available",
    "is_initialized",
]
