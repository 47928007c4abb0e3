"""Variables that are written to, and values that share memory with them."""

import numpy as np
import pytest

import umiak
from tests.programs import tracked
from umiak import static
from umiak.base import dygraph
from umiak.nn.initializer import Constant
from umiak.optimizer import SGD
from umiak.static.nn import cond, while_loop


def weight():
    return static.create_parameter([1], "float64", default_initializer=Constant(2))


def always():
    return umiak.full([], True)


def test_assign_gives_a_variable_the_size_of_its_new_value(run):
    x, y = static.data("x", [-1], "int64"), static.data("y", [-1], "int64")
    out = umiak.assign(y, x * 1)
    assert run(out, x=[1, 2, 3], y=[7])[0].tolist() == [7]
    assert run(out, x=[1], y=[7, 8])[0].tolist() == [7, 8]


@pytest.mark.parametrize("make", [umiak.to_tensor, umiak.assign])
def test_a_loop_can_count_in_a_variable_made_from_data(run, make):
    total = make(np.array([10]))

    def body(i):
        total.add_(i)
        return i + 1

    while_loop(lambda i: i < 4, body, [umiak.zeros([1], "int64")])
    assert [run(total)[0].item() for _ in range(2)] == [16, 16]


@pytest.mark.parametrize(
    "alias",
    [
        lambda w: w.reshape([1, 1]),
        lambda w: w.detach(),
        lambda w: cond(always(), lambda: w, lambda: -w),
        lambda w: while_loop(lambda _: ~always(), lambda v: -v, [w])[0],
    ],
)
def test_a_value_taken_before_an_update_does_not_show_it(run, start, alias):
    w = weight()
    before = alias(w)
    SGD(0.5).minimize(w.sum())
    start()
    assert [run(w - before)[0].item() for _ in range(2)] == [-0.5, -0.5]
    assert run(before)[0].item() == 1


def test_two_optimizers_of_one_parameter_each_take_the_gradient_of_the_forward_pass(run, start):
    w = weight()
    first, second = (w * w).sum(), (w * w * w).sum()
    SGD(0.25).minimize(first)
    SGD(0.125).minimize(second)
    start()
    assert run(w)[0].item() == 2 - 0.25 * 4 - 0.125 * 12
    assert run(w)[0].item() == -0.5 + 0.25 * 1 - 0.125 * 0.75


def test_a_step_leaves_a_table_where_it_is(run, start):
    rows = static.nn.embedding(static.data("ids", [-1], "int64"), [1 << 16, 8], is_sparse=True)
    SGD(0.5).minimize(rows.sum())
    start()
    before = umiak._core.memory_stats()["total_allocated"]
    run(ids=[1, 2])
    assert umiak._core.memory_stats()["total_allocated"] - before < 1 << 16


@pytest.mark.parametrize(
    "passed_on",
    [
        lambda x: cond(always(), lambda: x, lambda: -x),
        lambda x: while_loop(lambda _: ~always(), lambda v: -v, [x])[0],
    ],
)
def test_a_value_that_is_passed_on_unchanged_has_a_gradient_of_its_own(run, passed_on):
    x = tracked("x")
    y = passed_on(x)
    loss = 3 * y + x
    gradients = static.gradients(loss, [y, x]) + static.gradients(loss, x, no_grad_set=[y])
    assert run(gradients, x=1.0) == [3, 4, 1]


def test_a_layer_loads_arrays_and_tensors_in_static_mode(run, start):
    layer = umiak.nn.Linear(1, 1)
    start()
    with dygraph.guard():
        bias = umiak.to_tensor([4.0])
    layer.set_state_dict({"weight": np.float32([[3]]), "bias": bias})
    assert run(layer(umiak.ones([1, 1])))[0].item() == 7
