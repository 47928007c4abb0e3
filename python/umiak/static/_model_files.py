"""The files of an exported model: for each method a program, and beside it the parameters.

The method `decode` of the model "m" lies where a model named "m.decode" would. To tell the two
apart, umiak begins each program that it exports with a note, which Paddle passes over: in JSON an
entry, and in a ProgramDesc a field.
"""

import json
import os
import pickle
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from umiak import _core
from umiak._core import Tensor
from umiak._files import whole_file
from umiak._files.whole_file import Saved
from umiak._runtime.flags import saves_pir
from umiak.nn._growing_table import GrowingTable
from umiak.static._model_tables import LIST_SUFFIX, Lists, Table, TableOptions, write_tables

PathLike: TypeAlias = str | os.PathLike[str]
# What `_core.write_pir` returns.
Export: TypeAlias = tuple[bytes, dict[str, Tensor], list[int]]

FORWARD = "forward"
# The tag of field 15, which `formats/description.cpp` looks for. The length follows in three bytes.
_NOTE_TAG = b"z"
_NOTE = re.compile(rb'(?s:z...)?\{"umiak":(\{[^{}]*\}),')
_LONGEST_NOTE = 1 << 16
_SUFFIXES = (".json", ".pdmodel", ".pdiparams", ".pdiparams.info", LIST_SUFFIX)


@dataclass
class Method:
    """What there is to write for one program of a model."""

    source: bytes
    parameters: Iterable[bytes]
    # Whether umiak made the program, which then holds its inputs' fixed sizes as plain numbers.
    has_baked_sizes: bool = True
    # False for one that was read without a note, and may be a neighbouring model after all.
    is_certain: bool = True
    # Paddle 2's notes on the parameters.
    info: bytes | None = None
    tables: Sequence[Table] = ()


@dataclass
class Loaded:
    """One program of a model as it was read, with its parameters by name."""

    handle: _core.ProgramHandle
    feeds: list[str]
    fetches: list[str]
    values: dict[str, Tensor]
    source: bytes
    info: bytes | None
    tables: list[_core.ServedTable]


def checked_prefix(caller: str, path: PathLike) -> str:
    """Returns a path to which the files' suffixes can be added."""
    prefix = os.fspath(path)
    if not os.path.basename(prefix):
        raise ValueError(f"{caller}: the path must end in a prefix for the files, got {prefix!r}")
    return prefix


def is_json(source: bytes) -> bool:
    """Returns whether a program has Paddle 3's form."""
    return re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"', source) is not None


def note_in(source: bytes) -> dict[str, Any]:
    """Returns umiak's note at the start of a program, which is empty if it has none."""
    try:
        return dict(json.loads(match[1])) if (match := _NOTE.match(source)) else {}
    except (ValueError, RecursionError):
        return {}


def same_values(first: Tensor, second: Tensor) -> bool:
    """Returns whether two stored values are alike, bit for bit."""
    if (first.dtype, first.shape) != (second.dtype, second.shape):
        return False
    return np.asarray(first).tobytes() == np.asarray(second).tobytes()


# Writing


def write_exports(
    caller: str, prefix: str, exports: Mapping[str, Export], options: TableOptions | None = None
) -> None:
    """Writes a model's methods in the form that FLAGS_enable_pir_api asks for."""
    methods = {
        name: Method(
            source,
            map(_core.stream_of_tensor, values.values()),
            tables=list(map(GrowingTable.with_serial, serials)),
        )
        for name, (source, values, serials) in exports.items()
    }
    if not saves_pir():
        # Paddle looks for the parameters of all methods in the notes of one.
        info = {
            op["A"][3]: {"stop_gradient": bool(op["OA"][1]), "trainable": bool(op["OA"][2])}
            for method in methods.values()
            for op in json.loads(method.source)["program"]["regions"][0]["blocks"][0]["ops"]
            if op["#"] == "p"
        }
        for name, method in methods.items():
            method.source = _with_note({}, _core.write_fluid(caller, method.source))
            method.info = pickle.dumps(info, protocol=2) if name == FORWARD else None
    write_model(caller, prefix, methods, options)


