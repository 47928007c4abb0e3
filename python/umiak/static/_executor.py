"""Running programs."""

from collections.abc import Mapping
from typing import Any

from umiak import _core
from umiak._core import Scope, Tensor, ops
from umiak._graph.mode import default_main_program, mode_guard
from umiak._graph.program import Operator, Program
from umiak._graph.scope import global_scope
from umiak._runtime.arguments import as_list
from umiak.static._compiled import CompiledProgram


class Executor:
    """Runs programs on a place."""

    def __init__(self, place: Any = None) -> None:
        self.place = _core.as_place(ops.get_device() if place is None else place)
        self._closed = False

    def run(
        self,
        program: Program | CompiledProgram | None = None,
        feed: Mapping[str, Any] | list[Mapping[str, Any]] | None = None,
        fetch_list: Any = None,
        feed_var_name: str = "feed",
        fetch_var_name: str = "fetch",
        scope: Scope | None = None,
        return_numpy: bool = True,
        use_program_cache: bool = False,
        use_prune: bool = False,
    ) -> list[Any]:
        """Runs every operator, or with `use_prune` those that the fetches need, and returns those.

        `fetch_list` holds variables or their names. `feed_var_name`, `fetch_var_name` and
        `use_program_cache` tune Paddle's internals and have no effect on the result.
        """
        if self._closed:
            raise RuntimeError("Executor.run: the executor is closed")
        if program is None:
            program = default_main_program()
        if isinstance(program, CompiledProgram):
            program = program._program
        if not isinstance(program, Program):
            raise TypeError(f"Executor.run: needs a Program, got {type(program).__name__}")
        if isinstance(feed, list):  # A DataLoader gives a feed for each place.
            if len(feed) != 1:
                raise ValueError(f"Executor.run: needs the feed of one place, got {len(feed)}")
            feed = feed[0]
        parts = [[None] if part is None else as_list(part) for part in as_list(fetch_list)]
        fetches = [_fetch_name(program, item) for part in parts for item in part]
        for source in program._sources:
            feed = {**source(), **(feed or {})}
        if program._before_run:
            with mode_guard(dynamic=True):
                for refresh in program._before_run:
                    refresh()
        results: list[Any] = _core.run_program(
            program._handle,
            global_scope() if scope is None else scope,
            {} if feed is None else feed,
            fetches,
            return_numpy,
            use_prune,
            self.place,
        )
        return results

    def close(self) -> None:
        """Refuses further runs."""
        self._closed = True


def _fetch_name(program: Program, item: object) -> str:
    if isinstance(item, str):
        return item
    if not isinstance(item, Tensor):
        kind = "an operator" if isinstance(item, Operator) else type(item).__name__
        raise TypeError(f"Executor.run: fetch_list takes variables and their names, got {kind}")
    return str(_core.resolve_variable(program._handle, item).name)
