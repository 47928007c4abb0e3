"""Fused kernels give eager's results, whatever happens between an op's call and its work.

test_fused_source.py runs those with "source" in their names again, from the generated source.
"""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import umiak
from tests.fusion.names import fused_names
from tests.gpu.comparing import RNG, floats, whole
from tests.gpu.test_faults import deferred as without_blocking
from tests.gpu.test_streams import in_new_thread, keep_busy
from umiak import _core, inference, nn
from umiak._core import is_deferred
from umiak.device import Event, Stream, cuda, current_stream, set_stream, stream_guard
from umiak.jit import to_static
from umiak.nn import functional as F

pytestmark = pytest.mark.usefixtures("fuses_any_size")

FLOATS = ["float32", "float64", "float16", "bfloat16"]
DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", *FLOATS]


def held(values, dtype=None):
    """A tensor that counts as a parameter, so that no chain is cut short for holding it."""
    x = umiak.to_tensor(values)
    x = x.astype(dtype or x.dtype)
    x.stop_gradient = not x.is_floating_point()
    return x


def bits(results):
    """A NaN's own bits may differ."""
    listed = results if isinstance(results, list | tuple) else [results]
    wide = [x.astype("float64").numpy() for x in reversed(listed)]
    kinds = [(x.dtype, x.shape) for x in listed]
    return kinds, [np.where(np.isnan(x), np.nan, x).tobytes() for x in wide]


def regions_of(function, *inputs):
    """Demands eager's bits, and returns the names of what was computed late."""
    found = []
    names = fused_names(lambda: found.append(stored(to_static(function)(*inputs))))
    assert bits(found[0]) == bits(function(*inputs))
    return names


def stored(results):
    cuda.synchronize()
    return results


def named(module, names):
    return [getattr(module, name) for name in names.split()]


def of_x(functions):
    return [lambda x, _, function=function: function(x) for function in functions]


def of_masks(functions):
    return [lambda x, y, function=function: function(x > 0, y > 0) for function in functions]


GROUPS = {
    "algebra": of_x(
        named(umiak, "neg abs sign square sqrt rsqrt reciprocal exp expm1 log log2 log10 log1p")
        + named(umiak, "floor ceil trunc")
    ),
    "angles": of_x(
        named(umiak, "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfinv")
        + named(umiak, "round angle")
    ),
    "curves": of_x(
        named(umiak, "lgamma digamma imag")
        + named(F, "sigmoid log_sigmoid relu gelu silu leaky_relu hardtanh hardswish")
        + [lambda x: F.gelu(x, True), lambda x: umiak.polygamma(x, 2), lambda x: x.clip(-0.5, 0.7)]
    ),
    "pairs": named(umiak, "add subtract multiply divide floor_divide remainder pow atan2")
    + named(umiak, "maximum minimum fmax fmin heaviside")
    + [lambda x, _: 0.3 - x, lambda x, y: umiak.where(x > y, x, 0.1)],
    "tests": named(umiak, "equal not_equal less_than less_equal greater_than greater_equal")
    + named(umiak, "logical_and logical_or logical_xor")
    + of_x(named(umiak, "isnan isinf isfinite logical_not")),
    "masks": of_masks(named(umiak, "bitwise_and bitwise_or bitwise_xor add less_than")),
}


def joined(results):
    """A value that is computed from all, in whose kernel they are stored."""
    if len(results) == 1:
        return results[0]
    first, second = joined(results[::2]), joined(results[1::2])
    return first ^ second if first.dtype == umiak.bool else first + second


def operands(dtype, size):
    special = [0.0, -0.0, 1, -1, 0.5, 2.5, -3, np.inf, -np.inf, np.nan, 1e-40, 70000]
    x, y = (np.concatenate([special, floats(size - len(special))]) for _ in range(2))
    y[4:] = RNG.permutation(y[4:])
    return held(x, dtype), held(y, dtype)


