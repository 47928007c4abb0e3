from itertools import count

import numpy as np
import pytest

import umiak as paddle
from umiak import to_tensor


def grid(*shape):
    return np.arange(np.prod(shape), dtype="float32").reshape(shape)


@pytest.mark.parametrize(
    ("make", "shares"),
    [
        (lambda x: x.reshape(6), True),
        (lambda x: x.T, True),
        (lambda x: x.unsqueeze(0).squeeze().flatten(), True),
        (lambda x: x.view("int32"), True),
        (lambda x: x.T.reshape(6), False),
        (lambda x: x.expand([2, 3]), False),
        (lambda x: x.tile([1]), False),
        (lambda x: x.split(1)[0], False),
        (lambda x: x.flip(0), False),
    ],
    ids=count(),
)
def test_which_results_share_memory(make, shares):
    x = paddle.ones([2, 3])
    make(x).zero_()
    assert x.numpy().any() != shares


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("shape", [(3001, 1, 1), (701, 3, 16), (2, 3, 9001)])
def test_many_parts_join_and_come_apart(shape, axis):
    arrays = [grid(*shape) + part for part in range(26)]
    parts = [to_tensor(array) for array in arrays]
    joined, stacked = paddle.concat(parts, axis), paddle.stack(parts, axis)
    np.testing.assert_array_equal(joined, np.concatenate(arrays, axis))
    np.testing.assert_array_equal(stacked, np.stack(arrays, axis))
    np.testing.assert_array_equal([part.numpy() for part in joined.split(26, axis)], arrays)
    np.testing.assert_array_equal([part.numpy() for part in stacked.unbind(axis)], arrays)


def test_view_changes_the_size_of_elements():
    x = grid(2, 4)
    for dtype in ("uint8", "float64"):
        np.testing.assert_array_equal(to_tensor(x).view(dtype), x.view(dtype))


def test_reshaping_a_parameter_in_place_keeps_it_trained():
    x = to_tensor(grid(2, 3), stop_gradient=False)
    with pytest.raises(ValueError, match="leaf"):
        x.reshape_([6])
    with paddle.no_grad():
        x.reshape_([6])
    (x * 2).backward()
    assert x.grad.tolist() == [2] * 6


def test_reshape_fills_in_a_size_beside_an_empty_axis():
    assert paddle.ones([0, 6]).reshape([0, -1, 2]).shape == [0, 3, 2]


def test_joining_needs_a_list():
    for join in (paddle.concat, paddle.stack):
        with pytest.raises(TypeError, match="list"):
            join(paddle.ones([2, 3]))


def test_broadcast_shape():
    assert paddle.broadcast_shape([2, 1, 3], [4, 1]) == [2, 4, 3]
    assert paddle.broadcast_shape([-1, 1], [3]) == [-1, 3]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: x.reshape([4, -1]), "cannot give shape"),
        (lambda x: x.reshape([-1, -1]), "one -1"),
        (lambda x: x.reshape([6, 1, 0]), "no axis"),
        (lambda x: x.reshape([2**62, 4]), "overflows"),
        (lambda x: x.T.view([6]), "strides"),
        (lambda x: x.view("float64"), "12 bytes"),
        (lambda x: x.transpose([0]), "each axis"),
        (lambda x: x.transpose([0, 0]), "twice"),
        (lambda x: x.unsqueeze(3), "out of range"),
        (lambda x: x.unsqueeze([0] * 11), "at most 12"),
        (lambda x: x.flatten(1, 0), "comes after"),
        (lambda x: x.expand([3, 3]), "does not broadcast"),
        (lambda x: x.expand([-1, 2, 3]), "no axis"),
        (lambda x: x.tile([-1]), "negative"),
        (lambda x: paddle.concat([]), "at least one"),
        (lambda x: paddle.concat([x, x.T]), "do not fit"),
        (lambda x: paddle.stack([x, x.astype("int64")]), "differ"),
        (lambda x: x.split(2, 1), "no multiple"),
        (lambda x: x.split(0), "at least one"),
        (lambda x: x.split([1, 2]), "more than"),
        (lambda x: x.split([1]), "leave 1"),
        (lambda x: x[:0].split(2**40), "too many"),
        (lambda x: x.unstack(0, 3), "num"),
    ],
)
def test_bad_arguments_raise(call, words):
    with pytest.raises(ValueError, match=words):
        call(paddle.ones([2, 3]))
