import numpy as np

import umiak
from tests.layers.layer_table import Layer, Use
from tests.ops.table import Args, X
from umiak import nn

IDS = np.array([[0, 3], [3, 1]])


def table():
    return umiak.create_parameter(
        [4, 3], umiak.get_default_dtype(), name=umiak.utils.unique_name.generate("table")
    )


LAYERS = [
    Layer("Linear", [Use(Args(3, 4), X(2, 3)), Use(Args(3, 2, bias_attr=False), X(2, 1, 3))]),
    Layer(
        "Embedding",
        [
            Use(Args(4, 3), (IDS,)),
            Use(Args(4, 3, padding_idx=-1), (IDS,)),
            Use(Args(4, 3, sparse=True), (IDS,)),
            Use(Args(4, 3, max_norm=0.5, norm_type=1.0), (IDS,)),
            Use(Args(4, 3, scale_grad_by_freq=True), (IDS,)),
            Use(Args(4, 3, device="cpu", dtype="float64"), (IDS,)),
            Use(lambda: nn.Embedding(4, 3, _weight=table(), _freeze=True), (IDS,)),
        ],
    ),
    Layer("Sequential", [Use(lambda: nn.Sequential(nn.Linear(3, 2), nn.Tanh()), X(2, 3))]),
]
