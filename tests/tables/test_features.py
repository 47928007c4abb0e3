"""Bags, and many features in one lookup: alone, in programs and on several ranks."""

import numpy as np
import pytest

import umiak
from tests.programs import fresh_programs, started
from tests.tables.training import assert_close, ids_in, rows_in
from umiak import distributed as dist
from umiak import fluid, nn, optimizer, static, to_tensor
from umiak.nn import Bags, HashEmbedding

IDS = np.array([[5, 0, 5], [0, 0, 0], [2**40, 7, 0], [7, 5, -3]])
LENGTHS = np.array([[2, 0], [1, 9]])
WEIGHTS = np.linspace(-1, 2, 12, dtype="float32").reshape(4, 3)


def features(ids, lengths, weights):
    return {
        "plain": ids,
        "sum": Bags(ids),
        "mean": Bags(ids, mode="mean"),
        "weighted": Bags(ids, weights=weights),
        "ragged mean": Bags(ids.flatten(), lengths, mode="mean"),
        "ragged weighted": Bags(ids.flatten(), lengths, weights.flatten()),
    }


def by_rows(table, feature):
    """The same result, from each id's row."""
    if not isinstance(feature, Bags):
        return table(feature)
    *shape, length = feature.ids.shape
    lengths = np.full(shape, length) if feature.lengths is None else feature.lengths.numpy()
    members = np.repeat(np.eye(lengths.size), lengths.ravel(), 1)
    if feature.mode == "mean":
        members *= feature.ids.numpy().ravel() != 0
        members /= members.sum(1, keepdims=True).clip(1)
    rows = table(feature.ids.flatten()).astype("float64")
    if feature.weights is not None:
        rows = rows * feature.weights.reshape([-1, 1]).astype("float64")
    return (to_tensor(members) @ rows).reshape([*lengths.shape, -1])


def trained(look_up, names, **options):
    """The results, the gradient of the bags' weights, and the rows after a step."""
    table = HashEmbedding(5, padding_idx=0, init_range=1, **options)
    weights = to_tensor(WEIGHTS, stop_gradient=False)
    given = features(to_tensor(IDS), to_tensor(LENGTHS, "int32"), weights)
    results = [x.astype("float64") for x in look_up(table, [given[name] for name in names])]
    (sum(x.sin().sum() for x in results) + weights.sum()).backward()
    optimizer.SGD(0.1, table.parameters()).step()
    return [*results, weights.grad, rows_in(table, IDS)]


def one_by_one(table, given):
    return [by_rows(table, feature) for feature in given]


NAMES = list(features(*map(to_tensor, (IDS, LENGTHS, WEIGHTS))))


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "bfloat16"])
@pytest.mark.parametrize("names", [*([name] for name in NAMES), ["plain"] * 2, NAMES], ids=str)
def test_pooling_is_a_sum_of_rows_in_both_directions(names, dtype):
    pairs = (trained(how, names, dtype=dtype) for how in (HashEmbedding.__call__, one_by_one))
    for got, expected in zip(*pairs, strict=True):
        assert list(got.shape) == list(expected.shape)
        assert_close(got, expected, {"float16": 0.02, "bfloat16": 0.15}.get(dtype, 1e-5))


def test_many_bags_give_the_same_bits_on_any_number_of_threads(rng, thread_counts):
    ids, lengths = rng.zipf(1.2, 30_000), rng.multinomial(30_000, np.ones(500) / 500)
    seed, found = rng.standard_normal((500, 20), "float32"), []
    for _ in thread_counts:
        table = HashEmbedding(20, admit_after=2, init_range=0)
        table(Bags(to_tensor(ids), to_tensor(lengths))).backward(to_tensor(seed))
        optimizer.SGD(1.0, table.parameters()).step()
        found.append(rows_in(table, range(50)))
    expected = [-np.repeat(seed, lengths, 0)[ids == id].sum(0, "float64") for id in range(50)]
    assert_close(found[0], expected, 1e-3)
    assert all(np.array_equal(rows, found[0]) for rows in found)


def test_features_come_back_in_their_form_and_may_be_empty():
    table, none = HashEmbedding(2), umiak.zeros([0], "int64")
    empty = {"a": none, "b": Bags(none, to_tensor([0, 0])), "c": Bags(none.reshape([0, 4]))}
    results = table(empty)
    assert {name: x.tolist() for name, x in results.items()} == {
        "a": [],
        "b": [[0, 0]] * 2,
        "c": [],
    }
    sum(x.sum() for x in results.values()).backward()
    assert [x.shape for x in table((to_tensor(3), none))] == [[2], [0, 2]]


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda ids: Bags(ids, to_tensor([1, 1])), ValueError, "add up to the number of ids, 3"),
        (lambda ids: Bags(ids, to_tensor([4, -1])), ValueError, "must not be negative"),
        (lambda ids: Bags(ids, ids[:0]), ValueError, "must add up"),
        (lambda ids: [Bags(ids, ids[:1] + n) for n in (2, 4)], ValueError, "must add up"),
        (lambda ids: Bags(ids, mode="max"), ValueError, "'sum' or 'mean'"),
        (lambda ids: Bags(ids, weights=umiak.ones([3]), mode="mean"), ValueError, "mode='sum'"),
        (lambda ids: Bags(ids, weights=umiak.ones([2])), ValueError, r"need shape \[3\]"),
        (lambda ids: Bags(ids, umiak.ones([1])), TypeError, "lengths must be"),
        (lambda ids: [ids, [ids]], TypeError, "got list"),
    ],
)
def test_bad_features_are_named(make, error, words):
    with pytest.raises(error, match=words):
        umiak.utils.map_structure(umiak.Tensor.numpy, HashEmbedding(2)(make(umiak.arange(3))))


