"""Paddle's parameter-server programs, in one process and on workers that each hold a shard."""

import gc
import json
import os
import weakref
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import umiak
from tests.distributed.rank import assert_close
from tests.processes import RUN, python
from umiak import distributed as dist
from umiak import static
from umiak.distributed import fleet
from umiak.nn.initializer import Constant

BIG = 2**62


@contextmanager
def building():
    umiak.enable_static()
    try:
        with (
            static.program_guard(static.Program(), static.Program()),
            static.scope_guard(static.Scope()),
            umiak.utils.unique_name.guard(),
        ):
            yield
    finally:
        umiak.disable_static()
        gc.collect()


@pytest.fixture
def alone(tmp_path, monkeypatch):
    """A `fleet` of this process alone, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRAINING_ROLE", "TRAINER")
    with building():
        yield fleet.Fleet().init()


class Model:
    """The loss is the mean over samples of `scale` times the sum of their ids' rows, which start at
    one. The second slot's ids are computed by the program."""

    def __init__(self, **options):
        self.ids = static.data("ids", [None, 1], "int64", lod_level=1)
        self.other = static.data("other", [None, 1], "int64")
        attr = umiak.ParamAttr("table", Constant(1))
        self.rows, self.more = (
            static.nn.sparse_embedding(ids, [10, 2], 0, param_attr=attr, **options)
            for ids in (self.ids, self.other * 1)
        )
        self.scale = static.create_parameter([1], "float32", "scale", None, False, Constant(1))
        self.out = (static.nn.sequence_pool(self.rows, "sum") + self.more).sum(1) * self.scale
        self.loss = self.out.mean()
        self.test = static.default_main_program().clone(for_test=True)
        self.executor = static.Executor()

    def start(self, optimizer):
        optimizer.minimize(self.loss)
        self.executor.run(static.default_startup_program())
        return self

    @staticmethod
    def feed(samples):
        ids = np.array([id for sample in samples for id in sample[1:]]).reshape(-1, 1)
        lengths = [[len(sample) - 1 for sample in samples]]
        ragged = umiak.base.create_lod_tensor(ids, lengths, umiak.CPUPlace())
        return {"ids": ragged, "other": np.array([sample[:1] for sample in samples])}

    def step(self, *samples):
        self.executor.run(feed=self.feed(samples))

    def values(self, *ids):
        """The first column of those ids' rows, and then the scale."""
        fetches = [self.rows.name, self.scale.name]
        rows, scale = self.executor.run(self.test, self.feed([[0, *ids]]), fetches)
        return np.array([*rows[:, 0], *scale], "float64")


def by_sgd(steps, ids):
    """What `Model.values` must give after those steps, each a rate and all workers' samples."""
    rows, scale = {}, 1.0
    for rate, samples in steps:
        seen = [id for sample in samples for id in sample if id]
        total = 2 * sum(rows.setdefault(id, 1.0) for id in seen) / len(samples)
        for id in seen:
            rows[id] -= rate * scale / len(samples)
        scale -= rate * total
    return [*(rows.get(id, 0.0) for id in ids), scale]


@pytest.mark.parametrize("through_fleet", [False, True])
def test_sparse_embedding_trains_any_id_but_the_padding(alone, through_fleet):
    sgd = umiak.optimizer.SGD(0.1)
    model = Model().start(alone.distributed_optimizer(sgd) if through_fleet else sgd)
    steps = [(0.1, [[3, BIG, 0], [0, -1, 3, 3]]), (0.1, [[BIG, 3]])]
    for _, samples in steps:
        model.step(*samples)
    assert list(model.rows.shape) == [-1, 2]
    assert_close(model.values(3, BIG, -1, 0, 8), by_sgd(steps, [3, BIG, -1, 0, 8]))
    model.executor.run(static.default_startup_program())
    assert_close(model.values(3), [0.0, 1.0])


def test_entry_rules_choose_the_ids_that_get_rows(alone):
    with building():
        model = Model(entry=dist.CountFilterEntry(3)).start(umiak.optimizer.SGD(0.0))
        model.step([0, 1, 1, 2])
        model.step([0, 1, 2])
        assert_close(model.values(1, 2), [1.0, 0.0, 1.0])
    with building():
        model = Model(entry=dist.ProbabilityEntry(0.25)).start(umiak.optimizer.SGD(0.0))
        model.step([0, *range(1, 2001)])
        assert 400 < model.values(*range(1, 2001)).sum() < 600
    with building():
        model = Model(is_test=True).start(umiak.optimizer.SGD(0.0))
        model.step([0, 1])
        assert_close(model.values(1), [0.0, 1.0])


