"""`save` and `load`, in the layouts that docs/checkpoints.md describes."""

import gc
import os
import pickle
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from io import BytesIO
from operator import methodcaller
from typing import IO, Any, TypeAlias

import numpy as np

from umiak import _core
from umiak._core import CPUPlace, DataType, LoDTensor, Tensor, ops
from umiak._files import whole_file
from umiak._graph.mode import in_dynamic_mode
from umiak._pickles import records, unpickler
from umiak._pickles.pickler import dump, require_loadable, values_of
from umiak._pickles.safetensors_files import deserialized, serialized
from umiak._pickles.stand_ins import array_around

Path: TypeAlias = str | os.PathLike[str]

_NAME_TABLE = "StructuredToParameterName@@"
_SLICE_TABLE = "UnpackBigParamInfor@@"
# Protocols 2 and 3 cannot hold 4 GiB in one piece. Paddle cuts arrays at this size.
_SLICE_BYTES = 2**30 - 1
_DTYPES = {
    np.dtype(_core.dtype_name(x).replace("bfloat16", "uint16")): x
    for x in DataType.__members__.values()
}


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

    It refuses what `load` could not read. `pickle_protocol` is an older name for `protocol`.
    With `safetensors`, it writes a dict of tensors in that format.
    """
    if use_binary_format:
        raise NotImplementedError("save: umiak does not implement use_binary_format")
    protocol = checked_protocol("save", protocol if pickle_protocol is None else pickle_protocol)
    write = methodcaller("write", serialized(obj)) if safetensors else writer("save", obj, protocol)
    if isinstance(path, BytesIO):
        draft = BytesIO()
        write(draft)
        path.write(draft.getbuffer())
    else:
        whole_file.replace(file_name("save", path), write)


def load(
    path: Path | BytesIO,
    *,
    return_numpy: bool = False,
    keep_name_table: bool = False,
    safetensors: bool = False,
) -> Any:
    """Returns what `save` wrote, with Tensors, or in static mode LoDTensors. It runs no code."""

    def read(subject: str, stream: IO[bytes]) -> Any:
        if not safetensors:
            return _load(subject, stream, return_numpy, keep_name_table)
        arrays, tensor = deserialized(subject, stream.read()), _tensor_maker()
        return arrays if return_numpy else {x: tensor(arrays.pop(x), None) for x in list(arrays)}

    if isinstance(path, BytesIO):
        return read("load: the buffer", path)
    name = file_name("load", path)
    with _opened("load", name) as (stream,):
        return read(f"load: {name}", stream)


def file_name(caller: str, path: object) -> str:
    """Returns a path as text, having checked that it can name a file."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"{caller}: needs a path, got {type(path).__name__}")
    name = os.fsdecode(path)
    if not os.path.basename(name):
        raise ValueError(f"{caller}: the path must end in a file's name, got {name!r}")
    return name


# A model's weights and its optimizer's state


def save_states(
    prefix: str, weights: whole_file.Writer, optimizer: whole_file.Writer | None
) -> None:
    """Replaces `prefix`.pdparams and .pdopt as one change. Without state, an old .pdopt goes."""
    folder, stem = os.path.split(prefix)
    files = {} if optimizer is None else {f"{stem}.pdopt": optimizer}
    files[f"{stem}.pdparams"] = weights
    whole_file.replace_together(folder, files, lambda saved: [f"{stem}.pdopt"])


def load_states(
    caller: str, prefix: str, with_optimizer: bool = True, keep_name_table: bool = False
) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """Returns the arrays of `prefix`.pdparams, and of .pdopt if there is one, from one save."""

    def state(name: str, stream: IO[bytes], keep_name_table: bool) -> dict[str, Any]:
        found = _load(f"{caller}: {name}", stream, True, keep_name_table)
        if not isinstance(found, dict):
            raise ValueError(f"{caller}: {name} holds a {type(found).__name__}, not a state dict")
        return found

    weights, optimizer = f"{prefix}.pdparams", f"{prefix}.pdopt"
    with _opened(caller, weights, [optimizer] if with_optimizer else []) as (first, *others):
        second = others[0] if others else None
        return state(weights, first, keep_name_table), second and state(optimizer, second, False)


# Writing


def checked_protocol(caller: str, protocol: int) -> int:
    """Returns a pickle protocol that Paddle writes."""
    if not isinstance(protocol, int) or not 2 <= protocol <= 4:
        raise ValueError(f"{caller}: protocol must be 2, 3 or 4, got {protocol!r}")
    return protocol


def writer(caller: str, obj: Any, protocol: int = 4) -> whole_file.Writer:
    """Returns a function that writes the object to a stream, in the layout that suits it."""
    if isinstance(obj, dict) and _SLICE_TABLE in obj:
        raise ValueError(f"{caller}: the key {_SLICE_TABLE!r} is the file format's own")
    if not _is_state_dict(obj):
        if isinstance(obj, dict) and _NAME_TABLE in obj:
            obj = obj.copy()
            del obj[_NAME_TABLE]  # `load` would take it to mean that there are no other tensors.
        require_loadable(caller, obj, protocol)
        return partial(dump, obj, protocol)
    state = _with_name_table(obj)
    require_loadable(caller, state, protocol)
    return partial(dump, sliced(state, protocol), protocol, as_pairs=False)


