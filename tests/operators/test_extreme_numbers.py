"""Operators whose squares or sums leave the range, and probabilities that would vanish."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.operators.workspace import Ragged, Workspace, floats, ints, noise


@pytest.mark.parametrize(
    ("dtype", "size"), [("float16", 4e4), ("float32", 1e20), ("float32", 2e38)]
)
@pytest.mark.parametrize(
    ("operator", "keywords"),
    [
        ("norm", {"axis": 1}),
        ("lrn", {"beta": 0.5}),
        ("cos_sim", {"Y": "Y"}),
        ("sequence_pool", {"pooltype": "AVERAGE"}),
    ],
)
def test_float64_gives_the_same(operator, keywords, dtype, size):
    def run(kind):
        x, y = ((noise(4, 6, 1, 2, seed=i) * size).astype(dtype).astype(kind) for i in (0, 1))
        space = Workspace(X=Ragged(x, [[0, 3, 4]]), Y=y)
        return space.run(operator, "X", "Out", **keywords)["Out"]

    assert run(dtype).dtype == dtype
    assert_allclose(run(dtype), run("float64"), 2e-3 if dtype == "float16" else 1e-5)


def test_a_softmax_over_a_sequence_has_the_floor_of_any_other():
    space = Workspace(X=Ragged(floats([[0], [200], [-np.inf], [1], [1]]), [[0, 3, 5]]))
    space.run("sequence_softmax", "X", "Out")
    assert_allclose(space["Out"].ravel(), [np.exp(-64), 1, np.exp(-64), 0.5, 0.5], 1e-6)


def test_the_operators_mean_of_integers_stays_an_integer():
    out = Workspace(X=ints([1, 2])).run("reduce_mean", "X", "Out")["Out"]
    assert (out.dtype, out.item()) == ("int64", 1)
