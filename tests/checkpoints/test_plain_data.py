"""What training scripts keep beside their weights comes back, or is refused unwritten."""

import array
import dataclasses
import enum
import io
import os
import pickle
import random
import sys
import threading
import time
import uuid
from argparse import Namespace
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import numpy as np
import pytest

import umiak
from tests.ops.table import ALL

each_protocol = pytest.mark.parametrize("protocol", [2, 3, 4])

PLAIN = [
    Namespace(),
    Namespace(lr=0.1, out=Path("run/1"), sizes=(1, 2), inner=SimpleNamespace(on=True)),
    [PurePosixPath("/a"), PureWindowsPath("C:/a")],
    [defaultdict(kind) for kind in (None, int, float, str, list, set, dict, Counter, OrderedDict)],
    defaultdict(list, loss=[0.5]),
    Counter("aab"),
    [deque([1]), deque([1, 2], 5)],
    [date(2020, 2, 29), timedelta(1, 2, 3), datetime(2020, 1, 2, 3, 4).time(), time.gmtime(0)],
    [datetime(2020, 1, 2, 3, 4, 5, 6), datetime(2020, 1, 2, tzinfo=timezone(timedelta(hours=8)))],
    [Decimal("1.50"), Fraction(1, 3), uuid.UUID(int=5), range(1, 9, 2), slice(1, None)],
    [array.array("d", [1.5]), 2**70, -(2**70), -(2**40), -1, 2**63, "\ud800é" * 50_000],
    [np.dtype(code) for code in ("float16", ">i4", "U3", "M8[ms]", "O")],
    [np.float32, np.bool_, np.uint8, float, int, bool, {np.dtype("float32"): 1}],
    [np.datetime64("2020-01-02"), np.timedelta64(3, "s"), np.str_(""), np.bool_(True)],
    [np.array(["cat", None, [1]], object), np.ones(300, [("box", "f4", (4,)), ("label", "i1")])],
    [getattr(umiak, name) for name in ALL],
    [defaultdict(kind) for kind in (bytes, frozenset, complex, tuple, bytearray, Decimal, deque)],
    [str, list, complex, dict, tuple, set, bytes, object, OrderedDict, np.ndarray, {str: 1}],
    [slice(0.5, 1.5), slice("a", "c"), slice(np.float32(1), None, Fraction(1, 2))],
    [np.eye(2).view(np.matrix), np.eye(40).view(np.matrix), np.rec.array([(1, 2.0)], names="a,b")],
]


def through_a_buffer(obj, protocol=4, **options):
    buffer = io.BytesIO()
    umiak.save(obj, buffer, protocol)
    buffer.seek(0)
    return umiak.load(buffer, **options)


@each_protocol
@pytest.mark.parametrize("value", PLAIN, ids=range(len(PLAIN)))
def test_plain_data_comes_back_with_its_types(value, protocol):
    for kept in [value], {"inner": value}:  # The second makes a state dict.
        got = through_a_buffer({"w": umiak.ones([1]), "kept": kept}, protocol)
        assert repr(got["kept"]) == repr(kept) and got["w"].tolist() == [1]


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (lambda x: Namespace(x=x), lambda held: held.x),
        (lambda x: SimpleNamespace(x=[x]), lambda held: held.x[0]),
        (lambda x: deque([1, x], 3), lambda held: held[1]),
        (lambda x: defaultdict(list, x=x), lambda held: held["x"]),
    ],
)
def test_a_tensor_inside_stays_a_tensor_and_an_array_an_array(wrap, unwrap):
    for value in umiak.ones([2]), np.ones(2):
        held = through_a_buffer({"outer": {"held": wrap(value)}})["outer"]["held"]
        assert type(held) is type(wrap(value)) and type(unwrap(held)) is type(value)
        assert unwrap(held).tolist() == [1, 1]


@each_protocol
def test_a_memmap_and_a_matrix_load_as_arrays_do(protocol, tmp_path):
    mapped = np.memmap(tmp_path / "mapped", "float32", "w+", shape=(40, 50))
    mapped[:] = np.arange(50)
    for value in mapped, mapped[1:3, ::7], np.eye(2).view(np.matrix):
        (alone,) = through_a_buffer([value], protocol)
        _, beside = through_a_buffer([umiak.ones([1]), value], protocol)
        assert isinstance(alone, umiak.Tensor) and isinstance(beside, np.ndarray)
        assert alone.tolist() == beside.tolist() == value.tolist()


