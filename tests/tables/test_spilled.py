"""What only a table with a directory has: its budget, its files, and what it refuses."""

import os
import resource
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import umiak
from tests.processes import PATH_TO_TESTS, output, python
from tests.programs import fresh_programs, started
from tests.tables.training import assert_close, ids_in, rows_in, step
from umiak import nn, optimizer, static, to_tensor
from umiak.nn import HashEmbedding

# With Adam's state, and the id that the cache keeps beside them.
WIDTH, SLOT_BYTES = 16, 200


def with_adam(folder=None, slots=100):
    storage = {} if folder is None else {"directory": folder, "cache_bytes": slots * SLOT_BYTES}
    table = HashEmbedding(WIDTH, **storage)
    return table, optimizer.Adam(0.1, parameters=table.parameters(), lazy_mode=True)


def file_sizes(folder):
    links = [x for x in Path("/proc/self/fd").iterdir() if x.exists()]
    return [x.stat().st_size for x in links if x.readlink().is_relative_to(folder)]


@contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (64 << 10, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_it_trains_on_the_host_whatever_the_device(tmp_path):
    pairs = with_adam(tmp_path), with_adam()
    for pair in pairs:
        pair[0].to(umiak.get_device())
        for first in 0, 200, 100:
            step(*pair, range(first, first + 150))
    assert_close(*(rows_in(table, range(400)) for table, _ in pairs))
    assert pairs[0][0].weight.place.is_cpu_place()


def test_the_cache_keeps_its_budget_and_returns_to_it(tmp_path):
    def slots():
        return len(table._table.core.slot_ids()) - 2

    table, adam = with_adam(tmp_path, 1000)
    for first in range(0, 5000, 100):
        table(umiak.arange(first, first + 100))
    assert 2000 < slots() <= 1000 * SLOT_BYTES // (WIDTH * 4 + 8)
    step(table, adam, range(10))
    assert slots() == 1000
    step(table, adam, range(3000))
    assert slots() >= 3000
    step(table, adam, range(10))
    assert slots() == 1000


def test_popular_rows_stay_in_memory(tmp_path):
    table, adam = with_adam(tmp_path, 1000)
    for turn in range(1, 60):
        step(table, adam, np.r_[:500, 1000 * turn : 1000 * turn + 100])
    assert (table._table.core.misses, table.num_embeddings) == (0, 6400)


def test_the_files_stay_within_three_times_the_rows_and_end_with_the_table(tmp_path, rng):
    (table, adam), sizes = with_adam(tmp_path, 1000), []
    for _ in range(150):
        step(table, adam, rng.integers(0, 10_000, 500))
        sizes.append(sum(file_sizes(tmp_path)))
    stored = 10_000 * 3 * WIDTH * 4
    assert table._table.core.misses > 50_000
    assert stored < max(sizes) < 3 * stored
    assert os.listdir(tmp_path) == []
    del table, adam
    assert file_sizes(tmp_path) == []


def test_an_erased_row_on_the_disk_is_in_no_later_file(tmp_path):
    table, adam = with_adam(tmp_path, 10)
    secret = np.full((1, WIDTH), 1234.5, "float32")
    table.set_rows(to_tensor([777]), to_tensor(secret))
    for first in 0, 50:
        step(table, adam, range(first, first + 50))
    table.erase(to_tensor([777]))
    step(table, adam, [888])
    table.save(tmp_path / "table", adam)
    umiak.jit.save(table, tmp_path / "model", [static.InputSpec([None], "int64")])
    files = list(tmp_path.glob("*/*.pdrows"))
    assert [secret[0, :2].tobytes() in file.read_bytes() for file in files] == [False, False]
    assert abs(rows_in(table, [777, 888])).max() < 1


class Counting(nn.Layer):
    """A layer after the table, and state that each call changes."""

    def __init__(self, table):
        super().__init__()
        self.table, self.head = table, nn.Linear(WIDTH, 1)
        self.register_buffer("calls", umiak.zeros([1]))

    def forward(self, ids):
        self.calls.add_(umiak.ones([1]))
        return self.head(self.table(ids)) + self.calls


def test_a_model_around_it_is_exported(tmp_path):
    table, adam = with_adam(tmp_path, 10)
    for first in 0, 50:
        step(table, adam, range(first, first + 50))
    model, ids = Counting(table), umiak.arange(100)
    umiak.jit.save(model, tmp_path / "model", [static.InputSpec([None], "int64")])
    loaded = umiak.jit.load(tmp_path / "model")
    for _ in range(2):
        np.testing.assert_allclose(loaded(ids), model(ids), rtol=1e-6)


def test_a_trainer_may_count_print_and_initialize_its_weight(tmp_path):
    table, adam = with_adam(tmp_path, 10)
    step(table, adam, range(50))
    before = rows_in(table, range(50))
    assert sum(p.numel() for p in table.parameters()) == table.weight.shape[0] * WIDTH
    assert "directory" in str(table.weight)
    table.weight.initialize()
    np.testing.assert_array_equal(rows_in(table, range(50)), before)


def test_a_full_disk_raises_and_loses_nothing(tmp_path):
    (table, adam), plain, failures = with_adam(tmp_path), with_adam(), 0
    for turn in range(30):
        ids = np.arange(50 * turn, 50 * turn + 80) % 1000
        step(*plain, ids)
        try:
            with full_disk():
                step(table, adam, ids)
        except MemoryError as error:
            assert f"cannot write rows to {tmp_path}: File too large" in str(error)
            with full_disk():
                assert len(table.state_dict()["weight"]) == table.num_embeddings + 1
            failures += 1
            step(table, adam, ids)
    assert failures > 3
    assert ids_in(table) == ids_in(plain[0])
    assert_close(rows_in(table, range(1000)), rows_in(plain[0], range(1000)))


def forked(folder):
    """Each process trains on while the other's log is compacted and replaced."""

    def train(seed, *pairs):
        for ids in np.random.default_rng(seed).integers(0, 2000, (60, 80)):
            for pair in pairs:
                step(*pair, ids)
        return np.array_equal(*(rows_in(table, range(2000)) for table, _ in pairs))

    pairs, (wait, go) = (with_adam(folder), with_adam()), os.pipe()
    train(0, *pairs)
    if (child := os.fork()) == 0:
        os.read(wait, 1)
        os._exit(0 if train(1, *pairs) else 1)
    before = train(2, *pairs)
    os.write(go, b"!")
    print(before, os.waitpid(child, 0)[1], train(3, *pairs))


@pytest.mark.cpu_only
def test_a_forked_process_has_a_table_of_its_own(tmp_path):
    code = f"from {__name__} import forked; forked('.')"
    done = python("-W", "ignore", "-c", code, cwd=tmp_path, PYTHONPATH=PATH_TO_TESTS)
    assert output(done) == "True 0 True\n"


@pytest.mark.cpu_only
def test_other_threads_read_while_one_trains(tmp_path):
    (table, adam), plain = with_adam(tmp_path), with_adam()
    resting = np.arange(1000, 1400)
    expected = table(to_tensor(resting)).numpy()
    with fresh_programs():
        rows = table(static.data("ids", [-1], "int64"))
        run = partial(started().run, static.default_main_program(), fetch_list=[rows])

    def read(turn):
        at = slice(turn % 10 * 40, turn % 10 * 40 + 40)
        got = run({"ids": resting[at]})[0] if turn % 2 else rows_in(table, resting[at])
        return np.array_equal(got, expected[at])

    with ThreadPoolExecutor(2) as pool:
        results = pool.map(read, range(300))
        for turn in range(60):
            for pair in (table, adam), plain:
                step(*pair, np.arange(30 * turn, 30 * turn + 60) % 500)
        assert all(results)
    np.testing.assert_array_equal(rows_in(table, range(500)), rows_in(plain[0], range(500)))


@pytest.mark.parametrize(
    "rule",
    [
        optimizer.Adam,
        optimizer.Momentum,
        optimizer.RMSProp,
        optimizer.Lamb,
        partial(optimizer.SGD, weight_decay=0.1),
        partial(optimizer.SGD, grad_clip=nn.ClipGradByValue(2, 1)),
    ],
)
def test_a_step_that_would_move_every_row_is_refused(rule, tmp_path):
    table = HashEmbedding(2, directory=tmp_path)
    before, trainer = table(to_tensor([1])).numpy(), rule(0.1, parameters=table.parameters())
    with pytest.raises(NotImplementedError, match=f"{type(trainer).__name__}: .* every row"):
        step(table, trainer, [1])
    assert_close(rows_in(table, [1]), before, 0)


def test_a_program_refuses_it_as_it_is_built(tmp_path):
    with fresh_programs(), pytest.raises(NotImplementedError, match=r"Adam: .* with lazy_mode"):
        rows = HashEmbedding(2, directory=tmp_path)(static.data("ids", [-1], "int64"))
        optimizer.Adam().minimize(rows.sum())


def test_its_weight_has_a_shape_and_a_gradient_but_no_value(tmp_path):
    table = HashEmbedding(1, directory=tmp_path)
    table(to_tensor([7, 8, 7])).sum().backward()
    assert (table.weight.shape, table.weight.grad.to_dense().tolist()) == ([3, 1], [[0], [2], [1]])
    for use in umiak.sum, umiak.Tensor.numpy, umiak.Tensor.zero_:
        with pytest.raises(RuntimeError, match="with a directory has no value; use get_rows"):
            use(table.weight)
