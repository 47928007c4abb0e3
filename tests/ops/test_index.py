"""`x[...]` and `x[...] = v` against NumPy, on indices of every form."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import umiak

seeded = settings(max_examples=600, derandomize=True, database=None, deadline=None)
bounds = st.none() | st.integers(-7, 7)
slices = st.builds(slice, bounds, bounds, st.sampled_from([None, 1, 2, 3, -1, -2, -5]))


@st.composite
def indexed_shapes(draw):
    """A shape, and a valid index into it made of NumPy and Python values."""
    shape = draw(arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4))
    count = draw(st.integers(0, 3))
    key, axis, has_ellipsis, has_mask = [], 0, False, False
    while axis < len(shape) and draw(st.integers(0, 9)) > 0:
        size = shape[axis]
        kind = draw(st.sampled_from(["int", "slice", "new", "ellipsis", "array", "mask"]))
        positions = st.integers(-size, max(size - 1, 0))
        if kind == "new":
            key.append(None)
        elif kind == "ellipsis" and not has_ellipsis:
            has_ellipsis = True
            key.append(...)
            axis += draw(st.integers(0, len(shape) - axis))
        elif kind == "mask" and not has_mask and not any(map(is_array, key)):
            has_mask = True
            rank = draw(st.integers(1, len(shape) - axis))
            key.append(draw(arrays.arrays(bool, shape[axis : axis + rank])))
            count = int(key[-1].sum())
            axis += rank
        else:
            if kind == "int" and size:
                key.append(draw(positions))
            elif kind == "array" and size:
                form = draw(st.sampled_from([(count,), (1,), (2, 1), (2, count)]))
                dtype = draw(st.sampled_from(["int32", "int64"]))
                key.append(draw(arrays.arrays(dtype, form, elements=positions)))
            else:
                key.append(draw(slices))
            axis += 1
    if has_ellipsis:
        key += [slice(None)] * (len(shape) - axis)
    return shape, tuple(key)


def is_array(item):
    return isinstance(item, np.ndarray)


def axes_taken(item):
    if is_array(item):
        return item.ndim if item.dtype == bool else 1
    return int(item is not None and item is not ...)


def reference(array, key):
    """NumPy's result, but for Paddle's rule that integers apply before arrays."""
    taken = sum(map(axes_taken, key))
    first, then = [], []
    for item in key:
        if item is ...:
            first += [slice(None)] * (array.ndim - taken)
            then += [slice(None)] * (array.ndim - taken)
        elif is_array(item):
            first += [slice(None)] * axes_taken(item)
            then.append(item)
        else:
            first.append(item)
            then += [] if isinstance(item, int) else [slice(None)]
    return np.asarray(array[(*first, ...)][tuple(then)])


def disguised(key, draw):
    """The same index with some of its parts as tensors or lists."""

    def number(value):
        return umiak.to_tensor(value) if value is not None and draw(st.booleans()) else value

    def item(part):
        if is_array(part):
            forms = [np.asarray, umiak.to_tensor] + ([np.ndarray.tolist] if part.size else [])
            return draw(st.sampled_from(forms))(part)
        if isinstance(part, slice):
            return slice(number(part.start), number(part.stop), number(part.step))
        return number(part) if isinstance(part, int) else part

    return tuple(map(item, key))


def laid_out(array, draw):
    """A tensor with the array's values, perhaps as a reversed or transposed view."""
    layout = draw(st.sampled_from(["plain", "reversed", "transposed"])) if array.ndim else "plain"
    if layout == "reversed":
        return umiak.to_tensor(array[..., ::-1])[..., ::-1]
    if layout == "transposed":
        return umiak.to_tensor(array.T).transpose(list(reversed(range(array.ndim))))
    return umiak.to_tensor(array)


def numbered(shape):
    return np.arange(np.prod(shape, dtype=int)).reshape(shape)


@seeded
@given(indexed_shapes(), st.data())
def test_getitem_matches_numpy(case, data):
    shape, key = case
    chosen = reference(numbered(shape), key)
    x = laid_out(numbered(shape).astype("float64"), data.draw)
    x.stop_gradient = False
    out = x[disguised(key, data.draw)]
    np.testing.assert_array_equal(out.numpy(), chosen.astype("float64"), strict=True)

    weights = numbered(chosen.shape) + 1.0
    out.backward(umiak.to_tensor(weights))
    expected = np.bincount(chosen.ravel(), weights.ravel(), minlength=x.size).reshape(shape)
    np.testing.assert_array_equal(x.grad.numpy(), expected)


