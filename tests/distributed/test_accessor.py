"""The accessor that `sparse_table_configs` gives a table, against a model of it in NumPy."""

from collections import defaultdict

import numpy as np
import pytest

import umiak
from tests.distributed.rank import assert_close
from tests.distributed.test_parameter_server import alone, building  # noqa: F401
from umiak import distributed as dist
from umiak import static
from umiak.distributed import fleet
from umiak.nn.initializer import Constant

pytestmark = pytest.mark.usefixtures("alone")

SLOPES = np.array([1.0, -2.0, 0.5])
COUNTER, MEMORY = "ctr_accessor_param.", "MemorySparseTable"


def rule(name, section, parts=("embed", "embedx"), **settings):
    own = {"name": name, **{f"{section}.{key}": x for key, x in settings.items()}}
    return {f"{part}_sgd_param.{key}": x for part in parts for key, x in own.items()}


DESCENT = rule("SparseNaiveSGDRule", "naive", learning_rate=0.25)


class Job:
    """A sample is its shows, its clicks and its ids. Its loss is their rows times SLOPES."""

    def __init__(self, config, initializer=None, table_class=MEMORY, configured_class=MEMORY):
        self.fleet, strategy = fleet.Fleet().init(), fleet.DistributedStrategy()
        keys = {f"table_parameters.table.accessor.{key}": x for key, x in config.items()}
        strategy.sparse_table_configs = {
            "table": keys | {"table_parameters.table.table_class": configured_class}
        }
        ids = static.data("ids", [None, 1], "int64", lod_level=1)
        shows, clicks = (static.data(name, [None, 1]) for name in ("shows", "clicks"))
        attr = umiak.ParamAttr("table", initializer or Constant(1))
        entry = dist.ShowClickEntry(shows.name, clicks.name)
        rows = static.nn.sparse_embedding(ids, [9, 3], 0, False, entry, table_class, attr)
        slopes = umiak.assign(SLOPES.astype("float32"))
        loss = (static.nn.sequence_pool(rows, "sum") * slopes).sum(1).mean()
        self.table = static.default_main_program()._lookups[0].table.shard._table
        self.test, self.out = static.default_main_program().clone(for_test=True), rows.name
        self.fleet.distributed_optimizer(umiak.optimizer.SGD(0.125), strategy).minimize(loss)
        static.Executor().run(static.default_startup_program())

    @staticmethod
    def feed(samples):
        ids = np.array([id for x in samples for id in x[2:]]).reshape(-1, 1)
        lengths, counts = [[len(x) - 2 for x in samples]], np.float32([x[:2] for x in samples])
        ragged = umiak.base.create_lod_tensor(ids, lengths, umiak.CPUPlace())
        return {"ids": ragged, "shows": counts[:, :1], "clicks": counts[:, 1:]}

    def step(self, *samples):
        static.Executor().run(feed=self.feed(samples))
        return self

    def rows(self, *ids):
        (rows,) = static.Executor().run(
            self.test, self.feed([[1, 0, *ids]]), [self.out], return_numpy=False
        )
        return np.array(rows).astype("float64")

    def known(self):
        return [id for id, row in enumerate(self.rows(*range(9))) if row.any()]


def by_adagrad(start, shared):
    def descent(grad, shows, state):
        grad, before = grad / shows, state["sum"]
        state["sum"] = before + (np.mean(grad**2) if shared else grad**2)
        return grad * np.sqrt(start / (start + before))

    return descent


def by_adam(shared):
    def descent(grad, shows, state):
        state["count"] += 1
        first, second = 0.5 * state[1] + 0.5 * grad, 0.75 * state[2] + 0.25 * grad**2
        state[1], state[2] = (x.mean() if shared else x for x in (first, second))
        scale = np.sqrt(1 - 0.75 ** state["count"]) / (1 - 0.5 ** state["count"])
        return scale * first / (np.sqrt(second) + 0.125)

    return descent


ADAM = {"beta1_decay_rate": 0.5, "beta2_decay_rate": 0.75, "ada_epsilon": 0.125}
RULES = {
    "SparseNaiveSGDRule": ("naive", {}, lambda grad, *_: grad),
    "SparseAdaGradSGDRule": ("adagrad", {"initial_g2sum": 2}, by_adagrad(2, True)),
    "StdAdaGradSGDRule": ("adagrad", {}, by_adagrad(3, False)),
    "SparseAdamSGDRule": ("adam", ADAM, by_adam(False)),
    "SparseSharedAdamSGDRule": ("adam", ADAM, by_adam(True)),
}
STEPS = [
    [[1, 0, 1, 2, 0], [2, 1, 1, 3]],
    [[3, 0, 2, 2], [1, 1, 3], [1, 0]],
    [[1, 1, 1, 2, 3], [1, 0, 4]],
    [[2, 0, 1, 2, 3, 4], [1, 0, 2]],
]


def configured(first, others):
    """Returns settings with those two rules, and the rows of ids 0 to 4 after STEPS."""
    config = {"embedx_threshold": 2, f"{COUNTER}nonclk_coeff": 0.25, f"{COUNTER}click_coeff": 2}
    parts = ("embed", first, 0.25, slice(1)), ("embedx", others, 0.5, slice(1, 3))
    for part, name, rate, _ in parts:
        section, own, _ = RULES[name]
        config |= rule(name, section, [part], learning_rate=rate, weight_bounds=[-1, 2], **own)
    rows, scores = np.zeros((5, 3)), np.zeros(5)
    states = defaultdict(lambda: defaultdict(float))
    for samples in STEPS:
        for id in range(1, 5):
            own = np.array([x[:2] for x in samples for other in x[2:] if other == id])
            if not len(own):
                continue
            shows, clicks = own.sum(0)
            for part, name, rate, at in parts[: 1 + (scores[id] >= 2)]:
                descent = RULES[name][2](SLOPES[at] * len(own), shows, states[id, part])
                rows[id, at] = (rows[id, at] - rate * descent).clip(-1, 2)
            before, scores[id] = scores[id], scores[id] + 0.25 * (shows - clicks) + 2 * clicks
            if before < 2 <= scores[id]:
                rows[id, 1:] = 1
    return config, rows