def write_model(
    caller: str, prefix: str, methods: Mapping[str, Method], options: TableOptions | None = None
) -> None:
    """Replaces the model at `prefix`, with all of its methods and tables, as one change."""
    write_tables(
        caller,
        prefix,
        {name: method.tables for name, method in methods.items()},
        options or TableOptions(),
        lambda: whole_file.read_together(partial(_table_lists, prefix=prefix)),
        partial(_replace_files, caller, prefix, methods),
    )


def _replace_files(caller: str, prefix: str, methods: Mapping[str, Method], lists: Lists) -> None:
    folder, stem = os.path.split(prefix)
    files: dict[str, whole_file.Writer] = {}

    def add(name: str, pieces: Iterable[bytes]) -> None:
        files[name] = lambda stream: stream.writelines(pieces)

    for name, method in methods.items():
        start = _prefix_of(stem, name)
        add(f"{start}.pdiparams", method.parameters)
        if method.info is not None:
            add(f"{start}.pdiparams.info", [method.info])
        if stamps := lists.get(name):
            add(start + LIST_SUFFIX, [f"{stamp}\n".encode() for stamp in stamps])
        suffix = ".json" if is_json(method.source) else ".pdmodel"
        add(start + suffix, [_noted(name, method, [x for x in methods if x != FORWARD])])

    def stale(saved: Saved) -> list[str]:
        _require_own(caller, saved, prefix, methods)
        old = [name for name in _siblings(saved, prefix) if _role(saved, prefix, name) == name]
        paths = [
            _prefix_of(prefix, x) + end for x in {FORWARD, *methods, *old} for end in _SUFFIXES
        ]
        return [
            os.path.basename(path)
            for path in paths
            if not path.endswith(".json") or _core.is_json_program(path, saved.handle)
        ]

    whole_file.replace_together(folder, files, stale)


def _noted(name: str, method: Method, others: list[str]) -> bytes:
    if not method.is_certain or not (is_json(method.source) or _NOTE.match(method.source)):
        return method.source
    # `formats/saved_model.cpp` looks for the first key, in these very bytes.
    note: dict[str, Any] = {"baked_sizes": method.has_baked_sizes, "method": name}
    if name == FORWARD:
        note["methods"] = others
    return _with_note(note, method.source)


def _with_note(note: dict[str, Any], source: bytes) -> bytes:
    text = b'{"umiak":' + json.dumps(note, separators=(",", ":")).encode() + b","
    old = _NOTE.match(source)
    if is_json(source):
        return text + source[old.end() if old else source.index(b"{") + 1 :]
    length = bytes([len(text) & 127 | 128, len(text) >> 7 & 127 | 128, len(text) >> 14])
    return _NOTE_TAG + length + text + source[old.end() if old else 0 :]


def _require_own(caller: str, saved: Saved, prefix: str, methods: Collection[str]) -> None:
    """Raises if a file that is to be written is a part of another model."""
    owner, dot, name = prefix.rpartition(".")
    if dot and name != FORWARD and name.isidentifier() and _role(saved, owner, name) == name:
        raise ValueError(
            f"{caller}: {prefix} is the method {name!r} of the model {owner}; "
            "save under another name, or delete its files"
        )
    is_new = FORWARD in methods and _note_at(saved, prefix) is None
    for name in set(methods) & set(_siblings(saved, prefix)):
        if _role(saved, prefix, name) != name and (is_new or not _is_method(saved, prefix, name)):
            raise ValueError(
                f"{caller}: the method {name!r} would overwrite the model {prefix}.{name}; "
                "save under another name, or delete its files"
            )


# Which files belong together


def _prefix_of(prefix: str, method: str) -> str:
    return prefix if method == FORWARD else f"{prefix}.{method}"


def _note_at(saved: Saved, prefix: str) -> dict[str, Any] | None:
    """Returns None if there is no program."""
    program = _core.program_at(prefix, saved.handle)
    return None if program is None else note_in(saved.read(*os.path.split(program), _LONGEST_NOTE))


def _role(saved: Saved, prefix: str, name: str) -> Any:
    """Returns the method that `prefix`.`name` says it is, if it says."""
    return (_note_at(saved, f"{prefix}.{name}") or {}).get("method")


