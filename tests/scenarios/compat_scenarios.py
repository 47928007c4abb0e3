"""The layers and functions of `compat.nn`."""

import importlib

import numpy as np

import umiak
from tests.scenarios.scenario_table import Scenario

nn = importlib.import_module(f"{umiak.__name__}.compat.nn")


def drawn(*shape):
    return umiak.to_tensor(np.random.normal(size=shape), "float32")


def linear():
    layer = nn.Linear(3, 2)
    layer.set_state_dict({"weight": drawn(2, 3), "bias": drawn(2)})
    return layer(drawn(4, 3)), list(nn.Linear(3, 2, False, "cpu", "float64").state_dict())


def padding():
    x = drawn(2, 3, 4)
    return [nn.functional.pad(x, [1, 2, 0, 1], *how) for how in (("constant", 2.0), ("reflect",))]


def attention():
    sides = drawn(1, 4, 3, 5), drawn(1, 2, 3, 5), drawn(1, 2, 3, 5)
    return nn.functional.scaled_dot_product_attention(*sides, is_causal=True, enable_gqa=True)


SCENARIOS = [
    Scenario("compat.nn.Linear", linear),
    Scenario(
        "compat.nn.Linear:initial",
        lambda: bool(nn.Linear(100, 4).weight.abs().max() <= 0.1),
        unlike="first weights of `compat.nn.Linear`",
    ),
    Scenario("compat.nn.Softmax", lambda: nn.Softmax(0)(drawn(2, 3))),
    Scenario("compat.nn.Unfold", lambda: nn.Unfold(2, 2, 1, 3)(drawn(1, 2, 5, 5))),
    Scenario("compat.nn.AvgPool1D", lambda: nn.AvgPool1D(3, 2, 1, True)(drawn(1, 2, 7))),
    Scenario("compat.nn.AvgPool2D", lambda: nn.AvgPool2D(3, 2, 1, False, False)(drawn(1, 1, 5, 4))),
    Scenario("compat.nn.AvgPool3D", lambda: nn.AvgPool3D(2, 1, 1)(drawn(1, 1, 2, 2, 3))),
    Scenario("compat.nn.functional.pad", padding),
    Scenario(
        "compat.nn.functional.unfold", lambda: nn.functional.unfold(drawn(1, 1, 4, 4), 2, 2, 1, 3)
    ),
    Scenario("compat.nn.functional.scaled_dot_product_attention", attention),
]
