import errno
import io
import itertools
import os
import pickle
import resource
import sys

import numpy as np
import pytest

import umiak
from tests.ops.table import ALL
from tests.processes import python
from umiak._pickles import serialization, unpickler


@pytest.fixture
def path(tmp_path):
    return tmp_path / "best.pdparams"


@pytest.mark.parametrize("protocol", [2, 3, 4])
@pytest.mark.parametrize("dtype", ALL)
def test_tensors_keep_values_dtype_and_name(path, dtype, protocol):
    grid = umiak.arange(6).reshape([2, 3]).astype(dtype)
    state = {"strided": grid.transpose([1, 0]), "scalar": grid[1, 1], "empty": grid[:0]}
    for obj in (state, {**state, "epoch": 1}):
        umiak.save(obj, path, protocol)
        got = umiak.load(path)
        assert list(got) == list(obj)
        for key, want in state.items():
            assert (got[key].dtype, got[key].name) == (want.dtype, want.name)
            np.testing.assert_array_equal(got[key].numpy(), want.numpy(), strict=True)


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_plain_data_survives(path, protocol):
    obj = [None, 1j, b"", b"\xff", bytearray(b"a"), {1}, frozenset("é"), np.str_("a"), np.int8(3)]
    umiak.save(obj, path, protocol)
    assert umiak.load(path) == obj


@pytest.mark.parametrize("protocol", [2, 5])
def test_bare_arrays_become_tensors_if_they_can(path, protocol):
    fortran = np.asfortranarray(np.arange(6, dtype=">f4").reshape(2, 3))
    path.write_bytes(pickle.dumps([fortran, np.array(["a", "bc"])], protocol))
    numbers, text = umiak.load(path)
    assert numbers.dtype == umiak.float32 and numbers.tolist() == fortran.tolist()
    assert text.tolist() == ["a", "bc"]


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
@pytest.mark.parametrize("size", [2, 50], ids=["copied", "adopted"])
@pytest.mark.parametrize("dtype", ["<f4", ">f8", "bool", "int64", "complex64"])
def test_an_array_of_any_memory_order_keeps_its_values(dtype, size, protocol):
    block = (np.arange(12 * size) % 251).astype(dtype).reshape(3, 4, size)
    arrays = [block.transpose(order) for order in itertools.permutations(range(3))]
    arrays += [block[::2, :, ::-1], np.broadcast_to(block, (2, *block.shape))]
    data = pickle.dumps(arrays, protocol)
    for return_numpy in False, True:
        got = umiak.load(io.BytesIO(data), return_numpy=return_numpy)
        assert [x.tolist() for x in got] == [x.tolist() for x in arrays]
    assert all(x.flags.writeable for x in got)


def test_protocol_2_holds_every_byte_across_buffers():
    values = np.random.default_rng(0).integers(0, 256, 300_001, "uint8")
    data = pickle.dumps(values, 2)
    np.testing.assert_array_equal(umiak.load(io.BytesIO(data)).numpy(), values, strict=True)
    at = data.index(b"\xc3", 100_000)
    with pytest.raises(ValueError, match="not Latin-1"):
        umiak.load(io.BytesIO(data[:at] + b"\xc4" + data[at + 1 :]))


def test_any_true_byte_is_one():
    flags = np.full(1000, 7, "uint8").view(bool)
    assert umiak.load(io.BytesIO(pickle.dumps(flags))).astype("int64").sum() == 1000


def test_tensors_of_one_array_have_memory_of_their_own():
    array = np.zeros(1000, "float32")
    first, second, plain = umiak.load(io.BytesIO(pickle.dumps([("a", array), ("b", array), array])))
    first.fill_(1)
    assert (first.sum().item(), second.sum().item(), plain.sum()) == (1000, 0, 0)


@pytest.mark.cpu_only
@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_large_elements_are_read_straight_into_their_tensor(protocol):
    stream = io.BytesIO(pickle.dumps({"a": [np.ones(1_000_000)], "epoch": 1}, protocol))
    array = unpickler.read(stream)["a"][0]
    assert serialization._tensor_maker()(array, None).data_ptr() == array.ctypes.data


