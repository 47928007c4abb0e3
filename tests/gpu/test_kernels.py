"""The GPU's kernels against the CPU's, at the sizes where they take another road.

The op table's samples are too small to need several warps, a second pass or a tree.
"""

import numpy as np
import pytest

import umiak
from tests.gpu.comparing import RNG, agree, floats, ids, whole
from umiak import nn
from umiak.nn import functional as F


def test_the_gpu_lacks_no_kernel():
    assert umiak._core.missing_kernels("gpu") == umiak._core.missing_kernels("cpu") == []


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "int64", "complex64"])
@pytest.mark.parametrize("width", [1, 3, 4, 26, 1028])
def test_elementwise_ops_take_any_layout(dtype, width):
    x, row = whole(37, width + 1, dtype=dtype), whole(width, dtype=dtype)
    agree(
        lambda a, b: (
            a[:, 1:] * b,
            a[::-2, :-1] + a[::2, :1],
            a.T.contiguous(),
            a[1:] > 0 if dtype != "complex64" else -a,
        ),
        x,
        row,
    )


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("rows", [1, 37, 300])
def test_aligned_packs_broadcast_and_convert(dtype, rows):
    def work(x, row, column):
        a, b, c = (tensor.astype(dtype) for tensor in (x, row, column))
        halves = umiak.concat([a[:, 8:], a[:, :8]], 1)
        return a * b - c, umiak.where(a > c, b, 2.0), F.relu(halves), a.astype("bool"), x + a

    agree(work, whole(rows, 24), whole(24), whole(rows, 1), gradients=rows < 300)


@pytest.mark.parametrize("dtype", ["float16", "float32", "int64"])
@pytest.mark.parametrize("shape", [(1, 16, 16), (3, 70, 129), (17, 64, 65)])
def test_teams_transpose(dtype, shape):
    def transposes(x):
        views = x.mT, x.transpose([2, 0, 1]), x.transpose([2, 1, 0]), x[:, ::-1, 1:].mT
        return [view.contiguous() for view in views]

    agree(transposes, (floats(*shape) * 1000).astype(dtype))


@pytest.mark.parametrize(
    "shape",
    [(70_004,), (3, 20_004), (300, 260), (20_000, 16), (5, 9, 700), (70, 5, 512), (9, 6, 4)],
)
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_teams_reduce_aligned_packs(shape, dtype):
    x = whole(*shape, dtype=dtype)
    for axis in [None, *range(len(shape)), *([[0, 2]] if len(shape) == 3 else [])]:
        agree(lambda a, i=axis: (a.sum(i), a.mean(i), a.max(i), a.norm(2, i)), x, tolerance=1e-3)
        agree(lambda a, i=axis: a.sum(i), x)


@pytest.mark.parametrize("shape", [(70_001,), (3, 20_003), (300, 257), (20_003, 3), (5, 9, 700)])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
def test_teams_reduce(shape, dtype):
    x = whole(*shape, dtype=dtype)
    for axis in [None, *range(len(shape))]:
        agree(lambda a, i=axis: (a.sum(i), a.max(i), a.argmax(i), a.argmin(i), a.cumsum(i)), x)


def test_a_long_float32_sum_keeps_its_precision():
    x = RNG.random(3_000_000, dtype="float32")
    assert umiak.to_tensor(x).sum().item() == pytest.approx(x.sum(dtype="float64"), 1e-6)


@pytest.mark.parametrize("p", [0, 1, 1.5, 2, 2.7, np.inf, -np.inf])
def test_teams_take_norms(p):
    agree(
        lambda x, y: umiak.dist(x, y, p),
        floats(70, 513),
        floats(513),
        tolerance=1e-5,
        gradients=p != 0,
    )
    if p > 0:
        agree(
            lambda x, y: umiak.cdist(x, y, p),
            floats(40, 300),
            floats(70, 300),
            tolerance=1e-4,
            gradients=p != np.inf,
        )


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((9, 31), 1),
        ((7, 300), 1),
        ((3, 5003), 1),
        ((50, 70), 0),
        ((5, 20_000), 0),
        ((3, 4096), 1),
        ((9, 12), 1),
    ],
)
def test_teams_take_softmax(shape, axis):
    for function in (F.softmax, F.log_softmax):
        agree(lambda x, f=function: f(x, axis), floats(*shape), tolerance=1e-5, gradients=True)


