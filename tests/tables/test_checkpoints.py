"""A table's checkpoints and their deltas."""

import shutil

import numpy as np
import pytest

import umiak
from tests.tables.table_files import SAVED, Training, flip, ids_in, sections_of, versions_in
from umiak.nn._table_folder import MOST_VERSIONS

FLOATS = ["float16", "bfloat16", "float32", "float64"]
SETTINGS = {
    "plain": {},
    "aging": {"admit_after": 2, "max_age": 3},
    "bounded": {"admit_after": 2, "capacity": 12, "max_candidates": 12, "evict_by": "frequency"},
    "every row moves": {"rule": "Momentum"},
    "no state": {"rule": "SGD", "padding_idx": 0},
    "master weights": {"dtype": "float16", "multi_precision": True},
}


def erase(training, ids):
    training.table.erase(umiak.to_tensor(ids))


@pytest.mark.parametrize("settings", SETTINGS.values(), ids=SETTINGS)
def test_each_delta_gives_the_table_as_it_was(settings, tmp_path, rng):
    first = Training(**settings).step([1, 1])
    for day in range(8):
        for _ in range(2):
            first.step(rng.integers(-15, 15, 12) << 50)
        erase(first, rng.integers(-15, 15, 2) << 50)
        first.save(tmp_path, extra=day, incremental=True)
        second = Training(**settings).load(tmp_path)
        assert (second.contents(), second.extra) == (first.contents(), day)
        # Every other day a new process takes over.
        first = second if day % 2 else first
    assert len(versions_in(tmp_path)) == 8


def test_many_blocks_and_a_small_delta(tmp_path):
    ids = np.arange(60_000) * 7919
    training = Training(8).step(ids).save(tmp_path)
    training.step(ids[::100]).save(tmp_path, incremental=True)
    whole, delta = versions_in(tmp_path)
    assert (ids_in(whole), ids_in(delta)) == (ids.tolist(), ids[::100].tolist())
    assert delta.stat().st_size < 0.02 * whole.stat().st_size
    loaded = Training(8).load(tmp_path)
    np.testing.assert_array_equal(loaded.step(ids).rows(ids), training.step(ids).rows(ids))

    flip(whole, whole.stat().st_size - 5000)
    with pytest.raises(
        ValueError, match=rf"{whole.name}: block 13 of its rows, at byte \d+, is dam"
    ):
        loaded.load(tmp_path)
    np.testing.assert_array_equal(loaded.rows(ids), training.rows(ids))


def test_a_file_is_as_the_manual_says(tmp_path):
    training = Training(admit_after=2).step([5, 5, 6]).save(tmp_path)
    sections = sections_of(*versions_in(tmp_path))
    assert sections["rows"].dtype.names == ("id", "sightings", "seen", "row", "moment1", "moment2")
    np.testing.assert_array_equal(sections["rows"]["row"], training.rows([5]))
    assert np.ravel(sections["candidates"].tolist()).tolist() == [6, 1, 0]


@pytest.mark.parametrize("incremental", [False, True])
def test_no_later_file_holds_an_erased_or_evicted_row(incremental, tmp_path):
    training = Training(max_age=2).step([1, 2, 3]).save(tmp_path)
    (old,) = versions_in(tmp_path)
    gone = [*training.rows([1, 2]), *training.step([2, 3]).rows([2])]
    erase(training, [2])
    training.step([3]).step([3]).save(tmp_path, incremental=incremental)
    new = versions_in(tmp_path)[-1]
    assert (ids_in(new), ids_in(new, "erased")) == ([3], [1, 2] * incremental)
    assert not any(row.astype("float32").tobytes() in new.read_bytes() for row in gone)
    assert old.exists() == incremental and Training().load(tmp_path).table.num_embeddings == 1


