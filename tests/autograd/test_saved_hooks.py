import pytest

import umiak
from umiak.autograd import PyLayer, saved_tensors_hooks


class Square(PyLayer):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(ctx, grad):
        return 2 * grad * ctx.saved_tensor()[0]


@pytest.mark.parametrize("square", [umiak.square, Square.apply])
def test_the_rule_reads_what_is_unpacked(square):
    x = umiak.to_tensor([1.0, 2.0], stop_gradient=False)
    with saved_tensors_hooks(lambda t: t.numpy() * 10, umiak.to_tensor):
        inside = square(x)
    assert umiak.grad(inside, x)[0].tolist() == [20, 40]
    assert umiak.grad(square(x), x)[0].tolist() == [2, 4]


def test_a_later_write_does_not_reach_what_was_packed():
    x = umiak.to_tensor([3.0], stop_gradient=False)
    h = x * 1
    with saved_tensors_hooks(lambda t: t, lambda t: t):
        y = h.square()
    h.zero_()
    (first,) = umiak.grad(y, x, create_graph=True)
    assert (first.tolist(), umiak.grad(first, x)[0].tolist()) == ([6], [2])


def test_the_inner_hooks_hold_only_in_their_block():
    x, packers = umiak.ones([1], requires_grad=True), []
    with saved_tensors_hooks(lambda _: packers.append("outer"), print):
        with saved_tensors_hooks(lambda _: packers.append("inner"), print):
            x.exp()
        x.exp()
    assert packers == ["inner", "outer"]


def test_another_shape_is_refused():
    x = umiak.ones([2], requires_grad=True)
    with saved_tensors_hooks(lambda t: t, lambda t: t[:1]):
        y = x.exp()
    with pytest.raises(ValueError, match=r"needs the float32\[2\] that was packed"):
        y.backward()
