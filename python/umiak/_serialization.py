"""`save` and `load`, in the layouts that docs/checkpoints.md describes."""

import os
import pickle
import struct
import warnings
from contextlib import suppress
from io import BytesIO
from types import BuiltinFunctionType, FunctionType
from typing import IO, Any, TypeAlias

import numpy as np

import umiak
from umiak import _unpickler, _whole_file
from umiak._core import CPUPlace, LoDTensor, Tensor, ops
from umiak._program import Program, in_dynamic_mode

Path: TypeAlias = str | os.PathLike[str]

_NAME_TABLE = "StructuredToParameterName@@"
_SLICE_TABLE = "UnpackBigParamInfor@@"
# Protocols 2 and 3 cannot hold 4 GiB in one piece. Paddle cuts arrays at this size.
_SLICE_BYTES = 2**30 - 1


def save(
    obj: Any,
    path: Path | BytesIO,
    protocol: int = 4,
    *,
    use_binary_format: bool = False,
    pickle_protocol: int | None = None,
    safetensors: bool = False,
) -> None:
    """Writes a state dict, a tensor, or containers of tensors and plain data: whole or not at all.

    `pickle_protocol` is an older name for `protocol`.
    """
    if use_binary_format or safetensors:
        raise NotImplementedError("save: umiak writes neither use_binary_format nor safetensors")
    protocol = checked_protocol("save", protocol if pickle_protocol is None else pickle_protocol)
    write = writer(obj, protocol)
    if isinstance(path, BytesIO):
        draft = BytesIO()
        write(draft)
        path.write(draft.getbuffer())
    else:
        _whole_file.replace(file_name("save", path), write)


def load(path: Path | BytesIO, *, return_numpy: bool = False, keep_name_table: bool = False) -> Any:
    """Returns what `save` wrote, with Tensors, or in static mode LoDTensors. It runs no code."""
    root = read("load", path)

    def tensor(array: np.ndarray, name: str | None = None) -> Any:
        return writable(array) if return_numpy else _as_tensor(array, name)

    def convert(part: Any) -> Any:
        if _is_pair(part) and has_pairs:
            return tensor(part[1], part[0])
        if isinstance(part, np.ndarray):
            return writable(part) if has_pairs or has_table else tensor(part)
        return part

    has_table = isinstance(root, dict) and isinstance(root.get(_NAME_TABLE), dict)
    has_pairs = not has_table and _holds(root, _is_pair)
    if has_table:
        for key, name in (root[_NAME_TABLE] if keep_name_table else root.pop(_NAME_TABLE)).items():
            if isinstance(root.get(key), np.ndarray):
                root[key] = tensor(root[key], name)
    return _unpickler.rebuild(root, convert)


