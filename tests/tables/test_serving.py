"""Models with tables, exported and served."""

import copy
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest

import umiak
from tests.programs import fresh_programs, started
from tests.tables.table_files import SAVED, SPEC, Training, flip, ids_in, versions_in
from umiak import inference, jit, nn, static
from umiak.nn._table_folder import MOST_VERSIONS

IDS = np.array([0, 1, -1, 2**63 - 1, -(2**63), *range(2**40, 2**50, 2**44)])
ASKED = np.array([*IDS, 7, 1, 2**41])


@pytest.fixture
def prefix(tmp_path):
    return str(tmp_path / "model")


def predictor_for(prefix):
    config = inference.Config(str(prefix))
    if umiak.get_device() != "cpu":
        config.enable_use_gpu(0)
    return inference.create_predictor(config)


def answer(predictor, ids=ASKED):
    return predictor.run([umiak.to_tensor(np.array(ids))])[0].astype("float64").numpy()


def files_of(prefix):
    return versions_in(Path(f"{prefix}.pdrows"))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_each_way_to_load_gives_the_tables_rows(dtype, prefix):
    training = Training(dtype=dtype, padding_idx=0).step(IDS)
    jit.save(training.table, prefix, SPEC)
    expected, loaded = training.rows(ASKED), jit.load(prefix)(ASKED)
    assert training.table.num_embeddings == len(IDS) - 1 and training.table.training
    assert (loaded.dtype, loaded.stop_gradient) == (training.table.weight.dtype, True)
    np.testing.assert_array_equal(loaded.astype("float64"), expected)
    np.testing.assert_array_equal(answer(predictor_for(prefix)), expected)
    assert answer(predictor_for(prefix), ASKED[:0]).shape == (0, 3)
    with fresh_programs():
        program, (feed,), fetches = static.load_inference_model(prefix, executor := started())
        assert (
            executor.run(program, {feed: ASKED}, fetches)[0].tobytes() == loaded.numpy().tobytes()
        )


class Towers(nn.Layer):
    def __init__(self):
        super().__init__()
        self.users, self.unused = nn.HashEmbedding(3, init_range=1), nn.HashEmbedding(3)
        self.items, self.head = copy.deepcopy(self.users), nn.Linear(3, 3)
        self.users(umiak.to_tensor([1, 2])), self.items(umiak.to_tensor([2, 3]))
        self.eval()

    @jit.to_static(input_spec=[static.InputSpec([None, 2], "int32")])
    def forward(self, ids):
        self.unused(ids)
        rows = self.head(self.users(ids))
        if ids.sum() > 4:
            rows = rows + self.items(ids) * self.users(ids + 1)
        return rows

    @jit.to_static(input_spec=SPEC)
    def embed(self, ids):
        return self.items(ids)


@pytest.mark.parametrize("as_json", [True, False])
def test_methods_and_branches_share_the_tables_that_they_need(as_json, prefix, tmp_path):
    model = Towers()
    umiak.set_flags({"FLAGS_enable_pir_api": as_json})
    try:
        jit.save(model, prefix)
    finally:
        umiak.set_flags({"FLAGS_enable_pir_api": True})
    assert len(list(tmp_path.glob("model.pdrows/*"))) == 2
    loaded = jit.load(prefix)
    shutil.rmtree(f"{prefix}.pdrows")
    for _ in range(2):
        jit.save(loaded, tmp_path / "again")
        again = jit.load(tmp_path / "again")
    for ids in map(umiak.to_tensor, np.int32([[[1, 2]], [[2, 3]]])):
        np.testing.assert_allclose(again(ids), model(ids), 1e-5, 1e-6)
    np.testing.assert_array_equal(again.embed(np.arange(4)), model.embed(umiak.arange(4)))
    again(ids).sum().backward()
    assert [x.grad is not None for x in again.parameters() if x.trainable] == [True, True]


class Pooled(nn.Layer):
    def __init__(self):
        super().__init__()
        self.table = nn.HashEmbedding(3, padding_idx=0, init_range=1)

    def forward(self, padded, flat, lengths):
        weighted = nn.Bags(flat, lengths=lengths, weights=flat.astype("float32"))
        return umiak.concat(self.table([nn.Bags(padded, mode="mean"), weighted, lengths]), 1)


