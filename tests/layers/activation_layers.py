from tests.layers.layer_table import Layer, Use
from tests.ops.table import Args, X
from umiak import nn

PLAIN = """
    Identity ReLU ReLU6 Tanh Sigmoid LogSigmoid Swish Mish Hardsigmoid Hardswish Softsign Tanhshrink
"""
SETTINGS = {
    "Softmax": Args(0),
    "LogSoftmax": Args(0),
    "GLU": Args(0),
    "Flatten": Args(0, 1),
    "GELU": Args(True),
    "LeakyReLU": Args(0.3),
    "ELU": Args(0.4),
    "CELU": Args(0.4),
    "SELU": Args(1.5, 0.4),
    "Hardtanh": Args(-2.0, 0.5),
    "Softplus": Args(2.0, 1.0),
    "Hardshrink": Args(2.0),
    "Softshrink": Args(2.0),
    "ThresholdedReLU": Args(-1.0, 3.0),
    "PReLU": Args(4, 0.1, data_format="NLC"),
}
INPUT = X(2, 3, 4, low=-7, high=7)

LAYERS = [
    *(Layer(name, [Use(Args(), INPUT)]) for name in PLAIN.split()),
    *(Layer(name, [Use(args, INPUT), Use(Args(), INPUT)]) for name, args in SETTINGS.items()),
    Layer(
        "Silu",
        [Use(Args(), INPUT), Use(lambda: nn.Sequential(nn.Linear(4, 2), nn.Silu(True)), INPUT)],
    ),
    Layer(
        "Dropout",
        [
            Use(Args(0.3, axis=[0, 2]), INPUT, random=True),
            Use(Args(0.3, mode="downscale_in_infer"), INPUT, training=False),
            Use(lambda: nn.Sequential(nn.Linear(4, 2), nn.Dropout(1.0, True)), INPUT),
        ],
    ),
    Layer("AlphaDropout", [Use(Args(0.3), INPUT, random=True), Use(Args(), INPUT, training=False)]),
    *(
        Layer(name, [Use(Args(0.3, layout), x, random=True), Use(Args(), x, training=False)])
        for name, layout, x in [
            ("Dropout2D", "NHWC", X(2, 2, 2, 3)),
            ("Dropout3D", "NDHWC", X(2, 2, 1, 2, 3)),
        ]
    ),
    *(
        Layer(
            f"Pad{axes}D",
            [
                Use(Args(1, value=2.0), X(2, 2, *[3] * axes)),
                Use(
                    Args([1, 2, 0, 1, 2, 0][: 2 * axes], "reflect", 0.0, layout),
                    X(2, *[3] * axes, 2),
                ),
            ],
        )
        for axes, layout in [(1, "NLC"), (2, "NHWC"), (3, "NDHWC")]
    ),
    Layer("ZeroPad2D", [Use(Args([1, 0, 2, 1], "NHWC"), X(2, 2, 2, 3))]),
]