def file_name(caller: str, path: object) -> str:
    """Returns a path as text, having checked that it can name a file."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"{caller}: needs a path, got {type(path).__name__}")
    name = os.fsdecode(path)
    if not os.path.basename(name):
        raise ValueError(f"{caller}: the path must end in a file's name, got {name!r}")
    return name


def state_files(prefix: str) -> list[str]:
    """Returns the optimizer's file and the weights', which is last because it commits a save."""
    return [f"{prefix}.pdopt", f"{prefix}.pdparams"]


# Writing


def checked_protocol(caller: str, protocol: int) -> int:
    """Returns a pickle protocol that Paddle writes."""
    if not isinstance(protocol, int) or not 2 <= protocol <= 4:
        raise ValueError(f"{caller}: protocol must be 2, 3 or 4, got {protocol!r}")
    return protocol


def writer(obj: Any, protocol: int = 4) -> _whole_file.Writer:
    """Returns a function that writes the object to a stream, in the layout that suits it."""
    if _is_state_dict(obj):
        obj = sliced(_with_name_table(obj), protocol)
    return lambda stream: dump(obj, protocol, stream)


def values_of(tensor: Tensor | LoDTensor) -> np.ndarray:
    """Returns a tensor's values; for a program's variable, those in the global scope."""
    if isinstance(tensor, Tensor) and tensor._is_symbol():
        cell = umiak.static.global_scope().find_var(tensor.name) if tensor.persistable else None
        if cell is None:
            raise ValueError(
                f"save: the scope has no variable {tensor.name!r}; run the startup program first"
            )
        tensor = cell.get_tensor()
    return np.asarray(tensor)


def sliced(state: dict[Any, Any], protocol: int) -> dict[Any, Any]:
    """Returns a state dict whose arrays are each small enough for the protocol."""
    result, table = dict(state), {}
    for key, array in state.items():
        if protocol < 4 and isinstance(array, np.ndarray) and array.nbytes > _SLICE_BYTES:
            flat, size = result.pop(key).ravel(), _SLICE_BYTES // array.itemsize
            starts = range(0, flat.size, size)
            slices = {f"{key}@@.{i}": flat[at : at + size] for i, at in enumerate(starts)}
            result.update(slices)
            table[key] = {"OriginShape": array.shape, "slices": list(slices)}
    return {**result, _SLICE_TABLE: table} if table else result


def dump(obj: Any, protocol: int, stream: IO[bytes]) -> None:
    """Pickles an object, with each Tensor as the pair of its name and its values."""
    _Pickler(stream, protocol).dump(obj)


class _Pickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Tensor):
            return tuple, ((obj.name, values_of(obj)),)
        if isinstance(obj, LoDTensor):
            return values_of(obj).__reduce__()
        if isinstance(obj, umiak.nn.Layer):
            raise ValueError("save: cannot save a Layer; save its state_dict()")
        if isinstance(obj, Program):
            raise NotImplementedError("save: umiak cannot save a Program; see static.save")
        if isinstance(obj, np.dtype) and obj.kind not in "biufcSU":
            warnings.warn(f"save: load will refuse this file for its {obj!r}", stacklevel=2)
        elif isinstance(obj, type | FunctionType | BuiltinFunctionType):
            module, name = obj.__module__ or "builtins", obj.__qualname__
            if _unpickler.stand_in(module, name) is None:
                message = f"save: load will refuse this file for its {module}.{name}"
                warnings.warn(message, stacklevel=2)
        return NotImplemented


def _is_tensor(value: object) -> bool:
    return isinstance(value, Tensor | LoDTensor)


def _is_state_dict(obj: object) -> bool:
    return isinstance(obj, dict) and all(
        not _holds(value, _is_tensor) if isinstance(value, dict) else _is_tensor(value)
        for value in obj.values()
    )


def _with_name_table(state: dict[Any, Any]) -> dict[Any, Any]:
    arrays = {key: values_of(v) if _is_tensor(v) else v for key, v in state.items()}
    if not any(isinstance(value, LoDTensor) for value in state.values()):
        arrays[_NAME_TABLE] = {key: v.name for key, v in state.items() if isinstance(v, Tensor)}
    return arrays


def _holds(root: object, test: Any) -> bool:
    """Returns whether any part of nested containers passes the test."""
    pending, seen = [root], set()
    while pending:
        part = pending.pop()
        if test(part):
            return True
        if isinstance(part, dict | list | tuple) and id(part) not in seen:
            seen.add(id(part))
            pending += part.values() if isinstance(part, dict) else part
    return False


# Reading


def read(caller: str, source: Path | BytesIO) -> Any:
    """Returns a file's object with its tensors as they are stored, and sliced arrays rejoined."""
    if isinstance(source, BytesIO):
        return _read(f"{caller}: the buffer", source)
    name = file_name(caller, source)
    if not os.path.isfile(name):
        problem = "is not a file" if os.path.exists(name) else "does not exist"
        raise ValueError(f"{caller}: {name} {problem}")
    with open(name, "rb") as stream:
        return _read(f"{caller}: {name}", stream)


def _read(subject: str, stream: IO[bytes]) -> Any:
    first = stream.read(1)
    if not first:
        raise ValueError(f"{subject} is empty")
    if first != pickle.PROTO:
        start = first + stream.read(23)
        raise ValueError(f"{subject} is not a pickled checkpoint: it starts with {start!r}")
    stream.seek(-1, os.SEEK_CUR)
    try:
        root = _unpickler.read(stream)
        if isinstance(root, dict):
            for key, entry in root.pop(_SLICE_TABLE, {}).items():
                slices = [root.pop(name) for name in entry["slices"]]
                root[key] = np.concatenate(slices).reshape(entry["OriginShape"])
    except (EOFError, struct.error):
        raise ValueError(f"{subject} cannot be loaded: it is truncated") from None
    except Exception as error:  # Damaged bytes can make an unpickler raise anything.
        raise ValueError(f"{subject} cannot be loaded: {str(error) or repr(error)}") from error
    return root


def writable(array: np.ndarray) -> np.ndarray:
    """Returns the array, or a copy if it is read-only."""
    return array if array.flags.writeable else array.copy(order="K")


def _is_pair(part: object) -> bool:
    return isinstance(part, tuple) and tuple(map(type, part)) == (str, np.ndarray)


def _as_tensor(array: np.ndarray, name: str | None) -> Any:
    with suppress(TypeError):  # An array of a dtype that tensors lack stays an array.
        if not in_dynamic_mode():
            dense = LoDTensor()
            dense.set(array, CPUPlace())
            return dense
        tensor = ops.to_tensor(array)
        if name is not None:
            tensor.name = name
        return tensor
    return writable(array)
