"""Which ids have rows, and what is in them."""

import copy
import pickle

import numpy as np
import pytest

import umiak
from tests.tables.training import assert_close, ids_in, rows_in, step
from umiak import nn, optimizer, to_tensor
from umiak.nn import HashEmbedding, initializer


def adam_for(table, **options):
    return optimizer.Adam(0.1, parameters=table.parameters(), lazy_mode=True, **options)


@pytest.mark.parametrize("padding", [0, -1, 2**62])
def test_the_padding_id_never_has_a_row(padding):
    table = HashEmbedding(2, padding_idx=padding)
    step(table, adam_for(table, epsilon=0), [padding, 9, padding])
    assert (ids_in(table), rows_in(table, [padding, 8]).any()) == ([9], False)
    with pytest.raises(ValueError, match="padding id cannot have a row"):
        table.set_rows(to_tensor([padding]), umiak.ones([1, 2]))


def test_overwriting_the_weight_leaves_unknown_ids_zero():
    table = HashEmbedding(1)
    table(to_tensor([4]))
    table.weight.set_value(umiak.ones_like(table.weight))
    assert rows_in(table, [4, 5]).tolist() == [[1], [0]]


def test_a_lookup_that_grows_the_table_has_a_second_gradient():
    table = HashEmbedding(1)
    (grad,) = umiak.grad(
        table(to_tensor([8, 9, 8])).square().sum(), table.weight, create_graph=True
    )
    grad.sum().backward()
    assert table.weight.grad.to_dense()[:3].tolist() == [[0], [4], [2]]


def test_an_initializer_gives_the_distribution_of_new_rows():
    def drawn(how):
        return HashEmbedding(7, weight_attr=how)(umiak.arange(4000)).numpy()

    normal, uniform = drawn(initializer.Normal(3, 2)), drawn(initializer.Uniform(1, 2))
    assert (normal.mean(), normal.std(), (normal > 7).mean()) == pytest.approx((3, 2, 0.023), 0.1)
    assert (uniform.min(), uniform.max()) == pytest.approx((1, 2), 1e-3)
    assert set(drawn(initializer.Constant(5)).flat) == {5}


def test_ids_are_admitted_by_chance_in_each_step():
    table = HashEmbedding(1, admit_probability=0.25)
    adam, sizes = adam_for(table), []
    for _ in range(2):
        step(table, adam, range(8000))
        sizes.append(table.num_embeddings)
    assert sizes == pytest.approx([2000, 3500], 0.06)


def test_it_follows_a_dict_through_growth_and_erasure(rng):
    table, model = HashEmbedding(3, init_range=0), {}
    for turn in range(60):
        ids = rng.integers(-30_000, 30_000, 10 * turn * (turn % 7)) << 31
        if turn % 3 == 2:
            gone = {int(id) for id in ids} & model.keys()
            assert table.erase(to_tensor(ids)) == len(gone)
            model = {id: value for id, value in model.items() if id not in gone}
        elif turn % 3:
            table(to_tensor(ids))
            model = dict.fromkeys(ids.tolist(), 0) | model
        else:
            table.set_rows(to_tensor(ids), umiak.full([len(ids), 3], turn, "float64"))
            model |= dict.fromkeys(ids.tolist(), turn)
        assert rows_in(table, list(model))[:, 2].tolist() == list(model.values())
    assert ids_in(table) == sorted(model)


@pytest.mark.cpu_only
def test_a_large_table_grows_where_it_is():
    table = HashEmbedding(64)
    adam, homes = adam_for(table), set()
    for start in range(0, 50_000, 10_000):
        step(table, adam, range(start, start + 10_000))
        homes.add((table.weight.data_ptr(), adam._states[table.weight]["moment1"].data_ptr()))
    assert (len(homes), table.weight.shape) == (1, [50_001, 64])


def test_a_warm_start_takes_the_last_of_an_ids_rows_and_skips_admission():
    table = HashEmbedding(1, admit_after=5, dtype="float16")
    sgd = optimizer.SGD(0.25, table.parameters(), multi_precision=True)
    step(table, sgd, [1] * 5 + [2])
    table.set_rows(to_tensor([[1, 2, 1]], "int32"), to_tensor([[[9.0], [3.0], [5.0]]]))
    step(table, sgd, [1, 2])
    assert (rows_in(table, [1, 2]).tolist(), table._table.core.candidate_count()) == ([[3], [2]], 0)


@pytest.mark.parametrize("way", ["erase", "max_age", "capacity"])
def test_nothing_remains_of_a_forgotten_id(way):
    table = HashEmbedding(2, **{"erase": {}, "max_age": {way: 1}, "capacity": {way: 2}}[way])
    adam = adam_for(table)
    table.set_rows(to_tensor([777]), umiak.full([1, 2], 1e4))
    step(table, adam, [777, 1])
    adam.set_state_dict(adam.state_dict())
    if way == "erase":
        table.erase(to_tensor([777]))
    else:
        step(table, adam, [1, 2])
    held = [table.weight, *table._table.state_of(adam).values()]
    saved = [*table.state_dict().values(), *adam.state_dict().values()]
    assert max(float(x.abs().max()) for x in held + saved) < 100


