"""What fusion spares, and what it must not change, at the sizes that users have."""

import ctypes
import threading
import traceback

import numpy as np
import pytest

import umiak as paddle
import umiak.nn.functional as F
from tests.fusion.names import fused_names
from umiak import _core, static
from umiak.jit import to_static

cpu_only = pytest.mark.cpu_only
ON_CPU = paddle.get_device() == "cpu"

HEIGHT, BAGS, SLOTS, WIDTH = 500, 1024 if ON_CPU else 32, 48 if ON_CPU else 24, 128
ROWS_BYTES = BAGS * SLOTS * WIDTH * 4


def table(seed=0):
    weight = paddle.create_parameter([HEIGHT, WIDTH], "float32")
    weight.set_value(np.random.default_rng(seed).uniform(-1, 1, weight.shape).astype("float32"))
    return weight


def ids(*shape, seed=0):
    return paddle.to_tensor(np.random.default_rng(seed).integers(0, HEIGHT, shape or (BAGS, SLOTS)))


def bags(a, b):
    return F.embedding(ids(), a, sparse=True).sum(1) + F.embedding(ids(), b).mean(1)


def dots(a, b):
    u, v = F.embedding(ids(), a, sparse=True), F.embedding(ids(seed=1), b, sparse=True)
    return (u * v).sum(2)


def skip_gram(a, b):
    u, v = F.embedding(ids(BAGS), a, sparse=True), F.embedding(ids(), b, sparse=True)
    return paddle.matmul(v, u.unsqueeze(2))


def edge_attention(a, b):
    sources, targets = ids(BAGS * SLOTS), ids(BAGS * SLOTS, seed=1)
    keys, queries = a.reshape([HEIGHT, 4, -1]), b.reshape([HEIGHT, 4, -1])
    scores = paddle.geometric.send_uv(keys, queries, sources, targets, "mul").sum(2, keepdim=True)
    return paddle.geometric.send_ue_recv(keys, scores.sigmoid(), sources, targets, "mul")


def step(model, clip=None):
    """Returns the result and the tables after a step, and the bytes that it allocated."""
    weights = table(0), table(1)
    optimizer = paddle.optimizer.Adagrad(0.1, parameters=weights, grad_clip=clip)
    before = _core.memory_stats()["total_allocated"]
    out = model(*weights)
    out.tanh().sum().backward()
    optimizer.step()
    allocated = _core.memory_stats()["total_allocated"] - before
    return [x.numpy() for x in (out, *weights)], allocated


@pytest.mark.parametrize("clip", [None, paddle.nn.ClipGradByGlobalNorm(1.0)], ids=["plain", "clip"])
@pytest.mark.parametrize("model", [bags, dots, skip_gram, edge_attention])
@cpu_only
def test_a_step_never_makes_its_rows_and_gives_eager_bits(model, clip, thread_counts):
    expected, eager_bytes = step(model, clip)
    assert eager_bytes > 2 * ROWS_BYTES
    for _ in thread_counts:
        found, fused_bytes = step(to_static(model), clip)
        assert fused_bytes < ROWS_BYTES
        for fused, eager in zip(found, expected, strict=True):
            np.testing.assert_array_equal(fused, eager)


@pytest.mark.parametrize("words", [1000, 30_001])
@cpu_only
def test_a_beam_step_ranks_scores_that_are_never_written(words, rng, thread_counts):
    logits = paddle.to_tensor(rng.integers(-99, 99, (33, 4, words)).astype("float32"))
    scores = paddle.to_tensor(rng.random((33, 4, 1), "float32"))

    def advance():
        return (F.log_softmax(logits) + scores).flatten(1).topk(4)

    assert fused_names(to_static(advance)) == ["fused(log_softmax, add, topk)"]
    for _ in thread_counts:
        for fused, eager in zip(to_static(advance)(), advance(), strict=True):
            np.testing.assert_array_equal(fused, eager)