CHANGES = {
    "weight": lambda x: x.table.weight.set_value(x.table.weight * 2),
    "table's state": lambda x: x.table.set_state_dict(Training().step([4]).table.state_dict()),
    "optimizer's state": lambda x: x.optimizer.set_state_dict(
        {k: v * 2 if "moment" in k else v for k, v in x.optimizer.state_dict().items()}
    ),
    "lookup": lambda x: x.table(umiak.to_tensor([1, 9])),
    "another folder": lambda x: x.step([2]).save(x.folder / "other").step([1]),
    "without the optimizer": lambda x: x.step([2]).table.save(x.folder, incremental=True),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_delta_misses_no_kind_of_change(change, tmp_path):
    training = Training().step([1, 2, 3]).save(tmp_path, incremental=True)
    training.folder = tmp_path
    change(training)
    training.save(tmp_path, incremental=True)
    assert Training().load(tmp_path).contents() == training.contents()


def test_state_that_was_not_loaded_is_saved_whole(tmp_path):
    Training().step([1, 2]).save(tmp_path)
    training = Training().step([2]).step([2])
    training.table.load(tmp_path)
    training.save(tmp_path, incremental=True)
    assert Training().load(tmp_path).contents() == training.contents()


def test_two_folders_each_get_their_deltas(tmp_path):
    training = Training()
    for day in range(4):
        training.step([day]).save(tmp_path / str(day % 2), incremental=True)
    assert [ids_in(x) for x in versions_in(tmp_path / "1")] == [[0, 1], [2, 3]]


def test_a_long_run_of_deltas_ends_in_a_whole_save(tmp_path):
    training, counts = Training(), []
    for day in range(MOST_VERSIONS + 1):
        training.step([day]).save(tmp_path, incremental=True)
        counts.append(len(list(tmp_path.glob("*.pdrows"))))
    assert counts == [*range(1, MOST_VERSIONS + 1), 1]
    assert Training().load(tmp_path).contents() == training.contents()


def test_a_delta_on_the_wrong_base_is_refused(tmp_path):
    first = Training().step([1]).save(tmp_path)
    Training().load(tmp_path).step([2]).save(tmp_path, incremental=True)
    base, delta = versions_in(tmp_path)
    with pytest.raises(ValueError, match=f"holds version {delta.name[:16]}.* the wrong base"):
        first.step([3]).save(tmp_path, incremental=True)
    assert versions_in(tmp_path) == [base, delta]

    before = first.save(tmp_path / "other").contents()
    shutil.copy(*versions_in(tmp_path / "other"), base)
    words = f"{delta.name}: it is a delta on version {base.name[:16]}"
    with pytest.raises(ValueError, match=f"{words}, and the file of that name holds version"):
        first.load(tmp_path)
    base.unlink()
    with pytest.raises(ValueError, match=f"{words}, which is not in its folder"):
        first.load(tmp_path)
    assert first.contents() == before


def test_damage_anywhere_is_named_and_changes_nothing(tmp_path):
    training = Training(admit_after=2).step([1, 1, 2, 2]).save(tmp_path)
    erase(training, [1])
    training.step([2, 3]).save(tmp_path, incremental=True)
    delta, before = versions_in(tmp_path)[1], training.step([2]).contents()
    whole = delta.read_bytes()
    for position in range(0, len(whole), 7):
        for damage in lambda at: flip(delta, at), lambda at: delta.write_bytes(whole[:at]):
            damage(position)
            with pytest.raises(ValueError, match=delta.name):
                training.load(tmp_path)
            delta.write_bytes(whole)
    assert training.contents() == before


def test_a_damaged_manifest_is_refused(tmp_path):
    training = Training().step([1]).save(tmp_path, extra="day 1")
    manifest = tmp_path / "manifest.pdtable"
    whole = manifest.read_bytes()
    for position in [*range(0, len(whole), 5), whole.index(b"day 1") + 4, len(whole) - 1]:
        for damage in lambda at: flip(manifest, at), lambda at: manifest.write_bytes(whole[:at]):
            damage(position)
            with pytest.raises(ValueError, match="manifest.pdtable"):
                training.load(tmp_path)
            manifest.write_bytes(whole)
    assert training.load(tmp_path).extra == "day 1"


def test_what_does_not_fit_is_named(tmp_path):
    Training().step([1, 2, 3]).save(tmp_path)
    with pytest.raises(ValueError, match="has no moment for the optimizer"):
        Training(rule="Adagrad").load(tmp_path)
    with pytest.raises(ValueError, match="pdrows: .*3 ids do not fit its capacity of 2"):
        Training(capacity=2).load(tmp_path)


@pytest.mark.parametrize("target", FLOATS)
@pytest.mark.parametrize("source", FLOATS)
def test_a_checkpoint_loads_into_any_floating_dtype(source, target, tmp_path):
    first = Training(dtype=source).step([1, 2]).save(tmp_path)
    second = Training(dtype=target).load(tmp_path)
    expected = umiak.to_tensor(first.rows([1, 2])).astype(target).astype("float64")
    np.testing.assert_array_equal(second.rows([1, 2]), expected)
    second.step([2]).save(tmp_path, incremental=True)
    assert Training(dtype=target).load(tmp_path).contents() == second.contents()


@pytest.mark.parametrize(
    ("name", "dtype"), [("format-1-two-ranks", "float32"), ("format-1-bfloat16", "bfloat16")]
)
def test_format_1_opens_whole_and_is_saved_as_format_2(name, dtype, tmp_path):
    folder, expected = shutil.copytree(SAVED / name, tmp_path / name), {}
    for shard in map(umiak.load, folder.glob("*.pdshard")):
        by_row = [shard["values"], *(x for _, x in sorted(shard["state"].items()) if x.ndim == 2)]
        numbers = {slot: x.tolist() for slot, x in shard["state"].items() if x.ndim == 1}
        for id, row, seen in shard["entries"].tolist():
            expected[id] = (
                [1, seen, *(x[row].tolist() for x in by_row)] if row > 0 else [-row, seen]
            )
    assert {len(entry) > 2 for entry in expected.values()} == {False, True}
    for _ in "old", "new":
        training = Training(dtype=dtype, admit_after=3, multi_precision=True)
        training.optimizer.set_lr_scheduler(umiak.optimizer.lr.ExponentialDecay(0.1, 0.5))
        training.load(folder)
        assert (training.contents(), training.extra) == ((expected, 6, numbers), {"day": 6})
        assert training.optimizer.get_lr() == 0.1 / 2**6
        training.save(folder, extra=training.extra, incremental=True)
        assert not list(folder.glob("*.pdshard"))


def test_a_stored_checkpoint_of_format_2_opens():
    training = Training(admit_after=2).load(SAVED / "format-2")
    assert training.extra == "second"
    assert training.rows([1, 2, 3, 4]).tolist() == [[0] * 3, [2] * 3, [3] * 3, [0] * 3]
    assert training.table(umiak.to_tensor([4])).numpy().all()
