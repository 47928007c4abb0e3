import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import umiak
from tests.operands import leaf
from umiak import linalg


def drawn(*shape, dtype="float64"):
    parts = np.random.default_rng(0).normal(size=(*shape, 2))
    return (parts @ [1, 1j] if "complex" in dtype else parts[..., 0]).astype(dtype)


def arrays(results):
    return [result.numpy() for result in (results if isinstance(results, tuple) else [results])]


def adjoint(x):
    return x.conj().swapaxes(-1, -2)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("shape", [(2, 70, 70), (150, 40), (40, 150), (3, 0), (0, 3)])
def test_the_factors_multiply_to_the_matrix(shape, dtype):
    a = drawn(*shape, dtype=dtype)
    x, k = umiak.to_tensor(a), min(shape[-2:])
    p, lower, upper = arrays(linalg.lu_unpack(*linalg.lu(x)))
    q, r = arrays(linalg.qr(x, "complete"))
    u, s, vh = arrays(linalg.svd(x, True))
    for product in (p @ lower @ upper, q @ r, u[..., :k] * s[..., None, :] @ vh[..., :k, :]):
        assert_allclose(product, a, atol=1e-11)
    for unitary in (p, q, u, vh):
        assert_allclose(unitary @ adjoint(unitary) - np.eye(unitary.shape[-1]), 0, atol=1e-12)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_eigenvectors_are_scaled_by_their_values(dtype):
    a = drawn(2, 90, 90, dtype=dtype)
    for decompose, matrix in ((linalg.eig, a), (linalg.eigh, a + adjoint(a))):
        values, vectors = arrays(decompose(umiak.to_tensor(matrix)))
        assert_allclose(matrix @ vectors, vectors * values[:, None], atol=1e-11)
        assert_allclose(np.linalg.norm(vectors, axis=1), 1)


@pytest.mark.parametrize("upper", [False, True])
def test_only_one_triangle_of_a_hermitian_matrix_is_read(upper):
    a = drawn(4, 4, dtype="complex128")
    a = a @ adjoint(a)
    half = umiak.to_tensor(np.where(np.tri(4).T if upper else np.tri(4), a, np.nan))
    assert_allclose(linalg.cholesky(half, upper), np.linalg.cholesky(a, upper=upper))
    values, vectors = arrays(linalg.eigh(half, "U" if upper else "L"))
    assert_allclose(vectors * values @ adjoint(vectors), a)
    if not upper:
        assert_allclose(linalg.pinv(half, hermitian=True), np.linalg.inv(a))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize(
    "name",
    ["cholesky", "eig", "eigh", "eigvals", "eigvalsh", "matrix_exp", "pinv", "svd", "svdvals"],
)
def test_a_matrix_that_is_not_finite_gives_nan_and_spares_the_others(name, bad, dtype):
    a = np.stack([np.diag([1, 2, 3]) + 0.5] * 2).astype(dtype)
    a[0, 2, 1] = bad
    function = getattr(linalg, name)
    together, alone = arrays(function(umiak.to_tensor(a))), arrays(function(umiak.to_tensor(a[1])))
    for both, good in zip(together, alone, strict=True):
        assert np.isnan(both[0]).all()
        assert_allclose(both[1], good, 1e-5)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("size", [3, 130])
def test_nan_spreads_through_an_elimination(size, dtype):
    x = umiak.full([size, size], np.nan, dtype)
    x.stop_gradient = False
    for result in (
        linalg.det(x),
        linalg.inv(x),
        linalg.lu_unpack(*linalg.lu(x))[2],
        linalg.qr(x)[1],
    ):
        assert np.isnan(result.numpy().flat[-1])
        assert umiak.grad(result, x)[0].isnan().any()


def test_a_determinant_is_right_if_it_fits():
    x = umiak.diag(umiak.to_tensor([1e200, 1e200, -1e-300], "float64"))
    assert linalg.det(x).item() == pytest.approx(-1e100)
    assert linalg.det(umiak.to_tensor([[1.0, 2], [3, 4]])).item() == -2