def test_a_program_fuses():
    main, startup, scope = static.Program(), static.Program(), static.Scope()
    paddle.enable_static()
    try:
        with static.program_guard(main, startup):
            layer = paddle.nn.Embedding(HEIGHT, WIDTH, sparse=True)
            loss = layer(static.data("ids", [None, SLOTS], "int64")).sum(1).square().mean()
            paddle.optimizer.SGD(0.1).minimize(loss)
    finally:
        paddle.disable_static()
    executor = static.Executor()
    executor.run(startup, scope=scope)
    names = fused_names(lambda: executor.run(main, {"ids": ids().numpy()}, [loss], scope=scope))
    assert "fused(embedding, sum)" in names
    assert ("fused(reshape, sgd)" in names) == ON_CPU


def test_enable_to_static_turns_it_off():
    lookup = to_static(lambda: F.embedding(ids(), table()))
    assert _core.is_deferred(lookup())
    paddle.jit.enable_to_static(False)
    try:
        assert not _core.is_deferred(lookup())
    finally:
        paddle.jit.enable_to_static(True)


def test_it_ends_with_the_function_even_by_an_error():
    with pytest.raises(ZeroDivisionError):
        to_static(lambda: 1 / 0)()
    assert not _core.is_deferred(F.embedding(ids(), table()))


def test_the_profiler_shows_what_fused(capsys):
    with paddle.profiler.Profiler(on_trace_ready=lambda _: None) as profiler:
        to_static(dots)(table(), table())
    profiler.summary()
    assert "fused(embedding, embedding, multiply, sum)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("failing", "error", "words"),
    [
        (lambda weight: F.embedding(ids() + 1, weight), ValueError, "embedding: index 500 at"),
        (lambda weight: paddle.gather(weight, ids(9999) + 1), IndexError, "gather: index 500 at"),
        (lambda weight: (F.embedding(ids(), weight) > 0).long() // 0, ZeroDivisionError, "floor_d"),
    ],
)
def test_an_error_comes_from_its_own_line(failing, error, words):
    with pytest.raises(error, match=words) as caught:
        to_static(failing)(table())
    assert traceback.extract_tb(caught.tb)[-1].lineno == failing.__code__.co_firstlineno


def write_by_numpy(x):
    np.from_dlpack(x.detach())[...] = 0


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.detach().zero_(),
        lambda x: x.set_value(paddle.zeros_like(x)),
        lambda x: x.detach()[3].fill_(0),
        pytest.param(write_by_numpy, marks=cpu_only),
    ],
)
@pytest.mark.parametrize("which", [0, 1], ids=["ids", "table"])
def test_a_later_write_to_an_input_does_not_reach_a_deferred_value(write, which):
    inputs = ids(), table()
    expected = (F.embedding(*inputs) * 2).numpy()
    out = to_static(lambda: F.embedding(*inputs) * 2)()
    assert _core.is_deferred(out)
    write(inputs[which])
    np.testing.assert_array_equal(out.numpy(), expected)


@cpu_only
def test_memory_that_numpy_shares_is_read_at_once():
    index, values = ids().numpy(), table().numpy()
    expected = values[index]
    shared_ids = to_static(F.embedding)(paddle.from_dlpack(index), table())
    shared_table = to_static(F.embedding)(ids(), paddle.from_dlpack(values))
    index[...], values[...] = 0, 0
    np.testing.assert_array_equal(shared_ids.numpy(), expected)
    np.testing.assert_array_equal(shared_table.numpy(), expected)


def test_views_of_a_deferred_value_share_its_memory():
    rows = to_static(F.embedding)(ids(), table().detach())
    flat = rows.flatten()
    assert _core.is_deferred(flat)
    flat[0] = 7
    assert rows[0, 0, 0] == 7


def test_a_scatter_reads_rows_that_are_expanded_along_their_width():
    column, index = paddle.arange(1024, dtype="float32").unsqueeze(1), ids(1024)

    def add_up():
        return paddle.index_add(paddle.zeros([HEIGHT, WIDTH]), index, 0, column.expand([-1, WIDTH]))

    np.testing.assert_array_equal(to_static(add_up)().numpy(), add_up().numpy())


def test_branches_and_hooks_see_the_values():
    def model(a, _):
        rows = F.embedding(ids(), a) * 2
        rows.register_hook(lambda grad: grad * 0.5 if grad.max() > 0 else grad)
        return rows.sum(1) if rows.max() > 1 else rows.mean(1)

    for fused, eager in zip(step(to_static(model))[0], step(model)[0], strict=True):
        np.testing.assert_array_equal(fused, eager)


