import numpy as np

import umiak
from tests.layers.layer_table import Layer, Use
from tests.ops.table import Args, Given, X
from umiak import nn

PAIR = X(4, 3), X(4, 3)
CLASSES = np.array([0, 2, 1, 2])
SHARES = X(4, 3, low=0.05, high=0.95, grad=False)
TEXTS = np.int32([[1, 1], [2, 0]]), np.array([4, 3]), np.array([2, 1])
SIGNS = Given([1.0, -1.0, -1.0, 1.0], grad=False)


def weights():
    return umiak.to_tensor([0.5, 1.0, 2.0])


LAYERS = [
    Layer("MSELoss", [Use(Args(), PAIR), Use(Args("sum"), PAIR)]),
    Layer("L1Loss", [Use(Args(), PAIR), Use(Args("none"), PAIR)]),
    Layer("SmoothL1Loss", [Use(Args(), PAIR), Use(Args("none", 2.0, False), PAIR)]),
    Layer("CosineSimilarity", [Use(Args(), PAIR), Use(Args(0, 50.0), PAIR)]),
    Layer(
        "KLDivLoss", [Use(args, (X(4, 3), SHARES)) for args in (Args(), Args("batchmean", True))]
    ),
    Layer(
        "MarginRankingLoss", [Use(args, (X(4), X(4), SIGNS)) for args in (Args(), Args(0.7, "sum"))]
    ),
    Layer(
        "CTCLoss",
        [Use(Args(), (X(4, 2, 4), *TEXTS)), Use(Args(3, "none", True), (X(4, 2, 4), *TEXTS, True))],
    ),
    Layer("NLLLoss", [Use(lambda: nn.NLLLoss(weights(), 1, "sum"), (X(4, 3), CLASSES))]),
    Layer(
        "BCELoss", [Use(lambda: nn.BCELoss(weights(), "sum"), (X(4, 3, low=0.1, high=0.9), SHARES))]
    ),
    Layer(
        "BCEWithLogitsLoss",
        [Use(lambda: nn.BCEWithLogitsLoss(weights(), "sum", weights()), (X(4, 3), SHARES))],
    ),
    Layer(
        "CrossEntropyLoss",
        [
            Use(lambda: nn.CrossEntropyLoss(weights(), 1, "sum"), (X(4, 3), CLASSES)),
            Use(
                Args(soft_label=True, axis=0),
                (X(2, 2), Given([[0.2, 0.6], [0.8, 0.4]], grad=False)),
            ),
            Use(Args(use_softmax=False), (X(4, 3, low=0.1, high=0.9), CLASSES)),
            Use(Args(label_smoothing=0.2), (X(4, 3), CLASSES)),
        ],
    ),
]
