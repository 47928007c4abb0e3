import gc
import weakref

import numpy as np
import pytest

import umiak
from tests.operands import leaf
from umiak.autograd import PyLayer


def layer(forward, backward):
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type("Custom", (PyLayer,), methods).apply


class Exp(PyLayer):
    @staticmethod
    def forward(ctx, x, factor=1):
        y = (x * factor).exp()
        ctx.factor = factor
        ctx.save_for_backward(y)
        return y

    @staticmethod
    def backward(ctx, grad):
        (y,) = ctx.saved_tensor()
        return grad * y * ctx.factor


def test_the_rule_gives_the_gradient_to_any_order():
    x = leaf([0.0, 1.0])
    (first,) = umiak.grad(Exp.apply(x, factor=2), x, create_graph=True)
    (second,) = umiak.grad(first, x)
    np.testing.assert_allclose([first.numpy(), second.numpy()], np.outer([2, 4], np.exp([0, 2])))


def test_a_returned_input_keeps_its_own_history():
    x = leaf([1.0, 2.0])
    y = layer(lambda ctx, x: x, lambda ctx, grad: -grad)(x)
    (3 * y + x).sum().backward()
    assert (x.is_leaf, x.grad.tolist()) == (True, [-2, -2])


def test_lists_of_tensors_and_other_values_pass_both_ways():
    def forward(ctx, parts, label, scale):
        ctx.save_for_backward(parts, None)
        return [part * scale for part in parts], label

    def backward(ctx, grads):
        parts, nothing = ctx.saved_tensor()
        assert nothing is None
        return [part * grad for part, grad in zip(parts, grads, strict=True)], None

    a, b = leaf([2.0]), leaf([3.0])
    (first, second), label = layer(forward, backward)([a, b], "text", umiak.ones([1], "float64"))
    (first + 10 * second).backward()
    assert (label, a.grad.item(), b.grad.item()) == ("text", 2, 30)


@pytest.mark.parametrize("materialize", [True, False])
def test_an_unused_result_gives_zeros_or_none(materialize):
    seen = []

    def forward(ctx, x):
        ctx.set_materialize_grads(materialize)
        constant = x + 1
        ctx.mark_non_differentiable(constant)
        return x * 2, constant

    used, constant = layer(forward, lambda ctx, a, b: seen.append(b) or a)(leaf([1.0]))
    used.backward()
    assert constant.stop_gradient
    assert seen[0].tolist() == [0] if materialize else seen == [None]


def test_a_rule_that_writes_to_its_gradient_spoils_no_other():
    x, y = leaf([1.0]), leaf([1.0])
    (y * 1 + layer(lambda ctx, x: x + 0, lambda ctx, grad: grad.scale_(5))(x)).backward()
    assert (x.grad.item(), y.grad.item()) == (5, 1)


def test_a_saved_tensor_keeps_its_values_through_a_write():
    x = leaf([1.0])
    Exp.apply(x).add_(1).backward()
    assert x.grad.item() == pytest.approx(2.718281828)


def test_a_context_lasts_as_long_as_saved_values_do():
    class Payload:
        factor = 3

    def forward(ctx, x, payload):
        ctx.payload = payload
        return x * 3

    x, payload = leaf([1.0]), Payload()
    y = layer(forward, lambda ctx, grad: grad * ctx.payload.factor)(x, payload)
    payload = weakref.ref(payload)
    y.backward(retain_graph=True)
    y.backward()
    assert (x.grad.item(), payload()) == (6, None)
    with pytest.raises(RuntimeError, match="retain_graph=True"):
        y.backward()


def test_a_rule_without_a_context_can_run_again():
    x = leaf([1.0])
    y = layer(lambda ctx, x: x * 2, lambda ctx, grad: grad * 2)(x)
    y.backward()
    y.backward()
    assert x.grad.item() == 4


@pytest.mark.parametrize(
    ("backward", "error", "message"),
    [
        (lambda ctx, grad: (grad, grad), ValueError, "each of the 1 tensor arguments"),
        (lambda ctx, grad: grad[:1], ValueError, r"of shape \[2\] has shape \[1\]"),
        (lambda ctx, grad: 1.5, TypeError, "a gradient"),
        (lambda ctx, grad: {}["key"], KeyError, "key"),
    ],
)
def test_a_bad_rule_raises_and_leaves_no_gradient(backward, error, message):
    x = leaf([1.0, 2.0])
    with pytest.raises(error, match=message):
        layer(lambda ctx, x: x * 2, backward)(x).sum().backward()
    assert x.grad is None


def test_a_saved_result_does_not_keep_itself_alive():
    contexts = []

    def forward(ctx, x):
        contexts.append(weakref.ref(ctx))
        return Exp.forward(ctx, x)

    y = layer(forward, Exp.backward)(leaf([1.0]))
    assert contexts[0]() is not None
    del y
    gc.collect()
    assert contexts[0]() is None


def test_nothing_is_recorded_without_a_need():
    assert Exp.apply(umiak.ones([1])).stop_gradient
    with umiak.no_grad():
        assert Exp.apply(leaf([1.0])).stop_gradient


def test_backward_may_leave_out_the_last_inputs_if_they_are_constant():
    class Scaled(PyLayer):
        forward = staticmethod(lambda ctx, x, factor: x * factor)
        backward = staticmethod(lambda ctx, grad: grad * 3)

    x = umiak.ones([1], requires_grad=True)
    Scaled.apply(x, umiak.full([1], 3.0)).backward()
    assert x.grad.tolist() == [3]
    with pytest.raises(ValueError, match="each of the 2"):
        Scaled.apply(x, x * 3).backward()
