"""Reads a pickle as data.

No global that a file names is imported, and none of NumPy's is called: its constructors trust
their arguments, and can be made to read bytes as pointers. Stand-ins take their place.
"""

import pickle
import re
import struct
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import IO, Any, ClassVar, NoReturn

import numpy as np

_PLAIN_DTYPE = re.compile(r"[biufcSU]\d+")
_CALLS = pickle.REDUCE + pickle.OBJ + pickle.INST + pickle.NEWOBJ + pickle.NEWOBJ_EX
_DEEPEST_TUPLE = 1000
_LARGEST_TUPLE = 2**27  # counting those within it, as often as they occur


class _StandIn:
    """Holds a place until the whole pickle is read. None may reach the caller."""

    value: Any

    def __hash__(self) -> int:
        raise pickle.UnpicklingError("a key or a set holds a class, a dtype or an array")


class _Global(_StandIn):
    def __init__(self, name: str, function: Callable[..., object]) -> None:
        self.name, self.function = name, function

    def __call__(self, *arguments: object) -> object:
        return self.function(*arguments)

    @property
    def value(self) -> NoReturn:
        raise pickle.UnpicklingError(f"it holds {self.name} itself, and loading gives only data")


class _DType(_StandIn):
    def __init__(self, code: str, *flags: object) -> None:
        if not _PLAIN_DTYPE.fullmatch(code):
            raise pickle.UnpicklingError(f"arrays must hold numbers or text, got dtype {code!r}")
        self.value = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.value = self.value.newbyteorder(state[1])


class _Array(_StandIn):
    def __init__(self, *placeholders: object) -> None:
        pass

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, dtype, is_fortran, data = state
        self.value = _from_buffer(data, dtype, shape, "F" if is_fortran else "C")


def _from_buffer(data: Any, dtype: _DType, shape: tuple[int, ...], order: Any) -> np.ndarray:
    # Python 2 wrote bytes as strings.
    raw = data.encode("latin1") if isinstance(data, str) else data
    return np.frombuffer(raw, dtype.value).reshape(shape, order=order)


def _scalar(dtype: _DType, data: Any) -> Any:
    return _from_buffer(data, dtype, (), "C")[()] if dtype.value.itemsize else dtype.value.type()


def _encode(text: str, encoding: str) -> bytes:
    if encoding != "latin1":
        raise pickle.UnpicklingError(f"bytes must be stored as latin1, got {encoding!r}")
    return text.encode("latin1")


def _dense_tensor(source: object, names: dict[str, object]) -> object:
    """Paddle writes a scope's tensor as `eval("data", {"data": array})`."""
    is_data = source == "data" and list(names) == ["data"]
    if not is_data or not isinstance(names["data"], _Array | np.ndarray):
        raise pickle.UnpicklingError("it calls builtins.eval, and loading never runs code")
    return names["data"]


def _plain_bytes(kind: Callable[[bytes], object], data: bytes = b"") -> object:
    return kind(bytes(memoryview(data)))  # A number in place of the data would be a size.


_GLOBALS: dict[str, Callable[..., object]] = {
    "_codecs.encode": _encode,
    "builtins.bytearray": partial(_plain_bytes, bytearray),
    "builtins.bytes": partial(_plain_bytes, bytes),
    "builtins.complex": complex,
    "builtins.eval": _dense_tensor,
    "builtins.frozenset": frozenset,
    "builtins.set": set,
    "builtins.tuple": tuple,
    "collections.OrderedDict": OrderedDict,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": _from_buffer,
    "numpy.dtype": _DType,
    "numpy.ndarray": _Array,
    "paddle.framework.io_utils._reconstruct_dense_tensor_data": lambda array: array,
}


def stand_in(module: str, name: str) -> Callable[..., object] | None:
    """Returns what is called in place of a global, or None if files may not name it."""
    module = {"__builtin__": "builtins"}.get(module, module).replace("numpy._core.", "numpy.core.")
    return _GLOBALS.get(f"{module}.{name}")


class _Opcodes(dict[int, Callable[[Any], None]]):
    def __missing__(self, code: int) -> NoReturn:
        raise pickle.UnpicklingError(f"it is damaged: {code:#04x} is no instruction")


def _load_bytearray(reader: Any) -> None:
    (size,) = struct.unpack("<Q", reader.read(8))
    reader.append(bytearray(reader.read(size)))


def _measured(load: Callable[[Any], None]) -> Callable[[Any], None]:
    """Holds the tuples that `load` makes to limits. Hashing one has none of its own."""

    def measured(reader: Any) -> None:
        load(reader)
        if type(made := reader.stack[-1]) is tuple:
            inner = [reader.tuples[id(part)] for part in made if id(part) in reader.tuples]
            depth = 1 + max((depth for depth, _, _ in inner), default=0)
            size = len(made) + sum(size for _, size, _ in inner)
            if depth > _DEEPEST_TUPLE or size > _LARGEST_TUPLE:
                raise pickle.UnpicklingError(f"it has a tuple {depth} deep, of {size} items")
            reader.tuples[id(made)] = depth, size, made

    return measured


class _Unpickler(pickle._Unpickler):
    """The one written in Python. Given one damaged number, the one in C fills gigabytes."""

    dispatch: ClassVar[Any] = _Opcodes(pickle._Unpickler.dispatch)
    dispatch[pickle.BYTEARRAY8[0]] = _load_bytearray
    for code in pickle.TUPLE + pickle.TUPLE1 + pickle.TUPLE2 + pickle.TUPLE3 + _CALLS:
        dispatch[code] = _measured(dispatch[code])

    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__(stream, encoding="latin1")
        self.tuples: dict[int, tuple[int, int, object]] = {}

    def find_class(self, module: str, name: str) -> object:
        function = stand_in(module, name)
        if function is None:
            raise pickle.UnpicklingError(f"it names {module}.{name}, and loading never runs code")
        # A pickle can set attributes on what it is given, so it gets nothing that outlives it.
        return _Global(f"{module}.{name}", function)


def rebuild(root: Any, convert: Callable[[Any], Any]) -> Any:
    """Returns `root` with each part that `convert` changes replaced; lists and dicts in place."""
    done: dict[int, tuple[Any, Any]] = {}  # Holding each original keeps its id from being reused.

    def visit(part: Any) -> Any:
        if id(part) in done:
            return done[id(part)][1]
        result = convert(part)
        done[id(part)] = part, result
        if result is not part:
            return result
        if isinstance(part, dict | list):
            for key in part if isinstance(part, dict) else range(len(part)):
                part[key] = visit(part[key])
        elif isinstance(part, tuple):
            result = tuple(map(visit, part))
            done[id(part)] = part, result
        return result

    return visit(root)


def read(stream: IO[bytes]) -> Any:
    """Returns the next object in a stream. Its arrays may be read-only views of the bytes read."""
    root = _Unpickler(stream).load()
    return rebuild(root, lambda part: part.value if isinstance(part, _StandIn) else part)