def test_bags_and_lists_of_features_are_served(prefix):
    model, inputs = Pooled(), list(map(umiak.to_tensor, ([[1, 0], [2, 3]], [4, 5, 6], [3, 0])))
    expected = model(*inputs)
    jit.save(model, prefix, [static.InputSpec([None] * x.ndim, "int64") for x in inputs])
    np.testing.assert_allclose(predictor_for(prefix).run(inputs)[0], expected, 1e-5, 1e-6)


def test_a_static_program_exports_its_table(prefix):
    with fresh_programs():
        ids = static.data("ids", [None], "int64")
        rows = nn.HashEmbedding(3, init_range=1)(ids)
        umiak.optimizer.SGD(0.0).minimize(rows.sum())
        (expected,) = (executor := started()).run(feed={"ids": IDS}, fetch_list=[rows])
        static.save_inference_model(prefix, [ids], [rows], executor)
        with pytest.raises(NotImplementedError, match="the program has tables"):
            static.serialize_program([ids], [rows])
    np.testing.assert_array_equal(answer(predictor_for(prefix), IDS), expected)


@pytest.mark.parametrize(
    ("stored", "error", "size"), [("int8", 1 / 254, 76), ("float16", 2**-11, 136)]
)
def test_narrow_rows_are_small_and_near(stored, error, size, prefix):
    ids = np.arange(5000) << 30
    training = Training(64).step(ids)
    training.table.weight.set_value(training.table.weight * (umiak.arange(5001) % 5)[:, None])
    jit.save(training.table, prefix, SPEC, table_dtype=stored)
    expected = training.rows(ids)
    bounds = 1.001 * error * abs(expected).max(1, keepdims=True)
    assert (abs(answer(predictor_for(prefix), ids) - expected) <= bounds).all()
    assert files_of(prefix)[0].stat().st_size == pytest.approx(5000 * (size + 8), rel=0.01)


@pytest.mark.parametrize(("stored", "value"), [("int8", np.nan), ("float16", 1e6)])
def test_a_row_that_cannot_be_stored_is_named(stored, value, prefix):
    training = Training().step([5])
    jit.save(training.table, prefix, SPEC)
    expected = training.rows([5])
    training.table.weight.set_value(umiak.full_like(training.table.weight, value))
    with pytest.raises(ValueError, match=f"the row of id 5 has a number that {stored} cannot"):
        jit.save(training.table, prefix, SPEC, table_dtype=stored)
    with pytest.raises(ValueError, match="table_dtype must be floating or int8, got int32"):
        jit.save(training.table, prefix, SPEC, table_dtype="int32")
    np.testing.assert_array_equal(answer(predictor_for(prefix), [5]), expected)
    assert len(files_of(prefix)) == 1


def test_a_delta_holds_what_differs_whoever_writes_it(prefix, tmp_path):
    first = Training().step([1, 2, 3]).save(tmp_path / "checkpoint")
    jit.save(first.table, prefix, SPEC, incremental=True)
    predictor, second = predictor_for(prefix), Training().load(tmp_path / "checkpoint")
    for trained, erased in ([2, 4], [1]), ([5], [2]), ([1], []):
        second.step(trained).table.erase(umiak.to_tensor(erased, "int64"))
        jit.save(second.table, prefix, SPEC, incremental=True)
        delta = files_of(prefix)[-1]
        assert (ids_in(delta), ids_in(delta, "erased")) == (trained, erased)
        assert [predictor.refresh(), predictor.refresh()] == [True, False]
        np.testing.assert_array_equal(answer(predictor, range(7)), second.rows(range(7)))
    jit.save(second.table, prefix, SPEC, incremental=True, table_dtype="int8")
    assert [ids_in(x) for x in files_of(prefix)] == [[1, 3, 4, 5]]
    np.testing.assert_array_equal(answer(predictor, range(7)), second.rows(range(7)))


def test_a_long_run_of_deltas_ends_in_a_whole_export(prefix):
    training, counts = Training(), []
    for day in range(MOST_VERSIONS + 1):
        jit.save(training.step([day]).table, prefix, SPEC, incremental=True)
        counts.append(len(files_of(prefix)))
    assert counts == [*range(1, MOST_VERSIONS + 1), 1]


