import numpy as np
import pytest

import umiak
from umiak import sparse


@pytest.mark.parametrize("shape", [(4, 3), (2, 4, 3)])
@pytest.mark.parametrize("entries", [0, 20])
def test_a_product_and_its_gradients_are_those_of_the_dense_matrix(shape, entries, rng):
    places = rng.integers(0, shape, (entries, len(shape))).T
    values = umiak.to_tensor(rng.normal(size=entries), stop_gradient=False)
    y = umiak.to_tensor(rng.normal(size=(*shape[:-2], 3, 5)), stop_gradient=False)
    x, dense = sparse.sparse_coo_tensor(places, values, shape, stop_gradient=False), np.zeros(shape)
    np.add.at(dense, tuple(places), values.numpy())
    np.testing.assert_allclose(x.to_dense(), dense)
    np.testing.assert_allclose(x.coalesce().to_dense(), dense)

    product, seed = sparse.matmul(x, y), rng.normal(size=(*shape[:-1], 5))
    product.backward(umiak.to_tensor(seed))
    np.testing.assert_allclose(product, dense @ y.numpy())
    np.testing.assert_allclose(y.grad, dense.swapaxes(-1, -2) @ seed)
    np.testing.assert_allclose(values.grad, (seed @ y.numpy().swapaxes(-1, -2))[tuple(places)])


def test_transpose_moves_sparse_and_dense_axes_among_their_kind(rng):
    x = sparse.sparse_coo_tensor([[0, 1], [2, 0]], rng.normal(size=(2, 4, 5)))
    moved = sparse.transpose(x, [1, 0, -1, 2])
    np.testing.assert_array_equal(moved.to_dense(), x.to_dense().transpose([1, 0, 3, 2]))
    with pytest.raises(ValueError, match="must order 2 sparse axes"):
        sparse.transpose(x, [2, 1, 0, 3])


@pytest.mark.parametrize(
    "arguments, error, words",
    [
        (([[0, 1]], [1.0]), ValueError, "a column of indices for each value"),
        (([[0, -1]], [1.0, 2.0]), ValueError, "must not be negative"),
        (([[0, 5]], [1.0, 2.0], [3]), ValueError, r"need shape \[6\], got \[3\]"),
        (([[0, 1]], [1.0, 2.0], [3, 3]), ValueError, r"need shape \[2\]"),
        (([[0.5]], [1.0]), TypeError, "int32 or int64"),
    ],
)
def test_bad_entries_are_refused(arguments, error, words):
    with pytest.raises(error, match=words):
        sparse.sparse_coo_tensor(*arguments)


def test_a_stack_in_csr_form_finds_its_shape():
    x = sparse.sparse_csr_tensor([0, 1, 2, 0, 0, 1], [1, 0, 2], [1, 2, 3])
    assert x.to_dense().tolist() == [[[0, 1, 0], [2, 0, 0]], [[0, 0, 0], [0, 0, 3]]]
    assert x.crows().tolist() == [0, 1, 2, 0, 0, 1]


@pytest.mark.parametrize(
    "arguments, words",
    [
        (([0, 2, 1], [0], [1.0], [2, 2]), "must rise"),
        (([1, 2], [0], [1.0], [1, 2]), "must rise"),
        (([0, 2], [0], [1.0], [1, 2]), "must rise"),
        (([0, 1], [0], [1.0], [2, 2]), "one more of crows"),
        (([0, 1], [2], [1.0], [1, 2]), r"need shape \[1, 3\]"),
        (([0, 1], [0, 1], [1.0]), "a column for each value"),
    ],
)
def test_bad_rows_are_refused(arguments, words):
    with pytest.raises(ValueError, match=words):
        sparse.sparse_csr_tensor(*arguments)