def _siblings(saved: Saved, prefix: str) -> list[str]:
    """Returns each NAME for which there is a model's file `prefix`.NAME.pdiparams."""
    folder, stem = os.path.split(prefix)
    pattern = re.compile(re.escape(stem) + r"\.(\w+)\.pdiparams")
    names = [match[1] for name in saved.names(folder) if (match := pattern.fullmatch(name))]
    return [
        name
        for name in names
        if name.isidentifier()
        and name != FORWARD
        and _core.program_at(f"{prefix}.{name}", saved.handle) is not None
    ]


def _table_lists(saved: Saved, prefix: str) -> Lists:
    """Returns the stamps of the tables that each method of the model at `prefix` reads."""
    names = [FORWARD, *(x for x in _siblings(saved, prefix) if _role(saved, prefix, x) == x)]
    paths = {name: _prefix_of(prefix, name) + LIST_SUFFIX for name in names}
    return {
        name: saved.read(*os.path.split(path)).decode(errors="replace").split()
        for name, path in paths.items()
        if saved.has(path)
    }


def _is_method(saved: Saved, prefix: str, name: str) -> bool:
    """Returns whether a sibling is a method of the model at `prefix`."""
    main, role = _note_at(saved, prefix), _role(saved, prefix, name)
    if main:
        listed = main.get("methods")
        return role in (name, None) and isinstance(listed, list) and name in listed
    if main is None:
        roles = {other: _role(saved, prefix, other) for other in _siblings(saved, prefix)}
        return role == name or (role is None and all(x != y for x, y in roles.items()))
    if role is not None:
        return False
    # Paddle wrote both, or umiak 0.1, which numbered each method's constants anew. The methods of
    # one layer agree on its weights.
    first, second = (_read(saved, *_find(saved, x)).values for x in (prefix, f"{prefix}.{name}"))
    shared = [x for x in first.keys() & second.keys() if not re.fullmatch(r"constant(_\d+)?", x)]
    return all(same_values(first[x], second[x]) for x in shared)


# Reading


def read_model(path: PathLike, model_filename: str | None, params_filename: str | None) -> Loaded:
    """Returns the model at a prefix or in a folder, where its files may be given names."""
    names = os.fspath(path), model_filename, params_filename
    return whole_file.read_together(lambda saved: _read(saved, *_locate(saved, *names)))


def read_methods(
    path: PathLike, model_filename: str | None, params_filename: str | None
) -> dict[str, Loaded]:
    """Returns the same with its further methods, by name."""
    if model_filename or params_filename:
        return {FORWARD: read_model(path, model_filename, params_filename)}
    prefix = os.fspath(path)

    def read(saved: Saved) -> dict[str, Loaded]:
        names = [name for name in _siblings(saved, prefix) if _is_method(saved, prefix, name)]
        if not names or _note_at(saved, prefix) is not None or os.path.exists(prefix):
            # A folder or a program's file is a model of its own, whatever lies beside it.
            names = [FORWARD, *(names if _note_at(saved, prefix) is not None else [])]
        return {name: _read(saved, *_find(saved, _prefix_of(prefix, name))) for name in names}

    return whole_file.read_together(read)


def _read(saved: Saved, program: str, parameters: str) -> Loaded:
    handle, feeds, fetches, values, tables = _core.load_model(program, parameters, saved.handle)
    source, notes = saved.read(*os.path.split(program)), f"{parameters}.info"
    has_info = parameters and not is_json(source) and saved.has(notes)
    info = saved.read(*os.path.split(notes)) if has_info else None
    return Loaded(handle, feeds, fetches, values, source, info, tables)


def _find(saved: Saved, path: str) -> tuple[str, str]:
    files: tuple[str, str] = _core.find_model(path, saved.handle)
    return files


def _locate(
    saved: Saved, where: str, model_filename: str | None, params_filename: str | None
) -> tuple[str, str]:
    if not (model_filename or params_filename):
        return _find(saved, where)
    folder = where if os.path.isdir(where) else os.path.dirname(where)
    program, parameters = _find(
        saved, os.path.join(folder, model_filename) if model_filename else where
    )
    if params_filename:
        named = os.path.join(folder, params_filename)
        return program, named if saved.has(named) else f"{named}.pdiparams"
    # Under any name of its own, fluid's program has a file for each parameter.
    return program, parameters if saved.has(parameters) else ""