def test_a_name_table_that_was_kept_hides_no_tensor(path):
    umiak.save({"w": umiak.ones([1])}, path)
    umiak.save({**umiak.load(path, keep_name_table=True), "epoch": 1}, path)
    assert umiak.load(path)["w"].tolist() == [1]


def test_arrays_beside_tensors_stay_writable_arrays(path):
    umiak.save([umiak.ones([1]), np.ones(2)], path)
    assert umiak.load(path)[1].flags.writeable


def test_load_options(path):
    weight = umiak.ones([2])
    umiak.save({"w": weight}, path)
    got = umiak.load(path, return_numpy=True, keep_name_table=True)
    assert got["w"].flags.writeable and got["StructuredToParameterName@@"] == {"w": weight.name}
    umiak.enable_static()
    dense = umiak.load(path)["w"]
    assert isinstance(dense, umiak.base.core.LoDTensor)
    for obj in ({"w": dense}, {"w": dense, "epoch": 1}):
        umiak.save(obj, path)
        assert np.array(umiak.load(path)["w"]).tolist() == [1, 1]


def test_shared_and_circular_parts_stay_so(path):
    loop = [umiak.ones([1])] * 2
    loop.append(loop)
    umiak.save(loop, path)
    got = umiak.load(path)
    assert got[0] is got[1] and got[2] is got and got[0].tolist() == [1]


def test_a_buffer_holds_several_objects():
    buffer = io.BytesIO()
    umiak.save({"w": umiak.ones([1])}, buffer)
    umiak.save(umiak.zeros([2]), buffer)
    buffer.seek(0)
    assert (umiak.load(buffer)["w"].tolist(), umiak.load(buffer).tolist()) == ([1], [0, 0])


@pytest.mark.parametrize("scale", [1, 2000])
def test_old_protocols_slice_large_arrays(path, monkeypatch, scale):
    monkeypatch.setattr(serialization, "_SLICE_BYTES", 35 * scale)
    weight = umiak.arange(10 * scale).reshape([2, -1])
    umiak.save({"w": weight}, path, 2)
    table = pickle.loads(path.read_bytes())["UnpackBigParamInfor@@"]
    assert table == {"w": {"OriginShape": (2, 5 * scale), "slices": ["w@@.0", "w@@.1", "w@@.2"]}}
    assert {k: v.tolist() for k, v in umiak.load(path).items()} == {"w": weight.tolist()}


class Call:
    def __init__(self, function, *arguments):
        self.reduced = function, arguments

    def __reduce__(self):
        return self.reduced


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_paddles_eval_is_matched_and_never_run(path, protocol):
    path.write_bytes(pickle.dumps([Call(eval, "data", {"data": np.ones(1)})], protocol))
    assert umiak.load(path)[0].tolist() == [1]
    path.write_bytes(pickle.dumps(Call(eval, "1 + 1", {"data": np.ones(1)})))
    with pytest.raises(ValueError, match="best.pdparams.*builtins.eval"):
        umiak.load(path)


def test_other_globals_are_refused_without_being_imported(path, monkeypatch):
    path.with_name("bystander.py").write_text("def f(): pass")
    monkeypatch.syspath_prepend(path.parent)
    path.write_bytes(b"\x80\x02cbystander\nf\n)R.")
    with pytest.raises(ValueError, match="best.pdparams.*bystander.f"):
        umiak.load(path)
    assert "bystander" not in sys.modules


@pytest.mark.parametrize(
    ("obj", "words"),
    [
        ({"kind": eval}, "builtins.eval itself"),
        ([(getattr,)], "builtins.getattr itself"),
        ({eval}, "builtins.eval itself"),
        (frozenset({(np.dtype,)}), "numpy.dtype itself"),
        ({np.dtype: 1}, "numpy.dtype itself"),
        (Call(tuple, (np.dtype,)), "numpy.dtype itself"),
        (Call(np.float32, 1), "it calls what is no function"),
    ],
)
def test_a_function_or_a_class_with_a_stand_in_is_not_loaded_as_data(path, obj, words):
    path.write_bytes(pickle.dumps(obj))
    with pytest.raises(ValueError, match=f"best.pdparams.*{words}"):
        umiak.load(path)