def check_group(group, dtype, size):
    @umiak.no_grad()
    def apply_all(x, y):
        results = [function(x, y) for function in GROUPS[group]]
        counts.append(sum(map(is_deferred, results)))
        return [*results, joined(results)]

    counts = []
    names = regions_of(apply_all, *operands(dtype, size))
    assert counts == [len(GROUPS[group]), 0]
    assert 1 <= len(names) <= 2
    assert all(name.startswith("fused(") for name in names)


@pytest.mark.parametrize("size", [64, 61])
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("group", GROUPS)
def test_each_function_has_eagers_bits(group, dtype, size):
    check_group(group, dtype, size)


@pytest.mark.parametrize(
    ("group", "dtype", "size"),
    list(zip(GROUPS, FLOATS[1:] + FLOATS[:1] * 3, [61, 61, 61, 61, 64, 64], strict=True)),
)
def test_the_source_of_each_function(group, dtype, size):
    check_group(group, dtype, size)


def test_the_source_of_each_slope():
    def slopes(x, seed):
        curves = [*named(F, "relu gelu silu leaky_relu hardtanh hardswish")]
        total = joined([F.gelu(x, True), *(curve(x) for curve in curves)])
        return umiak.grad(total, x, seed)[0].clip(max=1e30)

    names = "".join(name for name in regions_of(slopes, *operands("float32", 64)) if "," in name)
    assert (names.count("activation_grad"), names.count("relu_grad")) == (6, 1)


def test_the_source_of_each_dtype():
    def mixed(*inputs):
        results = [x.astype("float32") * 0.3 for x in inputs if x.dtype != umiak.float32]
        return [*results, joined(results), (inputs[1] > inputs[2]) ^ (inputs[5] < 2**40)]

    inputs = [held(RNG.integers(-200, 200, 32), dtype) for dtype in DTYPES]
    assert all(name.startswith("fused(") for name in regions_of(mixed, *inputs))


def test_each_op_rounds_before_the_next():
    x = held(floats(64) + 1)
    assert regions_of(lambda x: x * x - x.square(), x) == ["fused(multiply, square, subtract)"]
    assert not to_static(lambda: x * x - x.square())().any()
    for dtype in FLOATS:
        regions_of(lambda x, dtype=dtype: (x.astype(dtype) / 3 + 100).astype("float64") * x, x)


LAYOUTS = [
    lambda x: x[:4, :6, :8],
    lambda x: x[1:5, 1:7, 1:9],
    lambda x: x[:4, :6, ::2],
    lambda x: x[:4, :6, :8].contiguous(),
    lambda x: x[:4, :1, 4:12],
    lambda x: x[:4, :6, :1].contiguous(),
    lambda x: x[0, 0, 2:10],
    lambda x: x[0, 0, 0],
]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_operands_may_have_any_layout(dtype):
    base = held(floats(6, 7, 16), dtype)
    for first in LAYOUTS[:4]:
        for second in LAYOUTS:
            names = regions_of(lambda x, y: (x + y) * y, first(base), second(base))
            assert names == ["fused(add, multiply)"]


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        (lambda y: y.reshape([12, 2]) + umiak.ones([2]), ["fused(multiply, add)"]),
        (lambda y: y.T + 1, ["deferred(multiply)", "deferred(add)"]),
        (lambda y: y + umiak.ones([3, 4, 6]), ["deferred(multiply)", "deferred(add)"]),
        (lambda y: y.T.flatten(), ["deferred(multiply)"]),
        (lambda y: y.T @ y, ["deferred(multiply)"]),
    ],
)
def test_a_deferred_value_is_stored_unless_its_layout_is_kept(view, expected):
    assert regions_of(lambda x: view(x * 2), held(floats(4, 6))) == expected


def test_a_region_with_too_many_operands_is_cut():
    parts = [held(floats(2, 3, 2, 3, 2, 3, 2))[:, 1:, :, 1:, :, 1:] for _ in range(16)]
    assert len(regions_of(lambda: joined(parts))) > 1


