import struct

import numpy as np
import pytest

from tests.programs import in_scope
from umiak import static

FLOAT32 = b"\x08\x05"


def stream(values, lod=(), description=None):
    values = np.float32(values)
    levels = [struct.pack(f"<{len(level) + 1}Q", 8 * len(level), *level) for level in lod]
    description = description or FLOAT32 + b"".join(bytes([0x10, n]) for n in values.shape)
    head = struct.pack("<IQ", 0, len(lod)) + b"".join(levels)
    return head + struct.pack("<Ii", 0, len(description)) + description + values.tobytes()


@pytest.fixture
def variables(start):
    made = [static.create_global_var([2], 0, "float32", True, name=n) for n in ("a_2", "a_10")]
    start()
    return made


def test_each_variable_comes_from_the_file_of_its_name(tmp_path, variables):
    (tmp_path / "a_2").write_bytes(stream([1, 2], lod=[[0, 1, 2]]))
    static.io.load_vars(static.Executor(), tmp_path, predicate=lambda v: v.name == "a_2")
    assert (in_scope("a_2").tolist(), static.global_scope().find_var("a_2").get_tensor().lod()) == (
        [1, 2],
        [[0, 1, 2]],
    )
    assert in_scope("a_10").tolist() == [0, 0]


def test_a_combined_file_is_sorted_by_name(tmp_path, variables):
    (tmp_path / "all").write_bytes(stream([1, 2]) + stream([3, 4]))
    static.load_vars(static.Executor(), tmp_path, vars=variables, filename="all")
    assert [in_scope(name).tolist() for name in ("a_10", "a_2")] == [[1, 2], [3, 4]]


HUGE = b"\x10" + b"\xff" * 8 + b"\x3f"


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (b"", "holds 0 tensors"),
        (stream([1, 2])[:-1], "truncated"),
        (stream([1, 2]) * 2, "holds 2 tensors"),
        (b"a text file, not tensors", "not a file of tensors"),
        (stream([1, 2], lod=[[0, 5]]), "malformed LoD"),
        (stream([], description=b"\x08\x07"), "unknown type 7"),
        (stream([], description=b"\x08"), "damaged"),
        (stream([], description=FLOAT32 + HUGE * 2), "too large"),
        (stream([1, 2, 3]), "needs .* \\[2\\], got"),
    ],
)
def test_a_bad_file_is_named_and_changes_nothing(tmp_path, variables, contents, words):
    (tmp_path / "a_2").write_bytes(stream([1, 2]))
    (tmp_path / "a_10").write_bytes(contents)
    with pytest.raises((ValueError, AssertionError), match=f"a_10.*{words}"):
        static.load_vars(static.Executor(), tmp_path, vars=variables)
    assert in_scope("a_2").tolist() == [0, 0]


def test_any_byte_but_zero_is_one_truth(start, tmp_path):
    mask = static.create_global_var([3], False, "bool", True, name="mask")
    start()
    head = stream([], description=b"\x08\x00\x10\x03")
    (tmp_path / "mask").write_bytes(head + b"\xff\x00\x01")
    static.load_vars(static.Executor(), tmp_path, vars=[mask])
    assert in_scope("mask").view("uint8").tolist() == [1, 0, 1]
