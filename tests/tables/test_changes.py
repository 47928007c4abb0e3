"""A copy of a table that is sent only what has changed since a mark stays equal to it."""

import numpy as np
import pytest

import umiak
from tests.tables.training import step
from umiak import optimizer, to_tensor
from umiak.nn import HashEmbedding


def blocks(core, names, since=None):
    for part in False, True:
        for first in range(0, core.extent(part), 50):
            yield core.read(part, first, 50, names, since)


def contents(core, names):
    found = {}
    for ids, sightings, seen, rows, state in blocks(core, names):
        fields = [sightings, seen, *([] if rows is None else [rows]), *state.values()]
        found |= dict(
            zip(ids.tolist(), zip(*(x.tolist() for x in fields), strict=True), strict=True)
        )
    return found


@pytest.mark.parametrize("rule", [optimizer.Adagrad, optimizer.Momentum])
@pytest.mark.parametrize("bounds", [{"max_age": 3}, {"capacity": 40, "max_candidates": 30}])
def test_deltas_since_any_living_mark_rebuild_the_table(rule, bounds, rng):
    layer = HashEmbedding(2, admit_after=2, **bounds)
    table, trainer = layer._table, rule(0.1, parameters=layer.parameters())
    copies = {period: [table.blank(), table.core.mark()] for period in (1, 3, 7)}
    for copy, _ in copies.values():
        names = list(table.add_columns(copy, trainer).values())
    for turn in range(1, 43):
        layer(to_tensor(rng.integers(0, 150, 20))).sum().backward()
        if turn % 5 == 0:
            layer.erase(to_tensor(rng.integers(0, 150, 20)))
        if turn == 20:
            layer.weight.set_value(layer.weight * 2)
        table.before_step(trainer)
        for period, (copy, mark) in copies.items():
            if turn % period == 0:
                copies[period][1] = table.core.mark()
                copy.erase(table.core.erased_since(mark))
                for block in blocks(table.core, names, mark):
                    copy.insert(*block)
                assert contents(copy, names) == contents(table.core, names)
        trainer.step(), trainer.clear_grad()


def test_a_delta_holds_only_what_changed_and_a_replaced_table_has_none():
    layer = HashEmbedding(1)
    sgd, core = optimizer.SGD(0.1, layer.parameters()), layer._table.core
    layer(umiak.arange(100))
    mark = core.mark()
    step(layer, sgd, [3, 200, 201])
    layer.get_rows(to_tensor([4]))
    layer.erase(to_tensor([5, 201]))
    changed = np.concatenate([ids.numpy() for ids, *_ in blocks(core, [], mark)])
    assert (changed.tolist(), core.erased_since(mark).tolist()) == ([3, 200], [5])
    layer.set_state_dict(layer.state_dict())
    assert core.erased_since(mark) is None


@pytest.mark.parametrize(
    ("ids", "counts", "seen", "width", "words"),
    [
        ([1, 2, 1], [1] * 3, [0] * 3, 1, "id 1 is stored twice"),
        ([1], [-1], [0], 1, "cannot have -1 sightings"),
        ([1], [1], [2**32], 1, "and time 4294967296"),
        ([1], [1, 1], [0], 1, "sightings must be 1 integers"),
        ([1], [1], [0], 2, r"the rows must be floating and of shape \[1, 1\]"),
    ],
)
def test_a_bad_block_is_refused_whole(ids, counts, seen, width, words):
    core = HashEmbedding(1)._table.core
    with pytest.raises(ValueError, match=words):
        core.insert(*map(to_tensor, (ids, counts, seen)), umiak.ones([len(ids), width]), {})
    assert core.size() == 0
