"""The GPU's kernels against the CPU's, at the sizes where they take another road.

The op table's samples are too small to need several warps, a second pass or a tree.
"""

import numpy as np
import pytest

import umiak
from umiak import nn
from umiak.nn import functional as F

RNG = np.random.default_rng(0)


def floats(*shape, dtype="float32"):
    return RNG.standard_normal(shape).astype(dtype)


def whole(*shape, dtype="float32"):
    """Numbers whose sums are exact in any order."""
    return RNG.integers(-8, 9, shape).astype(dtype)


def ids(kind, height, count):
    if kind == "equal":
        return np.full(count, height - 1)
    if kind == "zipf":
        return np.exp(RNG.random(count) * np.log(height)).astype("int64") * 7919 % height
    return RNG.integers(0, height, count)


def results_on(place, function, arrays, gradients):
    tensors = [umiak.to_tensor(array, place=place) for array in arrays]
    sources = [tensor for tensor in tensors if gradients and tensor.is_floating_point()]
    for source in sources:
        source.stop_gradient = False
    results = function(*tensors)
    results = list(results) if isinstance(results, tuple | list) else [results]
    if sources:
        seed = np.random.default_rng(1).integers(-2, 3, results[0].shape)
        results += umiak.grad(results[:1], sources, umiak.to_tensor(seed, results[0].dtype, place))
    assert all(result.place.is_gpu_place() == (place == "gpu") for result in results)
    return [result.numpy() for result in results]


def agree(function, *arrays, tolerance=0.0, gradients=False):
    """Also demands the same bits of two runs on the GPU."""
    expected, got, again = (
        results_on(p, function, arrays, gradients) for p in ("cpu", "gpu", "gpu")
    )
    for want, have, repeat in zip(expected, got, again, strict=True):
        scale = np.abs(want).max(initial=0) if tolerance else 0
        np.testing.assert_allclose(have, want, tolerance, tolerance * scale, strict=True)
        assert have.tobytes() == repeat.tobytes()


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
    [((9, 31), 1), ((7, 300), 1), ((3, 5003), 1), ((50, 70), 0), ((5, 20_000), 0)],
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


@pytest.mark.parametrize("shape", [(900, 31), (40, 300), (3, 5004)])
def test_teams_normalize_rows(shape):
    terms = floats(shape[1]), floats(shape[1])
    agree(
        lambda x, w, b: F.layer_norm(x, w.shape, w, b),
        floats(*shape) + 30,
        *terms,
        tolerance=2e-5,
        gradients=True,
    )


@pytest.mark.parametrize(("shape", "layout"), [((9, 5, 40, 41), "NCHW"), ((9, 20, 21, 5), "NHWC")])
def test_teams_normalize_channels(shape, layout):
    def normalize(x, w, b):
        return F.batch_norm(x, w.detach() * 0, w.detach() * 0, w, b, True, data_format=layout)

    agree(normalize, floats(*shape) + 30, floats(5), floats(5), tolerance=5e-5, gradients=True)


@pytest.mark.parametrize(
    ("rows", "length", "k"),
    [(70, 32, 2), (5, 200, 200), (3, 3001, 10), (1, 70_001, 2), (2, 40_000, 100), (3, 3001, 3001)],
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
@pytest.mark.parametrize(("count", "width"), [(200, 7), (5000, 64), (40_000, 3), (300_000, 1)])
def test_scatters_combine_duplicates(kind, count, width):
    x, index, updates = whole(999, width), ids(kind, 999, count), whole(count, width)

    def scatters(a, i, u):
        largest = a.put_along_axis(i[:, None].expand(u.shape), u, 0, "amax", broadcast=False)
        return a.index_add(i, 0, u), a.T.index_add(i, 1, u.T), a.scatter(i, u), largest

    agree(scatters, x, index, updates)
    agree(lambda a, i, u: a.index_add(i, 0, u), x, index, floats(count, width), tolerance=1e-4)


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