def test_erasing_takes_an_ids_count_and_its_waiting_gradient():
    table = HashEmbedding(1, admit_after=2, init_range=0)
    sgd = optimizer.SGD(1.0, table.parameters())
    table(to_tensor([1, 1, 2, 2, 3])).sum().backward()
    assert table.erase(to_tensor([1, 1, 3, 4])) == 1
    table(to_tensor([3, 5, 5]))
    sgd.step()
    assert (ids_in(table), rows_in(table, [2, 5]).tolist()) == ([2, 5], [[-2], [0]])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_or_a_pickle_trains_on_alike(clone, order):
    table = HashEmbedding(2, admit_after=2, capacity=3, evict_by="frequency", padding_idx=0)
    adam = adam_for(table)
    for ids in [1, 1, 2, 2, 3, 3], [1, 3, 4]:
        step(table, adam, ids)
    twin, twins = clone((table, adam)[::order])[::order]
    for pair in (table, adam), (twin, twins):
        step(*pair, [4, 0, 0])
    assert ids_in(twin) == [1, 3, 4]
    np.testing.assert_array_equal(rows_in(twin, range(5)), rows_in(table, range(5)))


def test_the_table_follows_its_layer_to_another_dtype():
    table = HashEmbedding(2, init_range=1)
    before = table(to_tensor([1, 2])).numpy()
    table.to(dtype="float64")
    after = table(to_tensor([1, 2, 3]))
    assert (after.dtype, table.weight.dtype) == (umiak.float64,) * 2
    assert_close(after[:2], before)


@pytest.mark.parametrize("way", ["state_dict", "folder"])
def test_a_subclasss_accumulator_goes_with_its_id(way, tmp_path):
    class Counting(optimizer.SGD):
        def _create_accumulators(self, block, parameters):
            for param in parameters:
                self._add_accumulator("count", param, fill_value=10)

        def _finish_update(self, block, pairs):
            for param, grad in pairs:
                self._get_accumulator("count", param).add_(grad.to_dense().sign().abs())

    table = HashEmbedding(1)
    counting = Counting(0.1, table.parameters())
    for ids in [0, 1], [1, 2]:
        step(table, counting, ids)
    table.erase(to_tensor([0]))
    if way == "folder":
        table.save(tmp_path, counting)
        table.load(tmp_path, counting)
    else:
        counting.set_state_dict(counting.state_dict())
    step(table, counting, [3])
    rows = table._table.core.find(to_tensor([1, 2, 3]))
    assert counting._get_accumulator("count", table.weight)[rows].tolist() == [[12], [11], [11]]


def test_an_optimizers_state_goes_with_it():
    table = HashEmbedding(1)
    adam = adam_for(table)
    step(table, adam, [1])
    names = list(table._table.columns(adam).values())
    del adam
    with pytest.raises(ValueError, match="has no state named"):
        table._table.core.memory(names[0])


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"capacity": 0}, ValueError, "capacity must be"),
        ({"max_candidates": 1.5}, ValueError, "max_candidates must be"),
        ({"admit_probability": 0}, ValueError, r"must be in \(0, 1\]"),
        ({"evict_by": "size"}, ValueError, "'age' or 'frequency'"),
        ({"evict_by": "frequency"}, ValueError, "needs a capacity"),
        ({"init_range": float("nan")}, ValueError, "must be finite"),
        ({"padding_idx": "none"}, TypeError, "padding_idx"),
        ({"cache_bytes": 1000}, ValueError, "cache_bytes needs a directory"),
        ({"directory": ".", "cache_bytes": 0}, ValueError, "cache_bytes must be an integer"),
        ({"directory": ".", "cache_bytes": "1G"}, TypeError, "cache_bytes"),
        ({"directory": "no such folder"}, ValueError, "cannot make a file in .*no such folder"),
        ({"weight_attr": initializer.Normal(), "init_range": 1}, ValueError, "not both"),
        ({"weight_attr": initializer.Orthogonal()}, NotImplementedError, "got Orthogonal"),
    ],
)
def test_bad_settings_are_named(options, error, words):
    with pytest.raises(error, match=words):
        nn.HashEmbedding(2, **options)


def test_a_row_that_does_not_fit_the_dtype_is_not_loaded(tmp_path):
    table, narrow = HashEmbedding(2), HashEmbedding(2, dtype="float16")
    table.set_rows(to_tensor([1]), to_tensor([[1e6, 1.0]]))
    table.save(tmp_path)
    with pytest.raises(ValueError, match="does not fit float16"):
        narrow.load(tmp_path)
    assert narrow.num_embeddings == 0


def test_a_prefetched_batch_keeps_its_ids():
    table, ids, lengths = HashEmbedding(2), to_tensor([1, 2]), to_tensor([2, 0])
    batch = table.prefetch([ids, nn.Bags(ids, lengths)])
    ids[0], lengths[:] = 3, 1
    rows, sums = table(batch)
    assert sorted(table.ids().tolist()) == [1, 2]
    assert_close(sums, umiak.stack([rows.sum(0), rows[0] * 0]).numpy())


def test_averages_of_weights_refuse_a_table():
    table = HashEmbedding(2)
    with pytest.raises(NotImplementedError, match="embedding table"):
        umiak.incubate.LookAhead(optimizer.SGD(1.0, table.parameters()))
    with pytest.raises(NotImplementedError, match="embedding table"):
        umiak.incubate.ModelAverage(0.5, table.parameters())
