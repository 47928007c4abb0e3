"""A result that fits its dtype is right, though squares or sums on the way to it do not fit.

The reference is the same call in float64, where nothing here is near the ends of the range.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import umiak
from tests.operands import leaf
from tests.programs import fresh_programs
from umiak import geometric, jit, linalg, nn, static, to_tensor
from umiak.nn import functional as F

# The least and the largest number with all its digits, and a tolerance.
RANGES = {
    "float32": (2e-38, 3.4e38, 2e-5),
    "bfloat16": (2e-38, 3.3e38, 2e-2),
    "float16": (7e-5, 65504, 3e-3),
}
MAGNITUDES = [
    *(("float32", size) for size in (1e-30, 1e-21, 2e19, 1e30, 3e38)),
    *(("bfloat16", size) for size in (1e-25, 2e19, 3e38)),
    *(("float16", size) for size in (2e-3, 300, 6e4)),
]
SHAPE = (4, 6, 19)


def batch_norm(x, epsilon=1e-5, layout="NCL"):
    count = x.shape[1 if layout == "NCL" else -1]
    statistics = umiak.zeros([count], x.dtype), umiak.ones([count], x.dtype)
    return F.batch_norm(x, *statistics, None, None, True, 0.9, epsilon, layout)


def ids(*values):
    return to_tensor(values, "int64")


EXPORTED = {
    **{f"norm {p}": lambda x, p=p: linalg.vector_norm(x, p, -1) for p in (2, 3, 2.7, 40, -2)},
    "norm of columns": lambda x: linalg.vector_norm(x, 2, [0, 1]),
    "norm of a view": lambda x: x[:, ::2, 3:5].norm(),
    "dist": lambda x: umiak.dist(x[0, :2] / 4, x[1, 0] / 4, 3),
    "normalize": lambda x: F.normalize(x, axis=-1),
    "normalize by sums": lambda x: F.normalize(x, 1, epsilon=0),
    "cosine": lambda x: F.cosine_similarity(x, x.flip(0), -1),
    "cosine without epsilon": lambda x: F.cosine_similarity(x, x[:1].flip(2), 1, 0),
    "cosine with ones": lambda x: F.cosine_similarity(x, umiak.ones_like(x)),
    "mean": lambda x: x.mean(),
    "mean of columns": lambda x: x.mean([0, 1]),
    "var": lambda x: x.var(-1),
    "std": lambda x: x.std([0, 2]),
    "avg_pool": lambda x: F.avg_pool1d(x, 4, 3, 1),
    "global pool": lambda x: F.adaptive_avg_pool1d(x, 1),
    "layer_norm": lambda x: F.layer_norm(x, 19),
    "layer_norm without epsilon": lambda x: F.layer_norm(x, [6, 19], epsilon=0),
    "group_norm": lambda x: F.group_norm(x, 2),
    "instance_norm": lambda x: F.instance_norm(x, data_format="NLC"),
    "mse_loss": lambda x: F.mse_loss(x, umiak.zeros_like(x)),
    "l1_loss": lambda x: F.l1_loss(x, x.flip(0) / -8),
}
CALLS = {
    **EXPORTED,
    "cdist": lambda x: umiak.cdist(x / 8, x[:, :3] / 8),
    "cdist 3": lambda x: umiak.cdist(x / 8, x[0] / 16, 3),
    "batch_norm": batch_norm,
    "batch_norm of columns": lambda x: batch_norm(x, layout="NLC"),
    "batch_norm without epsilon": lambda x: batch_norm(x, 0),
    "segment_mean": lambda x: geometric.segment_mean(x, ids(0, 0, 0, 1)),
    "mean of messages": lambda x: geometric.send_u_recv(x, ids(0, 1, 2), ids(1, 1, 1), "mean"),
    "nll_loss": lambda x: F.nll_loss(x.flatten(0, 1), ids(*[3, 5, -100] * 8)),
    "kl_div": lambda x: F.kl_div(x[:, 0, :4], umiak.full([4, 4], 0.25, x.dtype), "batchmean"),
}


def numbers(dtype, size):
    """Mostly positive, so that sums grow."""
    rng = np.random.default_rng(0)
    values = rng.uniform(0.3, 1, SHAPE) * rng.choice([1, -1], SHAPE, p=[0.8, 0.2])
    return to_tensor(values * size).astype(dtype).astype("float64").numpy()


def assert_right_where_it_fits(got, expected, dtype):
    least, most, tolerance = RANGES[dtype]
    got, expected = (to_tensor(x).astype("float64").numpy() for x in (got, expected))
    fits = abs(expected) < most
    assert np.isinf(got[abs(expected) > most * 1.1]).all()
    scale = abs(expected[fits]).max(initial=0)
    assert_allclose(got[fits], expected[fits], tolerance, tolerance * scale + least)


@pytest.mark.parametrize("name", CALLS)
def test_values_and_gradients_at_any_magnitude(name):
    for dtype, size in MAGNITUDES:
        x, wide = (leaf(numbers(dtype, size)).astype(kind) for kind in (dtype, "float64"))
        got, expected = CALLS[name](x), CALLS[name](wide)
        assert got.dtype == x.dtype
        assert_right_where_it_fits(got, expected, dtype)
        if not got.isfinite().all():
            continue
        upstream = umiak.arange(got.size).cos().reshape(got.shape).astype(dtype)
        (slopes,) = umiak.grad(expected, wide, upstream.astype("float64"))
        for create_graph in (False, True):
            (grad,) = umiak.grad(got, x, upstream, True, create_graph)
            assert_right_where_it_fits(grad, slopes, dtype)


@pytest.mark.parametrize("name", EXPORTED)
def test_programs_and_exports_at_any_magnitude(name, tmp_path):
    call = EXPORTED[name]
    jit.save(jit.to_static(call), str(tmp_path / "model"), [static.InputSpec(SHAPE)])
    loaded = jit.load(str(tmp_path / "model"))
    for size in (1e-30, 1, 2e19, 3e38):
        values = numbers("float32", size)
        expected = call(to_tensor(values))
        with fresh_programs():
            out = call(static.data("x", SHAPE))
            (ran,) = static.Executor().run(feed={"x": values.astype("float32")}, fetch_list=[out])
        for got in (ran, loaded(to_tensor(values, "float32"))):
            assert_right_where_it_fits(got, expected, "float32")


@pytest.mark.parametrize("size", [1e-200, 1e200, 1e308])
def test_float64_has_its_whole_range_too(size):
    x = to_tensor([[1, 1, -1, -1], [1, 1, 1, -1]], "float64")
    for call in (
        lambda x: F.layer_norm(x, 4, epsilon=0),
        lambda x: batch_norm(x.unsqueeze(0), 0),
        lambda x: F.normalize(x, epsilon=0),
        lambda x: F.cosine_similarity(x, x.flip(0), 1, 0),
    ):
        assert_allclose(call(x * size), call(x), 1e-12)
    for call in (lambda x: x.mean(1), lambda x: x.std(1), lambda x: (x / 2).norm(3, 1)):
        assert_allclose(call(x * size), call(x) * size, 1e-12)


def test_an_extreme_row_leaves_the_others_as_they_are():
    rows = np.array([[3, 4], [0, 0], [3e30, 4e30], [3e-30, 4e-30], [np.inf, 1], [np.nan, 1]])
    x = to_tensor(np.tile(rows, (100, 1)), "float32")
    for got in (x.norm(2, 1), x.T.contiguous().norm(2, 0), umiak.cdist(x, x[1:2])[:, 0]):
        assert_allclose(got, np.tile([5, 0, 5e30, 5e-30, np.inf, np.nan], 100), 1e-6)
    assert_allclose(x.mean(1), np.tile(rows.mean(1), 100), 1e-6)


STANDARDIZERS = {
    "layer": lambda x: F.layer_norm(x, x.shape[1:]),
    "group": lambda x: F.group_norm(x, 1),
    "group, channels last": lambda x: F.group_norm(x, 3, data_format="NLC"),
    "instance": F.instance_norm,
    "instance, channels last": lambda x: F.instance_norm(x, data_format="NLC"),
    "batch": batch_norm,
    "batch, channels last": lambda x: batch_norm(x, layout="NLC"),
    "var": umiak.var,
    "std": lambda x: x.std([0, 2]),
}


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("name", STANDARDIZERS)
def test_equal_numbers_have_no_deviation(name, dtype):
    for value in (0, 0.1, -1000.1, 6e4 if dtype == "float16" else 3.3e38):
        for shape in ([2, 3, 5001], [2, 5001, 3]):
            x = leaf(np.full(shape, value)).astype(dtype)
            result = STANDARDIZERS[name](x)
            assert_array_equal(result.astype("float64").numpy(), 0)
            assert_allclose(umiak.grad(result, x)[0].astype("float64"), 0, atol=1e-3)


def test_a_spread_far_from_zero_keeps_its_digits():
    values = 1e7 + np.arange(30_000) % 7
    assert float(to_tensor(values, "float32").var()) == pytest.approx(values.var(ddof=1), 1e-5)


@pytest.mark.parametrize(("dtype", "size"), [*MAGNITUDES[2:5], MAGNITUDES[7], *MAGNITUDES[9:]])
def test_clipping_by_norm_keeps_the_direction_of_a_huge_gradient(dtype, size):
    values = numbers(dtype, size)
    expected = values / np.linalg.norm(values)
    weight = umiak.zeros(SHAPE, dtype)
    weight.stop_gradient = False
    weight.grad = to_tensor(values).astype(dtype)
    for clip in (nn.ClipGradByNorm(1), nn.ClipGradByGlobalNorm(1)):
        assert_right_where_it_fits(clip([(weight, weight.grad)])[0][1], expected, dtype)
    total = nn.utils.clip_grad_norm_(weight, 1)
    norm = np.linalg.norm(values)
    # On a GPU its dtype cannot follow its value, for which the host does not wait.
    is_rounded = total.place.is_gpu_place() and norm > float(np.finfo("float32").max)
    assert float(total) == (np.inf if is_rounded else pytest.approx(norm, 1e-5))
    assert_right_where_it_fits(weight.grad, expected, dtype)


@pytest.mark.parametrize(
    ("dtype", "size"), [("float32", 1e30), ("bfloat16", 1e30), ("float16", 900)]
)
def test_weight_norm_and_spectral_norm_of_large_weights(dtype, size):
    def layer():
        made = nn.Linear(6, 19).to(dtype=dtype)
        made.weight.set_value(to_tensor(values).astype(dtype))
        return made

    values = numbers(dtype, size)[0]
    assert_right_where_it_fits(nn.utils.weight_norm(layer()).weight, values, dtype)
    bounded = nn.utils.spectral_norm(layer(), n_power_iterations=50)
    bounded(umiak.zeros([1, 6], dtype))
    assert_right_where_it_fits(bounded.weight, values / np.linalg.norm(values, 2), dtype)
