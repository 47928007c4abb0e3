import zlib
from functools import partial

import numpy as np

import umiak
from tests.layers.layer_table import draw_weights
from tests.scenarios.scenario_table import Scenario

nn, models = umiak.nn, umiak.vision.models


def layout(network):
    """A checksum of the state's keys, names and shapes, in order."""
    entries = [(key, value.name, list(value.shape)) for key, value in network.state_dict().items()]
    return len(entries), zlib.crc32(repr(entries).encode())


def infer(network, *shape):
    draw_weights(network)
    for weight in network.parameters():
        if weight.ndim > 1:
            weight.set_value(weight * float(np.sqrt(weight.shape[0] * 4 / int(weight.size))))
    network.eval()
    return layout(network), network(umiak.to_tensor(np.random.uniform(-1, 1, shape), "float32"))


class Mixed(nn.Layer):
    def __init__(self):
        super().__init__()
        self.twice, self.norm = nn.Linear(3, 3), nn.BatchNorm1D(3)
        self.end = nn.Sequential(nn.Tanh(), nn.Linear(3, 2))

    def forward(self, x, ids=None):
        return self.end(self.norm(self.twice(self.twice(x))))


def summaries():
    spec = umiak.static.InputSpec([None, 3], name="x")
    return [
        umiak.summary(models.LeNet(), (1, 1, 28, 28)),
        umiak.summary(Mixed(), [(None, 3), (2, 2)], ["float32", "int64"]),
        umiak.summary(Mixed(), input=umiak.ones([2, 3])),
        umiak.Model(Mixed(), spec).summary(),
    ]


def loose_parameter():
    network = Mixed()
    network.token = network.create_parameter([5])
    return umiak.summary(network, (1, 3))


def flops():
    def seven(layer, inputs, output):
        layer.total_ops += 7

    layers = [
        nn.Conv2D(4, 6, 3),
        nn.Conv2D(4, 6, 3, groups=2, bias_attr=False),
        nn.Conv2DTranspose(4, 6, 3),
        nn.BatchNorm2D(4),
        nn.LeakyReLU(),
        nn.Linear(7, 3),
        nn.AvgPool2D(2),
        nn.MaxPool2D(2),
        nn.AdaptiveAvgPool2D(2),
    ]
    # Paddle calls int() on tensors of shape [1], which its NumPy refuses.
    original, umiak.Tensor.__int__ = umiak.Tensor.__int__, lambda tensor: int(tensor.item())
    try:
        counts = [umiak.flops(nn.Sequential(layer), [2, 4, 5, 7]) for layer in layers]
        return counts, umiak.flops(Mixed(), [2, 3], {nn.Tanh: seven}, print_detail=True)
    finally:
        umiak.Tensor.__int__ = original


def small_resnext():
    return models.ResNet(models.resnet.BottleneckBlock, 18, 4, 0, with_pool=False, groups=2)


def named_layout(name):
    return layout(getattr(models, name)())


SCENARIOS = [
    Scenario("vision.models.LeNet", lambda: infer(models.LeNet(3), 2, 1, 28, 28)),
    Scenario("vision.models.LeNet:features", lambda: infer(models.LeNet(0), 1, 1, 28, 28)),
    Scenario("vision.models.ResNet", lambda: infer(models.resnet18(num_classes=5), 1, 3, 40, 40)),
    Scenario("vision.models.ResNet:features", lambda: infer(small_resnext(), 1, 3, 32, 32)),
    *(
        Scenario(f"vision.models.ResNet:{name}", partial(named_layout, name))
        for name in ("resnet34", "resnet101", "resnext50_32x4d", "wide_resnet50_2")
    ),
    Scenario("summary", summaries),
    Scenario("summary:loose parameter", loose_parameter, unlike="totals of `summary`"),
    Scenario("flops", flops),
]
