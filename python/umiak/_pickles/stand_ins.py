"""What `files/unpickler.cpp` calls in place of the classes and functions that a pickle names.

No global that a file names is imported. Each stand-in checks its arguments, since some of the real
constructors trust theirs: NumPy's can be made to read bytes as pointers.
"""

import argparse
import array
import datetime
import decimal
import fractions
import pathlib
import random
import re
import time
import uuid
import zoneinfo
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from numbers import Number
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np

from umiak._core import ArrayBytes, DataType, as_dtype
from umiak._pickles import records

NAMESPACES = (argparse.Namespace, SimpleNamespace, records.Record)
_BYTES = (bytes, bytearray, ArrayBytes)
_NUMBERS = frozenset(type(np.dtype(code)) for code in "?bhilqBHILQefdFD")


class StandIn:
    """Holds a place on the unpickler's stack. The unpickler lets none into a container."""

    name = "an unfinished object"
    # Whether a call may be given other stand-ins, of which it must keep none.
    takes_stand_ins = False
    # The position of an array's elements in its arguments or its state.
    elements_at: int | None = None
    # Whether it turns text into bytes.
    encodes = False

    def call(self, *arguments: Any) -> object:
        """Returns what a call of the global gives."""
        refuse(self)

    def build(self, state: Any) -> object:
        """Returns the finished object."""
        refuse(self)


class _Global(StandIn):
    def __init__(self, call: Callable[..., object] | None = None, **traits: Any) -> None:
        vars(self).update(traits if call is None else {"call": call, **traits})


class _Unfinished(StandIn):
    def __init__(self, finish: Callable[[Any], object]) -> None:
        vars(self)["build"] = finish


def refuse(value: object) -> NoReturn:
    """Raises for a stand-in, or a tuple that holds one, where there must be data."""
    pending, seen = [value], set()
    while pending and not isinstance(value := pending.pop(), StandIn):
        if isinstance(value, tuple) and id(value) not in seen:
            seen.add(id(value))
            pending += value
    name = value.name if isinstance(value, StandIn) else "an array's bytes"
    raise ValueError(f"it holds {name} itself, and loading gives only data")


def _of(kinds: Any, value: Any) -> Any:
    if not isinstance(value, kinds):
        raise ValueError(f"it is damaged: a value may not be of type {type(value).__name__} there")
    return value


def _taking(function: Callable[..., object], kinds: Any) -> _Global:
    """A constructor that is safe for such arguments. A range, for one, could fill the memory."""
    return _Global(lambda *arguments: function(*(_of(kinds, each) for each in arguments)))


# NumPy's arrays


def _dtype(code: Any, *flags: object) -> StandIn:
    code = "V0" if code is np.record else code  # Its state has the fields.
    if not re.fullmatch(r"[biufcSUmMOV]\d+", code):
        raise ValueError(f"arrays must hold numbers, text, times or plain data, got dtype {code!r}")
    return _Unfinished(partial(_finish_dtype, code))


def _finish_dtype(code: str, state: tuple[Any, ...]) -> np.dtype:
    _, order, subarray, names, fields, size = state[:6]
    if code[0] in "mM":
        unit, count = state[8][1][:2]
        unit = unit.decode() if isinstance(unit, bytes) else _of(str, unit)
        code += "" if unit == "generic" else f"[{_of(int, count)}{unit}]"
    if subarray is not None:
        return np.dtype((_of(np.dtype, subarray[0]), _of(tuple, subarray[1])))
    if names is None:
        return np.dtype(np.dtype(code).newbyteorder(order).str)
    formats = [_of(np.dtype, fields[name][0]) for name in _of(tuple, names)]
    offsets = [fields[name][1] for name in names]
    dtype = np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
    if dtype.hasobject:
        raise ValueError("an array's records may not hold Python objects")
    return dtype


