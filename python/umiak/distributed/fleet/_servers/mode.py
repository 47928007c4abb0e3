"""The functions of `fleet` that belong to parameter-server mode. See docs/tables.md."""

import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from umiak._collective import meetings
from umiak._collective.job import seat
from umiak._core import Tensor
from umiak._graph.mode import default_main_program
from umiak._graph.program import Program
from umiak._runtime.arguments import require_count
from umiak.distributed._launcher import WARM_START, WARM_START_NOTE
from umiak.distributed.fleet._servers.checkpoints import Checkpoints, names_of
from umiak.distributed.fleet._servers.training import ServerOptimizer
from umiak.distributed.fleet.base.role_maker import PaddleCloudRoleMaker
from umiak.distributed.fleet.base.util_factory import UtilBase
from umiak.static._dataset_loop import local_path

Path = str | os.PathLike[str]
Variables = Tensor | str | Sequence[Tensor | str]


class ServerMode:
    """The workers do the servers' work. A save's `mode` matters only to an accessor."""

    def __init__(self) -> None:
        self.util = UtilBase()
        self._role_maker = PaddleCloudRoleMaker(is_collective=True)
        self._optimizer: ServerOptimizer | None = None
        self._warm_start: str | None = None

    def _join(self, role_maker: PaddleCloudRoleMaker) -> None:
        if not role_maker._is_server():
            # Programs read it to learn whether they may use fleet.
            os.environ.setdefault("TRAINING_ROLE", "TRAINER")
            meetings.join()
        elif seat().size > 1:
            raise RuntimeError(
                f"fleet.init: rank {seat().rank} was made a server, but every rank must be a worker"
            )
        self._checkpoints = Checkpoints(self._program)
        self._warm_start = os.environ.get(WARM_START) or None

    def _program(self, given: Any = None) -> Program:
        trained = self._optimizer and self._optimizer.program
        return getattr(given, "_program", given) or trained or default_main_program()

    def _store(self, caller: str) -> Checkpoints:
        if self._role_maker._is_collective:
            raise RuntimeError(f"fleet.{caller}: needs fleet.init() in parameter-server mode")
        return self._checkpoints

    def is_first_worker(self) -> bool:
        """Returns whether this is the worker of rank 0."""
        return self._role_maker._is_first_worker()

    def is_worker(self) -> bool:
        """Returns whether this process trains, as every rank of a job does."""
        return self._role_maker._is_worker()

    def is_server(self) -> bool:
        """Returns whether this process was started as a server."""
        return self._role_maker._is_server()

    def server_num(self) -> int:
        """Returns 0."""
        return 0

    server_index = server_num

    def server_endpoints(self, to_string: bool = False) -> list[str] | str:
        """Returns no addresses."""
        return "" if to_string else []

    def worker_endpoints(self, to_string: bool = False) -> list[str] | str:
        """Returns a name for each worker. They find each other through MPI, and have no ports."""
        names = [f"rank:{rank}" for rank in range(seat().size)]
        return ",".join(names) if to_string else names

    def init_server(self, dirname: Path | None = None, var_names: Any = None) -> None:
        """Has the workers' `init_worker` load that folder, if there is one."""
        if var_names:
            raise NotImplementedError("fleet.init_server: umiak does not implement var_names")
        if not dirname:
            return
        self._warm_start = os.path.abspath(local_path("fleet.init_server", dirname))
        if note := os.environ.get(WARM_START_NOTE):
            with open(note, "wb") as stream:
                stream.write(os.fsencode(self._warm_start))
        elif self.is_server():
            raise RuntimeError(
                f"fleet.init_server: no worker would learn of {dirname}; start the job with "
                "paddle.distributed.launch --server_num, or have the workers call fleet.load_model"
            )

    def run_server(self) -> None:
        """Has nothing to do."""
        if WARM_START_NOTE in os.environ:
            sys.exit()
        warnings.warn("fleet.run_server: the workers hold the tables themselves", stacklevel=2)

    def init_worker(self, scopes: Any = None) -> None:
        """Loads what `init_server` was given."""
        if scopes:
            raise NotImplementedError("fleet.init_worker: umiak does not implement scopes")
        if self.is_server():
            raise RuntimeError("fleet.init_worker: this process was started as a server")
        if folder := self._warm_start:
            self._warm_start = None
            self.load_model(folder)

    def stop_worker(self) -> None:
        """Serves the other workers until they have stopped too."""
        meetings.wait(meetings.Urgency.STOP, "stop_worker")

    def save_persistables(
        self, executor: Any, dirname: Path, main_program: Program | None = None, mode: int = 0
    ) -> None:
        """Saves parameters, tables and the optimizer's state as one change."""
        folder = local_path("fleet.save_persistables", dirname)
        self._store("save_persistables").save(self._program(main_program), folder, mode)

    def save_inference_model(
        self,
        executor: Any,
        dirname: Path,
        feeded_var_names: Variables,
        target_vars: Variables,
        main_program: Program | None = None,
        export_for_deployment: bool = True,
        mode: int = 0,
    ) -> None:
        """Saves the same, and exports a model with the prefix `dirname`/inference."""
        folder = local_path("fleet.save_inference_model", dirname)
        ends = names_of(feeded_var_names), names_of(target_vars)
        self._store("save_inference_model").save(self._program(main_program), folder, mode, *ends)

    def save(
        self, dirname: Path, feed: Variables = (), fetch: Variables = (), mode: int = 0
    ) -> None:
        """`save_inference_model`, or without `fetch` `save_persistables`."""
        self.save_inference_model(None, dirname, feed, fetch, mode=mode)

    def load_model(self, path: Path, mode: int = 0) -> None:
        """Gives all workers what any number of them saved."""
        self._store("load_model").load(self._program(), local_path("fleet.load_model", path))

    load_inference_model = load_model

    def shrink(self, threshold: int | None = None) -> None:
        """Ends a day, and erases the ids that went unseen for more than so many days: by default,
        the table's `delete_after_unseen_days`, or 30. An accessor also erases by score."""
        if threshold is not None:
            threshold = require_count("fleet.shrink", "threshold", threshold, 0, ValueError)
        self._store("shrink").shrink(self._program(), threshold)
