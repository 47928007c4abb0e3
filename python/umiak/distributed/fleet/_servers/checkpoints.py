"""Saving and loading all that Paddle's servers would hold. One worker may ask, or all.

A folder's `checkpoint.json` names the subfolder that has its last whole save.
"""

import json
import os
import re
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from urllib.parse import quote

from umiak import static
from umiak._collective import meetings
from umiak._collective.group import get_rank
from umiak._collective.meetings import Urgency
from umiak._core import Tensor
from umiak._files import whole_file
from umiak._graph.mode import mode_guard
from umiak._graph.program import Program
from umiak._runtime.arguments import as_list
from umiak.distributed.fleet._servers.accessor import Accessor
from umiak.nn import _table_files
from umiak.static._server_tables import ServerTable, tables_of

_POINTER = "checkpoint.json"
_SAVE = re.compile(r"save-[0-9a-f]{16}")


class Checkpoints:
    """A worker that did not ask takes part with the program that `program_of` gives."""

    def __init__(self, program_of: Callable[[], Program]) -> None:
        def service(function: Callable[..., None], urgency: Urgency) -> meetings.Service:
            def serve(own: Program | None, *arguments: Any) -> None:
                function(own or program_of(), *arguments)

            return meetings.Service(function.__name__, urgency, serve)

        self.save, self.shrink = service(_save, Urgency.COMMAND), service(_shrink, Urgency.COMMAND)
        self.load = service(_load, Urgency.LOAD)


def names_of(variables: Tensor | str | Sequence[Tensor | str]) -> tuple[str, ...]:
    """Returns variables in the form in which other workers know them."""
    return tuple(getattr(x, "name", x) for x in as_list(variables))


def _save(
    program: Program,
    folder: str,
    mode: int,
    feeds: tuple[str, ...] = (),
    fetches: tuple[str, ...] = (),
) -> None:
    name = _of_first(lambda: f"save-{os.urandom(8).hex()}")
    draft = os.path.join(folder, name)
    with mode_guard(dynamic=True):
        chosen = {x.table: x.rows_for(mode) for x in _accessors_of(program)}
    try:
        _of_first(lambda: static.save(_dense_part(program), os.path.join(draft, "dense")))
        for table in tables_of(program):
            contents = table.shard._table, _optimizer_of(table), table.days
            with mode_guard(dynamic=True):
                _table_files.save(_folder_of(draft, table), *contents, rows=chosen.get(table))
    except Exception:
        shutil.rmtree(draft, ignore_errors=True)
        raise
    _of_first(partial(_commit, folder, name))
    with mode_guard(dynamic=True):
        for table, rows in chosen.items():
            if rows is not None:
                table.optimizer.note_saved(rows)
    if fetches:
        _export(program, os.path.join(folder, "inference"), feeds, fetches)


def _export(program: Program, prefix: str, feeds: Sequence[str], fetches: Sequence[str]) -> None:
    inputs, outputs = ([program.global_block().var(x) for x in names] for names in (feeds, fetches))
    export = partial(static.save_inference_model, prefix, inputs, outputs, static.Executor())
    if tables_of(program):
        export(program=program)
    else:
        _of_first(partial(export, program=program))


def _commit(folder: str, name: str) -> None:
    note = json.dumps({"format": 1, "save": name}).encode()
    whole_file.replace(os.path.join(folder, _POINTER), lambda stream: stream.writelines([note]))
    for other in os.listdir(folder):
        if other != name and _SAVE.fullmatch(other):
            shutil.rmtree(os.path.join(folder, other), ignore_errors=True)


def _last_save(folder: str) -> str:
    path = os.path.join(folder, _POINTER)
    if os.path.isdir(folder) and not os.path.exists(path):
        raise FileNotFoundError(
            f"fleet: {folder} has no {_POINTER}; umiak cannot read what Paddle's servers saved"
        )
    with open(path, "rb") as stream:
        try:
            note = json.load(stream)
            if note["format"] == 1 and _SAVE.fullmatch(note["save"]):
                return os.path.join(folder, note["save"])
        except (ValueError, TypeError, KeyError):
            pass
    raise ValueError(f"fleet: {path} is damaged, or a later umiak wrote it")


def _load(program: Program, folder: str) -> None:
    save, dense = _last_save(folder), _dense_part(program)
    state = static.load_program_state(os.path.join(save, "dense"))
    params = {param.name for param in dense.all_parameters()}
    params -= {table.name for table in tables_of(program)}
    missing = [x.name for x in tables_of(program) if not os.path.isdir(_folder_of(save, x))]
    if missing := missing + sorted(params - state.keys()):
        raise ValueError(f"fleet: {folder} has no value for {', '.join(missing)}")
    # The counts of metrics are each worker's own, and are left as they are.
    updates = [op for op in dense.global_block().ops if op._role != "forward"]
    kept = params.union(*(op.input_arg_names for op in updates), ["@LR_DECAY_COUNTER@"])
    kept &= state.keys() & dense.global_block().vars.keys()
    static.set_program_state(dense, {name: state[name] for name in kept})
    for table in tables_of(program):
        table.days = list(table.shard.load(_folder_of(save, table), _optimizer_of(table)) or ())


def _shrink(program: Program, days: int | None) -> None:
    with mode_guard(dynamic=True):
        for accessor in _accessors_of(program):
            accessor.end_day()
        for table in tables_of(program):
            table.end_day(table.days_kept if days is None else days)


def _accessors_of(program: Program) -> list[Accessor]:
    return [x.optimizer for x in tables_of(program) if isinstance(x.optimizer, Accessor)]


def _dense_part(program: Program) -> Program:
    twin = program.clone()
    twin._lookups, twin._omits_tables = [], True
    return twin


def _folder_of(save: str, table: ServerTable) -> str:
    return os.path.join(save, f"table-{quote(table.name, safe='')}")


def _optimizer_of(table: ServerTable) -> Any:
    return table.optimizer or next(iter(table.shard._table.optimizers), None)


def _of_first(work: Callable[[], Any]) -> Any:
    """Has the first worker do it. All return its result, or raise its error."""
    if (channel := meetings.workers()) is None:
        return work()
    result, error = None, None
    if get_rank() == 0:
        try:
            result = work()
        except Exception as raised:
            error = raised
    channel.agree("fleet saving")
    result, told = channel.objects((result, error))[0]
    if told:
        raise error or told
    return result