@pytest.mark.parametrize("rule", ["SGD", "Adam", "Adamax", "RowWiseAdagrad"])
def test_a_program_trains_a_table_as_eager_code_does(rule):
    def loss_of(table, *inputs):
        return sum(x.sin().sum() for x in table(features(*inputs)).values())

    def made():
        table = HashEmbedding(5, padding_idx=0, init_range=1, max_age=1)
        clip = nn.ClipGradByGlobalNorm(1)
        kind = getattr(optimizer, rule)
        return table, kind(0.1, parameters=table.parameters(), grad_clip=clip)

    batches = [(ids, LENGTHS, WEIGHTS) for ids in (IDS, IDS * 2, IDS * 2)]
    (eager, own), losses = made(), []
    for batch in batches:
        (loss := loss_of(eager, *map(to_tensor, batch))).backward()
        own.step(), own.clear_grad(), losses.append(float(loss))

    with fresh_programs():
        specs = {"i": ([-1, 3], "int64"), "l": ([-1, -1], "int64"), "w": ([-1, 3], "float32")}
        table, recorded = made()
        loss = loss_of(table, *(static.data(name, *spec) for name, spec in specs.items()))
        recorded.minimize(loss)
        program, executor = static.default_main_program(), static.Executor()
        executor.run(static.default_startup_program())
        feeds = [dict(zip(specs, batch, strict=True)) for batch in batches]
        assert_close([executor.run(program, feed, [loss])[0] for feed in feeds], losses, 1e-4)
        executor.run(program.clone(for_test=True), feeds[0], [loss])
    assert ids_in(table) == ids_in(eager) == [-6, 10, 14, 2**41]
    assert_close(rows_in(table, IDS * 2), rows_in(eager, IDS * 2), 1e-4)


def test_saving_a_programs_variables_never_drops_its_table(tmp_path):
    with fresh_programs():
        table = HashEmbedding(2)
        nn.Linear(2, 1)(table(static.data("ids", [-1], "int64")))
        program, executor = static.default_main_program(), started()
        with pytest.raises(NotImplementedError, match="lies outside the scope"):
            static.save(program, tmp_path / "all")
        with pytest.raises(NotImplementedError, match="lies outside the scope"):
            fluid.io.save_persistables(executor, tmp_path)
        rest = [param for param in program.all_parameters() if param is not table.weight]
        fluid.io.save_vars(executor, tmp_path, vars=rest)
    assert len(list(tmp_path.iterdir())) == 2


def test_a_program_only_reads_a_table_that_was_made_eagerly():
    table = HashEmbedding(2, padding_idx=0)
    given = IDS, LENGTHS, WEIGHTS
    table(to_tensor([7, -3]))
    table.eval()
    expected = table(features(*map(to_tensor, given)))
    with fresh_programs():
        inputs = [static.data(f"x{i}", x.shape, x.dtype) for i, x in enumerate(given)]
        table.train()
        results = list(table(features(*inputs)).values())
        got = static.Executor().run(
            feed={f"x{i}": x for i, x in enumerate(given)}, fetch_list=results
        )
    for pair in zip(got, expected.values(), strict=True):
        assert_close(*pair)
    assert 5 not in ids_in(table)


def on_ranks_look_up():
    group, rank = dist.get_group(), dist.get_rank()

    def overlapped(table, given):
        early, other = table.prefetch(given), table.prefetch(to_tensor([5] * rank, "int64"))
        table.prefetch(umiak.arange(100_000))  # It is never used.
        waits = table.start(other), table.start(early)
        dist.barrier()
        return waits[1]()

    for how in HashEmbedding.__call__, overlapped:
        for names in ["plain"], NAMES:
            *results, rows = trained(how, names, group=group)
            *expected, alone = trained(one_by_one, names)
            for pair in zip(results, expected, strict=True):
                assert_close(*pair)
            start = HashEmbedding(5, padding_idx=0, init_range=1)(to_tensor(IDS)).numpy()
            assert_close(rows - start, (alone - start) * group.nranks)

    table = HashEmbedding(1, group=group)
    table.set_rows(umiak.arange(10) + 5 * rank, (umiak.arange(10.0) + 5 * rank).unsqueeze(1))
    erased = to_tensor([table.erase(umiak.arange(4 * rank))])
    dist.all_reduce(erased)
    assert (int(erased), rows_in(table, range(15)).ravel().tolist()) == (
        4,
        [0] * 4 + [*range(4, 15)],
    )
    with pytest.raises(ValueError, match="rank 0 came to"):
        table(umiak.arange(3)) if rank else dist.barrier()
    assert rows_in(table, [9]).tolist() == [[9]]


def test_ranks_share_one_exchange_and_may_overlap_it(job):
    job(2, on_ranks_look_up)
