import math
from functools import partial

import numpy as np

import umiak
from tests.layers.layer_table import draw_weights
from tests.scenarios.scenario_table import Scenario

nn = umiak.nn


def drawn(layer):
    draw_weights(layer)
    return layer


def train(layer, shape, steps=2):
    x = umiak.to_tensor(np.random.uniform(-1, 1, shape), "float32")
    sgd = umiak.optimizer.SGD(0.1, parameters=layer.parameters())
    for _ in range(steps):
        (layer(x) + layer(x * 2) - 1).square().mean().backward()
        sgd.step()
        sgd.clear_grad()
    layer.eval()
    names = {key: parameter.name for key, parameter in layer.named_parameters()}
    return names, {key: value.numpy() for key, value in layer.state_dict().items()}, layer(x)


def weight_norm(**settings):
    layer = nn.utils.weight_norm(drawn(nn.Linear(3, 2)), **settings)
    trained = train(layer, (4, 3))
    name = settings.get("name", "weight")
    return trained, train(nn.utils.remove_weight_norm(layer, name), (4, 3))


def spectral_norm(make, shape, **settings):
    return train(drawn(nn.utils.spectral_norm(make(), **settings)), shape)


def clip(function, *arguments):
    layer = drawn(nn.Linear(3, 2))
    (layer(umiak.arange(3.0)) * umiak.to_tensor([2.0, -3])).sum().backward()
    unused = umiak.create_parameter([2], "float32")
    result = getattr(nn.utils, function)([*layer.parameters(), unused], *arguments)
    return result, layer.weight.grad, layer.bias.grad


def vectors():
    layer = drawn(nn.Linear(3, 2))
    vector = nn.utils.parameters_to_vector(layer.parameters())
    nn.utils.vector_to_parameters(umiak.arange(9.0), layer.parameters())
    return vector, vector.stop_gradient, layer.parameters(), layer.weight.stop_gradient


SCENARIOS = [
    *(
        Scenario(f"nn.utils.weight_norm:dim {dim}", partial(weight_norm, dim=dim))
        for dim in (0, 1, None, -1, -2)
    ),
    Scenario("nn.utils.weight_norm:bias", lambda: weight_norm(name="bias", dim=None)),
    Scenario(
        "nn.utils.spectral_norm:Linear", lambda: spectral_norm(lambda: nn.Linear(3, 2), (4, 3))
    ),
    Scenario(
        "nn.utils.spectral_norm:settings",
        lambda: spectral_norm(
            lambda: nn.Linear(3, 2), (4, 3), n_power_iterations=3, eps=0.9, dim=0
        ),
    ),
    Scenario(
        "nn.utils.spectral_norm:Conv2DTranspose",
        lambda: spectral_norm(lambda: nn.Conv2DTranspose(2, 3, 2), (1, 2, 3, 3)),
    ),
    *(
        Scenario(f"nn.utils.clip_grad_norm_:{each}", partial(clip, "clip_grad_norm_", *each))
        for each in [(1,), (100,), (1, 1), (1, 0), (1, math.inf, True)]
    ),
    Scenario("nn.utils.clip_grad_value_", lambda: clip("clip_grad_value_", 2.5)),
    Scenario("nn.utils.vector_to_parameters", vectors),
]
