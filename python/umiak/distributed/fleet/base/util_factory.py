"""`fleet.util`: small exchanges of Python values among the workers."""

from typing import Any

import numpy as np

from umiak._collective import meetings
from umiak._collective.job import seat

__all__ = ["UtilBase"]

_REDUCTIONS: dict[str, Any] = {"sum": np.sum, "max": np.max, "min": np.min}


class UtilBase:
    """There are no servers, so a `comm_world` of "all" is the workers too."""

    def all_reduce(self, input: Any, mode: str = "sum", comm_world: str = "worker") -> Any:
        """Returns the sum, max or min of all workers' arrays."""
        if mode not in _REDUCTIONS:
            raise ValueError(f"all_reduce: mode must be sum, max or min, got {mode!r}")
        _check(comm_world)
        array = np.array(input)
        arrays = meetings.gather(f"all_reduce by {mode} of shape {array.shape}", array)
        return _REDUCTIONS[mode](arrays, axis=0)

    def all_gather(self, input: Any, comm_world: str = "worker") -> list[Any]:
        """Returns each worker's value."""
        _check(comm_world)
        return meetings.gather("all_gather", input)

    def barrier(self, comm_world: str = "worker") -> None:
        """Returns when all workers have come here, or have stopped."""
        _check(comm_world)
        meetings.barrier()

    def get_file_shard(self, files: list[str]) -> list[str]:
        """Returns this worker's run of the files. The first workers get one more than the last."""
        if not isinstance(files, list):
            raise TypeError(f"get_file_shard: needs a list, got {type(files).__name__}")
        rank, (share, extra) = seat().rank, divmod(len(files), seat().size)
        return files[rank * share + min(rank, extra) :][: share + (rank < extra)]

    def print_on_rank(self, message: str, rank_id: int) -> None:
        """Prints on that worker only."""
        if seat().rank == rank_id:
            print(message)


def _check(comm_world: str) -> None:
    if comm_world not in ("worker", "all"):
        raise ValueError(f"fleet.util: comm_world must be 'worker' or 'all', got {comm_world!r}")
