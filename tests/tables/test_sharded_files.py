"""Checkpoints and exports of a sharded table."""

from pathlib import Path

import numpy as np

import umiak
from tests.tables.table_files import SPEC, Training, description_of, ids_in, versions_in
from umiak import distributed as dist

IDS = np.arange(40) << 33


def day(folder, number, group=None):
    """Resumes, erases an id, trains a few, and saves and exports deltas."""
    folder, number = Path(folder), int(number)
    training = Training(group=group).load(folder / "checkpoint")
    before = training.rows(IDS)
    np.testing.assert_array_equal(umiak.jit.load(folder / "model")(IDS), before)
    training.table.erase(umiak.to_tensor(IDS[number : number + 1]))
    training.step(IDS[10 * number : 10 * number + 5])
    training.save(folder / "checkpoint", extra=training.rows(IDS), incremental=True)
    umiak.jit.save(training.table, folder / "model", SPEC, incremental=True)
    np.testing.assert_array_equal(np.array(training.extra), before)


def on_ranks_day(folder, number):
    day(folder, number, dist.get_group())


def test_deltas_of_any_numbers_of_ranks_follow_each_other(job, tmp_path):
    training = Training().step(IDS)
    training.save(tmp_path / "checkpoint", extra=training.rows(IDS))
    umiak.jit.save(training.table, tmp_path / "model", SPEC)
    job(2, on_ranks_day, tmp_path, 1)
    job(3, on_ranks_day, tmp_path, 2)
    day(tmp_path, 3)
    for folder in tmp_path / "checkpoint", tmp_path / "model.pdrows":
        versions = versions_in(folder)
        assert [description_of(x)["shards"] for x in versions] == [1, 2, 3, 1]
        shards = list(folder.glob(f"{versions[2].name[:16]}-*"))
        assert sorted(x for file in shards for x in ids_in(file)) == IDS[20:25].tolist()
        assert [x for file in shards for x in ids_in(file, "erased")] == [IDS[2]]