@pytest.mark.parametrize("pair", list(zip(RULES, np.roll(list(RULES), 1).tolist(), strict=True)))
def test_each_part_of_a_row_starts_and_trains_by_its_rule(pair):
    config, expected = configured(*pair)
    job = Job(config)
    for samples in STEPS:
        job.step(*samples).fleet.save_persistables(None, "model")
        job.fleet.load_model("model")
    assert_close(job.rows(*range(5)), expected)


@pytest.mark.cpu_only
@pytest.mark.parametrize("way", ["table_class", "configured_class"])
def test_an_ssd_table_trains_shrinks_and_saves_as_one_in_memory(way, monkeypatch):
    def history(**storage):
        rng, seen, misses = np.random.default_rng(0), [], 0
        with building():
            job = Job(config, **storage)
            for day in range(6):
                for _ in range(4):
                    job.step(*([2, click, *rng.integers(0, 99, 9)] for click in (0, 1)))
                job.fleet.shrink()
                job.fleet.save_persistables(None, "model", mode=day % 3)
                seen.append(job.rows(*range(99)).tobytes())
                misses += job.table.core.misses
                job.fleet.load_model("model")
        return seen, misses > 0

    monkeypatch.setattr("umiak.nn._table_settings._CACHE_BYTES", 2000)
    limits = {"show_click_decay_rate": 0.5, "delete_threshold": 0.3, "delta_threshold": 1}
    config, _ = configured("SparseAdamSGDRule", "SparseAdaGradSGDRule")
    config |= {COUNTER + key: x for key, x in limits.items()}
    assert history(**{way: "SSDSparseTable"}) == (history()[0], True)


def on_ranks_steps():
    config, expected = configured("SparseAdamSGDRule", "SparseAdaGradSGDRule")
    with building():
        job = Job(config)
        for samples in STEPS:
            job.step(*samples[job.fleet.worker_index() :: 2])
        assert_close(job.rows(*range(5)), expected)
        job.fleet.shrink()
        job.fleet.save_persistables(None, "model", mode=2)


def test_workers_push_together(job):
    job(2, on_ranks_steps)


def test_the_default_rule_is_adam_at_the_optimizers_rate():
    assert_close(Job({"embedx_threshold": 5}).step([1, 0, 1]).rows(1), [[-0.125, 0, 0]])


@pytest.mark.parametrize("zero_init", [True, False])
def test_initial_range_takes_the_place_of_the_initializer(zero_init):
    config = rule("SparseNaiveSGDRule", "naive", learning_rate=0, initial_range=0.5)
    job, ids = Job(config | {f"{COUNTER}zero_init": zero_init}), range(1, 300)
    rows = job.step([1, 0, *ids]).rows(*ids)
    assert_close(abs(rows).max(0).round(1).tolist(), [0 if zero_init else 0.5, 0.5, 0.5])
    assert len(np.unique(rows[:, 1:])) == 2 * len(ids)


def test_shrink_decays_scores_and_erases_the_low_ones():
    job = Job(DESCENT | {f"{COUNTER}show_click_decay_rate": 0.5, f"{COUNTER}delete_threshold": 0.4})
    job.step([1, 0, 1], [1, 1, 2], [2, 2, 3])
    for left in [2, 3], [3], []:
        job.fleet.shrink()
        assert job.known() == left


def test_a_save_for_serving_holds_the_ids_that_pass_its_thresholds():
    limits = {"base_threshold": 1, "delta_threshold": 0.5, "delta_keep_days": 0}
    job = Job(DESCENT | {COUNTER + key: x for key, x in limits.items()}).step([1, 1, 1])
    job.fleet.shrink()
    job.step([1, 0, 2], [1, 1, 3, 4, 5]).fleet.save_persistables(None, "base", mode=2)
    job.step([1, 0, 3], [1, 1, 4]).fleet.save_persistables(None, "delta", mode=1)
    job.fleet.save_persistables(None, "next", mode=1)
    job.fleet.save_persistables(None, "all", mode=3)
    for name, ids in {"base": [3, 4, 5], "delta": [4], "next": [], "all": [1, 2, 3, 4, 5]}.items():
        job.fleet.load_model(name)
        assert job.known() == ids


@pytest.mark.parametrize(
    ("config", "error", "words"),
    [
        ({"accessor_class": "CtrCommonAccessor"}, NotImplementedError, "CtrCommonAccessor"),
        ({f"{COUNTER}show_scale": False}, NotImplementedError, "ctr_accessor_param.show_scale"),
        ({"embed_sgd_param.name": "Other"}, NotImplementedError, "implement Other"),
        ({"embed_sgd_param.adam.weight_bounds": [1]}, ValueError, r"must be \[low, high\]"),
        ({"embedx_dim": 8}, ValueError, "need an accessor.embedx_dim of 2, got 8"),
    ],
)
def test_other_settings_are_refused(config, error, words):
    with pytest.raises(error, match=words):
        Job(config)
