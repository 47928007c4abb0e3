"""A GPU's index gives each id the row that the CPU's does, however late the host learns of it."""

import threading

import numpy as np
import pytest

import umiak
from tests.tables.training import assert_close, ids_in, rows_in, step
from umiak import nn, optimizer

BOUNDS = [
    {},
    {"admit_after": 3, "max_age": 4, "admit_probability": 0.7},
    {"capacity": 50, "admit_after": 2},
    {"capacity": 6000, "evict_by": "frequency"},
]


@pytest.mark.parametrize("bounds", BOUNDS, ids=str)
def test_both_devices_give_the_same_rows(bounds):
    found = []
    for device in "cpu", "gpu":
        umiak.set_device(device)
        table, rng = nn.HashEmbedding(3, **bounds), np.random.default_rng(0)
        adagrad = optimizer.RowWiseAdagrad(0.1, parameters=table.parameters())
        waits = umiak._core.gpu_wait_count()
        for _ in range(25):
            step(table, adagrad, rng.zipf(1.05, 500) << 7)
        assert umiak._core.gpu_wait_count() == waits
        found.append((table._table.core.entries().tolist(), rows_in(table, ids_in(table))))
    assert table.weight.place.is_gpu_place()
    assert found[0][0] == found[1][0]
    assert_close(found[0][1], found[1][1], 1e-4)


def test_a_table_moves_with_its_counts_and_state():
    tables = [nn.HashEmbedding(2, admit_after=2) for _ in range(2)]
    for table, devices in zip(tables, (["cpu", "gpu", "cpu"], ["gpu"] * 3), strict=True):
        adam = optimizer.Adam(0.1, parameters=table.parameters(), lazy_mode=True)
        for number, device in enumerate(devices):
            table.to(device)
            step(table, adam, [1, 1, 2, 3 + number])
            assert table._table.core.rows().place.is_gpu_place() == (device == "gpu")
    assert_close(*(rows_in(table, range(6)) for table in tables))


def test_the_hosts_bound_on_the_height_follows_the_true_one():
    table, ids = nn.HashEmbedding(1), umiak.zeros([100], "int64")
    for _ in range(30):
        table(ids).numpy()
    assert len(table.weight) <= 202


def test_threads_that_wait_for_the_gpu_share_a_table():
    table = umiak.nn.HashEmbedding(4)
    table(umiak.arange(9))
    sizes = []

    def count():
        sizes.extend(table.num_embeddings for _ in range(500))

    threads = [threading.Thread(target=count) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sizes == [9] * 1500
