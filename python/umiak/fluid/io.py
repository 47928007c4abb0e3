"""Saving and loading variables and inference models, in Paddle's formats; and the readers."""

import os
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from umiak import _core, static
from umiak._core import Tensor
from umiak._files import whole_file
from umiak._files.whole_file import Saved
from umiak._graph.mode import default_main_program
from umiak._graph.program import Program
from umiak._runtime.arguments import as_list
from umiak.fluid._variable import Symbol
from umiak.fluid.framework import Parameter
from umiak.fluid.reader import DataLoader, PyReader
from umiak.reader import (
    batch,
    buffered,
    cache,
    chain,
    compose,
    firstn,
    map_readers,
    shuffle,
    xmap_readers,
)
from umiak.static import Executor, _tensor_files, set_program_state
from umiak.static._eager_state import eager_state
from umiak.static._tensor_files import Folder, load_vars, save_vars

__all__ = [
    "DataLoader",
    "PyReader",
    "batch",
    "buffered",
    "cache",
    "chain",
    "compose",
    "firstn",
    "get_program_parameter",
    "get_program_persistable_vars",
    "is_parameter",
    "is_persistable",
    "load",
    "load_inference_model",
    "load_params",
    "load_persistables",
    "load_program_state",
    "load_vars",
    "map_readers",
    "save",
    "save_inference_model",
    "save_params",
    "save_persistables",
    "save_vars",
    "set_program_state",
    "shuffle",
    "xmap_readers",
]


_MODEL = "__model__"
_PARAMETERS = "__params__"


def is_parameter(var: Tensor) -> bool:
    """Returns whether a variable is a parameter."""
    return isinstance(var, Parameter)


def is_persistable(var: Tensor) -> bool:
    """Returns whether a variable's value stays in the scope."""
    return var.persistable


def get_program_parameter(program: Program) -> list[Tensor]:
    """Returns a program's parameters."""
    eager = eager_state("get_program_parameter", program)
    return [*program.all_parameters(), *filter(is_parameter, eager.values())]


def get_program_persistable_vars(program: Program) -> list[Tensor]:
    """Returns the variables whose values last from run to run."""
    eager = eager_state("get_program_persistable_vars", program)
    return [*filter(is_persistable, program.list_vars()), *eager.values()]


def save_params(
    executor: Executor,
    dirname: Folder,
    main_program: Program | None = None,
    filename: str | None = None,
) -> None:
    """`save_vars` for the parameters."""
    save_vars(executor, dirname, main_program, None, is_parameter, filename)


def save_persistables(
    executor: Executor,
    dirname: Folder,
    main_program: Program | None = None,
    filename: str | None = None,
) -> None:
    """`save_vars` for all that training needs to go on."""
    save_vars(executor, dirname, main_program, None, is_persistable, filename)


def load_params(
    executor: Executor,
    dirname: Folder,
    main_program: Program | None = None,
    filename: str | None = None,
) -> None:
    """`load_vars` for the parameters."""
    load_vars(executor, dirname, main_program, None, is_parameter, filename)


def load_persistables(
    executor: Executor,
    dirname: Folder,
    main_program: Program | None = None,
    filename: str | None = None,
) -> None:
    """`load_vars` for all that training needs to go on."""
    load_vars(executor, dirname, main_program, None, is_persistable, filename)


def save_inference_model(
    dirname: Folder,
    feeded_var_names: str | Sequence[str],
    target_vars: Tensor | Sequence[Tensor],
    executor: Executor,
    main_program: Program | None = None,
    model_filename: str | None = None,
    params_filename: str | None = None,
    export_for_deployment: bool = True,
    program_only: bool = False,
) -> list[str]:
    """Writes the part of a program that leads from the feeds to the targets, with its variables, as
    one change. Returns the targets' names."""
    caller = "save_inference_model"
    if not export_for_deployment:
        raise NotImplementedError(f"{caller}: writes only the part for deployment")
    program = (default_main_program() if main_program is None else main_program).clone(
        for_test=True
    )
    fetches = [target.name for target in as_list(target_vars)]
    model, names = _core.write_model(caller, program._handle, as_list(feeded_var_names), fetches)
    params_file = params_filename and os.path.basename(params_filename)
    variables = {name: program.global_block().var(name) for name in names}
    files = {} if program_only else _tensor_files.writers(caller, variables, params_file)
    model_file = os.path.basename(model_filename or _MODEL)
    files[model_file] = lambda stream: stream.writelines([model])

    def stale(saved: Saved) -> list[str]:
        # A reader of this program would take that file before any other.
        replaces = model_file == _MODEL and not program_only and saved.locate(dirname, _MODEL)
        return [_PARAMETERS] if replaces else []

    whole_file.replace_together(dirname, files, stale)
    return fetches


