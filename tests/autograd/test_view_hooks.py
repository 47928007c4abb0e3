"""A view keeps its hooks and its gradient when its memory is written to."""

import gc
import weakref

import pytest

import umiak
from tests.operands import leaf


def base_and_view():
    x = leaf([[1, 2], [3, 4]], "float32")
    base = x * 1
    return x, base, base[0]


WRITES = {
    "beside it": (lambda base, view: base.__setitem__(1, 0), [1, 1]),
    "over a part": (lambda base, view: base.__setitem__((0, 0), 0), [0, 1]),
    "through it": (lambda base, view: view.__setitem__(0, 0), [0, 1]),
    "from itself": (lambda base, view: view.__setitem__(0, view[0] * 3), [3, 1]),
    "twice": (
        lambda base, view: (view.__setitem__(0, 0), view.__setitem__(1, view[1] * 2)),
        [0, 2],
    ),
    "in place": (lambda base, view: view.scale_(2), [2, 2]),
}


@pytest.mark.parametrize("name", WRITES)
def test_a_hook_changes_each_gradient_once(name):
    write, slopes = WRITES[name]
    x, base, view = base_and_view()
    view.register_hook(lambda grad: grad * -5)
    write(base, view)
    view.sum().backward()
    assert x.grad.tolist() == [[slope * -5 for slope in slopes], [0, 0]]


@pytest.mark.parametrize("name", WRITES)
def test_a_view_goes_on_retaining_its_gradient(name):
    _, base, view = base_and_view()
    view.retain_grads()
    WRITES[name][0](base, view)
    (view * 7).sum().backward()
    assert view.grad.tolist() == [7, 7]


def test_uses_before_and_after_a_write_to_the_base_add_up():
    x, base, view = base_and_view()
    view.retain_grads()
    early = (view * 2).sum()
    base[1] = 0
    assert umiak.grad(early, view, retain_graph=True)[0].tolist() == [2, 2]
    loss = early + (view * 3).sum()
    assert umiak.grad(loss, view, retain_graph=True)[0].tolist() == [5, 5]
    loss.backward()
    assert view.grad.tolist() == x.grad[0].tolist() == [5, 5]


def test_a_hook_can_be_removed_and_collected_after_a_write():
    x, base, view = base_and_view()
    handle = view.register_hook(umiak.zeros_like)
    base[1] = 0
    view.register_hook(lambda grad, view=view: grad * 2)
    assert handle.remove()
    view.sum().backward()
    assert x.grad[0].tolist() == [2, 2]
    alive = weakref.ref(view)
    del base, view
    gc.collect()
    assert alive() is None


def test_copy_gives_a_history_only_to_what_has_one():
    weight = leaf([0.5, -2], "float32")
    held, average = weight * 3, umiak.zeros([2])
    held.copy_(held.clip(-2, 2))
    assert average.copy_(held).stop_gradient
    held.sum().backward()
    assert weight.grad.tolist() == [3, 0]
