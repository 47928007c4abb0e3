"""A static program as an exported model, and back."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from umiak import _core
from umiak._core import Tensor
from umiak._graph.mode import default_main_program
from umiak._graph.program import Program
from umiak._graph.scope import global_scope
from umiak._runtime.arguments import as_list
from umiak.static._executor import Executor
from umiak.static._model_files import (
    FORWARD,
    Method,
    PathLike,
    checked_prefix,
    is_json,
    read_model,
    write_exports,
    write_model,
)
from umiak.static._server_tables import without_exchanges

Variables: TypeAlias = Tensor | Sequence[Tensor]


def ends_of(
    caller: str, program: Program | None, feed_vars: Variables, fetch_vars: Variables
) -> tuple[Program, list[str], list[str]]:
    """Returns a program's copy for testing, and the names of the feeds and the fetches there."""
    program = default_main_program() if program is None else program
    if not isinstance(program, Program):
        raise TypeError(f"{caller}: needs a Program, got {type(program).__name__}")
    twin = without_exchanges(program)

    def names(argument: str, given: Any) -> list[str]:
        if not all(isinstance(x, Tensor) and x._is_symbol() for x in as_list(given)):
            raise ValueError(f"{caller}: {argument} must be variables of the program")
        return [_core.resolve_variable(twin._handle, x).name for x in as_list(given)]

    feeds, fetches = names("feed_vars", feed_vars), names("fetch_vars", fetch_vars)
    if not fetches:
        raise ValueError(f"{caller}: fetch_vars is empty")
    return twin, feeds, fetches


def save_inference_model(
    path_prefix: PathLike,
    feed_vars: Tensor | Sequence[Tensor],
    fetch_vars: Tensor | Sequence[Tensor],
    executor: Executor,
    *,
    program: Program | None = None,
    clip_extra: bool = True,
    skip_prune_program: bool = False,
    separate_parameters: bool = False,
) -> None:
    """Writes the part of a program that leads from the feeds to the fetches, cloned for testing.

    The parameters come from the global scope and go to `path_prefix`.pdiparams. The program goes to
    `path_prefix`.json, or to .pdmodel if it has only fluid's operators or FLAGS_enable_pir_api is
    off. `clip_extra` and `skip_prune_program` have no effect on the model's results.
    """
    caller = "save_inference_model"
    prefix = checked_prefix(caller, path_prefix)
    if separate_parameters:
        raise NotImplementedError(f"{caller}: writes the parameters to one file")
    program, feeds, fetches = ends_of(caller, program, feed_vars, fetch_vars)
    handle, scope = program._handle, global_scope()
    if not program._read_from_json and _core.has_only_named_operators(handle, fetches):
        source, stored = _core.write_model(caller, handle, feeds, fetches)
        streams = (_core.tensor_stream(caller, scope, name) for name in sorted(stored))
        write_model(caller, prefix, {FORWARD: Method(source, streams)})
    else:
        export = _core.write_pir(caller, handle, feeds, fetches, scope)
        write_exports(caller, prefix, {FORWARD: export})


def load_inference_model(
    path_prefix: PathLike,
    executor: Executor,
    *,
    model_filename: str | None = None,
    params_filename: str | None = None,
) -> list[Any]:
    """Puts a model's parameters in the global scope. Returns its program, the names of its feeds,
    and its fetches.

    `path_prefix` is the prefix of its files, or their folder. The file names are for a folder whose
    files are not named as usual.
    """
    if not isinstance(executor, Executor):
        raise TypeError(f"load_inference_model: needs an Executor, got {type(executor).__name__}")
    model = read_model(path_prefix, model_filename, params_filename)
    for name, value in model.values.items():
        _core.set_cell(global_scope(), name, value, executor.place)
    program = Program._around(model.handle)
    program._read_from_json = is_json(model.source)
    return [program, model.feeds, [program.global_block().var(name) for name in model.fetches]]