def test_a_type_that_is_data_is_not_called():
    for kind in b"builtins\nstr", b"builtins\ndict", b"numpy\nmemmap", b"numpy\nndarray":
        with pytest.raises(ValueError, match="it calls what is no function"):
            umiak.load(io.BytesIO(b"\x80\2c" + kind + b"\nK\1\x85R."))


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: {"grad": x}, lambda x: {"all": [1, x]}])
def test_a_sparse_gradient_is_refused(wrap, tmp_path):
    table = umiak.nn.Embedding(9, 2, sparse=True)
    table(umiak.to_tensor([7, 3])).sum().backward()
    with pytest.raises(ValueError, match="SelectedRows.*to_dense"):
        umiak.save(wrap(table.weight.grad), tmp_path / "grad")
    assert os.listdir(tmp_path) == []


def test_a_tensor_that_paddle_would_overlook_is_stored_as_a_call():
    """Paddle reads a deque only beside a name table, and then makes no tensors of pairs."""
    buffer = io.BytesIO()
    umiak.save({"outer": {"held": deque([umiak.ones([2], "bfloat16")])}}, buffer)
    assert b"StructuredToParameterName@@" in buffer.getvalue()
    assert b"paddle:to_tensor" in buffer.getvalue()
    array = pickle.dumps(np.array([1.0, 2.0]), 2)[2:-1]
    call = b"cpaddle.base.dygraph.math_op_patch\n_rebuild_tensor\n("
    paddles = b"\x80\2" + call + array + b"U\7float64U\3cpu\x89tR."
    for as_numpy, kind in (False, umiak.Tensor), (True, np.ndarray):
        got = umiak.load(io.BytesIO(paddles), return_numpy=as_numpy)
        assert (type(got), got.tolist()) == (kind, [1, 2])
    assert umiak.load(io.BytesIO(buffer.getvalue()))["outer"]["held"][0].dtype == umiak.bfloat16


def test_a_defaultdict_of_tensors_keeps_its_default():
    got = through_a_buffer(defaultdict(list, w=umiak.ones([1])))
    assert (got["w"].tolist(), got["other"]) == ([1], [])


@each_protocol
@pytest.mark.parametrize("beside", [{}, {"w": umiak.ones([1])}], ids=["alone", "beside a tensor"])
def test_generators_go_on_where_they_were(beside, protocol):
    legacy, python = np.random.RandomState(1), random.Random(1)
    legacy.randn(), python.gauss(0, 1)  # Each then holds a second number.
    kinds = np.random.PCG64, np.random.MT19937, np.random.Philox, np.random.SFC64
    modern = [np.random.Generator(kind(1)) for kind in kinds]
    states = [umiak.get_rng_state(), legacy.get_state(), python.getstate()]
    saved = {"states": states, "bits": [each.bit_generator.state for each in modern]}
    got = through_a_buffer({**beside, **saved, "whole": [legacy, python, *modern]}, protocol)

    def draws(legacy, python, *modern):
        return [*legacy.randn(2), python.gauss(0, 1), *(each.random() for each in modern)]

    want, sample = draws(legacy, python, *modern), umiak.rand([2]).tolist()
    assert draws(*got["whole"]) == want
    umiak.set_rng_state(got["states"][0])
    legacy.set_state(got["states"][1])
    python.setstate(got["states"][2])
    for each, state in zip(modern, got["bits"], strict=True):
        each.bit_generator.state = state
    assert (draws(legacy, python, *modern), umiak.rand([2]).tolist()) == (want, sample)


def test_a_generators_position_is_checked():
    data = b"Mp\x7f".join(pickle.dumps(np.random.RandomState(1), 2).rsplit(b"Mp\2", 1))
    with pytest.raises(ValueError, match="a generator's position is 32624"):
        umiak.load(io.BytesIO(data))