@seeded
@given(indexed_shapes(), st.data())
def test_setitem_matches_numpy(case, data):
    shape, key = case
    chosen = reference(numbered(shape), key)
    kept = chosen.shape[data.draw(st.integers(0, chosen.ndim)) :]
    value_shape = tuple(data.draw(st.sampled_from([size, size, 1])) for size in kept)
    source = np.full(numbered(shape).size, -1)
    source[chosen.ravel()] = np.broadcast_to(numbered(value_shape), chosen.shape).ravel()
    source = source.reshape(shape)

    start = laid_out(-1.0 - numbered(shape), data.draw)
    value = laid_out(numbered(value_shape).astype("float64"), data.draw)
    expected = np.where(source >= 0, source, start.numpy())
    start.stop_gradient = value.stop_gradient = False
    x = start * 1
    x[disguised(key, data.draw)] = value
    np.testing.assert_array_equal(x.numpy(), expected, strict=True)
    assert x.inplace_version == 1

    weights = numbered(shape) + 1.0
    x.backward(umiak.to_tensor(weights))
    written = source >= 0
    np.testing.assert_array_equal(start.grad.numpy(), weights * ~written)
    sums = np.bincount(source[written], weights[written], minlength=value.size)
    np.testing.assert_array_equal(value.grad.numpy(), sums.reshape(value_shape))

    with umiak.no_grad():
        start[disguised(key, data.draw)] = value
    np.testing.assert_array_equal(start.numpy(), expected)


def test_integers_apply_before_index_tensors():
    assert umiak.zeros([2, 3, 4])[0, :, [0, 1]].shape == [3, 2]


@pytest.mark.parametrize("flag", [True, False, np.True_])
def test_a_bool_adds_an_axis(flag):
    a = numbered((2, 3))
    np.testing.assert_array_equal(umiak.to_tensor(a)[:, flag].numpy(), a[:, flag], strict=True)


def test_huge_slice_bounds_are_clamped():
    x = umiak.arange(5)
    assert x[-(10**30) : 10**30 : 10**30].tolist() == [0]
    assert x[:: -(10**30)].tolist() == [4]


def test_basic_indexing_gives_a_view():
    x = umiak.zeros([2, 3])
    x[1][::2] = 7
    assert x.tolist() == [[0, 0, 0], [7, 0, 7]]


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.__setitem__(np.s_[1:], x[:-1]),
        lambda x: x.__setitem__(np.s_[::-1], x),
        lambda x: x.__setitem__([3, 2, 1, 0, 4], x),
        lambda x: x.__setitem__(x > 1, x[:3]),
    ],
)
def test_an_overlapping_value_is_read_as_it_was(write):
    class Copying(np.ndarray):
        def __setitem__(self, key, value):
            np.asarray(self)[key] = np.array(value)

    expected, x = np.arange(5).view(Copying), umiak.arange(5)
    write(expected)
    write(x)
    assert x.tolist() == expected.tolist()


def test_a_tensor_may_index_itself_in_an_assignment():
    x = umiak.to_tensor([1, 2, 0])
    x[x] = umiak.to_tensor([70, 80, 90])
    assert x.tolist() == [90, 70, 80]


def test_values_are_cast_to_the_target():
    x = umiak.zeros([4], "int32")
    x[0], x[1], x[2:] = 2.9, umiak.to_tensor(-1.5), np.array([True, False])
    assert x.tolist() == [2, -1, 1, 0]


@pytest.mark.parametrize(
    ("key", "value", "error", "message"),
    [
        ((0, 3), 1, IndexError, "index 3 is out of range for axis 1 of size 3"),
        ((0, 0, 0), 1, IndexError, "too many"),
        ([0, 1, -3], 1, IndexError, "index -3 at position 2 is out of range for axis 0 of size 2"),
        ((..., ...), 1, IndexError, "single ellipsis"),
        ([True, False, True], 1, IndexError, "mask of shape"),
        (np.s_[::0], 1, ValueError, "step"),
        (np.s_[0.5:], 1, TypeError, "slice bound"),
        (1.0, 1, ValueError, "got float"),
        (np.array([0.0]), 1, ValueError, "int32 or int64"),
        (([0, 1], [0, 1, 2]), 1, ValueError, "do not broadcast"),
        (0, np.ones(2), ValueError, "does not broadcast"),
        (np.eye(2, 3, dtype=bool), np.ones(3), ValueError, "does not broadcast"),
        (0, [1, 2, 3], TypeError, "got list"),
        (10**30, 1, ValueError, "64 bits"),
    ],
)
def test_a_bad_assignment_raises_and_writes_nothing(key, value, error, message):
    x = umiak.zeros([2, 3])
    with pytest.raises(error, match=message) as caught:
        x[key] = value
    assert "\n" not in str(caught.value)
    assert not x.numpy().any()
    assert x.inplace_version == 0
