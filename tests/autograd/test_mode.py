from concurrent.futures import ThreadPoolExecutor

import pytest

import umiak
from umiak import enable_grad, is_grad_enabled, no_grad, set_grad_enabled


def test_modes_nest_and_restore():
    x = umiak.to_tensor([1.0], stop_gradient=False)
    with no_grad():
        assert (x * 2).stop_gradient
        with enable_grad():
            assert not (x * 2).stop_gradient
        assert not is_grad_enabled()
    assert is_grad_enabled()


def test_an_exception_restores_the_mode():
    with pytest.raises(KeyError), no_grad():
        raise KeyError
    assert is_grad_enabled()


@pytest.mark.parametrize("make", [no_grad, lambda: no_grad, lambda: set_grad_enabled(False)])
def test_a_decorator_applies_only_during_the_call(make):
    @make()
    def probe(value):
        return value, is_grad_enabled()

    assert is_grad_enabled()
    assert probe(value=3) == (3, False)
    assert is_grad_enabled()
    assert probe.__name__ == "probe"


def test_a_decorated_generator_leaves_its_consumer_alone():
    @no_grad()
    def probe():
        received = yield is_grad_enabled()
        try:
            yield received, is_grad_enabled()
        except KeyError:
            yield "caught", is_grad_enabled()

    generator = probe()
    assert next(generator) is False
    assert is_grad_enabled()
    assert generator.send(5) == (5, False)
    assert generator.throw(KeyError()) == ("caught", False)
    assert list(generator) == []


def test_set_grad_enabled_acts_at_once_and_as_a_block():
    with set_grad_enabled(True):
        set_grad_enabled(False)
        assert not is_grad_enabled()
    assert is_grad_enabled()


def test_the_mode_belongs_to_the_thread():
    with no_grad(), ThreadPoolExecutor(1) as pool:
        assert pool.submit(is_grad_enabled).result()


def test_backward_takes_several_roots_and_seeds():
    x = umiak.to_tensor([1.0, 2.0], stop_gradient=False)
    umiak.autograd.backward([x * 2, x * x], [umiak.to_tensor([1.0, 10.0]), None])
    umiak.autograd.backward(x * 100)
    assert x.grad.tolist() == [104, 124]
