"""Each function of `sparse` against its dense twin."""

import operator
from functools import partial

import numpy as np
import pytest

import umiak
from tests.sparse.dense_twins import Dense, Sparse, check
from umiak import sparse

UNARY = "abs asin asinh atan atanh deg2rad expm1 log1p neg rad2deg sin sinh square tan tanh"
MATRIX, STACK, ROWS = Sparse(4, 5), Sparse(2, 4, 5, entries=20), Sparse(3, 4, 2, dense_axes=1)
EMPTY = Sparse(4, 5, entries=0)


def same(name, *args, **kwargs):
    return [lambda *x, m=m: getattr(m, name)(*x, *args, **kwargs) for m in (sparse, umiak)]


def masked(x, mask):
    return x * (mask != 0).astype(x.dtype)


CASES = {
    **{name: (*same(name), [MATRIX]) for name in UNARY.split()},
    "sqrt": (sparse.sqrt, lambda x: masked((x + (x == 0).astype(x.dtype)).sqrt(), x), [MATRIX]),
    "pow": (*same("pow", 3), [ROWS]),
    "coalesce": (sparse.coalesce, umiak.clone, [ROWS]),
    "transpose": (*same("transpose", [2, 0, 1]), [STACK]),
    "reshape": (*same("reshape", [0, -1]), [STACK]),
    "reshape rows": (*same("reshape", [-1, 2]), [ROWS]),
    "slice": (*same("slice", [0, -1], [1, -4], [9, -1]), [STACK]),
    "slice rows": (*same("slice", [2, 1], [1, 1], [2, 3]), [ROWS]),
    "sum": (sparse.sum, lambda x: x.sum().reshape([1]), [ROWS]),
    "sum kept": (*same("sum", keepdim=True), [STACK]),
    "sum axis": (*same("sum", 1), [STACK]),
    "sum axes": (*same("sum", [0, 2]), [ROWS]),
    "sum axes kept": (*same("sum", [0, 2], keepdim=True), [ROWS]),
    "sum empty": (*same("sum", -1, keepdim=True), [EMPTY]),
    **{
        f"{name} {label}": (*same(name), operands)
        for name in ("add", "subtract", "multiply")
        for label, operands in {
            "stack": [STACK] * 2,
            "rows": [ROWS] * 2,
            "empty": [MATRIX, EMPTY],
        }.items()
    },
    "operators": (*[lambda x, y: -(2 * x - x * x + y / 4) * y] * 2, [MATRIX] * 2),
    "divide": (*same("divide"), [Sparse(2, 2, entries=2), Sparse(2, 2, entries=80)]),
    "mask_as": (sparse.mask_as, masked, [Dense(3, 4, 2), ROWS]),
    "mv": (*same("mv"), [MATRIX, Dense(5)]),
    "matmul": (*same("matmul"), [STACK, Dense(2, 5, 3)]),
    "matmul empty": (*same("matmul"), [EMPTY, Dense(5, 3)]),
    "matmul strided": (*[lambda x, y: x @ y.T] * 2, [MATRIX, Dense(3, 5)]),
    "matmul reflected": (operator.matmul, operator.matmul, [Dense(2, 3, 4), STACK]),
    "matmul sparse": (*same("matmul"), [STACK, Sparse(2, 5, 3)]),
    "matmul sparse thrice": (*[lambda x: x @ x @ x] * 2, [Sparse(5, 5)]),
    "matmul sparse empty": (*same("matmul"), [EMPTY, Sparse(5, 3)]),
    "matmul sparse wide": (*same("matmul"), [Sparse(1, 3), Sparse(3, 270_000)]),
    "addmm": (*same("addmm", 0.5, 3), [Dense(4, 3), MATRIX, Dense(5, 3)]),
    "addmm sparse": (*same("addmm", 0.5, 3), [Sparse(4, 3), MATRIX, Sparse(5, 3)]),
    "masked_matmul": (
        sparse.masked_matmul,
        lambda x, y, mask: masked(x @ y, mask),
        [Dense(2, 4, 3), Dense(2, 3, 5), STACK],
    ),
}


@pytest.mark.parametrize("form", ["coo", "csr"])
@pytest.mark.parametrize("name", CASES)
def test_values_and_two_gradients_are_the_dense_twins(name, form, rng):
    check(*CASES[name], form, rng)


def graph(rng, height, width, entries, dtype):
    """The first row is longer than a kernel's run, and the last is empty."""
    rows = np.where(rng.random(entries) < 0.3, 0, rng.integers(0, height - 1, entries))
    places = [rows, rng.integers(0, width, entries)]
    return sparse.sparse_coo_tensor(places, rng.normal(size=entries), [height, width], dtype)


