"""Variables in files of Paddle's binary tensors: one for each, or all in one, sorted by name."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import PurePath
from typing import Any, BinaryIO, TypeAlias

from umiak import _core
from umiak._core import Tensor
from umiak._files import whole_file
from umiak._files.whole_file import Saved
from umiak._graph.mode import default_main_program, mode_guard
from umiak._graph.program import Program, require_fit
from umiak._graph.scope import global_scope
from umiak.static._eager_state import eager_state, refuse_tables
from umiak.static._executor import Executor

Folder: TypeAlias = str | os.PathLike[str]
Predicate: TypeAlias = Callable[[Tensor], bool] | None


def save_vars(
    executor: Executor,
    dirname: Folder,
    main_program: Program | None = None,
    vars: Iterable[Tensor] | None = None,
    predicate: Predicate = None,
    filename: str | None = None,
) -> None:
    """Writes `vars`, or the program's variables that pass `predicate`, as one change."""
    variables = _chosen("save_vars", main_program, vars, predicate)
    files = writers("save_vars", variables, filename and os.path.basename(filename))
    whole_file.replace_together(_folder_of(dirname, filename), files)


def load_vars(
    executor: Executor,
    dirname: Folder,
    main_program: Program | None = None,
    vars: Iterable[Tensor] | None = None,
    predicate: Predicate = None,
    filename: str | None = None,
) -> None:
    """Restores `vars`, or the program's variables that pass `predicate`: all of them or none."""
    variables = _chosen("load_vars", main_program, vars, predicate)
    values = whole_file.read_together(
        lambda saved: read_values("load_vars", saved, dirname, variables, filename)
    )
    restore(variables, values, executor.place)


def writers(
    caller: str, variables: Mapping[str, Tensor], filename: str | None
) -> dict[str, whole_file.Writer]:
    """Returns what writes each file. A program's variable has its value in the global scope."""

    def write(names: Sequence[str], stream: BinaryIO) -> None:
        for name in names:
            if variables[name]._is_symbol():
                stream.write(_core.tensor_stream(caller, global_scope(), name))
            else:
                stream.write(_core.stream_of_tensor(variables[name]))

    layout = _layout(caller, variables, filename)
    return {file: partial(write, held) for file, held in layout.items()}


def read_tensors(
    caller: str, saved: Saved, folder: Folder, file: str, are_sparse: Sequence[bool]
) -> list[Any]:
    """Returns a file's LoDTensors and SelectedRows, of which it must have just those."""
    subject = f"{caller}: {os.path.join(folder, file)}"
    found: Any = _core.read_tensor_streams(
        subject, saved.read(folder, file), list(map(int, are_sparse))
    )
    if len(found) != len(are_sparse):
        raise ValueError(f"{subject} holds {len(found)} tensors, not {len(are_sparse)}")
    return list(found)


def read_values(
    caller: str, saved: Saved, folder: Folder, variables: Mapping[str, Tensor], filename: str | None
) -> dict[str, Any]:
    """Returns each variable's stored value, having checked that it fits."""
    folder, filename = _folder_of(folder, filename), filename and os.path.basename(filename)
    values: dict[str, Any] = {}
    for file, names in _layout(caller, variables, filename).items():
        held = [variables[name] for name in names]
        are_sparse = [x._is_symbol() and _core.variable_kind(x) == "rows" for x in held]
        found = read_tensors(caller, saved, folder, file, are_sparse)
        for name, is_sparse, value in zip(names, are_sparse, found, strict=True):
            tensor = value.get_tensor() if is_sparse else value
            # A table's height is whatever it has grown to.
            rows = variables[name].shape[:1] if is_sparse else tensor.shape()[:1]
            subject = f"{caller}: {os.path.join(folder, file)}"
            require_fit(subject, variables[name], tensor._dtype(), [*rows, *tensor.shape()[1:]])
            values[name] = value
    return values


def restore(variables: Mapping[str, Tensor], values: Mapping[str, Any], place: Any) -> None:
    """Gives variables the values that `read_values` returned."""
    for name, value in values.items():
        if variables[name]._is_symbol():
            _core.set_cell(global_scope(), name, value, place)
        else:
            with mode_guard(dynamic=True):
                variables[name].set_value(_core.from_lod_tensor(value))


def _chosen(
    caller: str, program: Program | None, given: Iterable[Tensor] | None, predicate: Predicate
) -> dict[str, Tensor]:
    if given is None:
        program = default_main_program() if program is None else program
        if not isinstance(program, Program):
            raise TypeError(f"{caller}: needs a Program, got {type(program).__name__}")
        variables = [*program.list_vars(), *eager_state(caller, program).values()]
        given = filter(predicate or (lambda variable: True), variables)
    chosen = {variable.name: variable for variable in given}
    refuse_tables(caller, default_main_program() if program is None else program, chosen)
    return chosen


def _folder_of(dirname: Folder, filename: str | None) -> Folder:
    return os.path.dirname(os.path.join(dirname, filename)) if filename else dirname


def _layout(caller: str, names: Iterable[str], filename: str | None) -> dict[str, list[str]]:
    if filename:
        return {filename: sorted(names)}
    for name in names:
        if os.path.isabs(name) or ".." in PurePath(name).parts:
            raise ValueError(
                f"{caller}: the file of variable {name!r} would lie outside the folder"
            )
    return {name: [name] for name in names}
