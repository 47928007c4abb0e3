import numpy as np
import pytest
from numpy.testing import assert_array_equal

import umiak
from tests.operators.workspace import Ragged, Rows, Workspace, floats, ints, noise
from umiak import _core

SLOTS = ("W", "Ids", "Out")


@pytest.mark.parametrize("operator", ["lookup_table", "lookup_table_v2"])
def test_a_sparse_table_is_searched_and_padding_need_not_be_in_it(operator):
    ids = ints([2**40, 8, -5])
    shaped = ids[:, None] if operator == "lookup_table" else ids
    space = Workspace(W=Rows([-5, 2**40], 0, floats([[1], [2]])), Ids=Ragged(shaped, [[0, 1, 3]]))
    space.run(operator, *SLOTS, padding_idx=8)
    assert (space["Out"].tolist(), space.lod("Out")) == ([[2], [0], [1]], [[0, 1, 3]])


def test_a_dense_table_is_read_by_row_number():
    table, ids = noise(5, 3), ints([[4, 0], [1, 4]])
    space = Workspace(W=table, Ids=ids).run("lookup_table_v2", *SLOTS, padding_idx=1)
    assert_array_equal(space["Out"], table[ids] * (ids != 1)[..., None])


def test_sparse_ids_give_a_sparse_result():
    table = noise(5, 3)
    out = (
        Workspace(W=table, Ids=Rows([3, 3, 0], 9, noise(3))).run("lookup_table", *SLOTS).rows("Out")
    )
    assert (out.rows, out.height) == ([3, 3, 0], 9)
    assert_array_equal(out.value, table[[3, 3, 0]])


def test_the_index_follows_new_rows():
    space = Workspace(W=Rows([5, 6], 7, floats([[1], [2]])), Ids=ints([5]))
    assert space.run("lookup_table_v2", *SLOTS)["Out"].item() == 1
    space.handles["W"].set_rows([6, 5])
    assert space.run("lookup_table_v2", *SLOTS)["Out"].item() == 2


def test_a_growing_table_behaves_like_a_dictionary(thread_counts):
    spare = noise(3, 2)
    for _ in thread_counts:
        rng, known = np.random.default_rng(0), {}
        space = Workspace(W=Rows([], 0, spare))
        for count in (2, 0, 5, 1, 1, 300, 7, 40000, 3):
            space["Ids"] = ids = rng.integers(-count - 1, count + 1, count) << 33
            out = space.run("lookup_sparse_table", *SLOTS, min=4, max=5, seed=3)["Out"].tolist()
            assert [known.setdefault(*pair) for pair in zip(ids.tolist(), out, strict=True)] == out
        table = space.rows("W")
        assert (table.rows, table.value.tolist()) == (list(known), list(known.values()))
        assert_array_equal(table.value[:3], spare)
        assert 4 <= table.value[3:].min() < table.value[3:].max() <= 5
        assert len(np.unique(table.value, axis=0)) == len(known)


def test_a_table_without_a_seed_grows_from_the_global_generator():
    def grown(seed):
        umiak.seed(seed)
        space = Workspace(W=Rows([], 0, noise(0, 4)), Ids=ints([9]))
        return space.run("lookup_sparse_table", *SLOTS)["Out"].tolist()

    assert grown(1) == grown(1) != grown(2)


def test_tables_that_share_rows_grow_apart():
    space = Workspace(W=Rows([], 0, noise(0, 1)), Ids=ints(range(8)))
    space.run("lookup_sparse_table", *SLOTS).run("share_data", X="W", Out="Twin")
    for table, new in (("W", 100), ("Twin", 200)):
        space["Ids"] = ints([new])
        space.run("lookup_sparse_table", "Ids", "Out", W=table, min=new, max=new)
    for table, new in (("W", 100), ("Twin", 200)):
        assert (space.rows(table).rows[7:], space.rows(table).value[8, 0]) == ([7, new], new)


def test_looking_up_growing_and_training_allocate_nothing_of_a_tables_size():
    height = 100_000
    space = Workspace(W=Rows(np.arange(height), height, noise(height, 4)), Rate=floats([1]))

    def train(new):
        space["Ids"], space["Grad"] = ints([0, new]), Rows([0, new], height, noise(2, 4))
        space.run("lookup_sparse_table", *SLOTS)
        space.run("sgd", "Grad", Param="W", ParamOut="W", LearningRate="Rate")

    train(height)
    before = _core.memory_stats()["total_allocated"]
    for new in range(height + 1, height + 50):
        train(new)
    assert _core.memory_stats()["total_allocated"] - before < height