@pytest.mark.parametrize("classes", [10, 300, 5003])
def test_teams_take_cross_entropy(classes):
    labels = np.append(ids("uniform", classes, 40), -100)
    agree(
        lambda x, y: F.cross_entropy(x, y, reduction="none"),
        floats(41, classes),
        labels,
        tolerance=1e-5,
        gradients=True,
    )


@pytest.mark.parametrize("shape", [(900, 31), (40, 300), (3, 5004), (70, 768), (5, 4096)])
def test_teams_normalize_rows(shape):
    terms = floats(shape[1]), floats(shape[1])
    agree(
        lambda x, w, b: F.layer_norm(x, w.shape, w, b),
        floats(*shape) + 30,
        *terms,
        tolerance=2e-5,
        gradients=True,
    )


@pytest.mark.parametrize(
    ("shape", "layout"),
    [
        ((9, 5, 40, 41), "NCHW"),
        ((9, 20, 21, 5), "NHWC"),
        ((19, 8, 7, 7), "NCHW"),
        ((33, 20, 21, 20), "NHWC"),
        ((33, 6, 40, 40), "NCHW"),
    ],
)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 5e-5), ("float16", 2e-3)])
def test_teams_normalize_channels(shape, layout, dtype, tolerance):
    def normalize(x, w, b):
        return F.batch_norm(x, w.detach() * 0, w.detach() * 0, w, b, True, data_format=layout)

    x, channels = floats(*shape, dtype=dtype) + 30, shape[layout.index("C")]
    x[:2] += 40  # The samples that give the rough mean are not like the rest.
    agree(normalize, x, floats(channels), floats(channels), tolerance=tolerance, gradients=True)


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_teams_normalize_extreme_channels(scale):
    x = floats(33, 4, 50, 50) * np.array([1, scale, 1, scale], "float32")[:, None, None]
    ones = np.ones(4, "float32")
    agree(
        lambda a, v: F.batch_norm(a, v * 0, v * 1, training=True, epsilon=0),
        x,
        ones,
        tolerance=5e-5,
    )


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(
    ("channels", "layout"), [(8, "NCHW"), (7, "NCHW"), (8, "NHWC"), (7, "NHWC")]
)
def test_maxima_in_windows(dtype, channels, layout):
    x = whole(2, channels, 13, 18, dtype=dtype)
    x = np.moveaxis(x, 1, layout.index("C")).copy()
    for window in ((3, 2, 1), (2, 3, 0), (5, 1, 2)):
        agree(lambda a, w=window: F.max_pool2d(a, *w, data_format=layout), x, gradients=True)


@pytest.mark.parametrize(
    ("rows", "length", "k"),
    [
        (70, 32, 2),
        (5, 200, 200),
        (3, 3001, 10),
        (1, 70_001, 2),
        (2, 40_000, 100),
        (3, 3001, 3001),
        (5, 700, 700),
        (2, 4096, 4096),
        (2, 5000, 5000),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "float16", "int64"])
