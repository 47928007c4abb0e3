import numpy as np
import pytest

import umiak
from tests.programs import tracked
from umiak import static
from umiak.base import dygraph
from umiak.static.nn import cond, while_loop


def test_only_the_chosen_branch_runs(run):
    index, table = static.data("index", [1], "int64"), umiak.arange(3) * 10
    out = cond(index < 3, lambda: table[index], lambda: -index)
    assert [run(out, index=[i]) for i in (2, 7)] == [[20], [-7]]
    main = static.default_main_program()
    assert [block.parent_idx for block in main.blocks] == [-1, 0, 0]


def test_a_branch_passes_gradients_and_structure(run):
    x, y = tracked("x"), tracked("y")
    out = cond(x > 0, lambda: {"a": (x * y, 1), "b": None}, lambda: {"b": None, "a": (x * x, 2)})
    assert out["b"] is None
    fetches = [out["a"][1], static.gradients(out["a"][0], [x, y])]
    assert run(fetches, x=2, y=5) == [1, 5, 2]
    assert run(fetches, x=-3, y=5) == [2, -6, 0]


@pytest.mark.parametrize("trips", [0, 1, 5])
def test_a_loop_passes_gradients_to_its_state_and_to_what_it_reads(trips, run):
    x, count = tracked("x"), static.data("count", [], "int64")
    state = [umiak.zeros([], "int64"), umiak.ones([], "float64")]
    _, power = while_loop(lambda i, _: i < count, lambda i, p: [i + 1, p * x], state)
    expected = [2**trips, trips * 2 ** (trips - 1)]
    assert run([power, static.gradients(power, x)], x=2, count=trips) == expected


def collatz(start):
    def step(n, steps):
        return cond(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1), steps + 1

    return while_loop(lambda n, _: n > 1, step, [start, 0])[1]


def test_branches_nest_in_loops_in_both_modes(run):
    assert run(collatz(static.data("n", [], "int64")), n=27) == [111]
    with dygraph.guard():
        assert collatz(umiak.to_tensor(27)).item() == 111


def test_loop_variables_change_together_and_may_grow(run):
    def step(a, b, seen):
        return b, a + b, umiak.concat([seen, a])

    one = umiak.ones([1], "int64")
    seen = while_loop(lambda a, *_: a < 10, step, [one, one, umiak.zeros([0], "int64")])[2]
    assert seen.shape == [-1]
    assert run(seen)[0].tolist() == [1, 1, 2, 3, 5, 8]


def test_a_parameter_trains_through_a_loop(start, run):
    layer = umiak.nn.Linear(1, 1, umiak.nn.initializer.Constant(2), False)
    state = [umiak.zeros([], "int64"), umiak.ones([1, 1])]
    _, out = while_loop(lambda i, _: i < 3, lambda i, h: [i + 1, layer(h)], state)
    umiak.optimizer.SGD(0.125).minimize(out.sum())
    start()
    assert np.ravel(run([out, layer.weight])).tolist() == [8, 0.5]


def test_ill_formed_blocks_are_refused_and_the_program_goes_on(run):
    x = static.data("x", [1])
    leaked = []
    for build, error, message in [
        (lambda: cond(x, lambda: x, lambda: x), TypeError, "one bool"),
        (lambda: cond(x > 0, lambda: x, lambda: (x, x)), ValueError, "structure"),
        (lambda: cond(x > 0, lambda: x, lambda: x > 0), ValueError, r"float32\[1\] and bool"),
        (lambda: while_loop(lambda v: v > 0, lambda v: v.sum(), [x]), ValueError, "differ"),
        (lambda: cond(x > 0, lambda: leaked.append(x * 2)) or leaked[0] + 1, ValueError, "inside"),
    ]:
        with pytest.raises(error, match=message):
            build()
    assert run(x + 1, x=[1]) == [2]