def test_the_logarithm_of_a_singular_matrix_has_a_gradient_that_spares_the_others():
    x = leaf([[[1, 2], [2, 4]], [[2, 0], [0, -4]]], "float32")
    sign, logarithm = umiak.compat.slogdet(x)
    assert (sign.tolist(), logarithm.tolist()) == ([0, -1], [-np.inf, pytest.approx(np.log(8))])
    logarithm.sum().backward()
    assert_array_equal(x.grad[1], [[0.5, 0], [0, -0.25]])


def test_the_sign_and_the_real_logarithm_go_to_out():
    a, out = (
        drawn(2, 3, 3, dtype="complex128"),
        (umiak.empty([2], "complex128"), umiak.empty([2], "float64")),
    )
    assert umiak.compat.slogdet(umiak.to_tensor(a), out=out).logabsdet is out[1]
    for got, wanted in zip(out, np.linalg.slogdet(a), strict=True):
        assert_allclose(got, wanted, strict=True)


def test_the_polar_factor_has_a_gradient_where_singular_values_are_equal():
    x, seed = leaf(np.eye(3), "float64"), drawn(3, 3)
    u, _, vh = linalg.svd(x)
    (u @ vh).backward(umiak.to_tensor(seed))
    assert_allclose(x.grad, (seed - seed.T) / 2, atol=1e-12)


def test_a_matrix_of_lower_rank_has_the_shortest_solution_and_no_residuals():
    x, residuals, rank, _ = umiak.ones([4, 2]).lstsq(umiak.arange(4.0)[:, None], driver="gelsd")
    assert_allclose(x, [[0.75], [0.75]], 1e-6)
    assert (residuals.shape, rank.item()) == ([0], 1)


def test_the_exponential_holds_at_any_norm():
    x = umiak.to_tensor(
        [[[0, -1000], [1000, 0]], [[0, 1e-9], [0, 0]], [[-1e30, 0], [0, -1e29]]], "float64"
    )
    cos, sin = np.cos(1000), np.sin(1000)
    wanted = [[[cos, -sin], [sin, cos]], [[1, 1e-9], [0, 1]], np.zeros((2, 2))]
    assert_allclose(linalg.matrix_exp(x), wanted, 1e-10)


def test_lowrank_finds_the_leading_directions():
    a = drawn(30, 3) @ drawn(3, 20)
    u, s, v = arrays(linalg.svd_lowrank(umiak.to_tensor(a + 1e-9 * drawn(30, 20)), 3))
    assert_allclose(u * s @ v.T, a, atol=1e-7)


def test_norms_from_singular_values_take_complex_matrices():
    a = drawn(3, 2, dtype="complex128")
    for p in ("nuc", 2, -2):
        assert_allclose(linalg.matrix_norm(umiak.to_tensor(a), p), np.linalg.norm(a, p))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda x: umiak.stack([umiak.eye(2), -x]).cholesky(),
            "matrix 1 of .* not positive definite",
        ),
        (lambda x: linalg.det(x[:1]), "square"),
        (lambda x: linalg.svd(x[0]), "needs matrices"),
        (lambda x: linalg.eigh(x, "X"), "UPLO"),
        (lambda x: linalg.qr(x, "raw"), "mode"),
        (lambda x: linalg.lu(x, False), "without pivoting"),
        (lambda x: linalg.lu_unpack(x, umiak.to_tensor([0, 1])), "from 1 to 2"),
        (lambda x: linalg.lu_solve(x, x, umiak.to_tensor([1, 3])), "from 1 to 2"),
        (lambda x: linalg.lstsq(x, x, driver="qr"), "driver"),
        (lambda x: linalg.matrix_rank(x, 1.0, atol=1.0), "either tol"),
        (lambda x: linalg.matrix_power(x, -1), "singular"),
        (lambda x: linalg.multi_dot([x, x[0], x]), "vectors at the ends"),
        (lambda x: linalg.cross(x, x), "size 3"),
        (lambda x: linalg.cov(x, fweights=x[0] / 2), "whole numbers"),
        (lambda x: linalg.cov(x, aweights=-x[0]), "negative"),
        (lambda x: linalg.svd_lowrank(x, 3), "shorter side"),
        (lambda x: umiak.tensordot(x, x, [0, 0]), "distinct"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(umiak.ones([2, 2]))