@pytest.mark.parametrize(
    ("body", "want"),
    [
        (b"cpaddle\ndtype\n)\x81K\x10b", umiak.bfloat16),
        (b"cpaddle.base.libpaddle\nVarDesc.VarType\n)\x81K\5b", umiak.float32),
        (
            b"c__builtin__\ngetattr\ncpaddle.fluid.core_avx\nVarDesc\nU\7VarType\x86R)\x81K\3b",
            umiak.int64,
        ),
        (b"cpaddle.base.libpaddle\nSize\nK\1K\2\x86\x85R", [1, 2]),
        (b"cpaddle.base.libpaddle\nGeneratorState\n)\x81(K\0K\7K\2]tb", [7, 2]),
        (pickle.dumps(umiak.float16, 2)[2:-1], umiak.float16),
    ],
    ids=["dtype", "VarType", "protocol 2", "shape", "generator", "umiak 0.1"],
)
def test_paddles_own_types_are_read(body, want):
    assert umiak.load(io.BytesIO(b"\x80\2" + body + b".")) == want


@dataclasses.dataclass
class Settings:
    rate: float = 0.1


@dataclasses.dataclass
class Restoring(Settings):
    def __setstate__(self, state):
        raise AssertionError("loading ran code")


@dataclasses.dataclass
class Closing(Settings):
    def __del__(self):
        pass


@dataclasses.dataclass(slots=True)
class Slotted:
    rate: float = 0.1


@dataclasses.dataclass(frozen=True)
class Run:
    parts: list

    def __post_init__(self):
        Run.made = True


class Attributes(dict):
    pass


Phase = enum.Enum("Phase", "TRAIN")
Point = namedtuple("Point", "x")


def circular_deque():
    loop = deque()
    loop.append(loop)
    return loop


UNLOADABLE = {
    "Restoring": Restoring(),
    "Closing": Closing(),
    "Slotted": Slotted(),
    "Attributes": Attributes(a=1),
    "Point": Point(1),
    "type": Settings,
    "slice": slice([1]),
    "function": lambda: 0,
    "builtin_function_or_method": os.getcwd,
    "lock": threading.Lock(),
    "defaultdict": defaultdict(lambda: 0),
    "deque": circular_deque(),
    "MaskedArray": np.ma.ones(2),
    "Linear": umiak.nn.Linear(1, 1),
}


@pytest.mark.parametrize("protocol", [2, 4])
@pytest.mark.parametrize("name", UNLOADABLE)
def test_what_load_would_refuse_is_named_and_the_old_file_kept(name, protocol, tmp_path):
    path = tmp_path / "last"
    umiak.save([1], path)
    settings = Namespace(fine=1, deep=[0, 1, UNLOADABLE[name], 3])
    where = rf"{name} at obj\['args'\]\.deep\[2\] could not be loaded"
    with pytest.raises(ValueError, match=where):
        umiak.save({"w": umiak.ones([1]), "args": settings}, path, protocol)
    assert umiak.load(path) == [1] and os.listdir(tmp_path) == ["last"]


@pytest.mark.parametrize("protocol", [2, 4])
def test_dataclasses_and_enums_come_back_without_running_their_code(protocol, tmp_path):
    shared = Settings(0.5)
    run = Run([shared, shared, {Phase.TRAIN: 1}, umiak.ones([1])])
    del Run.made
    umiak.save(run, tmp_path / "run", protocol)
    loaded = umiak.load(tmp_path / "run")
    assert (type(loaded), hasattr(Run, "made")) == (Run, False)
    first, second, phases, tensor = loaded.parts
    assert (first, phases, tensor.tolist()) == (shared, {Phase.TRAIN: 1}, [1])
    assert first is second


def test_a_dataclass_is_not_imported_and_is_no_key(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="could not be loaded again .*unhashable"):
        through_a_buffer({Run(()): 1})
    with pytest.raises(ValueError, match=r"lock at obj\.rate could not be loaded"):
        through_a_buffer(Settings(threading.Lock()))
    umiak.save(Settings(), tmp_path / "run")
    monkeypatch.delitem(sys.modules, __name__)
    monkeypatch.delattr(sys.modules[__package__], __name__.rpartition(".")[2])
    with pytest.raises(ValueError, match=f"it names {__name__}.Settings, and loading never runs"):
        umiak.load(tmp_path / "run")
    assert __name__ not in sys.modules


def test_a_tensor_as_a_key_and_too_deep_a_nest_are_refused():
    with pytest.raises(ValueError, match=r"dict at obj\[0\] could not .*unhashable"):
        through_a_buffer([{umiak.ones([1]): 1}])
    nest = []
    for _ in range(2000):
        nest = [nest]
    with pytest.raises(ValueError, match="list at obj.* could not be loaded"):
        through_a_buffer(nest)