def test_programs_share_a_table_by_its_name(alone):
    trained = Model().start(umiak.optimizer.SGD(0.25))
    trained.step([0, 7])
    with static.program_guard(static.Program(), static.Program()):
        assert_close(Model().values(7), [0.75, 0.5])
    with building():
        again = Model().start(umiak.optimizer.SGD(0.5))
        again.step([0, 7])
        assert_close(again.values(7), [0.5, 0.0])


@pytest.mark.parametrize("through_fleet", [False, True])
def test_a_table_is_freed_with_its_programs(alone, through_fleet):
    with building():
        job, adam = fleet.Fleet().init(), umiak.optimizer.Adam()
        Model().start(job.distributed_optimizer(adam) if through_fleet else adam).step([1, 2])
        table = weakref.ref(static.default_main_program()._lookups[0].table.shard._table)
        del job, adam
    assert table() is None


def test_sparse_embedding_checks_its_arguments(alone):
    model = Model()
    with pytest.raises(ValueError, match="'table' has the settings"):
        static.nn.sparse_embedding(model.ids, [10, 3], 0, param_attr="table")
    with pytest.raises(ValueError, match="last axis of the ids must have size 1"):
        static.nn.sparse_embedding(static.data("wide", [None, 3], "int64"), [10, 3])
    with pytest.raises(ValueError, match="needs a float in"):
        dist.ProbabilityEntry(1.0)
    with pytest.raises(NotImplementedError, match="fleet.save_persistables"):
        static.save(static.default_main_program(), "model")


def test_a_distributed_embedding_has_such_a_table(alone):
    ids = static.data("ids", [None, 1], "int64")
    outputs = [
        layer(ids, [4, 2], is_distributed=True, param_attr=umiak.ParamAttr("w", Constant(2)))
        for layer in (static.nn.embedding, umiak.fluid.embedding, umiak.fluid.layers.embedding)
    ]
    static.Executor().run(static.default_startup_program())
    got = static.Executor().run(feed={"ids": np.array([[BIG]])}, fetch_list=outputs)
    assert [x.tolist() for x in got] == [[[[2, 2]]], [[[2, 2]]], [[2, 2]]]


def test_a_table_steps_only_the_rows_of_the_batch(alone):
    model = Model().start(alone.distributed_optimizer(umiak.optimizer.Adam(0.25)))
    model.step([0, 1])
    model.step([0, 2])
    assert_close(model.values(1)[0], 0.75)


def test_a_table_has_the_rate_and_the_decay_of_its_attributes(alone):
    attr = umiak.ParamAttr("table", Constant(1), 2.0, umiak.regularizer.L2Decay(0.5))
    rows = static.nn.sparse_embedding(static.data("ids", [1, 1], "int64"), [9, 1], param_attr=attr)
    alone.distributed_optimizer(umiak.optimizer.SGD(0.25)).minimize(rows.sum())
    static.Executor().run(static.default_startup_program())
    got = [static.Executor().run(None, {"ids": np.array([[7]])}, [rows])[0] for _ in range(2)]
    assert_close(np.ravel(got).tolist(), [1, 0.25])


@pytest.mark.parametrize("kind", [umiak.optimizer.Adam, umiak.fluid.optimizer.Adam])
def test_adam_d2sum_takes_the_place_of_adam_for_dense_parameters(alone, kind):
    strategy = fleet.DistributedStrategy()
    strategy.adam_d2sum = True
    weight = static.create_parameter([2], "float32", "weight", None, False, Constant(1))
    embedding = umiak.nn.Embedding(1, 1, sparse=True, weight_attr=Constant(1))
    x, row = static.data("x", [2]), embedding(umiak.zeros([1], "int64"))
    alone.distributed_optimizer(kind(0.5), strategy).minimize((weight * x).sum() + row.sum())
    static.Executor().run(static.default_startup_program())
    expected, moment, squares, steps = 1, 0, 0, 0
    for grad in np.float32([[2, 1e-4], [-1, 0], [3, 2e-4]]):
        got = static.Executor().run(None, {"x": grad}, [weight, embedding.weight])
        alone.save_persistables(None, "model")
        static.Executor().run(static.default_startup_program())
        alone.load_model("model")
        moment += 0.01 * (grad - moment)
        squares, steps = 0.9999 * squares + grad**2, 0.9999 * steps + 1
        expected -= 0.5 * moment * np.sqrt(steps * (1 + 1e-8) / (squares + 1e-8 * steps))
    np.testing.assert_allclose([*got[0], *got[1][0]], [*expected, -0.5], 1e-4)


