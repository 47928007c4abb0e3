from pathlib import Path

import numpy as np
import pytest

import umiak
from tests.programs import fresh_programs
from umiak import nn, static


class Quantize(umiak.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x, scale, levels=4):
        ctx.save_for_backward(x)
        steps = (x * levels).floor()
        return steps * scale, steps.astype("int64")

    @staticmethod
    def backward(ctx, grad, _):
        return grad, None


class Quantized(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.last = nn.Linear(2, 3), nn.Linear(3, 1)

    def forward(self, x):
        y, steps = Quantize.apply(self.first(x), x.abs().max(), levels=8)
        return self.last(y), steps


def test_the_forward_is_exported_also_from_a_loaded_model(exported):
    model, x = Quantized(), umiak.rand([4, 2])
    loaded = exported(model, [None, 2])
    for layer in (loaded, exported(nn.Sequential(loaded), [None, 2])):
        for found, expected in zip(layer(x), model(x), strict=True):
            np.testing.assert_allclose(found.numpy(), expected.numpy(), 1e-5, 1e-6)
        with pytest.raises(NotImplementedError, match="only the forward of a PyLayer"):
            layer(x)[0].sum().backward()


def test_what_comes_after_it_can_be_trained(exported):
    model, x = Quantized(), umiak.rand([4, 2])
    loaded = exported(model, [None, 2])
    by_name = {parameter.name: parameter for parameter in loaded.parameters()}
    for parameter in model.first.parameters():
        by_name[parameter.name].stop_gradient = True
    for layer in (model, loaded):
        layer(x)[0].sum().backward()
    weight = model.last.weight
    np.testing.assert_allclose(by_name[weight.name].grad.numpy(), weight.grad.numpy(), 1e-5, 1e-6)


def test_paddles_own_export_runs_and_has_no_backward():
    # Paddle 3.3.1 saved a PyLayer that doubles its input.
    loaded = umiak.jit.load(Path(__file__).parent / "saved" / "paddle-3.3" / "py_layer")
    y = loaded(umiak.to_tensor([[1.0, 3.0]], stop_gradient=False))
    assert y.tolist() == [[2, 6]]
    with pytest.raises(NotImplementedError, match="only the forward of a PyLayer"):
        y.sum().backward()


class Limit(umiak.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x):
        return x / x.max() if x.max() > 2 else x * 2


def test_the_forward_may_branch_on_a_tensor(exported):
    loaded = exported(lambda x: Limit.apply(x), [None])
    assert [loaded(umiak.to_tensor([1.0, top])).tolist() for top in (2, 4)] == [[2, 4], [0.25, 1]]


def test_a_static_program_refuses_it_as_in_paddle():
    with fresh_programs(), pytest.raises(RuntimeError, match="cannot hold a PyLayer"):
        Quantize.apply(x := static.data("x", [2]), x)
