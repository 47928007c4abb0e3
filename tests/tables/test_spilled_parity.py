"""A table with a directory and a tiny cache gives the bits of one in memory, whatever is done."""

import copy
import pickle
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import umiak
from tests.programs import fresh_programs, started
from umiak import distributed as dist
from umiak import nn, optimizer, static, to_tensor

pytestmark = pytest.mark.cpu_only

WIDTH, IDS = 5, 400
RULES = {
    "sgd": partial(optimizer.SGD, 0.1),
    "adagrad": partial(optimizer.Adagrad, 0.1, initial_accumulator_value=0.5),
    "row_wise": partial(optimizer.RowWiseAdagrad, 0.1, weight_decay=0.1),
    "adam": partial(optimizer.Adam, 0.1, lazy_mode=True, grad_clip=nn.ClipGradByGlobalNorm(0.5)),
    "adamw": partial(optimizer.AdamW, 0.1, lazy_mode=True, amsgrad=True),
    "masters": partial(optimizer.Adam, 0.1, lazy_mode=True, multi_precision=True),
}
SETTINGS = [
    {},
    {"admit_after": 2, "max_candidates": 60, "padding_idx": 3},
    {"max_age": 4, "admit_probability": 0.7},
    {"capacity": 90},
    {"capacity": 90, "evict_by": "frequency", "max_age": 9},
]


def bits(value):
    if isinstance(value, dict):
        return [bits(x) for x in value.values()]
    return (value.shape, value.numpy().tobytes())


class History:
    """Each public method does something at random, and returns what is to be compared."""

    def __init__(self, seed, folder, rule, **options):
        self.rng, self.folder = np.random.default_rng(seed), Path(folder)
        self.options, self.make_rule = options, RULES[rule]
        self.table, self.rule = self._new()
        self.actions = [name for name in vars(History) if not name.startswith("_")]

    def _new(self):
        table = nn.HashEmbedding(WIDTH, init_range=1, **self.options)
        return table, self.make_rule(parameters=table.parameters())

    def _ids(self, *shape):
        shape = shape or [self.rng.integers(0, 60)]
        return to_tensor((IDS * self.rng.random(shape) ** 2).astype("int64"))

    def _everything(self):
        return bits(self.table.get_rows(umiak.arange(IDS)))

    def _backward(self, rows):
        (rows.astype("float32") - 1).square().sum().backward()
        return bits(rows)

    def _run(self, count):
        for name in self.rng.choice(self.actions + ["step"] * 12, count):
            yield str(name), getattr(self, name)()
        yield "end", self.state_dicts()

    def accumulate(self):
        return self._backward(self.table(self._ids()))

    def step(self):
        rows = self._backward(umiak.concat([self.table(self._ids()), self.table(self._ids())]))
        self.rule.step()
        if self.rng.random() < 0.9:
            self.rule.clear_grad()
        return rows

    def bags(self):
        weights = to_tensor(self.rng.random((6, 7), "float32"), stop_gradient=False)
        features = [
            nn.Bags(self._ids(6, 7), weights=weights),
            nn.Bags(self._ids(3, 9), mode="mean"),
        ]
        sums = umiak.concat(self.table(features))
        self._everything()
        return self._backward(sums), bits(weights.grad)

    def evaluate(self):
        self.table.eval()
        rows = self.accumulate()
        self.table.train()
        return rows

    def get_rows(self):
        return self._everything(), bits(self.table.ids())

    def set_rows(self):
        ids = self.table.ids()[::7] if "capacity" in self.options else self._ids() + 4
        self.table.set_rows(ids, to_tensor(self.rng.random((len(ids), WIDTH), "float32")))

    def set_weight(self):
        weight = self.table.weight
        weight.set_value(to_tensor(self.rng.random(weight.shape)).astype(weight.dtype))

    def erase(self):
        return self.table.erase(self._ids())

    def new_optimizer(self):
        self.rule = self.make_rule(parameters=self.table.parameters())

    def state_dicts(self):
        states = [(x, x.state_dict()) for x in (self.table, self.rule)]
        seen = [bits(state) for _, state in states]
        self.step()
        for at in self.rng.permutation(2)[: self.rng.integers(1, 3)]:
            states[at][0].set_state_dict(states[at][1])
        return seen

    def clone(self):
        pair = self.table, self.rule
        is_deep = "group" in self.options or self.rng.random() < 0.5
        self.table, self.rule = copy.deepcopy(pair) if is_deep else pickle.loads(pickle.dumps(pair))
        self.folder /= "clone"

    def checkpoint(self):
        folder, incremental = self.folder / "table", self.rng.random() < 0.8
        self.table.save(folder, self.rule, incremental=incremental)
        sizes = sorted(file.stat().st_size for file in folder.glob("*.pdrows"))
        if self.rng.random() < 0.5:
            self.step()
            self.table.load(folder, self.rule if self.rng.random() < 0.7 else None)
        return sizes

    def export(self):
        prefix, spec = self.folder / "model", [static.InputSpec([None], "int64")]
        umiak.jit.save(self.table, prefix, spec, incremental=self.rng.random() < 0.8)
        assert bits(umiak.jit.load(prefix)(umiak.arange(IDS))) == self._everything()