def test_lr_decay_steps_has_fleet_step_the_scheduler(alone):
    strategy = fleet.DistributedStrategy()
    strategy.a_sync_configs = {"lr_decay_steps": 2}
    sgd = umiak.optimizer.SGD(umiak.optimizer.lr.ExponentialDecay(0.1, 0.5))
    model = Model().start(alone.distributed_optimizer(sgd, strategy))
    steps = [(rate, [[0, 1]]) for rate in (0.1, 0.1, 0.05)]
    for _, samples in steps:
        model.step(*samples)
    assert_close(model.values(1), by_sgd(steps, [1]))


def test_shrink_erases_ids_that_went_unseen_for_days(alone):
    model = Model().start(alone.distributed_optimizer(umiak.optimizer.SGD(0.0)))
    for id in 1, 2, 3:
        model.step([0, id])
        alone.shrink(1)
        alone.save_persistables(None, "model")
        alone.load_model("model", 0)
    assert_close(model.values(1, 2, 3), [0.0, 1.0, 1.0, 1.0])


def test_a_failed_save_leaves_the_last_one(alone, monkeypatch):
    model = Model().start(alone.distributed_optimizer(umiak.optimizer.Adam(0.1)))
    model.step([1, 2])
    alone.save_persistables(None, "model")
    model.step([1, 3])
    expected, files = model.values(1, 2, 3), sorted(os.listdir("model"))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(umiak._core, "write_table", lambda *_: 1 / 0)
        alone.save_persistables(None, "model")
    assert sorted(os.listdir("model")) == files
    alone.load_model("model", 0)
    model.step([1, 3])
    assert_close(model.values(1, 2, 3), expected)
    Path("model/checkpoint.json").write_text(json.dumps({"format": 1, "save": ".."}))
    with pytest.raises(ValueError, match="is damaged"):
        alone.load_model("model", 0)


def test_an_export_takes_feeds_that_were_declared_again(alone):
    x, _ = (static.data("x", [None, 1], "float32") for _ in range(2))
    alone.save_inference_model(None, "model", ["x"], x * 2)
    program, _, fetches = static.load_inference_model("model/inference", static.Executor())
    assert static.Executor().run(program, {"x": [[3]]}, fetches)[0] == 6


def served(prefix, feed):
    predictor = umiak.inference.create_predictor(umiak.inference.Config(prefix))
    for name, value in feed.items():
        handle = predictor.get_input_handle(name)
        handle.copy_from_cpu(np.array(value))
        handle.set_lod(value.lod() if hasattr(value, "lod") else [])
    predictor.run()
    return [predictor.get_output_handle(x).copy_to_cpu() for x in predictor.get_output_names()]


@pytest.mark.parametrize("is_pir", [True, False])
def test_ragged_batches_beside_a_table_are_served(alone, is_pir, request):
    umiak.set_flags({"FLAGS_enable_pir_api": is_pir})
    request.addfinalizer(lambda: umiak.set_flags({"FLAGS_enable_pir_api": True}))
    model = Model()
    mixed = static.nn.fc(model.scale * model.rows.tanh(), 3) + 1
    scores = static.nn.sequence_softmax(static.nn.fc(mixed, 1)) * mixed
    targets = [model.out, static.nn.sequence_pool(scores, "max", pad_value=0.5)]
    test = static.default_main_program().clone(for_test=True)
    model.start(alone.distributed_optimizer(umiak.optimizer.SGD(0.1))).step([3, 7, 7], [0, BIG])
    alone.save_inference_model(None, "model", ["ids", "other"], targets)
    feed = model.feed([[7, 3, BIG, 8], [3], [0, 7, 0]])
    expected = model.executor.run(test, feed, [x.name for x in targets])
    for got, wanted in zip(served("model/inference", feed), expected, strict=True):
        assert_close(got, wanted)


