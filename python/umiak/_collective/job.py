"""This process's place in its job, as its launcher tells it. Asking joins nobody."""

import os
from typing import NamedTuple

from umiak import _core

# The variables for the rank and the size, from Open MPI, MPICH and Slurm.
_LAUNCHERS = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)


class Seat(NamedTuple):
    rank: int
    size: int
    local_rank: int


def seat() -> Seat:
    """Returns this process's rank, the job's size, and its rank among those on its host."""
    for rank, size in _LAUNCHERS:
        if rank in os.environ and size in os.environ:
            return Seat(int(os.environ[rank]), int(os.environ[size]), _core.local_rank())
    if (count := os.environ.get("PADDLE_TRAINERS_NUM", "1")) != "1":
        raise RuntimeError(
            f"distributed: this is one of {count} trainers that MPI did not start; use "
            "`umiak run -m paddle.distributed.launch`, mpiexec or srun"
        )
    return Seat(0, 1, 0)


class ParallelEnv:
    """The rank, the size of the job and the GPU's number, each under both of its names.

    As in Paddle, `local_rank` is the rank in the whole job.
    """

    def __init__(self) -> None:
        self.rank = self.local_rank = seat().rank
        self.world_size = self.nranks = seat().size

    @property
    def device_id(self) -> int:
        """The GPU that this process should use."""
        return seat().local_rank % max(_core.gpu_count(), 1)

    dev_id = device_id