class Stamped(nn.Layer):
    """Its two tables and its weight all hold the number of the version."""

    def __init__(self):
        super().__init__()
        self.tables = nn.LayerList(nn.HashEmbedding(2) for _ in range(2))
        self.weight = self.create_parameter([2])
        self.forward(umiak.arange(2000))

    def forward(self, ids):
        return umiak.concat([*(table(ids) for table in self.tables), self.weight[None]])

    def export(self, prefix, version):
        for parameter in self.parameters():
            parameter.set_value(umiak.full_like(parameter, version))
        jit.save(self, prefix, SPEC, incremental=version % 4 > 0)


def test_each_request_sees_one_version_while_deltas_arrive(prefix):
    model, done = Stamped(), threading.Event()
    model.export(prefix, 0)
    predictor, seen = predictor_for(prefix), [[], []]

    def serve(clone, versions):
        while (is_running := not done.is_set()) or not versions or versions[-1] != [10]:
            versions.append(np.unique(answer(clone, np.arange(2000))).tolist())
            assert is_running or versions[-1] == [10]

    threads = [threading.Thread(target=serve, args=(predictor.clone(), x)) for x in seen]
    for thread in threads:
        thread.start()
    try:
        for version in range(1, 11):
            model.export(prefix, version)
            assert predictor.refresh()
    finally:
        done.set()
        for thread in threads:
            thread.join()
    for versions in seen:
        assert set(map(len, versions)) == {1} and versions == sorted(versions)
        assert versions[-1] == [10]


def test_a_refresh_that_fails_keeps_the_version_before(prefix):
    training = Training().step([1, 2])
    jit.save(training.table, prefix, SPEC)
    predictor, expected = predictor_for(prefix), training.rows([1, 2])
    jit.save(training.step([2]).table, prefix, SPEC, incremental=True)
    base, delta = files_of(prefix)
    flip(delta, 20)
    with pytest.raises(ValueError, match=f"{delta.name}: block 0 of its rows"):
        predictor.refresh()
    base.unlink()
    for act in predictor.refresh, lambda: jit.save(training.table, prefix, SPEC, incremental=True):
        with pytest.raises(ValueError, match=f"{delta.name}: it is a delta on version"):
            act()
    jit.save(nn.Linear(2, 2), prefix, [static.InputSpec([2])])
    with pytest.raises(ValueError, match="other inputs or outputs"):
        predictor.refresh()
    np.testing.assert_array_equal(answer(predictor, [1, 2]), expected)
    assert sorted(x.name for x in base.parent.parent.iterdir()) == ["model.json", "model.pdiparams"]


def test_rows_are_mapped_and_a_damaged_block_fails_only_its_requests(prefix):
    training = Training(64).step(range(1000))
    jit.save(training.table, prefix, SPEC)
    (file,) = files_of(prefix)
    flip(file, 20)
    predictor = predictor_for(prefix)
    (mapping,) = [x for x in Path("/proc/self/maps").read_text().splitlines() if file.name in x]
    assert mapping.split()[1] == "r--s"
    for _ in range(2):
        with pytest.raises(
            ValueError, match=f"{file.name}: block 0 of its rows, at byte 8, is dam"
        ):
            answer(predictor, [0])
    np.testing.assert_array_equal(answer(predictor, [999]), training.rows([999]))


def test_a_program_without_its_tables_is_refused(prefix):
    jit.save(Training().table, prefix, SPEC)
    assert not answer(predictor_for(prefix)).any()
    with pytest.raises(NotImplementedError, match="cannot write served_lookup"):
        jit.save(nn.Sequential(jit.load(prefix)), f"{prefix}2", SPEC)
    with pytest.raises(ValueError, match="it reads table 0, and came with 0"):
        static.deserialize_program(Path(f"{prefix}.json").read_bytes())
    Path(f"{prefix}.pdtables").unlink()
    with pytest.raises(ValueError, match="model.pdtables: cannot be read"):
        jit.load(prefix)


def test_a_stored_export_opens():
    rows = answer(predictor_for(SAVED / "format-2-export" / "model"), [1, 2, 3, 4])
    np.testing.assert_allclose(rows, [[0] * 3, [2] * 3, [3] * 3, [0] * 3], 1e-6)