def test_an_undeclared_ragged_batch_is_not_exported_as_a_plain_one(alone):
    x = static.data("x", [None, 1], "float32")
    with pytest.raises(NotImplementedError, match="cannot write sequence_softmax"):
        alone.save_inference_model(None, "model", ["x"], static.nn.sequence_softmax(x * 2))


def test_what_no_predictor_could_run_is_refused(alone):
    x = static.data("x", [1], "float32")
    out = static.py_func(np.negative, x, static.create_global_var([1], 0, "float32"))
    with pytest.raises(NotImplementedError, match="cannot write py_func"):
        alone.save_inference_model(None, "model", ["x"], out)


def test_metrics_of_one_worker():
    assert_close(fleet.metrics.auc(np.array([[0, 1, 2]]), np.array([[2, 1, 0]])), 17 / 18)
    assert fleet.metrics.rmse(np.array([18.0]), np.array([2.0])) == 3


SAMPLES = [[1 + n % 3, BIG + n % 4, 5, n % 2] for n in range(8)]
IDS = [1, 2, 3, 5, BIG, BIG + 1, BIG + 2, BIG + 3, 77]


def on_ranks_unequal_batches():
    fleet.init()
    rank = fleet.worker_index()
    with building():
        schedule = umiak.optimizer.lr.ExponentialDecay(0.02, 0.5)
        model = Model().start(fleet.distributed_optimizer(umiak.optimizer.SGD(schedule)))
        fleet.init_worker()
        for sample in [SAMPLES[:1], SAMPLES[1:4], []][rank]:
            model.step(sample)
            schedule.step()
        fleet.barrier_worker()
        steps = [(0.02, SAMPLES[:2]), (0.01, SAMPLES[2:3]), (0.005, SAMPLES[3:4])]
        assert_close(model.values(*IDS), by_sgd(steps, IDS))

        # The others go on to their exit, and serve the first from there.
        if fleet.is_first_worker():
            fleet.save_inference_model(None, "model", ["other"], model.more)
            np.save("values", model.values(*IDS))


def test_workers_may_have_unequal_batches_and_one_may_save(job, alone):
    job(3, on_ranks_unequal_batches)
    model = Model().start(umiak.optimizer.SGD(0.0))
    alone.load_model("model", 0)
    assert_close(model.values(*IDS), np.load("values.npy"))
    feed, expected = {"other": np.array(IDS)[:, None]}, model.values(*IDS)[:-1]
    with building():
        program, _, fetches = static.load_inference_model("model/inference", model.executor)
        assert_close(model.executor.run(program, feed, fetches)[0][:, 0].tolist(), expected)


def on_ranks_count_filter():
    fleet.init()
    with building():
        ids = [static.data(name, [1, 1], "int64") for name in "ab"]
        attr, entry = umiak.ParamAttr("table", Constant(1)), dist.CountFilterEntry(2)
        rows = [static.nn.sparse_embedding(x, [9, 1], entry=entry, param_attr=attr) for x in ids]
        fleet.distributed_optimizer(umiak.optimizer.SGD(0.0)).minimize(sum(rows).sum())
        static.Executor().run(static.default_startup_program())
        feed = dict.fromkeys("ab", np.array([[fleet.worker_index()]]))
        assert np.ravel(static.Executor().run(None, feed, rows)).tolist() == [0, 1]


def test_a_later_call_gives_an_earlier_one_no_row_on_several_workers(job):
    job(2, on_ranks_count_filter)