def test_teams_find_the_best(rows, length, k, dtype):
    x = (floats(rows, length) * 40).round().astype(dtype)
    if dtype != "int64":
        x[0, [3, length // 2]] = np.nan, -np.inf
    agree(lambda a: (*a.topk(k), *a.topk(k, largest=False)), x)


@pytest.mark.parametrize("share", [0, 0.01, 0.3, 1])
def test_teams_list_nonzero_elements(share):
    agree(
        lambda mask: (mask.nonzero(), mask.flatten()[3:].nonzero()),
        RNG.random((7, 50, 101)) < share,
    )


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "complex128"])
@pytest.mark.parametrize("width", [1, 6, 16, 257])
def test_teams_gather(width, dtype):
    x, index = whole(300, width + 2, dtype=dtype), ids("uniform", 300, 1100)
    agree(lambda a, i: (a[i], a[:, 2:][i], a[:, 1:-1].T[:, i.astype("int32")]), x, index)


@pytest.mark.parametrize("kind", ["uniform", "zipf", "equal"])
@pytest.mark.parametrize(
    ("count", "width"), [(200, 7), (5000, 64), (40_000, 3), (300_000, 1), (70_000, 128)]
)
def test_scatters_combine_duplicates(kind, count, width):
    x, index, updates = whole(999, width), ids(kind, 999, count), whole(count, width)

    def scatters(a, i, u):
        largest = a.put_along_axis(i[:, None].expand(u.shape), u, 0, "amax", broadcast=False)
        return a.index_add(i, 0, u), a.T.index_add(i, 1, u.T), a.scatter(i, u), largest

    agree(scatters, x, index, updates)
    agree(lambda a, i, u: a.index_add(i, 0, u), x, index, floats(count, width), tolerance=1e-4)


@pytest.mark.parametrize("kind", ["uniform", "zipf", "equal"])
@pytest.mark.parametrize(("edges", "width"), [(200, 7), (70_000, 128)])
def test_messages_pass_without_their_rows(kind, edges, width):
    x, sources, targets = whole(999, width), ids("uniform", 999, edges), ids(kind, 999, edges)
    agree(umiak.geometric.send_u_recv, x, sources, targets, gradients=True)
    weighted = umiak.geometric.send_ue_recv
    agree(lambda *all: weighted(*all, "mul"), x, whole(edges, 1), sources, targets, gradients=True)


@pytest.mark.parametrize("kind", ["uniform", "zipf"])
@pytest.mark.parametrize(
    ("rule", "options"),
    [
        ("SGD", {}),
        ("Adagrad", {}),
        ("Adam", {"lazy_mode": True}),
        ("AdamW", {"amsgrad": True}),
        ("Momentum", {"use_nesterov": True, "weight_decay": 0.1}),
        ("RMSProp", {"centered": True, "grad_clip": nn.ClipGradByGlobalNorm(1.0)}),
    ],
)
def test_sparse_steps_merge_duplicates(kind, rule, options):
    def train(table, index, seed):
        table.stop_gradient = False
        optimizer = getattr(umiak.optimizer, rule)(0.01, parameters=[table], **options)
        for _ in range(3):
            F.embedding(index, table, sparse=True).backward(seed)
            optimizer.step()
            optimizer.clear_grad(set_to_zero=False)
        return table

    agree(train, floats(3000, 10), ids(kind, 3000, 12_000), whole(12_000, 10), tolerance=1e-5)


def test_groups_of_many_rows():
    agree(lambda x: x.unique(True, True, True), ids("zipf", 5000, 20_000) - 9)
    for step in (1, 2**25, 2**51):
        agree(lambda x: x.unique(True, True, True), (ids("zipf", 5000, 40_000) - 2500) * step)
    agree(lambda x: x.unique(True, True, True, axis=0), whole(3000, 2))
    agree(lambda x: (x.bincount(), x.repeat_interleave(x % 3)), ids("zipf", 500, 20_000))


