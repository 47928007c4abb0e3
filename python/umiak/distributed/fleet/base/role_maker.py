"""The roles in a `fleet` job."""

import os
from typing import Any

from umiak._collective.job import seat

__all__ = ["PaddleCloudRoleMaker", "Role", "UserDefinedRoleMaker"]


class Role:
    """Paddle's numbers for the roles. umiak has only the first two."""

    WORKER, SERVER, HETER_WORKER, ALL, COORDINATOR = range(1, 6)


class PaddleCloudRoleMaker:
    """Says whether a job is collective, and takes this process's role from `TRAINING_ROLE`.

    The launcher tells each process its rank. Other keywords set up Paddle's own transports.
    """

    def __init__(self, is_collective: bool = False, **kwargs: Any) -> None:
        self._is_collective, self._kwargs = is_collective, kwargs

    def _is_server(self) -> bool:
        """Returns whether this process was started in the role of a server."""
        role = "TRAINER" if self._is_collective else os.environ.get("TRAINING_ROLE", "TRAINER")
        if role not in ("TRAINER", "PSERVER"):
            raise NotImplementedError(f"fleet: umiak does not implement TRAINING_ROLE={role}")
        return role == "PSERVER"

    def _is_worker(self) -> bool:
        """Returns whether this process trains."""
        return not self._is_server()

    def _worker_index(self) -> int:
        """Returns this process's rank."""
        return seat().rank

    def _worker_num(self) -> int:
        """Returns the number of ranks."""
        return seat().size

    def _is_first_worker(self) -> bool:
        """Returns whether this process is the worker of rank 0."""
        return self._is_worker() and self._worker_index() == 0

    is_server, is_worker, is_first_worker = _is_server, _is_worker, _is_first_worker
    worker_index, worker_num = _worker_index, _worker_num


class UserDefinedRoleMaker(PaddleCloudRoleMaker):
    """Takes `role`, `current_id` and `worker_num`, which must be what the launcher started."""

    def __init__(self, is_collective: bool = False, init_gloo: bool = False, **kwargs: Any) -> None:
        super().__init__(is_collective, **kwargs)

    def _is_server(self) -> bool:
        """Returns whether `role` is that of a server."""
        role = self._kwargs.get("role", Role.WORKER)
        if role == Role.SERVER:
            return True
        if role != Role.WORKER:
            raise NotImplementedError(f"fleet: umiak does not implement role {role}")
        count = self._kwargs.get("worker_num") or len(self._kwargs.get("worker_endpoints") or [0])
        number = self._kwargs.get("current_id", 0)
        if (number, count) != seat()[:2]:
            raise RuntimeError(
                f"UserDefinedRoleMaker: names worker {number} of {count}, and this is rank "
                f"{seat().rank} of {seat().size}; start the workers with "
                f"`umiak run -m paddle.distributed.launch --worker_num {count}`, mpiexec or srun"
            )
        return False

    is_server = _is_server
