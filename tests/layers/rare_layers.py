import numpy as np

import umiak
from tests.layers.layer_table import Layer, Use
from tests.ops.table import Args, Given, X
from umiak import nn

PAIR, TRIPLET = (X(2, 3), X(2, 3)), (X(2, 3), X(2, 3), X(2, 3))
SIGNED = X(2, 3), Given([[1, -1, 1], [-1, -1, 1]], grad=False)
CLASSES = np.array([2, 0])
TREE = np.array([[0, 2], [0, 1]]), np.array([[1, 0], [0, 1]])
TEXTS = np.int32([[1, 1], [3, 0]]), np.int32([3, 2]), np.int32([2, 1])
FORMATS = {1: "NLC", 2: "NHWC", 3: "NDHWC"}


def one(name, build, sample, **notes):
    return Layer(name, [Use(build, sample, **notes)], ["float32"])


def weights():
    return umiak.to_tensor([0.5, 1.0, 2.0])


def squares(a, b):
    return (a - b).square().sum(-1)


LAYERS = [
    one("SoftMarginLoss", Args("none"), SIGNED),
    one("MultiLabelSoftMarginLoss", lambda: nn.MultiLabelSoftMarginLoss(weights(), "sum"), SIGNED),
    one("MultiLabelMarginLoss", Args("none"), (X(2, 3), np.array([[2, 0, -1], [1, -1, -1]]))),
    one(
        "MultiMarginLoss", lambda: nn.MultiMarginLoss(2, 1.5, weights(), "sum"), (X(2, 3), CLASSES)
    ),
    one("HingeEmbeddingLoss", Args(2.0, "none"), SIGNED),
    one("CosineEmbeddingLoss", Args(-0.9, "none"), (*PAIR, np.array([1, -1]))),
    one("TripletMarginLoss", Args(3.0, 3.0, 0.1, True, "none"), TRIPLET),
    one(
        "TripletMarginWithDistanceLoss",
        Args(squares, 9.0, True, "none"),
        TRIPLET,
        unlike="`distance_function` of",
    ),
    one("PoissonNLLLoss", Args(False, True, 0.1, "sum"), (X(2, 3, low=0.2), X(2, 3, low=1.2))),
    one("GaussianNLLLoss", Args(True, 1.0, "sum"), (*PAIR, X(2, 3, low=0.1, grad=False))),
    one("RNNTLoss", Args(2, 0.5, "sum"), (X(2, 3, 3, 4), *TEXTS)),
    one("PairwiseDistance", Args(3.0, 0.1, True), PAIR),
    Layer(
        "HSigmoidLoss",
        [
            Use(Args(3, 4), (X(2, 3), CLASSES)),
            Use(Args(3, 3, is_custom=True, is_sparse=True), (X(2, 3), CLASSES, *TREE)),
        ],
        ["float32"],
    ),
    one(
        "AdaptiveLogSoftmaxWithLoss",
        lambda: nn.AdaptiveLogSoftmaxWithLoss(4, 7, [2, 4], div_value=2.0, head_bias=True),
        (X(3, 4), np.array([6, 1, 3])),
        unlike="the clusters' weights",
    ),
    one("Bilinear", Args(3, 3, 4), PAIR),
    one(
        "SpectralNorm",
        Args([2, 3, 2], 1, 2, 1e-9, umiak.float32),
        X(2, 3, 2),
        unlike="gradient of `nn.SpectralNorm`",
    ),
    one("LocalResponseNorm", Args(2, 0.3, 0.5, 2.0, "NLC"), X(2, 2, 5)),
    one("Maxout", Args(2, -1), X(2, 1, 2, 4)),
    one("RReLU", Args(0.1, 0.7), X(2, 3), training=False),
    one("Softmax2D", Args(), X(2, 3, 1, 2)),
    one("Unflatten", Args(1, [2, -1]), X(2, 6)),
    one("FeatureAlphaDropout", Args(0.3), X(2, 3, 2), random=True),
    one("LPPool1D", Args(2.0, 3, 2, 1, True, "NLC"), X(2, 6, 2)),
    one("LPPool2D", Args(2.0, 3, 2, 1, True, "NHWC"), X(2, 4, 4, 2)),
    one("FractionalMaxPool2D", Args([2, 3], 2, 0.6, True), X(2, 1, 5, 6)),
    one("FractionalMaxPool3D", Args(2, 2, 0.3, True), X(2, 1, 3, 3, 4)),
    *(
        one(f"{kind}Pad{rank}D", Args([1, 0] * rank, *value, layout), X(*[2] * (rank + 2)))
        for kind, *value in (
            ["Zero"],
            ["Constant", 3.0],
            ["Reflection"],
            ["Replication"],
            ["Circular"],
        )
        for rank, layout in FORMATS.items()
        if (kind, rank) != ("Zero", 2)
    ),
]
