"""Running programs."""

from collections.abc import Mapping, Sequence
from typing import Any

from umiak import _core
from umiak._collective import meetings
from umiak._core import Scope, Tensor, ops
from umiak._graph.mode import default_main_program, mode_guard
from umiak._graph.program import Operator, Program
from umiak._graph.scope import global_scope
from umiak._runtime.arguments import as_list, require_count
from umiak.static._compiled import CompiledProgram
from umiak.static._dataset_loop import FetchHandler, run_on_batches
from umiak.static._server_tables import begin_run


class _LastRun:
    """Where this worker's parameters are, for the updates that other workers ask of it."""

    place: Any = None
    scope: Scope | None = None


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
        program = _program_of("Executor.run", program)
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
        scope = global_scope() if scope is None else scope
        if meetings.workers() is not None:
            _LastRun.place, _LastRun.scope = self.place, scope
            begin_run(program, feed or {})
        results: list[Any] = _core.run_program(
            program._handle,
            scope,
            {} if feed is None else feed,
            fetches,
            return_numpy,
            use_prune,
            self.place,
        )
        return results

    def train_from_dataset(
        self,
        program: Program | CompiledProgram | None = None,
        dataset: Any = None,
        scope: Scope | None = None,
        thread: int = 0,
        debug: bool = False,
        fetch_list: Sequence[Tensor | str] | None = None,
        fetch_info: Sequence[str] | None = None,
        print_period: int = 100,
        fetch_handler: FetchHandler | None = None,
    ) -> None:
        """Runs the program on each batch in turn, and prints `fetch_list` under the captions in
        `fetch_info` every `print_period` batches.

        `thread`, unless it is 0, replaces the dataset's `thread_num`. `debug` prints the time.
        """
        program = _program_of("train_from_dataset", program)
        options = scope, thread, debug, fetch_list, fetch_info, print_period, fetch_handler
        self._run_from_dataset("train_from_dataset", program, dataset, *options)
        meetings.wait(meetings.Urgency.REST, "the end of train_from_dataset")

    def infer_from_dataset(
        self,
        program: Program | CompiledProgram | None = None,
        dataset: Any = None,
        scope: Scope | None = None,
        thread: int = 0,
        debug: bool = False,
        fetch_list: Sequence[Tensor | str] | None = None,
        fetch_info: Sequence[str] | None = None,
        print_period: int = 100,
        fetch_handler: FetchHandler | None = None,
    ) -> None:
        """Does the same with the program's copy for testing, which trains nothing."""
        program = _program_of("infer_from_dataset", program).clone(for_test=True)
        options = scope, thread, debug, fetch_list, fetch_info, print_period, fetch_handler
        self._run_from_dataset("infer_from_dataset", program, dataset, *options)

    def _run_from_dataset(
        self,
        caller: str,
        program: Program,
        dataset: Any,
        scope: Scope | None,
        thread: int,
        debug: bool,
        fetch_list: Sequence[Tensor | str] | None,
        fetch_info: Sequence[str] | None,
        print_period: int,
        fetch_handler: FetchHandler | None,
    ) -> None:
        if not hasattr(dataset, "_batches"):
            raise RuntimeError(
                f"{caller}: needs a QueueDataset or InMemoryDataset, got {dataset!r}"
            )
        names = [_fetch_name(program, item) for item in as_list(fetch_list)]
        if len(captions := as_list(fetch_info) or names) != len(names):
            raise AssertionError(f"{caller}: got {len(names)} fetches and {len(captions)} captions")
        if names:
            require_count(caller, "print_period", print_period, error=ValueError)
        batches = dataset._batches(require_count(caller, "thread", thread, 0, ValueError))
        declared = program.global_block().vars

        def step(feed: Mapping[str, Tensor], fetches: list[str]) -> list[Any]:
            # A file may have slots that this program has no variable for.
            feed = {name: value for name, value in feed.items() if name in declared}
            return Executor.run(self, program, feed, fetches, scope=scope, return_numpy=False)

        shown = list(zip(captions, names, strict=True))
        run_on_batches(step, program, batches, shown, print_period, fetch_handler, debug)

    def close(self) -> None:
        """Refuses further runs."""
        self._closed = True


def run_as_last(program: Program) -> None:
    """Runs a program on the place and in the scope of this worker's last run."""
    Executor(_LastRun.place).run(program, scope=_LastRun.scope)


def _program_of(caller: str, program: Program | CompiledProgram | None) -> Program:
    if program is None:
        return default_main_program()
    if isinstance(program, CompiledProgram):
        return program._program
    if not isinstance(program, Program):
        raise TypeError(f"{caller}: needs a Program, got {type(program).__name__}")
    return program


def _fetch_name(program: Program, item: object) -> str:
    if isinstance(item, str):
        return item
    if not isinstance(item, Tensor):
        kind = "an operator" if isinstance(item, Operator) else type(item).__name__
        raise TypeError(f"Executor.run: fetch_list takes variables and their names, got {kind}")
    return str(_core.resolve_variable(program._handle, item).name)