@pytest.mark.parametrize("dtype, tolerance", [("float32", 1e-4), ("float64", 1e-11)])
def test_products_are_right_at_every_width(dtype, tolerance, rng):
    x = graph(rng, 30, 300, 1000, dtype)
    dense, close = x.to_dense().numpy(), partial(np.testing.assert_allclose, atol=tolerance)
    for width in (0, 1, 2, 4, 7, 8, 16, 31, 32, 64, 128, 255):
        left, right = (rng.normal(size=(n, width)).astype(dtype) for n in (30, 300))
        close(x @ umiak.to_tensor(right), dense @ right)
        sampled = sparse.masked_matmul(umiak.to_tensor(left), umiak.to_tensor(right).T, x)
        close(sampled.to_dense(), left @ right.T * (dense != 0))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "int64", "complex64"])
def test_products_keep_other_dtypes(dtype):
    dense = umiak.to_tensor([[0, 2], [3, 1]]).astype(dtype)
    x = dense.to_sparse_csr()
    for out in x @ dense, sparse.masked_matmul(dense, dense, (dense + 1).to_sparse_csr()):
        assert out.dtype == dense.dtype
        assert out.to_dense().astype("complex64").tolist() == [[6, 2], [3, 7]]


def test_products_have_the_same_bits_at_any_thread_count(rng, thread_counts):
    x, y = graph(rng, 700, 700, 20_000, "float32"), umiak.randn([700, 20])

    def products():
        a = x.coalesce()
        a.stop_gradient = False
        square = a @ a
        square.backward()
        parts = a @ y, sparse.masked_matmul(y, y.T, a), square, a.grad
        return [part.to_dense().numpy() for part in parts]

    first, *others = (products() for _ in thread_counts)
    np.testing.assert_allclose(first[2], np.linalg.matrix_power(x.to_dense().numpy(), 2), atol=1e-2)
    for other in others:
        np.testing.assert_equal(other, first)


def test_a_long_row_does_not_drift():
    places = np.zeros((2, 1_000_000), "int64")
    x = sparse.sparse_coo_tensor(places, umiak.full([1_000_000], 0.1))
    for width in (1, 3):
        np.testing.assert_allclose(x @ umiak.ones([1, width]), 1e5, rtol=2e-4)


def test_a_layer_that_multiplies_by_its_sparse_buffer_is_exported(rng, tmp_path):
    class Propagate(umiak.nn.Layer):
        def forward(self, y):
            return sparse.matmul(sparse.sin(self.edges), y)

    layer, y, prefix = Propagate(), umiak.randn([4, 3]), str(tmp_path / "model")
    layer.register_buffer("edges", graph(rng, 5, 4, 9, "float32"))
    umiak.jit.save(layer, prefix, [umiak.static.InputSpec([4, None])])
    for model in (umiak.jit.load(prefix), layer):
        np.testing.assert_allclose(model(y), layer.edges.to_dense().sin() @ y, atol=1e-5)


def test_a_quotient_has_an_entry_everywhere():
    x, y = (umiak.to_tensor([row]).to_sparse_csr() for row in ([0.0, 1, 0], [0.0, 0, 2]))
    np.testing.assert_equal((x / y).values().numpy(), [np.nan, np.inf, 0])
    assert sparse.isnan(x / y).to_dense().tolist() == [[True, False, False]]


@pytest.mark.parametrize("center", [False, True])
def test_principal_components_are_those_of_the_dense_matrix(center, rng):
    x = graph(rng, 9, 4, 20, "float64")
    u, s, v = sparse.pca_lowrank(x, 4, center, 1)
    dense = x.to_dense().numpy()
    np.testing.assert_allclose((u * s) @ v.T, dense - center * dense.mean(0), atol=1e-10)


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda x: sparse.sin(x.to_dense()), "needs a sparse tensor"),
        (lambda x: x + x.to_dense(), "needs a sparse tensor"),
        (lambda x: x @ x, "cannot multiply"),
        (lambda x: x @ umiak.ones([300, 2], "float64"), "one dtype"),
        (lambda x: sparse.add(x, sparse.transpose(x, [1, 0])), "one shape"),
        (lambda x: sparse.reshape(x, [7, -1]), "cannot make"),
        (lambda x: sparse.sum(x, 2), "out of range"),
        (lambda x: sparse.cast(x, "int8"), "cannot hold"),
        (lambda x: x.crows(), "CSR form"),
    ],
)
def test_bad_operands_are_refused(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call(sparse.sparse_coo_tensor([[1], [299]], [1.0]))