def compare(seed, folder, rule, length=90, **options):
    rng, folder = np.random.default_rng(seed), Path(folder)
    storage = {"directory": folder, "cache_bytes": int(rng.choice([1, 700, 1400]))}
    plain = History(seed, folder / "plain", rule, **options)
    spilled = History(seed, folder / "spilled", rule, **options, **storage)
    misses = 0
    for expected, got in zip(plain._run(length), spilled._run(length), strict=True):
        assert got == expected
        misses = max(misses, spilled.table._table.core.misses)
    assert misses > 0


@pytest.mark.parametrize("number", range(len(SETTINGS)))
@pytest.mark.parametrize("rule", RULES)
def test_any_history_gives_the_same_bits(rule, number, rng, tmp_path):
    dtypes = ["float32", "bfloat16", "float64", "float16"]
    dtype = "float16" if rule == "masters" else dtypes[(number + list(RULES).index(rule)) % 4]
    seed = int(rng.integers(2**31)) + number
    compare(seed, tmp_path, rule, dtype=dtype, **SETTINGS[number])


def on_ranks_history(folder):
    compare(1, folder, "adam", 60, group=dist.get_group(), admit_after=2, max_age=9)


def test_so_does_one_of_two_ranks(job, tmp_path):
    job(2, on_ranks_history, tmp_path)


def test_a_table_of_many_pieces_evicts_and_is_cast_and_saved_alike(tmp_path):
    def trained(folder, **storage):
        rng = np.random.default_rng(0)
        table = nn.HashEmbedding(128, capacity=9000, **storage)
        adam = RULES["adam"](parameters=table.parameters())
        for turn in range(16):
            table(to_tensor(rng.integers(0, 20_000, 1500))).square().sum().backward()
            adam.step(), adam.clear_grad()
            if turn == 10:
                table.save(tmp_path / folder, adam)
                table.load(tmp_path / folder, adam)
                table.to(dtype="bfloat16")
        return bits(table.state_dict()), bits(adam.state_dict())

    assert trained("spilled", directory=tmp_path, cache_bytes=4 << 20) == trained("plain")


def test_a_program_trains_it_alike(tmp_path):
    def fetched(**storage):
        rng = np.random.default_rng(0)
        with fresh_programs():
            table, ids = nn.HashEmbedding(WIDTH, **storage), static.data("ids", [-1, 4], "int64")
            loss = (table(ids).sum(1) + table(nn.Bags(ids + 1)) - 1).square().sum()
            test = static.default_main_program().clone(for_test=True)
            optimizer.Adam(0.1, lazy_mode=True).minimize(loss)
            run = partial(started().run, fetch_list=[loss.name])
            return [
                run(program, {"ids": rng.integers(0, 99, (5, 4))})[0].tobytes()
                for program in [None, None, test] * 10
            ]

    assert fetched(directory=tmp_path, cache_bytes=2000) == fetched()
