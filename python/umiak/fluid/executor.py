"""Running programs."""

from typing import Any

import numpy as np

from umiak import static
from umiak._core import CPUPlace, Scope
from umiak._graph.mode import default_main_program
from umiak._graph.program import Program
from umiak.fluid.compiler import _ONE_PLACE
from umiak.static import global_scope, scope_guard

__all__ = ["Executor", "ParallelExecutor", "global_scope", "scope_guard"]


class Executor(static.Executor):
    """Runs programs on a place."""

    def run(  # type: ignore[override]
        self,
        program: Any = None,
        feed: Any = None,
        fetch_list: Any = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: Scope | None = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
        return_merged: bool = True,
        use_prune: bool = False,
    ) -> list[Any]:
        """As `static.Executor.run`. Unless the program trains, a list of feeds takes a run each;
        their results are joined, or without `return_merged` listed."""
        feeds = feed if isinstance(feed, list | tuple) else [feed]
        if len(feeds) > 1:
            inner = getattr(program, "_program", program) or default_main_program()
            if any(op._role == "optimize" for op in inner.global_block().ops):
                raise NotImplementedError(_ONE_PLACE.format("Executor.run", len(feeds)))
            if return_merged and not return_numpy:
                raise NotImplementedError(
                    "Executor.run: joins the results of several feeds only as arrays"
                )
        run = super().run
        runs = [
            run(
                program,
                part,
                fetch_list,
                scope=scope,
                return_numpy=return_numpy,
                use_prune=use_prune,
            )
            for part in feeds
        ]
        if return_merged and len(runs) == 1:
            return runs[0]
        return [
            np.concatenate(parts) if return_merged else list(parts)
            for parts in zip(*runs, strict=True)
        ]


class ParallelExecutor:
    """An executor with its program and scope."""

    device_count = 1

    def __init__(
        self,
        use_cuda: bool,
        loss_name: str | None = None,
        main_program: Program | None = None,
        share_vars_from: "ParallelExecutor | None" = None,
        exec_strategy: Any = None,
        build_strategy: Any = None,
        num_trainers: int = 1,
        trainer_id: int = 0,
        scope: Scope | None = None,
    ) -> None:
        if (num_trainers, trainer_id) != (1, 0):
            raise NotImplementedError(
                "ParallelExecutor: paddle.distributed trains on several processes"
            )
        self._executor = Executor(static.cuda_places()[0] if use_cuda else CPUPlace())
        self._program = default_main_program() if main_program is None else main_program
        self._scope: Scope = share_vars_from._scope if share_vars_from else scope or global_scope()

    def run(
        self, fetch_list: Any, feed: Any = None, feed_dict: Any = None, return_numpy: bool = True
    ) -> list[Any]:
        """Runs the program once. `feed_dict` is an older name for `feed`."""
        feed = feed_dict if feed is None else feed
        return self._executor.run(
            self._program, feed, fetch_list, scope=self._scope, return_numpy=return_numpy
        )

    def drop_local_exe_scopes(self) -> None:
        """Is never needed: a run leaves no temporary variables behind."""