def array_around(data: Any, dtype: np.dtype, shape: Any, order: Any = "C") -> np.ndarray:
    """Returns a writable array of the bytes, which must fill it."""
    # Python 2 wrote bytes as strings.
    raw = data.encode("latin1") if isinstance(data, str) else _of(_BYTES, data)
    if _of(np.dtype, dtype).hasobject or not dtype.itemsize:
        raise ValueError(f"it is damaged: it has bytes for an array of {dtype!r}")
    result = np.ndarray(_of(tuple, shape), dtype, raw, 0, None, order)
    if result.nbytes != memoryview(raw).nbytes:
        raise ValueError("it is damaged: an array does not fill its bytes")
    return result if isinstance(raw, ArrayBytes) else result.copy("K")


class _Array(StandIn):
    elements_at = 4

    def build(self, state: Any) -> np.ndarray:
        _, shape, dtype, is_fortran, data = state
        if type(dtype) in _NUMBERS and type(data) is bytes and len(data) < 256:
            # This is quicker. NumPy checks the size of numbers, and copies so few.
            small = np.empty(0)
            small.__setstate__(state)
            return small
        if isinstance(data, list) and _of(np.dtype, dtype).kind == "O":
            return np.fromiter(data, object, len(data)).reshape(_of(tuple, shape))
        return array_around(data, dtype, shape, "F" if is_fortran else "C")


_ARRAY = _Array()


class _Subclass(_Array):
    def __init__(self, kind: type[np.ndarray]) -> None:
        self._kind = kind

    def build(self, state: Any) -> np.ndarray:
        return super().build(state).view(self._kind)


def _reconstruct(kind: object = None, *placeholders: object) -> StandIn:
    """A `memmap` is stored without its file, and so becomes an ordinary array."""
    return _Subclass(kind) if kind is np.matrix or kind is np.recarray else _ARRAY


def _from_buffer(data: Any, dtype: np.dtype, shape: Any, order: Any, axes: Any = None) -> object:
    """With order "K", the shape is that of the memory, and `axes` permutes it."""
    if order == "K" and axes is not None:
        return array_around(data, dtype, shape).transpose(_of(tuple, axes))
    return array_around(data, dtype, shape, order)


def _scalar(dtype: np.dtype, data: Any) -> Any:
    if _of(np.dtype, dtype).kind in "SU" and not dtype.itemsize:
        return np.zeros((), dtype)[()]
    return array_around(data, dtype, ())[()]


def number_size(dtype: Any) -> int:
    """Returns the bytes with which `NUMPYS_SCALAR` may be called for `SCALAR`, or -1 if none."""
    return int(dtype.itemsize) if type(dtype) in _NUMBERS else -1


SCALAR = _Global(_scalar)
NUMPYS_SCALAR = np.float32().__reduce__()[0]


def _encode(text: Any, encoding: str) -> object:
    if encoding != "latin1":
        raise ValueError("bytes must be stored as latin1")
    return text if isinstance(text, ArrayBytes) else _of(str, text).encode("latin1")


# NumPy's generators

_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def _seed_sequence(*placeholders: object) -> StandIn:
    def finish(state: tuple[Any, ...]) -> object:
        entropy, spawned, _, pool_size, key = state[:5]
        seeds = np.ravel(entropy).tolist() if isinstance(entropy, np.ndarray) else entropy
        for number in [*(seeds if isinstance(seeds, list | tuple) else [seeds]), *_of(tuple, key)]:
            _of(int | np.integer, number)
        if pool_size > 1024:
            raise ValueError(f"it has a SeedSequence with a pool of {pool_size}")
        return np.random.SeedSequence(
            entropy, spawn_key=key, pool_size=pool_size, n_children_spawned=spawned
        )

    return _Unfinished(finish)


def _checked_state(state: Any) -> Any:
    """NumPy reads at a state's position without checking it."""
    for position, most in (state["state"].get("pos", 0), 624), (state.get("buffer_pos", 0), 4):
        if not 0 <= _of(int, position) <= most:
            raise ValueError(f"it is damaged: a generator's position is {position}")
    return state