@pytest.mark.parametrize(
    "options",
    [{"padding": 1}, {"padding": [0, 2, 1, 0], "stride": 2}, {"padding": "SAME", "groups": 4}],
)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-5), ("float16", 4e-3)])
def test_convolutions_keep_their_precision(options, dtype, tolerance):
    x, w = (
        floats(4, 32, 20, 20, dtype=dtype),
        floats(32, 32 // options.get("groups", 1), 3, 3, dtype=dtype),
    )
    agree(lambda a, b: F.conv2d(a, b, **options), x, w, tolerance=tolerance, gradients=True)


def test_products_keep_float32():
    agree(umiak.matmul, floats(3, 130, 300), floats(300, 70), tolerance=2e-6, gradients=True)
    agree(umiak.matmul, floats(70_000, 2, 3), floats(70_000, 3, 1), tolerance=2e-6, gradients=True)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-6), ("float16", 2e-3)])
@pytest.mark.parametrize(("rows", "depth", "columns"), [(130, 64, 72), (7, 33, 5), (2, 9000, 16)])
def test_products_with_a_bias_and_in_groups(dtype, tolerance, rows, depth, columns):
    x, w = floats(rows, depth, dtype=dtype), floats(3, depth, columns, dtype=dtype)
    sizes = [rows // 3, 0, rows - rows // 3]
    for function in (
        lambda a, b: F.linear(a, b[0], b[1, 0]),
        lambda a, b: F.linear(a.T.contiguous().T, b[0].T.contiguous().T, b[1, 0]),
        lambda a, b: umiak.incubate.nn.functional.batched_gemm(a, b, sizes),
    ):
        agree(function, x, w, tolerance=tolerance, gradients=True)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("side", [3, 32, 40])
def test_many_small_decompositions(dtype, side):
    x = floats(9, side, side, dtype=dtype) * (1 + 0.3j if dtype == "complex128" else 1)
    linalg = umiak.linalg

    def decompose(a):
        square = a @ a.conj().mT + umiak.eye(side, dtype=a.dtype).to(a.place)
        triangle, (values, vectors) = linalg.cholesky(square), linalg.eigh(square)
        products = [
            (u * s[:, None]) @ vh for u, s, vh in map(linalg.svd, (a, a[:, 1:], a[..., 1:]))
        ]
        return (
            linalg.inv(a),
            linalg.det(a),
            triangle,
            linalg.triangular_solve(triangle, a, upper=False),
            (vectors * values[:, None]) @ vectors.conj().mT,
            umiak.matmul(*linalg.qr(a)),
            *products,
        )

    agree(decompose, x, tolerance=1e-9)


def test_libraries_solve_and_transform():
    agree(
        umiak.linalg.solve,
        floats(2, 90, 90, dtype="float64"),
        floats(2, 90, 3, dtype="float64"),
        tolerance=1e-9,
    )
    agree(
        lambda x: umiak.linalg.matrix_norm(x, "nuc"),
        floats(2, 40, 70),
        tolerance=1e-5,
        gradients=True,
    )
    agree(umiak.fft.rfft2, floats(3, 50, 127), tolerance=1e-5)


@pytest.mark.parametrize("kind", [nn.SimpleRNN, nn.GRU, nn.LSTM])
def test_recurrent_layers(kind):
    layer = kind(20, 70, direction="bidirect")

    def run(x, lengths):
        return layer.to(x.place)(x, sequence_length=lengths)[0]

    agree(run, floats(9, 12, 20), ids("uniform", 13, 9), tolerance=1e-5, gradients=True)


@pytest.mark.parametrize(
    "draw",
    [
        lambda x: x.clone().uniform_(-1, 3),
        lambda x: x.clone().normal_(1, 2),
        lambda x: F.dropout(x, 0.3),
        lambda x: umiak.randint_like(x, 0, 1000),
        lambda x: umiak.randint_like(x, 0, 2**40, "int64"),
        lambda x: umiak.multinomial(x.abs(), 30, replacement=True),
        lambda x: umiak.multinomial(x.abs(), 30),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_seed_gives_the_numbers_of_the_cpu(draw, dtype):
    agree(lambda x: (umiak.seed(7), draw(x))[1], floats(3, 333, dtype=dtype), tolerance=1e-5)
