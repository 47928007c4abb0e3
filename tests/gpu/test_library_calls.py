"""What the backend asks of NVIDIA's libraries, and what it does when they decline."""

import ctypes

import pytest

import umiak
from tests.gpu.comparing import agree, floats, mock_only
from umiak import nn
from umiak.incubate.nn.functional import batched_gemm
from umiak.nn import functional as F

pytestmark = mock_only


def calls_in(work):
    from tests.gpu.mock_gpu import LIBRARY

    take = ctypes.CDLL(LIBRARY).umiak_mock_take_calls
    take.restype = ctypes.c_char_p
    take()
    work()
    return set(take().decode().splitlines())


def product(dtype):
    return umiak.ones([8, 8], dtype) @ umiak.ones([8, 8], dtype)


def linear(dtype):
    return F.linear(umiak.ones([8, 8], dtype), umiak.ones([8, 8], dtype), umiak.ones([8], dtype))


def experts(dtype):
    return batched_gemm(umiak.ones([8, 8], dtype), umiak.ones([2, 8, 8], dtype), [3, 5])


def convolution(dtype):
    return F.conv2d(umiak.ones([2, 8, 5, 5], dtype), umiak.ones([8, 8, 3, 3], dtype))


def recurrence(dtype):
    return nn.LSTM(4, 4)(umiak.ones([2, 3, 4], dtype))


@pytest.mark.parametrize(
    ("work", "dtype", "call"),
    [
        (linear, "float16", "product with bias"),
        (experts, "bfloat16", "grouped products"),
        (convolution, "float16", "channels-last convolution"),
        (
            lambda dtype: umiak.eye(4, dtype=dtype).tile([9, 1, 1]).cholesky(),
            "float32",
            "potrf of 9",
        ),
    ],
)
def test_work_goes_to_the_call_that_is_made_for_it(work, dtype, call):
    assert calls_in(lambda: work(dtype)) == {call}


@pytest.mark.parametrize(
    ("flag", "by_default", "works"),
    [
        ("FLAGS_cublas_allow_tf32", False, [product, linear, experts]),
        ("FLAGS_cudnn_allow_tf32", True, [convolution, recurrence]),
    ],
)
def test_tf32_follows_paddles_flags_and_defaults(flag, by_default, works):
    def uses_of_tf32():
        return {"TF32" in call for work in works for call in calls_in(lambda w=work: w("float32"))}

    assert uses_of_tf32() == {by_default}
    umiak.set_flags({flag: not by_default})
    try:
        assert uses_of_tf32() == {not by_default}
    finally:
        umiak.set_flags({flag: by_default})


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (F.linear, [(6, 5), (5, 4), (4,)]),
        (lambda x, w: batched_gemm(x, w, [2, 4]), [(6, 5), (2, 5, 4)]),
        (F.conv3d, [(2, 3, 4, 4, 4), (5, 3, 2, 2, 2)]),
    ],
)
def test_plain_products_stand_in_for_a_call_that_is_declined(function, shapes):
    """The mock declines the first two in float64, and the last always."""
    arrays = [floats(*shape, dtype="float64") for shape in shapes]
    assert calls_in(lambda: agree(function, *arrays, tolerance=1e-12)) == {"product"}