def _bit_generator(state: Any) -> Any:
    state, seeds = state if isinstance(state, tuple) else (state, None)
    if state["bit_generator"] not in _BIT_GENERATORS:
        raise ValueError("it has a bit generator that is not NumPy's")
    kind = getattr(np.random, state["bit_generator"])
    bits = kind(_of(np.random.SeedSequence | None, seeds))
    bits.state = _checked_state(state)
    return bits


def _generator(kind: str, bits: object = None, *placeholders: object) -> object:
    """NumPy 2 pickles the bit generator, and NumPy 1 its name."""

    def finish(state: Any) -> object:
        made = getattr(np.random, kind)(_bit_generator(state))
        set_state(made, state)
        return made

    if isinstance(bits, np.random.BitGenerator):
        return getattr(np.random, kind)(bits)
    return _Unfinished(finish)


# Paddle's own

# Its numbers for dtypes: those of `paddle.dtype`, and the older ones of `VarDesc.VarType`.
_DTYPES = {
    "bool": (1, 0),
    "uint8": (2, 20),
    "int8": (3, 21),
    "int16": (5, 1),
    "int32": (7, 2),
    "int64": (9, 3),
    "float32": (10, 5),
    "float64": (11, 6),
    "complex64": (12, 23),
    "complex128": (13, 24),
    "float16": (15, 4),
    "bfloat16": (16, 22),
}


def _numbered_dtype(column: int) -> _Global:
    def finish(number: object) -> DataType:
        for name, numbers in _DTYPES.items():
            if numbers[column] == _of(int, number):
                return as_dtype(name)
        raise ValueError(f"it has Paddle's dtype number {number}, which umiak lacks")

    return _Global(lambda: _Unfinished(finish))


# What the present reader makes of an array that stands for a tensor, given that and its name.
tensor_maker: ContextVar[Callable[[np.ndarray, Any], Any]] = ContextVar("tensor_maker")


def _tensor(values: Any, *traits: object) -> object:
    """In a state dict, a tensor that the name table does not reach is stored as a call."""
    return tensor_maker.get()(_of(np.ndarray, values), None)


def _resolve_name(name: str) -> object:
    """`save` reaches a dtype or `to_tensor` by this call, which either library can answer."""
    if name == "paddle:to_tensor":
        return _GLOBALS["paddle.base.dygraph.math_op_patch._rebuild_tensor"]
    if name not in [f"paddle:{dtype}" for dtype in _DTYPES]:
        raise ValueError(f"it names {name}, and loading never runs code")
    return as_dtype(name.removeprefix("paddle:"))


def _generator_state(state: tuple[Any, ...]) -> list[int]:
    """As `get_rng_state` gives it: the seed and the offset, as int64."""
    _, seed, offset, _ = state
    return [(_of(int, number) + 2**63) % 2**64 - 2**63 for number in (seed, offset)]


def _dense_tensor(source: object, names: dict[str, object]) -> object:
    """Paddle writes a scope's tensor as `eval("data", {"data": array})`."""
    if source != "data" or list(_of(dict, names)) != ["data"]:
        raise ValueError("it calls builtins.eval, and loading never runs code")
    return _of(np.ndarray, names["data"])


# Python's own


def _slice(*bounds: object) -> slice:
    """Hashing one goes through its bounds, which the limit on nested tuples does not count."""
    times = datetime.date | datetime.time | datetime.timedelta
    for bound in bounds:
        if not isinstance(bound, Number | np.generic | str | bytes | times | None):
            got = type(bound).__name__
            raise ValueError(f"a slice's bounds must be numbers, text or times, got {got}")
    return slice(*bounds)


def _moment(kind: Any) -> _Global:
    # Made from its bytes it is not checked, and `replace` checks it.
    return _taking(lambda *parts: kind(*parts).replace(), bytes | str | datetime.tzinfo)


def _fraction(*parts: Any) -> object:
    terms = parts[0].split("/") if len(parts) == 1 and isinstance(parts[0], str) else parts
    return fractions.Fraction(*map(int, terms))


def _typed_array(kind: object, code: str, machine: int, data: bytes) -> object:
    return array._array_reconstructor(array.array, code, machine, _of(bytes, data))  # type: ignore[attr-defined]


