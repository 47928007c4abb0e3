"""The files of an exported model: a program, and beside it the parameters."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from umiak import _core, _whole_file
from umiak.static import _streams

PathLike: TypeAlias = str | os.PathLike[str]


def checked_prefix(caller: str, path: PathLike) -> str:
    """Returns a path to which the files' suffixes can be added."""
    prefix = os.fspath(path)
    if not os.path.basename(prefix):
        raise ValueError(f"{caller}: the path must end in a prefix for the files, got {prefix!r}")
    return prefix


def write_model(prefix: str, suffix: str, program: bytes, parameters: Iterable[bytes]) -> None:
    """Replaces the model at `prefix` as one change. `suffix` is ".json" or ".pdmodel"."""
    # An older program in the other form would be read with the new parameters. It is emptied as
    # part of the change, so that no reader can take it for a model, and then removed.
    stale = prefix + (".pdmodel" if suffix == ".json" else ".json")
    files: dict[str, _whole_file.Writer] = {}
    if os.path.exists(stale):
        files[stale] = lambda stream: None
    files[f"{prefix}.pdiparams"] = lambda stream: stream.writelines(parameters)
    files[prefix + suffix] = lambda stream: stream.writelines([program])
    if suffix == ".json":
        _whole_file.replace_together(files)
    else:
        names = {os.path.basename(path): write for path, write in files.items()}
        _streams.write_files(os.path.dirname(prefix), names)
    if stale in files:
        os.remove(stale)


def read_program(file: str) -> tuple[bytes, str]:
    """Returns a program's bytes, and the suffix for their form."""
    if file.endswith(".json"):
        source = Path(_whole_file.current([file])[0]).read_bytes()
    else:
        source = _streams.read_file(*os.path.split(file))
    is_json = source.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b'{"')
    return source, ".json" if is_json else ".pdmodel"


def locate(
    path: PathLike, model_filename: str | None = None, params_filename: str | None = None
) -> tuple[str, str]:
    """Returns the files of the model at a prefix or in a folder, where they may be given names."""
    where = os.fspath(path)
    if not (model_filename or params_filename):
        files: tuple[str, str] = _core.find_model(where)
        return files
    folder = where if os.path.isdir(where) else os.path.dirname(where)
    program, parameters = _core.find_model(
        os.path.join(folder, model_filename) if model_filename else where
    )
    if params_filename:
        named = os.path.join(folder, params_filename)
        return program, named if os.path.exists(named) else f"{named}.pdiparams"
    # Under any name of its own, fluid's program has a file for each parameter.
    return program, parameters if os.path.exists(parameters) else ""
