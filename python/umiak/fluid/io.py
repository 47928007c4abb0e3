"""Saving and loading variables and inference models, in Paddle's formats; and the readers."""

import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from umiak import _core, _whole_file, static
from umiak._core import Tensor
from umiak._program import Program, as_list, default_main_program
from umiak._serialization import state_files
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
from umiak.static import Executor, _streams, global_scope, set_program_state
from umiak.static._streams import Folder, load_vars, save_vars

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


def is_parameter(var: Tensor) -> bool:
    """Returns whether a variable is a parameter."""
    return isinstance(var, Parameter)


def is_persistable(var: Tensor) -> bool:
    """Returns whether a variable's value stays in the scope."""
    return var.persistable


def get_program_parameter(program: Program) -> list[Tensor]:
    """Returns a program's parameters."""
    return program.all_parameters()


def get_program_persistable_vars(program: Program) -> list[Tensor]:
    """Returns the variables whose values stay in the scope."""
    return list(filter(is_persistable, program.list_vars()))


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
    files = (
        {}
        if program_only
        else _streams.writers(caller, names, params_filename and os.path.basename(params_filename))
    )
    files[os.path.basename(model_filename or _MODEL)] = lambda stream: stream.writelines([model])
    _streams.write_files(dirname, files)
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
    handle, feeds, fetches = _core.read_model(subject, _streams.read_file(dirname, model_file))
    program = Program._around(handle)
    if variables := {x.name: x for x in get_program_persistable_vars(program)}:
        params_file = params_filename and os.path.basename(params_filename)
        _streams.restore(caller, dirname, variables, params_file, global_scope(), executor.place)
    return [program, feeds, [Symbol(program.global_block().var(name)) for name in fetches]]


def save(program: Program, model_path: Folder) -> None:
    """Writes the parameters to `model_path`.pdparams and other state to .pdopt, as one change."""
    static.save(program, model_path, protocol=2)


def _is_binary(model_path: Folder) -> bool:
    """Whether a path is what `save_vars` wrote, and not the stem of what `save` did."""
    path = os.fspath(model_path)
    is_pickle = path.endswith((".pdparams", ".pdopt", ".pdmodel"))
    return (
        os.path.exists(path)
        and not is_pickle
        and not os.path.exists(_whole_file.current(state_files(path))[1])
    )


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
        found = [x for x in wanted if os.path.exists(os.path.join(model_path, x.name))]
        if not found:
            raise ValueError(f"load: {model_path} has a file for none of the variables")
        if missing := sorted({x.name for x in wanted if is_parameter(x)} - {x.name for x in found}):
            warnings.warn(f"load: {model_path} has no value for {', '.join(missing)}", stacklevel=2)
        return load_vars(executor, model_path, vars=found)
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
    root = Path(model_path)
    names = None if var_list is None else sorted(x.name for x in var_list)
    if root.is_dir():
        files = (
            path
            for path in root.rglob("*")
            if path.is_file() and path.name != _MODEL and not path.name.startswith(".")
        )
        layout = {
            root / name: [name] for name in names or (str(path.relative_to(root)) for path in files)
        }
    elif names is None:
        raise ValueError(f"load_program_state: {root} holds no names, so it needs a var_list")
    else:
        layout = {root: names}
    state: dict[str, Any] = {}
    for path, held in layout.items():
        tensors = _streams.read_tensors(
            "load_program_state", path.parent, path.name, [False] * len(held)
        )
        state.update(zip(held, map(np.array, tensors), strict=True))
    return state
