"""The gradients of a tensor's parts are added into one array, which nobody else may see change."""

import numpy as np
import pytest

import umiak
from umiak import to_tensor

EXPECTED = [[4, 8, 8], [8, 12, 12], [1, 5, 5]]


def parts_of(x):
    gathered = x.gather(to_tensor([0, 1, 1]))
    rolled = x.roll(1, 0)
    return x[1].sum() + 3 * gathered.sum() + 4 * x[::-1, 1:].sum() + rolled.sum()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("create_graph", [False, True])
def test_overlapping_parts_add_up(dtype, create_graph):
    x = umiak.ones([3, 3], dtype)
    x.stop_gradient = False
    for whole in (x, x * 1):
        (grad,) = umiak.grad(parts_of(whole), x, create_graph=create_graph)
        assert grad.astype("float32").tolist() == EXPECTED


def test_a_seed_and_a_gradient_that_a_hook_kept_stay_as_they_were():
    x = to_tensor(np.ones((3, 3)), stop_gradient=False)
    kept, seed = [], umiak.ones([3, 3], "float64")
    parts = parts_of(x)
    hooked = x + 0
    hooked.register_hook(kept.append)
    umiak.autograd.backward([parts, hooked], [None, seed])
    assert (x.grad - 1).tolist() == EXPECTED
    assert seed.tolist() == kept[0].tolist() == [[1] * 3] * 3


def test_a_kept_graph_gives_the_same_again():
    x = to_tensor(np.ones((3, 3)), stop_gradient=False)
    total = parts_of(x)
    total.backward(retain_graph=True)
    first = x.grad.clone()
    total.backward()
    assert first.tolist() == (x.grad / 2).tolist() == EXPECTED
