"""Variables in files of Paddle's binary tensors: one for each, or all in one, sorted by name."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import Any, BinaryIO, TypeAlias

from umiak import _core, _whole_file
from umiak._core import Scope, Tensor
from umiak._program import Program, default_main_program
from umiak.static._checkpoint import require_fit
from umiak.static._executor import Executor, global_scope

Folder: TypeAlias = str | os.PathLike[str]
Predicate: TypeAlias = Callable[[Tensor], bool] | None

# Its staged file makes a folder's other staged files count, whichever of them a reader wants.
_COMMIT = ".umiak-commit"


def save_vars(
    executor: Executor,
    dirname: Folder,
    main_program: Program | None = None,
    vars: Iterable[Tensor] | None = None,
    predicate: Predicate = None,
    filename: str | None = None,
) -> None:
    """Writes `vars`, or the program's variables that pass `predicate`, as one change."""
    names = _chosen("save_vars", main_program, vars, predicate)
    write_files(dirname, writers("save_vars", names, filename))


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
    restore("load_vars", dirname, variables, filename, global_scope(), executor.place)


def writers(
    caller: str, names: Iterable[str], filename: str | None
) -> dict[str, _whole_file.Writer]:
    """Returns what writes each file, from the global scope."""

    def write(names: Sequence[str], stream: BinaryIO) -> None:
        for name in names:
            stream.write(_core.tensor_stream(caller, global_scope(), name))

    return {file: partial(write, held) for file, held in _layout(caller, names, filename).items()}


def write_files(folder: Folder, files: Mapping[str, _whole_file.Writer]) -> None:
    """Replaces files of a folder as one change."""
    commit = os.path.join(folder, _COMMIT)
    paths = {os.path.join(folder, file): write for file, write in files.items()}
    _whole_file.replace_together({**paths, commit: lambda stream: None})
    os.remove(commit)


def read_file(folder: Folder, file: str) -> bytes:
    """Returns what `write_files` last wrote to a file."""
    paths = [os.path.join(folder, name) for name in (file, _COMMIT)]
    return Path(_whole_file.current(paths)[0]).read_bytes()


def read_tensors(caller: str, folder: Folder, file: str, are_sparse: Sequence[bool]) -> list[Any]:
    """Returns a file's LoDTensors and SelectedRows, of which it must have just those."""
    subject = f"{caller}: {os.path.join(folder, file)}"
    found: Any = _core.read_tensor_streams(
        subject, read_file(folder, file), list(map(int, are_sparse))
    )
    if len(found) != len(are_sparse):
        raise ValueError(f"{subject} holds {len(found)} tensors, not {len(are_sparse)}")
    return list(found)


def restore(
    caller: str,
    folder: Folder,
    variables: Mapping[str, Tensor],
    filename: str | None,
    scope: Scope,
    place: Any,
) -> None:
    """Reads and checks every variable, and then puts them in the scope."""
    values: dict[str, Any] = {}
    for file, names in _layout(caller, variables, filename).items():
        are_sparse = [_core.variable_kind(variables[name]) == "rows" for name in names]
        found = read_tensors(caller, folder, file, are_sparse)
        for name, is_sparse, value in zip(names, are_sparse, found, strict=True):
            tensor = value.get_tensor() if is_sparse else value
            # A table's height is whatever it has grown to.
            rows = variables[name].shape[:1] if is_sparse else tensor.shape()[:1]
            subject = f"{caller}: {os.path.join(folder, file)}"
            require_fit(subject, variables[name], tensor._dtype(), [*rows, *tensor.shape()[1:]])
            values[name] = value
    for name, value in values.items():
        _core.set_cell(scope, name, value, place)


def _chosen(
    caller: str, program: Program | None, given: Iterable[Tensor] | None, predicate: Predicate
) -> dict[str, Tensor]:
    if given is None:
        program = default_main_program() if program is None else program
        if not isinstance(program, Program):
            raise TypeError(f"{caller}: needs a Program, got {type(program).__name__}")
        given = filter(predicate or (lambda variable: True), program.list_vars())
    return {variable.name: variable for variable in given}


def _layout(caller: str, names: Iterable[str], filename: str | None) -> dict[str, list[str]]:
    if filename:
        return {filename: sorted(names)}
    for name in names:
        if os.path.isabs(name) or ".." in PurePath(name).parts:
            raise ValueError(
                f"{caller}: the file of variable {name!r} would lie outside the folder"
            )
    return {name: [name] for name in names}
