"""A decomposition's vectors are not unique, so its row compares what is the same for all."""

import importlib

import numpy as np

import umiak
from tests.ops.matmul_rows import regular
from tests.ops.table import COMPLEX, Args, Given, Row, Unlike, X

REAL = ("float32", "float64")
DTYPES = (*REAL, "complex128")
la = umiak.linalg


def adjoint(x):
    return (x.mT if isinstance(x, umiak.Tensor) else x.swapaxes(-1, -2)).conj()


def small(*shape):
    return X(*shape, low=-1, high=1)


def identity_like(x):
    return np.eye(*x.shape[-2:]) if isinstance(x, np.ndarray) else umiak.ones_like(x).tril().triu()


def both(name, compute, samples, dtypes=DTYPES, **options):
    """A row whose function is `compute(np.linalg, ...)` in NumPy, and the same of umiak's."""
    reference, call = (lambda *args, home=home: compute(home, *args) for home in (np.linalg, la))
    return Row(f"linalg.{name}", reference, samples, dtypes, call=call, **options)


def of_scipy(name):
    """Paddle's interpreter reads the rows too, and has no SciPy."""
    return lambda x: getattr(importlib.import_module("scipy.linalg"), name)(x)


def each(function, *cores):
    return np.vectorize(function, signature=f"{','.join(cores[:-1])}->{cores[-1]}")


def triangle(x, upper):
    return np.triu(x) if upper else np.tril(x)


def triangular_solve(x, y, upper=True, transpose=False, unitriangular=False):
    a = triangle(np.where(np.eye(x.shape[-1]), 1, x) if unitriangular else x, upper)
    return np.linalg.solve(a.swapaxes(-1, -2) if transpose else a, y)


def product_of(factor, upper):
    return adjoint(factor) @ factor if upper else factor @ adjoint(factor)


def cholesky(home, x, upper=False):
    matrix = product_of(x, False) + identity_like(x)
    return la.cholesky(matrix, upper) if home is la else home.cholesky(matrix, upper=upper)


def lu(x, pivot=True, get_infos=False):
    factors, pivots = each(of_scipy("lu_factor"), "(m,n)", "(m,n),(k)")(x)
    return [factors, np.int32(pivots + 1), np.zeros(x.shape[:-2], "int32")][: 2 + get_infos]


def permutation(pivots, rows):
    matrix = np.eye(rows)
    for i, pivot in enumerate(pivots):
        matrix[[i, pivot - 1]] = matrix[[pivot - 1, i]]
    return matrix.T


def lu_unpack(x, pivots, factors=True, permutations=True):
    (m, n), k, none = x.shape[-2:], min(x.shape[-2:]), np.zeros(0, x.dtype)
    p = each(permutation, "(k)", "()", "(m,m)")(pivots, m).astype(x.dtype) if permutations else none
    lower, upper = (np.tril(x, -1) + np.eye(m, n))[..., :k], np.triu(x)[..., :k, :]
    return (p, lower, upper) if factors else (p, none, none)


def unpack_with_constant_p(*args):
    """Paddle's P asks for a gradient, and would take the seed that is meant for L."""
    p, lower, upper = la.lu_unpack(*args)
    return p.detach(), lower, upper


def lu_solve(b, factors, pivots, trans="N"):
    p, lower, upper = lu_unpack(factors, pivots)
    a = p @ lower @ upper
    return np.linalg.solve({"N": a, "T": a.swapaxes(-1, -2), "C": adjoint(a)}[trans], b)


def slogdet(x):
    return np.stack(np.linalg.slogdet(x))


def qr(home, x, mode):
    q, r = home.qr(x, mode)
    return q[..., : x.shape[-1]], r, product_of(q[..., x.shape[-1] :], False)


def svd(home, x, full):
    u, s, vh = home.svd(x, full)
    pair = u[..., :1] @ vh[..., :1, :]
    return s, pair, product_of(u[..., 2:], False), product_of(vh[..., 2:, :], True)


def eigh(home, x, *triangle):
    values, vectors = home.eigh(x + adjoint(x), *triangle)
    return values, product_of(vectors[..., :1], False)


def sum_of_cubes(values):
    return (values * values * values).sum(-1) + 0j


def eig(home, x):
    values, vectors = home.eig(x)
    weights = abs(values) * (2 + (values.imag() if home is la else values.imag))
    return (abs(vectors) ** 2 * weights[..., None, :]).sum(-1), sum_of_cubes(values)


def pinv(x, rcond=1e-15, hermitian=False):
    return np.linalg.pinv(x, np.squeeze(rcond), hermitian)


def lstsq(a, b, rcond=None, driver="gelsy"):
    x, none = np.linalg.pinv(a, rcond or 1e-9) @ b, np.zeros(0)
    values = np.linalg.svd(a, compute_uv=False)
    rank = np.int32((values > (rcond or 1e-9) * values[..., :1]).sum(-1))
    return (
        x,
        (abs(a @ x - b) ** 2).sum(-2) if driver != "gelsy" and a.shape[-2] > a.shape[-1] else none,
        np.int32(none) if driver == "gels" else rank,
        values if driver in ("gelsd", "gelss") else none,
    )


