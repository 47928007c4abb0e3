"""The two files of an exported model, as bytes."""

from pathlib import Path
from typing import Any

from umiak import _core
from umiak._files import whole_file
from umiak._graph.program import Program, require_fit
from umiak._graph.scope import global_scope
from umiak._pickles.serialization import file_name
from umiak.static._executor import Executor
from umiak.static._inference_model import Variables, ends_of
from umiak.static._model_files import Export, PathLike, is_json

__all__ = [
    "deserialize_persistables",
    "deserialize_program",
    "load_from_file",
    "normalize_program",
    "save_to_file",
    "serialize_persistables",
    "serialize_program",
]


def normalize_program(
    program: Program,
    feed_vars: Variables,
    fetch_vars: Variables,
    *,
    skip_prune_program: bool = False,
) -> Program:
    """Returns a copy for testing, with only what the fetches need."""
    twin, _, fetches = ends_of("normalize_program", program, feed_vars, fetch_vars)
    return twin if skip_prune_program else twin._prune(fetches)


def _export(caller: str, program: Program | None, *ends: Variables) -> Export:
    twin, feeds, fetches = ends_of(caller, program, *ends)
    export: Export = _core.write_pir(caller, twin._handle, feeds, fetches, global_scope())
    if export[2]:
        raise NotImplementedError(f"{caller}: the program has tables; use save_inference_model")
    return export


def serialize_program(
    feed_vars: Variables, fetch_vars: Variables, *, program: Program | None = None
) -> bytes:
    """Returns the part of a program that leads from the feeds to the fetches, as JSON."""
    return _export("serialize_program", program, feed_vars, fetch_vars)[0]


def serialize_persistables(
    feed_vars: Variables,
    fetch_vars: Variables,
    executor: Executor,
    *,
    program: Program | None = None,
) -> bytes:
    """Returns the parameters that go with `serialize_program`."""
    values = _export("serialize_persistables", program, feed_vars, fetch_vars)[1]
    return b"".join(map(_core.stream_of_tensor, values.values()))


def deserialize_program(data: bytes) -> Program:
    """Returns the program of an exported model."""
    program = Program._around(_core.read_model("deserialize_program", data)[0])
    program._read_from_json = is_json(data)
    return program


def deserialize_persistables(program: Program, data: bytes, executor: Executor) -> None:
    """Puts the parameters of such a program in the global scope: all or none."""
    caller = "deserialize_persistables"
    variables = sorted((x for x in program.list_vars() if x.persistable), key=lambda x: x.name)
    values: list[Any] = _core.read_tensor_streams(caller, data)
    if len(values) != len(variables):
        raise ValueError(f"{caller}: got {len(values)} tensors for {len(variables)} variables")
    for variable, value in zip(variables, values, strict=True):
        require_fit(caller, variable, value._dtype(), value.shape())
    for variable, value in zip(variables, values, strict=True):
        _core.set_cell(global_scope(), variable.name, value, executor.place)


def save_to_file(path: PathLike, content: bytes) -> None:
    """Writes bytes to a file: whole or not at all."""
    if not isinstance(content, bytes):
        raise ValueError(f"save_to_file: needs bytes, got {type(content).__name__}")
    whole_file.replace(file_name("save_to_file", path), lambda stream: stream.writelines([content]))


def load_from_file(path: PathLike) -> bytes:
    """Returns a file's bytes."""
    return Path(path).read_bytes()
