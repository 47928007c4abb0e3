from tests.layers.layer_table import Layer, Use
from tests.ops.table import Args, X
from umiak import ParamAttr

IMAGES = X(2, 3, 2, 3)
BARE = {"weight_attr": False, "bias_attr": False}
OWN_IN_INFERENCE = "the batch's statistics in inference"
SHAPES = {"1D": ((3,), "NLC"), "2D": ((2, 3), "NHWC"), "3D": ((2, 1, 3), "NDHWC")}


def batch_norm(suffix, extent, layout):
    x = X(2, 3, *extent)
    uses = [
        Use(Args(3), x),
        Use(Args(3), x, training=False),
        Use(Args(3, 0.6, 0.1, data_format=layout, name="bn"), x),
        Use(Args(3, use_global_stats=True, **BARE), x),
        Use(Args(3, use_global_stats=False), x, training=False, unlike=OWN_IN_INFERENCE),
    ]
    return Layer(f"BatchNorm{suffix}", uses)


def instance_norm(suffix, extent, layout):
    x = X(2, 3, *extent)
    uses = [
        Use(Args(3, 0.1, 0.5), x),
        Use(Args(3, **BARE), x, training=False),
        Use(Args(3, data_format=layout), x, unlike="`instance_norm` with channels last"),
    ]
    return Layer(f"InstanceNorm{suffix}", uses)


LAYERS = [
    *(row(suffix, *form) for suffix, form in SHAPES.items() for row in (batch_norm, instance_norm)),
    Layer(
        "BatchNorm1D:vectors",
        [Use(Args(3), X(4, 3)), Use(Args(3, **BARE), X(1, 3), unlike="one value a channel")],
    ),
    Layer(
        "BatchNorm",
        [
            Use(Args(3), IMAGES),
            Use(Args(3, "hard_swish"), IMAGES, training=False),
            Use(Args(3, "relu", True), IMAGES),
            Use(Args(3, momentum=0.6, epsilon=0.1, data_layout="NHWC", in_place=True), IMAGES),
            Use(Args(3, moving_mean_name="m", moving_variance_name="v"), IMAGES),
            Use(Args(3, use_global_stats=True, do_model_average_for_mean_and_var=False), IMAGES),
            Use(
                Args(3, trainable_statistics=True), IMAGES, training=False, unlike=OWN_IN_INFERENCE
            ),
        ],
        ("float32",),
    ),
    Layer("BatchNorm:dtype", [Use(Args(3, dtype="float64"), X(4, 3))], ("float64",)),
    Layer(
        "LayerNorm",
        [
            Use(Args(3), IMAGES),
            Use(Args([2, 3], 1e-3, bias=False), IMAGES),
            Use(Args(3, elementwise_affine=False, device="cpu", dtype="float32"), IMAGES),
        ],
    ),
    Layer(
        "GroupNorm",
        [
            Use(Args(2, 4), X(2, 4, 3, 2)),
            Use(Args(2, 4, 0.1, data_format="NHWC"), X(2, 3, 2, 4)),
            Use(Args(1, 3, weight_attr=ParamAttr(learning_rate=0.0)), IMAGES),
            Use(
                Args(1, 3, affine=False, device="cpu", dtype="float32"),
                IMAGES,
                unlike="`group_norm` without a weight",
            ),
        ],
    ),
]