def matrix_rank(x, tol=None, hermitian=False, atol=None, rtol=None):
    if atol or rtol:
        tol = np.maximum(atol or 0, (rtol or 0) * np.linalg.norm(x, 2, (-2, -1)))
    return np.linalg.matrix_rank(x, tol, hermitian)


def reflect(x, tau):
    q = np.eye(len(x))
    for v, scale in zip((np.tril(x, -1) + np.eye(*x.shape)).T, tau, strict=False):
        q = q - scale * np.outer(q @ v, v.conj())
    return q[:, : x.shape[1]]


householder_product = each(reflect, "(m,n)", "(k)", "(m,n)")


def ormqr(x, tau, y, left=True, transpose=False):
    q = adjoint(householder_product(x, tau)) if transpose else householder_product(x, tau)
    return q @ y if left else y @ q


def lowrank(name, prepare, samples):
    """With as many directions as the rank, the estimate is exact."""

    def call(*args):
        u, s, v = getattr(la, name)(*args)
        return s, u * s.unsqueeze(-2) @ adjoint(v)

    def reference(*args):
        return np.linalg.svd(prepare(*args), compute_uv=False), prepare(*args)

    return Row(f"linalg.{name}", reference, samples, REAL, call=call, order=1, slack=10)


def cov(x, rowvar=True, ddof=True, fweights=None, aweights=None):
    return np.cov(x, None, rowvar, ddof=int(ddof), fweights=fweights, aweights=aweights)


SQUARES = [X(3, 3), X(2, 2, 2), X(0, 2, 2)]
RECTANGLES = [X(3, 3), X(2, 4, 2), X(2, 3)]
SWAPS = np.array([[3, 2, 3], [2, 3, 3]], "int32")
DIAGONAL = (Given(np.diag([4.0, 2, 0.5]), grad=False),)
SINGULAR = Unlike(
    "gradient of `det` at a singular matrix", (Given([[[1, 2], [2, 4]], [[0, 0], [0, 0]]]),)
)

BATCH_OF_VALUES = "gradient of the eigenvalues of a batch"
EXTRA_VECTORS = "gradient of the extra vectors of `svd`"
TRANSPOSED = "gradient of the factors in `lu_solve`"
UNASKED = "that is not asked for is empty"