def load_inference_model(
    dirname: Folder,
    executor: Executor,
    model_filename: str | None = None,
    params_filename: str | None = None,
    pserver_endpoints: Any = None,
) -> list[Any]:
    """Puts a model's variables in the global scope. Returns its program, feeds and targets."""
    if pserver_endpoints:
        raise NotImplementedError("load_inference_model: umiak has no parameter servers")
    caller, model_file = "load_inference_model", os.path.basename(model_filename or _MODEL)
    subject = f"{caller}: {os.path.join(dirname, model_file)}"
    params_file = params_filename and os.path.basename(params_filename)

    def read(saved: Saved) -> tuple[Any, ...]:
        handle, feeds, fetches = _core.read_model(subject, saved.read(dirname, model_file))
        program = Program._around(handle)
        variables = {x.name: x for x in get_program_persistable_vars(program)}
        # Files of an earlier save may still lie beside the one that holds all of this one's.
        has_one_file = model_file == _MODEL and saved.locate(dirname, _PARAMETERS)
        file = params_file or (_PARAMETERS if has_one_file else None)
        values = (
            _tensor_files.read_values(caller, saved, dirname, variables, file) if variables else {}
        )
        return program, feeds, fetches, variables, values

    program, feeds, fetches, variables, values = whole_file.read_together(read)
    _tensor_files.restore(variables, values, executor.place)
    return [program, feeds, [Symbol(program.global_block().var(name)) for name in fetches]]


def save(program: Program, model_path: Folder) -> None:
    """Writes the parameters to `model_path`.pdparams and other state to .pdopt, as one change."""
    static.save(program, model_path, protocol=2)


def _is_binary(model_path: Folder) -> bool:
    """Whether a path is what `save_vars` wrote, and not the stem of what `save` did."""
    path = os.fspath(model_path)
    is_pickle = path.endswith((".pdparams", ".pdopt", ".pdmodel"))
    saved = Saved()
    exists = os.path.isdir(path) or saved.has(path)
    return exists and not is_pickle and not saved.has(f"{path}.pdparams")


def load(
    program: Program,
    model_path: Folder,
    executor: Executor | None = None,
    var_list: Iterable[Tensor] | None = None,
) -> None:
    """Restores what `save` wrote; from a folder of `save_vars` the variables that it has; or from
    its one file those in `var_list`."""
    if not _is_binary(model_path):
        return static.load(program, model_path, executor, var_list)
    executor = executor or Executor()
    if os.path.isdir(model_path):
        wanted = list(var_list or get_program_persistable_vars(program))

        def read(saved: Saved) -> tuple[dict[str, Tensor], dict[str, Any]]:
            found = {x.name: x for x in wanted if saved.locate(model_path, x.name)}
            return found, _tensor_files.read_values("load", saved, model_path, found, None)

        found, values = whole_file.read_together(read)
        if not found:
            raise ValueError(f"load: {model_path} has a file for none of the variables")
        if missing := sorted({x.name for x in wanted if is_parameter(x)} - found.keys()):
            warnings.warn(f"load: {model_path} has no value for {', '.join(missing)}", stacklevel=2)
        return _tensor_files.restore(found, values, executor.place)
    if var_list is None:
        raise ValueError(f"load: {model_path} holds no names, so it needs a var_list")
    folder, file = os.path.split(model_path)
    return load_vars(executor, folder, vars=var_list, filename=file)


def load_program_state(
    model_path: Folder, var_list: Iterable[Tensor] | None = None
) -> dict[str, Any]:
    """Returns the arrays that `save` or `save_vars` wrote, or those in `var_list`, by name."""
    if not _is_binary(model_path):
        return static.load_program_state(model_path, var_list)
    names = None if var_list is None else sorted(x.name for x in var_list)
    is_folder = os.path.isdir(model_path)
    if names is None and not is_folder:
        raise ValueError(f"load_program_state: {model_path} holds no names, so it needs a var_list")

    def read(saved: Saved) -> dict[str, Any]:
        folder, file = (model_path, "") if is_folder else os.path.split(model_path)
        held = names or _files_in(saved, folder)
        state: dict[str, Any] = {}
        for name, group in ({x: [x] for x in held} if is_folder else {file: held}).items():
            are_sparse = [False] * len(group)
            tensors = _tensor_files.read_tensors(
                "load_program_state", saved, folder, name, are_sparse
            )
            state.update(zip(group, map(np.array, tensors), strict=True))
        return state

    return whole_file.read_together(read)


def _files_in(saved: Saved, folder: Folder) -> list[str]:
    """Returns the names of the variables that have a file in a folder, or below it."""
    names = set(saved.names(folder))
    for parent, below, files in os.walk(folder):
        below[:] = [name for name in below if not name.startswith(".")]
        names.update(os.path.relpath(os.path.join(parent, file), folder) for file in files)
    return [
        name
        for name in sorted(names)
        if not os.path.basename(name).startswith(".")
        and name != _MODEL
        and not name.endswith(".staged")
        and saved.locate(folder, name)
    ]
