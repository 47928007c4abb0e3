"""Tensor as a Python object, and its exchange with NumPy and DLPack."""

import copy
import gc
import pickle

import numpy as np
import pytest

import umiak

T = umiak.to_tensor
DTYPES = "bool uint8 int8 int16 int32 int64 float16 uint16 float32 float64 complex64 complex128"


@pytest.mark.parametrize("dtype", DTYPES.split())
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 4)])
def test_numpy_arrays_come_back_as_they_were(shape, dtype):
    array = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    np.testing.assert_array_equal(T(array).numpy(), array, strict=True)


@pytest.mark.parametrize(
    "array",
    [
        np.arange(12.0).reshape(3, 4)[::-1, ::2].T,
        np.broadcast_to(np.arange(3), (2, 3)),
        np.arange(4, dtype=">f4"),
        np.frombuffer(bytes(range(17)), "int32", offset=1),
        np.array([(1, 2), (3, 4)], "i1,i8")["f1"],
    ],
    ids=["strided", "broadcast", "big-endian", "unaligned", "field"],
)
def test_any_memory_layout_is_read(array):
    assert T(array).tolist() == umiak.tolist(T(array)) == array.tolist()


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        (True, "bool"),
        (1, "int64"),
        (1.5, "float32"),
        (1j, "complex64"),
        ([1, 2.5], "float32"),
        ([], "float32"),
        (np.float64(1), "float64"),
        (np.uint16([16256]), "bfloat16"),
        ([T(1.0, "float64"), T(2.0, "float64")], "float64"),
    ],
)
def test_dtypes_are_inferred_as_paddle_does(data, dtype):
    assert T(data).dtype is getattr(umiak, dtype)


def test_a_given_dtype_converts_values():
    assert T(0.1, "float64").item() == 0.1
    assert T([0.1], "float64").item() == 0.1
    assert T(np.uint32([7]), "int64").item() == 7
    assert T(np.uint16([7]), "float32").item() == 7
    assert T([1.006], "bfloat16").numpy().tolist() == [16257]


@pytest.mark.parametrize("data", ["text", ["a"], [None], {1: 2}, np.uint32([1]), [[1], [1, 2]]])
def test_what_is_not_numbers_is_refused(data):
    with pytest.raises((TypeError, ValueError)):
        T(data)


def test_numpy_exchange_copies():
    array = np.zeros(2)
    x = T(array)
    array[0] = x.numpy()[1] = np.asarray(x)[1] = 5
    assert x.tolist() == [0, 0]


def test_dlpack_shares_memory_both_ways_and_keeps_it_alive():
    array = np.zeros((2, 4), "float32")
    x = umiak.from_dlpack(array[:, ::2])
    x[0, 1] = 3
    assert array[0, 2] == 3
    back = np.from_dlpack(x)
    array[1, 0] = 4
    del array, x
    gc.collect()
    assert back.tolist() == [[0, 3], [4, 0]]


def test_a_capsule_carries_bfloat16_and_is_used_once():
    capsule = umiak.to_dlpack(T([1.5], "bfloat16"))
    assert umiak.from_dlpack(capsule).tolist() == [1.5]
    with pytest.raises(TypeError, match="unused capsule"):
        umiak.from_dlpack(capsule)


def test_read_only_memory_is_copied():
    array = np.zeros(2)
    array.flags.writeable = False
    umiak.from_dlpack(array)[0] = 1
    assert not array.any()


def test_python_protocols():
    x = T([[1.5, 2], [3, 4]])
    assert (len(x), x.size, x.ndim, x.strides, x.element_size()) == (2, 4, 2, [2, 1], 4)
    assert [row.tolist() for row in x] == x.tolist()
    assert (float(x[0, 0]), int(x[0, 0]), bool(x[0, 0]), [5, 6][T(1)]) == (1.5, 1, True, 6)
    assert (x.item(2), x.item(0, 1), f"{x[0, 0]:.2f} {x[1, 1]}") == (3, 2, "1.50 4.0")
    assert {x: 1}[x] == 1
    assert umiak.is_tensor(x)
    assert (umiak.is_floating_point(x), umiak.is_integer(x), umiak.is_complex(x)) == (1, 0, 0)
    with pytest.raises(ValueError, match="ambiguous"):
        bool(x)
    with pytest.raises(TypeError, match="rank 0"):
        list(x[0, 0])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_keep_value_flag_and_attributes(duplicate):
    x = T([1.5], "bfloat16", stop_gradient=False)
    x.note = "kept"
    twin = duplicate(x)
    assert (twin.tolist(), twin.dtype, twin.note) == ([1.5], umiak.bfloat16, "kept")
    assert not twin.stop_gradient
    assert twin.data_ptr() != x.data_ptr()


@pytest.mark.parametrize("state", [(), (np.ones(1), True)])
def test_a_state_that_lacks_items_is_refused(state):
    with pytest.raises(ValueError, match=f"state has 3 items, got {len(state)}"):
        umiak.Tensor.__new__(umiak.Tensor).__setstate__(state)


def test_set_value_needs_the_same_shape_and_dtype():
    x = T([1.0], stop_gradient=False)
    x.set_value(np.float32([2]))
    with pytest.raises(ValueError, match=r"float32\[1\] and the value float64\[1\]"):
        x.set_value(np.float64([3]))
    assert x.item() == 2


def test_defaults_can_be_set():
    assert umiak.set_device("cpu") == umiak.CPUPlace() == T(1).place
    assert umiak.get_device() == "cpu"
    umiak.set_default_dtype("float64")
    try:
        assert (umiak.get_default_dtype(), T(1.0).dtype) == ("float64", umiak.float64)
    finally:
        umiak.set_default_dtype("float32")