def on_ranks_datasets():
    fleet.init()
    rank, lines = fleet.worker_index(), [f"1 {x[0]} 3 {x[1]} {x[2]} {x[3]}\n" for x in SAMPLES]
    assert fleet.util.get_file_shard(["a", "b", "c"]) == [["a", "b"], ["c"]][rank]
    assert fleet.util.all_reduce([rank, 1], "max").tolist() == [1, 1]
    assert fleet.metrics.acc(np.array([rank]), np.array([2])) == 0.25
    Path(f"part-{rank}").write_text("".join([lines[:1], lines[1:4]][rank]))
    with building():
        model = Model()
        rate = umiak.fluid.layers.exponential_decay(0.02, 1, 0.5)
        model.start(fleet.distributed_optimizer(umiak.fluid.optimizer.SGD(rate)))
        data = dist.InMemoryDataset()
        data.init(use_var=[model.other, model.ids])
        data.set_filelist([f"part-{rank}"])
        data.load_into_memory()
        model.executor.train_from_dataset(None, data)
        steps = [(0.02, SAMPLES[:2]), (0.01, SAMPLES[2:3]), (0.005, SAMPLES[3:4])]
        assert_close(model.values(*IDS), by_sgd(steps, IDS))

        before = fleet.util.all_gather(data._samples)
        data.global_shuffle(fleet)
        after = fleet.util.all_gather(data._samples)
        assert (data.get_shuffle_data_size(), data.get_shuffle_data_size(fleet)) == (2, 4)
        assert sorted(before[0] + before[1]) == sorted(after[0] + after[1])
        with pytest.raises(RuntimeError, match="rank 0 loads a model while rank 1 runs one"):
            model.step([1, 2]) if rank else fleet.load_model("model", 0)
    with building():
        model = Model().start(umiak.optimizer.SGD(0.1))
        with pytest.raises(RuntimeError, match="must come from fleet.distributed_optimizer"):
            model.step([1, 2])
    with pytest.raises(ValueError, match="rank 0 came to all_gather, and rank 1 to stop_worker"):
        fleet.stop_worker() if rank else fleet.util.all_gather(0)
    if rank == 0:
        fleet.barrier_worker()  # The other has stopped, and is not waited for.
    fleet.stop_worker()


def test_workers_train_from_their_files_and_shuffle_among_them(job):
    job(2, on_ranks_datasets)


WARM_START = """
from paddle.distributed import fleet
from tests.distributed.test_parameter_server import Model, building, umiak
fleet.init()
with building():
    model = Model()
    if fleet.is_server():
        fleet.init_server("model")
        fleet.run_server()
    else:
        model.start(fleet.distributed_optimizer(umiak.optimizer.SGD(0.1)))
        fleet.init_worker()
        fleet.util.print_on_rank(f"{fleet.worker_num()} {model.values(7).tolist()}", 1)
        fleet.stop_worker()
"""


def test_workers_start_from_the_folder_that_the_server_names(launch, alone):
    model = Model().start(alone.distributed_optimizer(umiak.optimizer.SGD(0.25)))
    model.step([0, 7])
    alone.save_persistables(None, "model")
    Path("train.py").write_text(WARM_START)
    done = launch(2, "train.py", options=["--server_num=2", "--worker_num=2"])
    assert (done.returncode, done.stdout) == (0, "2 [0.75, 0.5]\n"), done.stderr


def test_a_server_that_was_started_by_hand_does_not_wait(monkeypatch):
    monkeypatch.setenv("TRAINING_ROLE", "PSERVER")
    server = fleet.Fleet().init()
    assert (server.is_server(), server.is_worker(), server.is_first_worker()) == (
        True,
        False,
        False,
    )
    with pytest.warns(UserWarning, match="hold the tables themselves"):
        server.run_server()
    with pytest.raises(RuntimeError, match="no worker would learn of warm"):
        server.init_server("warm")


def test_workers_that_mpi_did_not_start_are_refused():
    role = fleet.UserDefinedRoleMaker(current_id=1, role=fleet.Role.WORKER, worker_num=2)
    with pytest.raises(RuntimeError, match="names worker 1 of 2, and this is rank 0 of 1"):
        fleet.Fleet().init(role)
    done = python(*RUN, "-m", "paddle.distributed.launch", "--workers=other:1", "train.py")
    assert "for other, use mpiexec or srun" in done.stderr


def test_local_files(tmp_path):
    files, folder = fleet.utils.LocalFS(), str(tmp_path / "a")
    files.mkdirs(f"{folder}/b")
    files.touch(f"{folder}/c")
    with pytest.raises(fleet.utils.fs.FSFileExistsError):
        files.mv(f"{folder}/c", f"{folder}/b")
    assert files.ls_dir(folder) == (["b"], ["c"])
    files.mv(f"{folder}/c", f"{folder}/b", overwrite=True)
    assert files.ls_dir(folder) == ([], ["b"])
