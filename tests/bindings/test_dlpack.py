import ctypes

import numpy as np
import pytest

import umiak


class Producer:
    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize("dtype", ["uint16", "uint32", "uint64"])
def test_unsigned_integers_are_not_taken_for_something_else(dtype):
    with pytest.raises(TypeError, match="only uint8"):
        umiak.from_dlpack(np.array([40000], dtype))


def test_a_producers_refusal_is_not_got_round():
    class Conjugated(np.ndarray):  # It has the buffer protocol too.
        def __dlpack__(self, **options):
            raise BufferError("has the conjugate bit")

    with pytest.raises(BufferError, match="conjugate"):
        umiak.from_dlpack(np.array([1j]).view(Conjugated))


def test_a_producer_from_before_version_1_is_read():
    class Old(Producer):
        def __dlpack__(self, stream=None):
            return self.array.__dlpack__()

    assert umiak.from_dlpack(Old(np.array([1.5]))).tolist() == [1.5]


@pytest.mark.parametrize("copy", [None, False, True])
def test_a_capsule_says_whether_it_is_a_copy(copy):
    capsule = umiak.ones([2]).__dlpack__(max_version=(1, 0), copy=copy)
    pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    _, _, _, flags = (ctypes.c_uint64 * 4).from_address(pointer_in(capsule, b"dltensor_versioned"))
    assert flags == (2 if copy else 0)
