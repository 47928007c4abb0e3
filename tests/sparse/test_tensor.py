"""What a sparse tensor has in common with a dense one, and what it must not pass for."""

import copy
import pickle

import numpy as np
import pytest

import umiak
from umiak import sparse

DENSE = [[0.0, 2, 0], [3, 0, 4]]


@pytest.fixture(params=["coo", "csr"])
def x(request):
    dense = umiak.to_tensor(DENSE)
    return dense.to_sparse_coo(2) if request.param == "coo" else dense.to_sparse_csr()


def test_it_is_a_tensor_with_the_whole_shape(x):
    assert umiak.is_tensor(x) and x.is_sparse() and not x.is_dense()
    assert (x.shape, x.size, x.nnz(), x.dtype) == ([2, 3], 6, 3, umiak.float32)
    assert x.is_same_shape(x.to_dense()) and not x.to_dense().is_sparse()


def test_it_prints_its_parts():
    x = umiak.to_tensor(DENSE).to_sparse_coo(2).cpu()
    assert repr(x).splitlines() == [
        "Tensor(shape=[2, 3], dtype=paddle.float32, place=Place(cpu), stop_gradient=True, ",
        "       indices=[[0, 1, 1],",
        "                [1, 0, 2]], ",
        "       values=[2., 3., 4.])",
    ]


def test_copies_keep_the_form_and_have_their_own_values(x):
    copies = [x.clone(), copy.deepcopy(x), pickle.loads(pickle.dumps(x)), x.astype("float64")]
    x.values()[:] = 0
    for twin in copies:
        assert twin.is_sparse_csr() == x.is_sparse_csr()
        assert twin.to_dense().tolist() == DENSE


def test_writing_to_indices_does_not_reach_the_tensor():
    indices = umiak.to_tensor([[0], [1]])
    x = sparse.sparse_coo_tensor(indices, [1.0])
    indices[:] = x.indices()[:] = 99
    assert (x @ umiak.ones([2, 1])).tolist() == [[1]]


def test_gradients_are_sparse_and_pass_through_hooks(x):
    x.stop_gradient = False
    x.register_hook(lambda grad: grad * 10)
    y = sparse.square(x)
    assert x.is_leaf and not y.is_leaf and not y.stop_gradient and y.detach().stop_gradient
    seed = umiak.to_tensor([[1.0, 0, 1], [0, 0, 2]])
    (grad,) = umiak.grad(y, x, seed.to_sparse_coo(2), retain_graph=True)
    y.backward(seed)
    assert x.grad.is_sparse_csr() == x.is_sparse_csr()
    assert x.grad.values().tolist() == grad.values().tolist() == [0, 0, 160]
    x.clear_grad(False)
    assert x.grad is None


def test_a_layer_converts_a_sparse_buffer(x):
    layer = umiak.nn.Layer()
    layer.register_buffer("edges", x)
    layer.to(dtype="float64")
    assert layer.edges.dtype == layer.edges.values().dtype == umiak.float64
    assert layer.edges.to_dense().tolist() == DENSE


DENSE_USES = {
    "op": umiak.exp,
    "second operand": lambda x: umiak.ones([2, 3]) + x,
    "composition": umiak.median,
    "numpy": np.asarray,
    "subscript": lambda x: x[0],
    "in place": lambda x: x.zero_(),
    "to_tensor": umiak.to_tensor,
    "set_value": lambda x: x.set_value(umiak.ones([2, 3])),
    "backward": lambda x: umiak.autograd.backward([x]),
    "optimizer": lambda x: umiak.optimizer.SGD(parameters=[x]).step(),
}


@pytest.mark.parametrize("use", DENSE_USES)
def test_what_needs_a_dense_tensor_refuses_it(x, use):
    x.stop_gradient = False
    x.backward()
    with pytest.raises(TypeError, match="dense"):
        DENSE_USES[use](x)
