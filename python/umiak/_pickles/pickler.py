"""Writes tensors and plain data as a pickle, and finds beforehand what could not be read back."""

import pickle
import pkgutil
from collections.abc import Iterator
from dataclasses import is_dataclass
from io import BytesIO
from typing import IO, Any

import numpy as np

from umiak._core import DataType, LoDTensor, Size, Tensor, dtype_name
from umiak._graph.program import Program
from umiak._graph.scope import global_scope
from umiak._pickles import records, unpickler
from umiak._pickles.stand_ins import NAMESPACES

_ARRAYS = (np.ndarray, np.memmap, np.matrix, np.recarray)


def values_of(tensor: Tensor | LoDTensor) -> np.ndarray:
    """Returns a tensor's values; for a program's variable, those in the global scope."""
    _require_dense(tensor)
    if isinstance(tensor, Tensor) and tensor._is_symbol():
        cell = global_scope().find_var(tensor.name) if tensor.persistable else None
        if cell is None:
            raise ValueError(
                f"save: the scope has no variable {tensor.name!r}; run the startup program first"
            )
        tensor = cell.get_tensor()
    return np.asarray(tensor)


def _require_dense(tensor: Tensor | LoDTensor) -> None:
    if isinstance(tensor, Tensor) and tensor.is_selected_rows():
        raise ValueError("save: the format has no room for SelectedRows' ids; save its to_dense()")


def dump(obj: Any, protocol: int, stream: IO[bytes], as_pairs: bool = True) -> None:
    """Pickles an object, with each Tensor as the pair of its name and its values, or else as a call
    of `to_tensor`."""
    # Every unpickler passes over the repetition. By it `formats/saved_files.cpp` knows that a file
    # is no leftover of umiak 0.1, whatever its name.
    stream.write(pickle.PROTO + bytes([protocol]))
    pickler = _Pickler(stream, protocol)
    pickler.as_pairs = as_pairs
    pickler.dump(obj)


def _to_tensor() -> None:
    """Is pickled as the function of that name in whichever library reads the file."""


class _Pickler(pickle.Pickler):
    as_pairs = True

    def values_of(self, tensor: Tensor | LoDTensor) -> np.ndarray:
        return values_of(tensor)

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Tensor):
            values = self.values_of(obj)
            return (tuple, ((obj.name, values),)) if self.as_pairs else (_to_tensor, (values,))
        if obj is _to_tensor:
            return pkgutil.resolve_name, ("paddle:to_tensor",)
        if isinstance(obj, LoDTensor):
            return self.values_of(obj).__reduce__()
        if isinstance(obj, DataType):
            # Paddle's own form names its class, which a pickler will not write unless it has it.
            return pkgutil.resolve_name, (f"paddle:{dtype_name(obj)}",)
        if isinstance(obj, Size):
            return list, (tuple(obj),)
        if hasattr(type(obj), "named_sublayers"):
            raise ValueError("it is a Layer; save its state_dict()")
        if isinstance(obj, Program):
            raise NotImplementedError("save: umiak cannot save a Program; see static.save")
        return NotImplemented


class _Rehearsal(_Pickler):
    """Leaves out the elements of tensors and large arrays, which can always be read."""

    # A generator's state is smaller, and must be whole.
    _LARGEST_KEPT = 4096
    _NOTHING = np.empty(0)

    def values_of(self, tensor: Tensor | LoDTensor) -> np.ndarray:
        _require_dense(tensor)
        return self._NOTHING

    def reducer_override(self, obj: Any) -> Any:
        if type(obj) in _ARRAYS and obj.nbytes > self._LARGEST_KEPT and not obj.dtype.hasobject:
            return np.empty(0, obj.dtype).__reduce__()
        return super().reducer_override(obj)


def require_loadable(caller: str, obj: Any, protocol: int) -> None:
    """Raises unless the object can be pickled and read again, naming the part that cannot."""
    if (fault := _fault_in(obj, protocol)) is None:
        return
    where, passed = "", {id(obj)}
    while parts := [(step, part) for step, part in _parts_of(obj) if id(part) not in passed]:
        while len(parts) > 1:
            first, second = parts[: len(parts) // 2], parts[len(parts) // 2 :]
            parts = first if _fault_in([part for _, part in first], protocol) else second
        step, part = parts[0]
        inner = _fault_in(part, protocol)
        if inner is None or isinstance(inner, RecursionError):
            break
        where, obj, fault = where + step, part, inner
        passed.add(id(obj))
    kind = f"{type(obj).__module__}.{type(obj).__qualname__}".removeprefix("builtins.")
    raise ValueError(
        f"{caller}: the {kind} at obj{where} could not be loaded again ({fault}); nothing was "
        "written. Save tensors and plain data in its place, such as a dict of its fields"
    )


def _fault_in(obj: Any, protocol: int) -> Exception | None:
    stream = BytesIO()
    try:
        _Rehearsal(stream, protocol).dump(obj)
        stream.seek(0)
        with records.restoring():
            unpickler.read(stream)
    except (MemoryError, NotImplementedError):
        raise
    except Exception as error:  # An object's own `__reduce__` may raise anything.
        return error
    return None


def _parts_of(obj: Any) -> Iterator[tuple[str, Any]]:
    """Yields a container's keys and values, each with the step that leads to it."""
    is_record = type(obj) in NAMESPACES or (is_dataclass(type(obj)) and hasattr(obj, "__dict__"))
    held = vars(obj) if is_record else unpickler.members(obj)
    if isinstance(held, dict):
        for key, value in held.items():
            yield f".{key}" if is_record else f"[{key!r:.200}]", value
        yield from ((" (a key)", key) for key in held if not isinstance(key, str))
    elif held is not None:
        yield from ((f"[{position}]", value) for position, value in enumerate(held))
    elif type(obj) in (set, frozenset):
        yield from ((" (a member)", value) for value in obj)
