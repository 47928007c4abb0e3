import threading

import numpy as np
import pytest

import umiak
from tests.operands import leaf


def test_paths_and_passes_add_up():
    x = leaf([1, 2])
    y = x * x
    (y + y * x).backward()
    held = x.grad
    x.backward()
    assert x.grad.tolist() == held.tolist() == [6, 17]


def test_two_leaves_do_not_share_one_gradient():
    x, y = leaf([1]), leaf([2])
    (x + y).backward()
    x.backward()
    assert (x.grad.item(), y.grad.item()) == (2, 1)


def test_a_given_gradient_is_not_written_to():
    x, seed = leaf([1]), umiak.ones([1], "float64")
    for _ in range(2):
        (x + x).backward(seed)
    assert (x.grad.item(), seed.item()) == (4, 1)


def test_clearing_zeroes_or_removes():
    x = leaf([1, 2])
    x.backward()
    x.clear_grad()
    assert x.grad.tolist() == [0, 0]
    held = x.grad
    x.backward()
    x.clear_grad()
    assert held.tolist() == [0, 0]
    x.clear_gradient(set_to_zero=False)
    assert x.grad is None


def test_a_freed_graph_raises_and_a_retained_one_runs_again():
    x = leaf([3])
    y = x * x
    y.backward(retain_graph=True)
    y.backward()
    with pytest.raises(RuntimeError, match="retain_graph"):
        y.backward()
    assert x.grad.item() == 12


def test_third_derivative():
    x = leaf([2])
    y = x**4
    for _ in range(3):
        (y,) = umiak.grad(y, x, create_graph=True)
    assert y.item() == 48
    assert x.grad is None


def test_grad_reaches_intermediates_and_reports_unused_inputs():
    x, unused = leaf([2]), leaf([5])
    middle = x * 3
    found = umiak.grad(middle * middle, [middle, x, unused], allow_unused=True)
    assert (found[0].item(), found[1].item(), found[2]) == (12, 36, None)
    with pytest.raises(ValueError, match="input 1 does not affect"):
        umiak.grad(x * 2, [x, unused])


def test_no_grad_vars_block_their_paths():
    x = leaf([2])
    blocked = x * 10
    assert umiak.grad(blocked + x, x, no_grad_vars=[blocked])[0].item() == 1


def test_stop_gradient_and_detach_cut_the_graph():
    x = leaf([2])
    stopped = x * x
    stopped.stop_gradient = True
    (stopped * x + x.detach() * x).backward()
    assert x.grad.item() == 6


def test_hooks_run_in_order_until_removed():
    x = leaf([1])
    middle = x * 2
    seen = []
    handle = middle.register_hook(lambda g: g * 10)
    middle.register_hook(lambda g: seen.append(g.item()))
    middle.retain_grads()
    middle.backward(retain_graph=True)
    assert handle.remove()
    assert not handle.remove()
    middle.backward()
    assert (seen, middle.grad.item(), x.grad.item()) == ([10, 1], 11, 22)


def test_a_hook_that_writes_to_its_gradient_affects_no_other():
    x, y = leaf([1]), leaf([1])
    y.register_hook(lambda g: g.scale_(5))
    ((x + y) * 2).backward()
    assert (x.grad.item(), y.grad.item()) == (2, 10)


def test_a_failed_pass_changes_no_grad():
    early, late = leaf([1]), leaf([1])
    early.register_hook(lambda g: umiak.ones([3]))
    with pytest.raises(ValueError, match="a hook turned"):
        (early + late).backward()
    assert late.grad is None
    assert umiak.is_grad_enabled()


def test_a_leaf_is_written_only_under_no_grad():
    x = leaf([1, 2])
    with pytest.raises(ValueError, match="leaf"):
        x[0] = 5
    with umiak.no_grad():
        x[0] = 5
    assert x.tolist() == [5, 2]
    assert x.is_leaf


def test_a_leaf_takes_just_the_values_of_a_write_to_its_view():
    x = leaf([1, 2])
    view = x[:1].scale_(3)
    (x * x).backward()
    assert (x.is_leaf, x.tolist(), x.grad.tolist()) == (True, [3, 2], [6, 4])
    assert umiak.grad(view, x)[0].tolist() == [3, 0]


def stopped(view):
    view.stop_gradient = True
    return view


@pytest.mark.parametrize("cut", [lambda y: stopped(y[:2]), umiak.no_grad()(lambda y: y[:2])])
def test_a_write_to_a_view_that_stops_gradients_enters_the_history_of_its_base(cut):
    x, value = leaf([1, 2, 3]), leaf([7])
    base = x * 2
    view = cut(base)
    view[0] = 0
    assert view.stop_gradient
    assert umiak.grad(base, x, retain_graph=True)[0].tolist() == [0, 2, 2]
    view[1:] = value * 3
    assert [umiak.grad(y, value, retain_graph=True)[0].item() for y in (view, base)] == [3, 3]


@pytest.mark.parametrize("scramble", [lambda x: x.T, lambda x: x[::-2, 1:]])
def test_a_write_to_a_view_of_a_strided_tensor_enters_its_history(scramble):
    base, value = scramble(umiak.zeros([4, 4], "float64")).detach(), leaf([1, 2])
    column = base[:, 1]
    base[1][:2] = value
    weights = umiak.arange(base.size, dtype="float64").reshape(base.shape)
    assert umiak.grad(base, value, weights, True)[0].tolist() == weights[1, :2].tolist()
    assert umiak.grad(column, value)[0].tolist() == [0, 1]


def test_a_write_through_a_view_enters_the_history_of_its_base_and_siblings():
    x, value = leaf([1, 2, 3, 4]), leaf([7])
    base = x * 2
    sibling = base[::-1]
    base.reshape([2, 2]).T[1][:1] = value * value
    weights = umiak.to_tensor([1, 10, 100, 1000], "float64")
    for out, order in ((base, 1), (sibling, -1)):
        dx, dvalue = umiak.grad(out, [x, value], weights[::order], create_graph=True)
        assert (dx.tolist(), dvalue.item()) == ([2, 0, 200, 2000], 140)
        assert umiak.grad(dvalue, value, retain_graph=True)[0].item() == 20


def test_a_write_to_a_base_reaches_views_taken_before():
    value, buffer = leaf([3]), umiak.zeros([2, 2], "float64")
    row = buffer[1]
    buffer[:, 0] = value
    row.sum().backward()
    assert value.grad.item() == 1


def test_a_long_chain_runs_and_is_freed_without_recursion():
    x = y = leaf([1])
    for _ in range(200_000):
        y = y + 1
    y.backward()
    del y
    assert x.grad.item() == 1


def test_threads_run_their_own_passes():
    results = {}

    def work(factor):
        x = leaf([1])
        for _ in range(200):
            (x * factor).backward()
        results[factor] = x.grad.item()

    threads = [threading.Thread(target=work, args=(n,)) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    np.testing.assert_equal(results, {n: 200 * n for n in range(4)})
