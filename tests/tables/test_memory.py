"""The ways to bound a table's memory."""

import numpy as np
import pytest

import umiak
from tests.programs import fresh_programs, started
from tests.tables.training import assert_close, ids_in, rows_in, step
from umiak import nn, optimizer, static, to_tensor
from umiak.nn import HashEmbedding


def with_sgd(width=1, **options):
    table = HashEmbedding(width, **options)
    return table, optimizer.SGD(0.1, table.parameters())


@pytest.mark.parametrize(("order", "kept"), [("age", [2, 3, 4]), ("frequency", [1, 3, 4])])
def test_a_full_table_evicts_its_oldest_or_rarest(order, kept):
    table, sgd = with_sgd(capacity=3, evict_by=order)
    for ids in [1], [1], [1], [2] * 9, [3], [4, 4]:
        step(table, sgd, ids)
    assert (ids_in(table), len(table.weight)) == (kept, 4)
    assert_close(rows_in(table, [4]), HashEmbedding(1)(to_tensor([4])).numpy() * 0.6 + 0.4)


def test_the_ids_of_a_step_never_evict_each_other():
    table, sgd = with_sgd(capacity=2, init_range=1)
    step(table, sgd, [1, 2])
    assert table(to_tensor([3, 4, 2, 5])).numpy().any(1).tolist() == [True, False, True, False]
    with pytest.raises(ValueError, match="3 ids do not fit its capacity of 2"):
        table.set_rows(to_tensor([2, 9]), umiak.ones([2, 1]))
    assert ids_in(table) == [2, 3]


def test_a_large_table_evicts_from_a_sample_and_keeps_its_popular_ids():
    table, sgd = with_sgd(capacity=20_000, evict_by="frequency")
    for turn in range(60):
        step(table, sgd, np.r_[1000 + 500 * turn : 1500 + 500 * turn, : 1000 * (turn < 3)])
    assert (table.num_embeddings, ids_in(table)[:1000]) == (20_000, list(range(1000)))


def test_the_oldest_candidates_give_way():
    table, sgd = with_sgd(admit_after=2, max_candidates=2)
    for ids in [1], [2], [3], [2], [1]:
        step(table, sgd, ids)
    assert (ids_in(table), table._table.core.candidate_count()) == ([2], 2)


@pytest.mark.parametrize("decay", [0, 0.1])
@pytest.mark.parametrize("kind", ["hashed", "sparse", "dense"])
def test_row_wise_adagrad_has_one_moment_for_each_row(kind, decay, rng):
    rows, moments = rng.standard_normal((4, 3), "float32"), np.full((4, 1), 0.5)
    if kind == "hashed":
        table = HashEmbedding(3)
        table.set_rows(umiak.arange(4), to_tensor(rows))
    else:
        table = nn.Embedding(4, 3, sparse=kind == "sparse")
        table.weight.set_value(rows)
    rule = optimizer.RowWiseAdagrad(
        0.1, 1e-3, table.parameters(), decay, initial_accumulator_value=0.5
    )
    for ids in [2, 0, 2], [1, 2]:
        step(table, rule, ids)
        rule.set_state_dict(rule.state_dict())
        counts = np.bincount(ids, minlength=4)[:, None]
        grad = 2 * (rows - 1) * counts + decay * rows * ((counts > 0) | (kind == "dense"))
        moments += np.square(grad).mean(1, keepdims=True)
        rows = rows - 0.1 * grad / (np.sqrt(moments) + 1e-3)
    assert_close(table(umiak.arange(4)), rows)
    assert rule._states[table.weight]["moment"].shape[1:] == [1]


def test_row_wise_adagrad_trains_a_programs_embedding():
    with fresh_programs():
        table = nn.Embedding(3, 2, sparse=True, weight_attr=nn.initializer.Constant(0))
        loss = (table(static.data("ids", [-1], "int64")) * to_tensor([1.0, 7.0])).sum()
        optimizer.RowWiseAdagrad(1.0, 0).minimize(loss)
        (rows,) = started().run(feed={"ids": np.array([2, 2])}, fetch_list=[table.weight])
    assert_close(rows, [[0, 0], [0, 0], [-0.2, -1.4]])


@pytest.mark.parametrize("rule", [optimizer.SGD, optimizer.Adam, optimizer.RowWiseAdagrad])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_steps_too_small_for_16_bits_add_up_on_average(dtype, rule, rng):
    def moved(dtype):
        table = HashEmbedding(50, dtype=dtype, weight_attr=nn.initializer.Uniform(1.1, 1.9))
        before = table(umiak.arange(801)).astype("float64").numpy()
        small = rule(2e-4, parameters=table.parameters())
        for grad in grads:
            table(umiak.arange(800)).backward(to_tensor(grad, dtype))
            small.step(), small.clear_grad()
        return before - rows_in(table, range(801))

    grads = rng.uniform(0.5, 1.5, (20, 800, 50))
    rounded = moved(dtype)
    assert rounded.mean() == pytest.approx(moved("float32").mean(), 0.05)
    assert (rounded.min(), rounded[800].any()) == (0, False)


@pytest.mark.parametrize("rule", [optimizer.SGD, optimizer.RowWiseAdagrad])
def test_equal_rows_are_rounded_apart_wherever_they_lie(rule):
    def stepped(ids):
        table = HashEmbedding(3, dtype="bfloat16", weight_attr=nn.initializer.Constant(1.5))
        table(to_tensor(ids)).sum().backward()
        rule(2**-9, parameters=table.parameters()).step()
        return rows_in(table, range(2000))

    rows = stepped(np.arange(2000))
    assert (rows < 1.5).mean(0) == pytest.approx([0.25] * 3, abs=0.04)
    np.testing.assert_array_equal(stepped(np.arange(2000)[::-1].copy()), rows)