@pytest.mark.parametrize("protocol", [2, 4])
def test_a_file_cut_anywhere_is_named(path, protocol):
    umiak.save({"w": umiak.ones([3])}, path, protocol)
    whole = path.read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        with pytest.raises(ValueError, match="best.pdparams"):
            umiak.load(path)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"Nr\xff\xff\xff\x7f", "truncated"),
        (b"\x96\0\0\0\0\1\0\0\0abc.", "truncated"),
        (b"}N" + b"\x85" * 10**6 + b"Ns.", "a tuple 1001 deep"),
        (b"}N" + b"2\x86" * 200 + b"Ns.", "a tuple 27 deep"),
        (b"]" * 10**5 + b"a" * (10**5 - 1) + b".", "a list 1001 deep"),
        (b"ccollections\ndeque\n\x94" + b"h\0)R" * 10**5 + b"a" * 10**5, "deque 1001 deep"),
        (b"]\x940h\0Na.", "changes a value that it had finished"),
        (b"cbuiltins\nset\ncbuiltins\nrange\n\x8a\5\0\0\0\0\1\x85R\x85R.", "type range"),
        (b"cbuiltins\nbytes\n\x8a\5\0\0\0\0\1\x85R.", "type int"),
        (b"\3.", "0x03 is no instruction"),
    ],
    ids=[
        "memo",
        "bytearray",
        "deep key",
        "doubling key",
        "list",
        "deque",
        "refill",
        "range",
        "size",
        "opcode",
    ],
)
def test_a_small_file_cannot_fill_the_memory_or_the_stack(path, body, message):
    path.write_bytes(b"\x80\4" + body)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with pytest.raises(ValueError, match=f"best.pdparams.*{message}"):
        umiak.load(path)
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 100_000


@pytest.mark.parametrize("start", [b"PK\3\4", b"<!DOCTYPE html>", b"version https:"])
def test_a_foreign_file_is_named_and_quoted(path, start):
    path.write_bytes(start)
    with pytest.raises(ValueError, match="best.pdparams is not a pickled checkpoint: it starts"):
        umiak.load(path)


def test_bad_arguments_write_nothing(path):
    with pytest.raises(ValueError, match="best.pdparams does not exist"):
        umiak.load(path)
    with pytest.raises(ValueError, match="must end in a file's name"):
        umiak.save({}, f"{path}/")
    with pytest.raises(ValueError, match="protocol must be"):
        umiak.save({}, path, 5)
    with pytest.raises(ValueError, match="save its state_dict"):
        umiak.save([umiak.nn.Linear(1, 1)], path)
    with pytest.raises(NotImplementedError, match="use_binary_format"):
        umiak.save(umiak.ones([1]), path, use_binary_format=True)
    assert os.listdir(path.parent) == []


def test_running_out_of_space_keeps_the_old_file(path):
    umiak.save([1], path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        with pytest.raises(OSError, match="best.pdparams") as caught:
            umiak.save(umiak.ones([10_000]), path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG
    assert umiak.load(path) == [1] and os.listdir(path.parent) == [path.name]


def test_a_kill_in_mid_save_keeps_the_old_file(path):
    umiak.save([1], path)
    source = """
import os, sys, umiak
class Fatal:
    def __reduce__(self):
        if len(os.listdir(os.path.dirname(sys.argv[1]))) > 1:
            os.kill(os.getpid(), 9)
        return set, ()
umiak.save([umiak.ones([100_000]), Fatal()], sys.argv[1])
"""
    assert python("-c", source, path).returncode == -9
    assert umiak.load(path) == [1]


def test_save_makes_folders_and_keeps_links_and_permissions(path):
    real = path.parent / "new" / "folder" / "real"
    umiak.save([1], real)
    real.chmod(0o640)
    path.symlink_to(real)
    umiak.save([2], path)
    assert path.is_symlink() and umiak.load(real) == [2] and real.stat().st_mode & 0o777 == 0o640