def _attribute(owner: object, name: str) -> object:
    """Protocols 2 and 3 reach a class's members with `getattr`."""
    if not isinstance(owner, _Global):
        raise ValueError("it calls builtins.getattr, and loading never runs code")
    return find(owner.name, _of(str, name))


def set_state(target: Any, state: Any) -> None:
    """Gives its state to an object that a stand-in has made."""
    if type(target) in (*NAMESPACES, OrderedDict):
        hidden = set(dir(type(target))) if isinstance(target, dict) else set()
        for name, value in _of(dict, state).items():
            if _of(str, name) in hidden:
                raise ValueError(f"it would hide an OrderedDict's {name}")
            vars(target)[name] = value
    elif isinstance(target, random.Random):
        target.setstate(state)
    elif isinstance(target, np.random.RandomState):
        target.set_state(_checked_state(state))
    else:
        raise ValueError(f"it is damaged: it has a state for a {type(target).__name__}")


_GLOBALS: dict[str, object] = {
    "_codecs.encode": _Global(_encode, takes_stand_ins=True, encodes=True),
    "argparse.Namespace": _taking(argparse.Namespace, ()),
    "array._array_reconstructor": _Global(_typed_array, takes_stand_ins=True),
    "array.array": _taking(array.array, str | list),
    "builtins.bytearray": _taking(bytearray, bytes),
    "builtins.bytes": _taking(bytes, bytes),
    "builtins.complex": _taking(complex, float),
    "builtins.eval": _Global(_dense_tensor),
    "builtins.frozenset": _taking(frozenset, list),
    "builtins.getattr": _Global(_attribute, takes_stand_ins=True),
    "builtins.int": _taking(int, int),
    "builtins.list": _taking(list, tuple),
    "builtins.range": _taking(range, int),
    "builtins.set": _taking(set, list),
    "builtins.slice": _Global(_slice),
    "builtins.tuple": _taking(tuple, tuple),
    "collections.Counter": _taking(Counter, dict),
    "collections.OrderedDict": _taking(OrderedDict, list),
    "collections.defaultdict": _taking(defaultdict, type | None),
    "collections.deque": _taking(deque, list | tuple | int),
    "datetime.date": _moment(datetime.date),
    "datetime.datetime": _moment(datetime.datetime),
    "datetime.time": _moment(datetime.time),
    "datetime.timedelta": _taking(datetime.timedelta, int),
    "datetime.timezone": _taking(datetime.timezone, datetime.timedelta | str),
    "decimal.Decimal": _taking(decimal.Decimal, str),
    "fractions.Fraction": _taking(_fraction, int | str),
    "numpy.core.multiarray._reconstruct": _Global(_reconstruct),
    "numpy.core.multiarray.scalar": SCALAR,
    "numpy.core.numeric._frombuffer": _Global(_from_buffer, takes_stand_ins=True, elements_at=0),
    "numpy.dtype": _Global(_dtype),
    "numpy.random._pickle.__bit_generator_ctor": _Global(
        lambda *placeholders: _Unfinished(_bit_generator), takes_stand_ins=True
    ),
    "numpy.random._pickle.__generator_ctor": _Global(
        partial(_generator, "Generator"), takes_stand_ins=True
    ),
    "numpy.random._pickle.__randomstate_ctor": _Global(
        partial(_generator, "RandomState"), takes_stand_ins=True
    ),
    "numpy.random.bit_generator.SeedSequence": _Global(),
    "numpy.random.bit_generator.__pyx_unpickle_SeedSequence": _Global(
        _seed_sequence, takes_stand_ins=True
    ),
    "paddle.base.dygraph.math_op_patch._rebuild_tensor": _Global(_tensor),
    "paddle.base.libpaddle.DataType": _numbered_dtype(0),
    "paddle.base.libpaddle.GeneratorState": _Global(lambda: _Unfinished(_generator_state)),
    "paddle.base.libpaddle.Size": _taking(list, tuple),
    "paddle.base.libpaddle.VarDesc": _Global(),
    "paddle.base.libpaddle.VarDesc.VarType": _numbered_dtype(1),
    "paddle.dtype": _numbered_dtype(0),
    "paddle.framework.io_utils._reconstruct_dense_tensor_data": _taking(np.asarray, np.ndarray),
    "pathlib.PosixPath": _taking(pathlib.PosixPath, str),
    "pathlib.PurePosixPath": _taking(pathlib.PurePosixPath, str),
    "pathlib.PureWindowsPath": _taking(pathlib.PureWindowsPath, str),
    "pathlib.WindowsPath": _taking(pathlib.PureWindowsPath, str),
    "pkgutil.resolve_name": _taking(_resolve_name, str),
    "random.Random": _Global(lambda: random.Random(0)),
    "time.struct_time": _taking(time.struct_time, tuple | dict),
    "types.SimpleNamespace": _taking(SimpleNamespace, ()),
    "umiak._core.DataType": _taking(DataType, int),
    "uuid.UUID": _Global(
        lambda: _Unfinished(lambda state: uuid.UUID(int=_of(int, state["int"]))),
    ),
    "zoneinfo.ZoneInfo": _Global(),
    "zoneinfo.ZoneInfo._unpickle": _taking(lambda key, cached: zoneinfo.ZoneInfo(key), str | int),
    **{
        f"numpy.random._{name.removesuffix('DXSM').lower()}.{name}": _Global()
        for name in _BIT_GENERATORS
    },
}
for _name, _global in _GLOBALS.items():
    vars(_global)["name"] = _name