ROWS = [
    both("cholesky", cholesky, [*SQUARES, (X(2, 2), True)], slack=4),
    Row(
        "linalg.cholesky_solve",
        lambda b, x, upper=False: np.linalg.solve(product_of(triangle(x, upper), upper), b),
        [
            (X(3, 2), Given(np.tril(regular(3, 3).values))),
            (X(2, 2, 1), Given([[2, 1], [0, 3]]), True),
        ],
        DTYPES,
    ),
    Row(
        "linalg.cholesky_inverse",
        lambda x, upper=False: np.linalg.inv(product_of(x, upper)),
        [(Given([[2, 0], [1, 3]]),), (Given([[2, 1], [0, 3]]), True)],
        DTYPES,
    ),
    Row(
        "linalg.triangular_solve",
        triangular_solve,
        [
            (X(3, 3, low=1), X(3, 2)),
            (X(2, 1, 2, 2, low=1), X(3, 2, 1), False, True),
            (small(3, 3), X(3, 1), True, True, True),
            (X(2, 2), X(2, 0), False),
        ],
        ("float16", *DTYPES),
        slack=4,
    ),
    Row("linalg.lu", lu, [X(3, 3), X(2, 3, 2), (X(2, 4), True, True)], DTYPES, slack=4),
    Row(
        "linalg.lu_unpack",
        lu_unpack,
        [
            (X(2, 3, 4), SWAPS),
            (X(4, 3), SWAPS[0]),
            Unlike(UNASKED, (X(3, 3), SWAPS[0], False)),
            Unlike(UNASKED, (X(3, 3), SWAPS[1], True, False)),
        ],
        DTYPES,
        call=unpack_with_constant_p,
    ),
    Row(
        "linalg.lu_solve",
        lu_solve,
        [
            (X(3, 2), regular(2, 3, 3), SWAPS),
            Unlike(TRANSPOSED, (X(2, 3, 1), regular(3, 3), SWAPS[0], "T")),
            Unlike(TRANSPOSED, (X(3, 1), X(3, 3, low=1), SWAPS[1], "C")),
        ],
        DTYPES,
        slack=4,
    ),
    Row("linalg.det", np.linalg.det, [*SQUARES, X(0, 0), SINGULAR], ("float16", *DTYPES)),
    Row("linalg.slogdet", slogdet, SQUARES, DTYPES),
    both("qr", qr, [*((x, "reduced") for x in RECTANGLES), (X(4, 2), "complete")], slack=4),
    Row("linalg.qr:r", np.linalg.qr, [(X(3, 2), "r"), (X(2, 3), "r")], DTYPES),
    both(
        "svd",
        svd,
        [
            *((x, False) for x in RECTANGLES),
            *(Unlike(EXTRA_VECTORS, (x, True)) for x in RECTANGLES[1:]),
        ],
        slack=4,
    ),
    both("svdvals", lambda home, x: home.svdvals(x), [*RECTANGLES, X(2, 0, 3)]),
    both(
        "eigh",
        eigh,
        [X(3, 3), Unlike(BATCH_OF_VALUES, X(2, 2, 2)), X(0, 2, 2), (X(3, 3), "U")],
        (*REAL, *COMPLEX),
        slack=4,
    ),
    both(
        "eigvalsh",
        lambda home, x, *a: home.eigvalsh(x + adjoint(x), *a),
        [Unlike(BATCH_OF_VALUES, X(2, 3, 3)), (X(2, 2), "U")],
    ),
    both("eig", eig, [small(3, 3), Unlike(BATCH_OF_VALUES, small(3, 2, 2))], slack=4),
    both("eigvals", lambda home, x: sum_of_cubes(home.eigvals(x)), [small(2, 3, 3)]),
    Row(
        "linalg.pinv",
        pinv,
        [
            *RECTANGLES,
            (Given([[3, 1, 0], [1, 4, 1], [0, 0.1, 0.2]]), 0.2),
            (X(2, 2, 2), Given([[0], [0.99]], grad=False)),
            Unlike("gradient of `pinv` where singular values are equal", (Given(np.eye(3, 2)),)),
        ],
        DTYPES,
        order=1,
        slack=4,
    ),
    both(
        "pinv:hermitian", lambda home, x: home.pinv(x + adjoint(x), 1e-9, True), [X(3, 3)], slack=4
    ),
    Row(
        "linalg.lstsq",
        lstsq,
        [
            (X(4, 2), X(4, 3)),
            Unlike(UNASKED, (X(3, 2), X(3, 1), None, "gels")),
            (X(2, 3, 2), X(2, 3, 1), None, "gelsd"),
            (X(2, 2, 3), X(2, 2, 1), 0.99, "gelss"),
        ],
        DTYPES,
        slack=4,
    ),
    Row(
        "linalg.matrix_rank",
        matrix_rank,
        [
            X(2, 3, 2),
            (Given([[1, 2, 3], [4, 5, 6], [7, 8, 9]]),),
            (*DIAGONAL, 1.0, True),
            (*DIAGONAL, np.array([0.1, 3], "float32")),
            Args(*DIAGONAL, atol=1.0, rtol=0.6),
            Args(*DIAGONAL, atol=1.0),
        ],
        DTYPES,
        order=0,
    ),
    Row(
        "linalg.cond",
        np.linalg.cond,
        [X(2, 3, 2), *((regular(3, 3), p) for p in (-2, 1, -np.inf, "fro", "nuc"))],
        REAL,
    ),
    Row(
        "linalg.matrix_power",
        np.linalg.matrix_power,
        [(small(2, 2, 2), 5), (X(2, 2), 0), (X(2, 2), 1), (regular(3, 3), -2)],
        DTYPES,
    ),
    Row(
        "linalg.matrix_exp",
        of_scipy("expm"),
        [small(3, 3), X(2, 2, 2, low=-7, high=1)],
        DTYPES,
        slack=4,
    ),
    Row(
        "linalg.householder_product",
        householder_product,
        [(small(4, 3), small(3)), (small(2, 3, 2), small(2, 1))],
        DTYPES,
    ),
    Row(
        "linalg.ormqr",
        ormqr,
        [(small(3, 2), small(2), X(2, 2)), (small(2, 3, 3), small(2, 3), X(2, 1, 3), False, True)],
        DTYPES,
    ),
    lowrank(
        "svd_lowrank",
        lambda x, q=None, niter=2, mean=0: x - mean,
        [X(4, 2), (X(2, 2, 3, grad=False), 2, 1, X(1, 3, grad=False))],
    ),
    lowrank(
        "pca_lowrank",
        lambda x, q=None, center=True, niter=2: x - center * x.mean(-2, keepdims=True),
        [X(5, 2), (X(2, 2, 3, grad=False), 2, False, 1)],
    ),
    Row(
        "linalg.cov",
        cov,
        [
            X(2, 4),
            X(3),
            (X(3, 2), False, False),
            (X(2, 3), True, True, np.array([1, 3, 2]), np.array([0.5, 2, 1], "float32")),
        ],
        DTYPES,
    ),
    Row(
        "linalg.corrcoef",
        lambda x, rowvar=True: np.corrcoef(x, None, rowvar),
        [X(2, 4), (X(4, 3), False)],
        DTYPES,
    ),
]