def sliced(state: dict[Any, Any], protocol: int) -> dict[Any, Any]:
    """Returns a state dict whose arrays are each small enough for the protocol."""
    result, table = state.copy(), {}
    for key, array in state.items():
        if protocol < 4 and isinstance(array, np.ndarray) and array.nbytes > _SLICE_BYTES:
            flat, size = result.pop(key).ravel(), _SLICE_BYTES // array.itemsize
            starts = range(0, flat.size, size)
            slices = {f"{key}@@.{i}": flat[at : at + size] for i, at in enumerate(starts)}
            dict.update(result, slices)
            table[key] = {"OriginShape": array.shape, "slices": list(slices)}
    if table:
        result[_SLICE_TABLE] = table
    return result


def _is_tensor(value: object) -> bool:
    return isinstance(value, Tensor | LoDTensor)


def _is_state_dict(obj: object) -> bool:
    """Paddle does not see a tensor in a nested deque, say, and can read it only in this layout."""
    return isinstance(obj, dict) and all(
        not unpickler.holds(list(value.values()), _is_tensor, everywhere=False)
        if isinstance(value, dict)
        else _is_tensor(value)
        for value in obj.values()
    )


def _with_name_table(state: dict[Any, Any]) -> dict[Any, Any]:
    arrays = state.copy() if type(state) in (Counter, defaultdict) else {}
    for key, value in state.items():
        arrays[key] = values_of(value) if _is_tensor(value) else value
    if not any(isinstance(value, LoDTensor) for value in state.values()):
        arrays[_NAME_TABLE] = {key: v.name for key, v in state.items() if isinstance(v, Tensor)}
    return arrays


# Reading


@contextmanager
def _opened(caller: str, name: str, optional: Sequence[str] = ()) -> Iterator[list[Any]]:
    with whole_file.opened_together([name, *optional]) as streams:
        if streams[0] is None:
            problem = "is not a file" if os.path.exists(name) else "does not exist"
            raise ValueError(f"{caller}: {name} {problem}")
        yield streams


@contextmanager
def _without_collection() -> Iterator[None]:
    """Loading makes no garbage, and looking for some would take a third of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collection()
@records.restoring()
def _load(subject: str, stream: IO[bytes], return_numpy: bool, keep_name_table: bool) -> Any:
    first = stream.read(1)
    if not first:
        raise ValueError(f"{subject} is empty")
    if first != pickle.PROTO:
        start = first + stream.read(23)
        if start[8:10] == b'{"':
            raise ValueError(f"{subject} is not a pickled checkpoint: pass safetensors=True")
        raise ValueError(f"{subject} is not a pickled checkpoint: it starts with {start!r}")
    stream.seek(-1, os.SEEK_CUR)
    tensor = unpickler.as_array if return_numpy else _tensor_maker()
    try:
        root = unpickler.read(stream, tensor)
        if isinstance(root, dict):
            _join_slices(root, root.pop(_SLICE_TABLE, {}))
    except Exception as error:  # Damaged bytes can make a stand-in raise anything.
        raise ValueError(f"{subject} cannot be loaded: {str(error) or repr(error)}") from error
    try:
        return _with_tensors(root, tensor, keep_name_table)
    except RecursionError:
        raise ValueError(f"{subject} cannot be loaded: it is nested too deeply") from None


def _join_slices(root: dict[Any, Any], table: Mapping[Any, Any]) -> None:
    for key, entry in table.items():
        slices = [root.pop(name) for name in entry["slices"]]
        dtype = slices[0].dtype
        if any(type(x) is not np.ndarray or (x.ndim, x.dtype) != (1, dtype) for x in slices):
            raise ValueError(f"the slices of {key!r} do not match")
        root[key] = array_around(_core.join_arrays(slices), dtype, tuple(entry["OriginShape"]))


def _with_tensors(root: Any, tensor: Callable[[np.ndarray, Any], Any], keep_table: bool) -> Any:
    """Makes tensors of the arrays in the name table, or else of pairs, or else of all arrays."""
    if isinstance(root, dict) and isinstance(root.get(_NAME_TABLE), dict):
        for key, name in list((root[_NAME_TABLE] if keep_table else root.pop(_NAME_TABLE)).items()):
            if isinstance(root.get(key), np.ndarray):
                root[key] = tensor(root[key], name)
        return root
    if unpickler.holds(root, _is_pair):
        return unpickler.rebuild(root, lambda x: tensor(x[1], x[0]) if _is_pair(x) else x, True)
    if tensor is unpickler.as_array:
        return root
    return unpickler.rebuild(
        root, lambda x: tensor(np.asarray(x), None) if _is_plain_array(x) else x, False
    )


def _is_pair(part: Any) -> bool:
    return (
        type(part) is tuple
        and len(part) == 2
        and type(part[0]) is str
        and type(part[1]) is np.ndarray
    )


def _is_plain_array(part: Any) -> bool:
    return type(part) is np.ndarray or type(part) is np.matrix


def _tensor_maker() -> Callable[[np.ndarray, Any], Any]:
    is_eager = in_dynamic_mode()
    stays_on_cpu = not is_eager or ops.get_device() == "cpu"

    def make(array: np.ndarray, name: Any) -> Any:
        tensor = None
        if stays_on_cpu and array.base is not None and array.flags.c_contiguous:
            dtype = _DTYPES.get(array.dtype)
            tensor = None if dtype is None else _core.adopt_array(array, dtype)
        with suppress(TypeError):  # An array of a dtype that tensors lack stays an array.
            if is_eager:
                tensor = ops.to_tensor(array) if tensor is None else tensor
                if isinstance(name, str):
                    tensor.name = name
                return tensor
            if tensor is not None:
                return _core.as_lod_tensor(tensor)
            dense = LoDTensor()
            dense.set(array, CPUPlace())
            return dense
        return array

    return make