def test_complex_operands_and_integer_results_do_not_fuse():
    z = umiak.complex(held(floats(8)), held(floats(8)))
    assert regions_of(lambda: (z.abs() * 2).astype("int32") // 2) == ["deferred(multiply)"]


def lookups(height=9, shape=(4, 5), dtype="int64"):
    return umiak.to_tensor(RNG.integers(0, height, shape), dtype)


@pytest.mark.parametrize("width", [1, 3, 8, 132])
@pytest.mark.parametrize("dtype", FLOATS)
def test_lookups_and_sums_of_any_width(dtype, width):
    a, b = held(whole(9, width), dtype), held(whole(9, width + 1), dtype)[:, 1:]
    ids, others = lookups(), lookups(shape=(5, 4), dtype="int32").T
    assert regions_of(lambda: F.embedding(ids, a).sum(1)) == ["fused(embedding, sum)"]
    assert regions_of(lambda: F.embedding(others, b, padding_idx=2)) == ["fused(embedding)"]
    assert regions_of(lambda: a[ids - 9] * 2) != []
    for axes in ([2], [1, 2], [0, 2], [0], None):
        regions_of(lambda on=axes: (F.embedding(ids, a, 1) * F.embedding(others, b)).sum(on))


def test_the_source_of_lookups_and_sums():
    a, b = held(whole(9, 36), "float16").detach(), held(whole(9, 7)).detach()
    ids, rows = lookups(), F.embedding
    dots = regions_of(lambda: (rows(ids, a) * rows(8 - ids, a)).sum(2))
    assert dots == ["fused(embedding, embedding, multiply, sum)"]
    assert regions_of(lambda: rows(ids, a, 3).sum(1)) == ["fused(embedding, sum)"]
    counts = regions_of(lambda: (umiak.gather(b, ids[0]) > 0).sum(1))
    assert counts == ["fused(gather, greater_than, sum)"]


def test_a_long_sum_keeps_its_precision_and_its_bits():
    x = held(floats(64, 4096) + 100)
    sums = [to_static(lambda: (x * 2).sum(1))().numpy() for _ in range(2)]
    assert sums[0].tobytes() == sums[1].tobytes()
    np.testing.assert_allclose(sums[0], x.numpy().astype("float64").sum(1) * 2, 3e-7)
    # One team for the one result would leave the GPU idle.
    assert fused_names(to_static(lambda: (x * 2).sum())) == ["deferred(multiply)", "deferred(sum)"]


@pytest.mark.parametrize(
    "pool",
    [
        lambda ids, table: F.embedding(ids, table).sum(1),
        lambda ids, table: (F.embedding(ids, table) * F.embedding(ids.flip(0), table)).sum(2),
    ],
    ids=["bags", "dots"],
)
def test_pooled_rows_are_never_made(pool):
    def peak_of(function):
        cuda.reset_max_memory_allocated()
        before = cuda.memory_allocated()
        function(ids, table)
        return cuda.max_memory_allocated() - before

    _core.exchange_fusion_sizes(1 << 16, 1 << 15)
    ids, table = lookups(shape=(64, 32)), held(floats(9, 64))
    assert peak_of(to_static(pool)) < ids.size * 64 * 4 / 8 < peak_of(pool) / 7


@without_blocking
@pytest.mark.parametrize("bad", [9, -1, 2**40, -(2**63)])
@pytest.mark.parametrize("is_read", [False, True])
def test_a_bad_lookup_raises_once_as_it_does_unfused(bad, is_read):
    table, ids, messages = held(np.ones([9, 4], "float32")), umiak.to_tensor([1, bad, 2]), []
    for mark in (to_static, lambda function: function):
        rows = mark(F.embedding)(ids, table)
        rows = rows if is_read else None
        in_new_thread(lambda: umiak.ones([1]).item())
        with pytest.raises(ValueError, match=f"^embedding: index {bad} at position 1") as caught:
            umiak.ones([1]).item()
        messages.append(str(caught.value))
        assert not is_read or rows[:, 0].tolist() == [1, 0, 1]
    assert messages[0] == messages[1]


@without_blocking
def test_a_lookup_in_an_empty_table_raises():
    rows = to_static(F.embedding)(lookups(), umiak.ones([0, 4]))
    with pytest.raises(ValueError, match="out of range"):
        rows.numpy()


def test_a_hidden_layout_is_kept():
    layer, x = nn.Conv2D(8, 8, 1), umiak.rand([2, 8, 4, 4])

    def block(x):
        with umiak.amp.auto_cast():
            y = F.relu(layer(x) * 2) + (x * 3).astype("float16")
        assert _core.has_hidden_layout(y)
        return y

    regions_of(block, x)


def doubled(x):
    y = to_static(lambda: x * 4 - 2)()
    assert is_deferred(y)
    return y


def ones():
    keep_busy()
    return held(np.zeros(64, "float32")).add(umiak.ones([1])).detach()


def test_shared_memory_is_read_when_the_op_is_called():
    x = ones()
    earlier = doubled(x)
    alias = umiak.from_dlpack(x.__dlpack__())
    later = to_static(lambda: x * 2)()
    alias.zero_()
    assert earlier.tolist() == later.tolist() == [2] * 64
    assert umiak.from_dlpack(doubled(ones()).__dlpack__()).tolist() == [2] * 64


ORDERINGS = {
    "wait_stream": lambda side: side.wait_stream(current_stream()),
    "event": lambda side: current_stream().record_event().synchronize(),
    "device": lambda side: cuda.synchronize(),
    "stream": lambda side: current_stream().synchronize(),
    "query": lambda side: next(filter(None, iter(current_stream().query, None))),
    "item": lambda side: umiak.ones([1]).item(),
}


@pytest.mark.parametrize("how", ORDERINGS)
@pytest.mark.parametrize("between", ["nothing", "a read", "a write"])
@pytest.mark.parametrize("run", [lambda work: work(), in_new_thread], ids=["here", "thread"])
def test_another_stream_sees_a_value_that_it_was_ordered_after(how, between, run):
    def read():
        with stream_guard(side):
            if between == "a write":
                x.zero_()
            return y.tolist()

    x, side = ones(), Stream()
    y = doubled(x)
    ORDERINGS[how](side)
    assert is_deferred(y) == (how == "item")
    if between == "a read":
        keep_busy()
        y.cumsum()
    assert run(read) == y.tolist() == [2] * 64


def test_a_predictor_has_done_its_work_when_it_returns(tmp_path):
    umiak.jit.save(lambda x: x * 4 - 2, tmp_path / "model", [umiak.static.InputSpec([None])])
    config = inference.Config(str(tmp_path / "model"))
    config.enable_use_gpu(100, 0)
    predictor, found = inference.create_predictor(config), []
    assert fused_names(lambda: found.extend(predictor.run([ones()])))[-1].startswith("fused(")
    assert not is_deferred(found[0])
    assert found[0].tolist() == [2] * 64


def test_an_event_times_deferred_work():
    x, end = ones(), Event()
    y = doubled(x)
    assert fused_names(end.record) == ["fused(multiply, subtract)"]
    assert not is_deferred(y)


def test_nothing_is_deferred_while_a_thread_is_on_another_stream():
    x, double = ones(), to_static(lambda x: x * 2)
    with stream_guard(Stream()):
        assert not is_deferred(double(umiak.ones([4])))
    with ThreadPoolExecutor(1) as thread:
        thread.submit(set_stream, Stream()).result()
        assert not is_deferred(double(x))
        thread.submit(set_stream, current_stream()).result()
        assert is_deferred(double(x))


def test_threads_may_compute_one_value_and_leave_the_default_stream_at_once():
    def read(y):
        start.wait()
        with stream_guard(Stream()):
            return y.tolist()

    start, x = threading.Barrier(4), ones()
    with ThreadPoolExecutor(4) as threads:
        for _ in range(10):
            y = doubled(x)
            x[0].item()
            assert list(threads.map(read, [y] * 4)) == [[2] * 64] * 4