# Types that settings hold as values. They are data, and the unpickler never calls them: it calls
# the stand-in that `CONSTRUCTORS` has for one.
_TYPES: dict[str, type] = {
    f"{module}.{kind.__name__}": kind
    for module, kinds in {
        "builtins": (bool, int, float, complex, str, bytes, bytearray, object, range, slice),
        "collections": (Counter, OrderedDict, defaultdict, deque),
        "datetime": (datetime.date, datetime.datetime, datetime.time, datetime.timedelta),
        "decimal": (decimal.Decimal,),
        "fractions": (fractions.Fraction,),
        "numpy": (np.ndarray, np.memmap, np.matrix, np.recarray, np.record),
    }.items()
    for kind in kinds
}
_TYPES |= {f"builtins.{kind.__name__}": kind for kind in (dict, frozenset, list, set, tuple)}
CONSTRUCTORS = {kind: _GLOBALS[name] for name, kind in _TYPES.items() if name in _GLOBALS}
_GLOBALS |= _TYPES
_GLOBALS |= {f"numpy.{kind.__name__}": kind for kind in np.sctypeDict.values()}
_GLOBALS |= {"numpy.bool": np.bool_, "numpy.bool_": np.bool_}
_GLOBALS |= {f"umiak._core.DataType.{name}": each for name, each in DataType.__members__.items()}

# Other releases' names, and those of Python 2, which protocol 2 uses.
_RENAMED = {
    r"^__builtin__\.": "builtins.",
    r"^builtins\.long$": "builtins.int",
    r"^builtins\.unicode$": "builtins.str",
    r"^builtins\.xrange$": "builtins.range",
    r"^numpy\._core\.": "numpy.core.",
    r"^numpy\.rec\.": "numpy.",
    r"^paddle\.fluid\.(libpaddle|core_avx|core_noavx)\.": "paddle.base.libpaddle.",
    r"^pathlib\._local\.": "pathlib.",
}


def find(module: str, name: str) -> object:
    """Returns what takes the place of a global."""
    key = f"{module}.{name}"
    for old, new in _RENAMED.items():
        key = re.sub(old, new, key)
    if key in _GLOBALS:
        return _GLOBALS[key]
    if (found := records.imported(key)) is None:
        raise ValueError(f"it names {key}, and loading never runs code")
    if not isinstance(found, type):
        return found
    make = records.member_of if records.is_enum(found) else records.new_record
    return _Global(partial(make, found), name=key)
