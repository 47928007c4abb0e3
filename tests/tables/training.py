"""What the tests of tables share."""

import numpy as np

from umiak import to_tensor


def step(table, optimizer, ids):
    (table(to_tensor(np.array(ids, "int64"))).astype("float32") - 1).square().sum().backward()
    optimizer.step()
    optimizer.clear_grad()


def ids_in(table):
    return sorted(table.ids().tolist())


def rows_in(table, ids):
    return table.get_rows(to_tensor(np.array(ids, "int64"))).astype("float64").numpy()


def assert_close(got, expected, tolerance=1e-5):
    np.testing.assert_allclose(np.array(got), np.array(expected), tolerance, tolerance)