def test_threads_may_read_one_deferred_value():
    expected = (F.embedding(ids(), table()) + 1).numpy()
    out, found = to_static(lambda: F.embedding(ids(), table()) + 1)(), []
    threads = [threading.Thread(target=lambda: found.append(out.numpy())) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    np.testing.assert_array_equal(found, [expected] * 4)


@cpu_only
def test_a_long_chain_keeps_few_tensors_alive():
    @to_static
    def add_up():
        total, peak = paddle.zeros([1 << 17]), 0
        for _ in range(200):
            total = total + paddle.ones([1 << 17])
            peak = max(peak, _core.memory_stats()["in_use"])
        return total, peak

    before = _core.memory_stats()["in_use"]
    total, peak = add_up()
    assert (total == 200).all()
    assert peak - before <= 5 * 4 * (1 << 17)


@pytest.mark.parametrize(
    "part",
    [
        lambda h: h[:, 0].tanh(),
        lambda h: h[:16] * 2,
        lambda h: h[:16].detach() * 2,
        lambda h: h[paddle.arange(16)],
        lambda h: h * 2 > 0,
    ],
)
@pytest.mark.parametrize("is_inside", [True, False], ids=["inside", "after"])
@cpu_only
def test_results_that_are_kept_take_no_more_memory_than_eagerly(part, is_inside):
    def added_bytes(mark):
        before = _core.memory_stats()["in_use"]
        model = mark(lambda x: part(x + 1) if is_inside else x + 1)
        kept = [model(paddle.ones([256, 16, 256])) for _ in range(4)]
        kept = kept if is_inside else [part(h) for h in kept]
        return _core.memory_stats()["in_use"] - before

    assert added_bytes(to_static) <= added_bytes(lambda function: function)


@cpu_only
def test_a_write_through_its_address_does_not_reach_a_deferred_value():
    x = paddle.ones([1 << 16])
    earlier = to_static(lambda: x * 2)()
    address = x.data_ptr()
    later = to_static(lambda: x * 2)()
    ctypes.memset(address, 0, 4 << 16)
    assert (earlier == 2).all()
    assert (later == 2).all()


@cpu_only
def test_a_predictor_leaves_the_subnormals_of_a_deferred_input(tmp_path):
    x = paddle.full([1 << 16], -95.0)
    paddle.jit.save(lambda x: x + 1, tmp_path / "model", [static.InputSpec([None])])
    predictor = paddle.inference.create_predictor(paddle.inference.Config(str(tmp_path / "model")))
    tiny = to_static(paddle.exp)(x)
    assert _core.is_deferred(tiny)
    assert (predictor.run([tiny])[0] == 1).all()
    np.testing.assert_array_equal(tiny.numpy(), x.exp().numpy())


@cpu_only
def test_memory_stays_flat_over_changing_shapes():
    weight, model = table(), to_static(lambda x, w: F.embedding(x, w, sparse=True).sum(1).tanh())
    optimizer, rng, held = paddle.optimizer.SGD(0.01, [weight]), np.random.default_rng(0), []
    for _ in range(2000):
        model(ids(*rng.integers([32, 16], [96, 32])), weight).sum().backward()
        optimizer.step()
        optimizer.clear_grad()
        held.append(_core.memory_stats()["in_use"])
    assert max(held[1000:]) <= max(held[:10])


@pytest.mark.parametrize("weighted", [False, True])
@cpu_only
def test_a_graph_gives_the_same_bits_once_it_is_sorted(weighted, rng):
    x, sources, targets = table()[:, :77].detach(), ids(9999), ids(9999, seed=1).astype("int32")
    weights = paddle.to_tensor(rng.random([9999, 1], "float32"))

    def send(sources):
        if weighted:
            return paddle.geometric.send_ue_recv(x, weights, sources, targets, "mul").numpy()
        return paddle.geometric.send_u_recv(x, sources, targets).numpy()

    for _ in range(2):
        expected = send(sources.clone())
        for _ in range(6):
            np.testing.assert_array_equal(send(sources), expected)
        sources[:100] = 3
    sources[0] = HEIGHT
    for _ in range(6):
        with pytest.raises(IndexError, match="index 500 at position 0"):
            send(sources)
