"""Cases for convolution, pooling, resizing, normalization and recurrence."""

import paddle as p
import paddle.nn.functional as F
from paddle import nn

from tests.importing.model_table import case, ints, operator, reals

IMAGE = [1, 2, (5, 6), (7, 4)]
VOLUME = [1, 2, 3, 4, 3]

case(
    "convolutions",
    lambda x, w: [
        F.conv2d(x, w, w[:, 0, 0, 0], 2, 1),
        F.conv2d(x, w, padding=[1, 0, 2, 1], dilation=[2, 1]),
        F.conv2d(x, w, stride=2, padding="SAME"),
        F.conv2d(x, w[:, :1], groups=2, padding="VALID"),
        F.conv2d(x.transpose([0, 2, 3, 1]), w, data_format="NHWC"),
        F.conv1d(x[:, :, 0], w[:, :, 0], padding=1),
    ],
    IMAGE,
    [2, 2, 3, 3],
)
case(
    "transposed_convolutions",
    lambda x, w: [
        F.conv2d_transpose(x, w, w[:, 0, 0, 0], 2, 1, 1),
        F.conv2d_transpose(x, w, stride=2, output_size=[8, 7]),
        F.conv2d_transpose(x, w[:, :1], groups=2, dilation=2),
        F.conv2d_transpose(x, w, stride=2, padding="SAME"),
        F.conv1d_transpose(x[:, :, 0], w[:, :, 0], stride=2),
    ],
    [1, 2, 3, 3],
    [2, 2, 3, 3],
)
case(
    "volumes",
    lambda x, w: [
        F.conv3d(x, w, padding=[0, 1, 0]),
        F.conv3d_transpose(x, w[:, :1], stride=[1, 2, 1]),
        F.max_pool3d(x, 2, 1),
        F.max_pool3d(x, 2, return_mask=True),
        F.avg_pool3d(x, 2, 2, 1),
        F.adaptive_avg_pool3d(x, 2),
    ],
    VOLUME,
    [2, 2, 2, 2, 2],
)
case(
    "max_pooling",
    lambda x: [
        F.max_pool2d(x, 3, 2, 1),
        F.max_pool2d(x, 2, ceil_mode=True),
        F.max_pool2d(x, 3, 2, "SAME"),
        F.max_pool2d(x, 2, return_mask=True),
        F.adaptive_max_pool2d(x, [2, 3]),
        F.max_pool1d(x[0], 2),
    ],
    IMAGE,
)
case(
    "average_pooling",
    lambda x: [
        *(
            F.avg_pool2d(x, 3, 2, 1, ceil, exclusive)
            for ceil in (False, True)
            for exclusive in (False, True)
        ),
        F.avg_pool2d(x, 2, 2, 0, True, False),
        F.avg_pool2d(x, 3, 2, "SAME", exclusive=False),
        F.avg_pool2d(x, 2, 2, "VALID"),
        F.avg_pool2d(x, 3, 1, [1, 0, 0, 2], exclusive=False),
        F.adaptive_avg_pool2d(x, 1),
        F.adaptive_avg_pool2d(x, [2, 3]),
        F.adaptive_avg_pool2d(x, 1, "NHWC"),
    ],
    IMAGE,
)
case("window_in_the_padding", lambda x: F.max_pool2d(x, 2, 2, 1, ceil_mode=True), [1, 1, 5, 5])
case("unpooling", lambda x: F.max_unpool2d(*F.max_pool2d(x, 2, return_mask=True), 2), [1, 2, 4, 4])

for mode in ("nearest", "bilinear", "bicubic"):
    case(
        f"resize_{mode}",
        lambda x, size, mode=mode: [
            F.interpolate(x, [3, 9], mode=mode),
            F.interpolate(x, [1, 2], mode=mode),
            F.interpolate(x, scale_factor=2, mode=mode),
            F.interpolate(x, scale_factor=[1.7, 0.6], mode=mode),
            F.interpolate(x, size, mode=mode),
            F.interpolate(x, [size[1], 3], mode=mode),
            F.interpolate(x.transpose([0, 2, 3, 1]), [4, 3], mode=mode, data_format="NHWC"),
            F.interpolate(x, [4, 9], mode=mode, align_corners=mode != "nearest"),
            F.interpolate(x, scale_factor=1.5, mode=mode, align_mode=1),
        ],
        [1, 1, (5, 6), (7, 4)],
        ints(4, 6, dtype="int32"),
    )
case(
    "resize_by_a_rounded_factor",
    lambda x: F.interpolate(x, scale_factor=[0.7, 0.9]),
    [1, 1, (10, 20), 10],
)
case(
    "resize_by_a_tensor",
    lambda x, s: F.interpolate(x, scale_factor=s, mode="bilinear"),
    IMAGE,
    reals(1.5, 2),
)
case(
    "resize_other_ranks",
    lambda x: [
        F.interpolate(x, [2, 5, 4], mode="trilinear", data_format="NCDHW"),
        F.interpolate(x, scale_factor=1.5, data_format="NCDHW"),
        F.interpolate(x[0, 0], [7], mode="linear", data_format="NCW"),
    ],
    VOLUME,
)
case(
    "padding",
    lambda x, amounts: [
        *(
            F.pad(x, [1, 2, 0, 1], mode, 1.5)
            for mode in ("constant", "reflect", "replicate", "circular")
        ),
        F.pad(x, [0, 1, 1, 0], data_format="NHWC"),
        F.pad(x, [0, 0, 1, 0, 0, 1, 2, 0], value=2.0),
        F.pad(x, amounts),
    ],
    [1, 2, 3, 3],
    ints(1, 0, 0, 2, dtype="int32"),
)
case(
    "shuffles",
    lambda x: [
        F.pixel_shuffle(x, 2),
        F.pixel_shuffle(x, 2, "NHWC"),
        F.pixel_unshuffle(x, 2),
        F.channel_shuffle(x, 2),
        F.temporal_shift(x, 2),
        F.temporal_shift(x, 2, data_format="NHWC"),
        F.fold(F.unfold(x, 2, 1, [1, 0], [1, 2]), [2, 4], 2, 1, [1, 0], [1, 2]),
    ],
    [2, 4, 2, 4],
)
case(
    "sampling",
    lambda x, grid, theta: [
        *(
            F.grid_sample(x, grid, "bilinear", outside, aligns)
            for outside in ("zeros", "border", "reflection")
            for aligns in (False, True)
        ),
        F.grid_sample(x, grid + 0.003, "nearest"),
        F.affine_grid(theta, [1, 1, 2, 3], False),
        F.affine_grid(theta, p.shape(x)),
    ],
    [1, 2, 3, 4],
    [1, 2, 3, 2],
    [1, 2, 3],
)
case(
    "nearest_sample_of_a_tie",
    lambda x, grid: F.grid_sample(x, grid, "nearest"),
    [1, 1, 2, 4],
    reals([[[0, 0], [1, 0], [-1, 0]]]),
)
case(
    "normalizations",
    lambda x, v: [
        F.batch_norm(x, v[0], v[1].abs(), v[2], v[3], epsilon=9e-4),
        F.batch_norm(x, v[0], v[1].abs(), v[2], v[3], data_format="NHWC"),
        F.batch_norm(x[:, :, 0, 0], v[0], v[1].abs(), v[2], v[3]),
        F.layer_norm(x, [4], v[0], v[1]),
        F.layer_norm(x, [2, 4], epsilon=9e-4),
        F.instance_norm(x, weight=v[0], bias=v[1]),
        nn.GroupNorm(2, 4)(x),
        F.local_response_norm(x, 3, 0.5),
        F.prelu(x, v[0]),
        F.prelu(x, v[0], "NHWC"),
        F.prelu(x, v[0, :1]),
    ],
    [1, 4, 2, 4],
    [4, 4],
)
case(
    "losses",
    lambda x, y: [F.cross_entropy(x, y), F.mse_loss(x, x * 2), F.l1_loss(x, x * 2)],
    [3, 4],
    ints(1, 0, 3),
)
case(
    "attention",
    lambda q, k: F.scaled_dot_product_attention(q, k, k),
    [1, 3, 2, 4],
    [1, 3, 2, 4],
    only="3.3",
)
case(
    "lrn",
    lambda x: operator("lrn", {"X": x}, {"Out": "float32", "MidOut": "float32"}, n=3, alpha=0.5)[0],
    [1, 4, 2, 2],
    only=2,
)
case(
    "first_resizers",
    lambda x: [
        operator(
            f"{method}_interp",
            {"X": image},
            {"Out": "float32"},
            interp_method=method,
            scale=1.5,
            align_corners=aligns,
            align_mode=0,
        )
        for method, image in (
            ("linear", x[0, 0]),
            ("nearest", x[0]),
            ("bilinear", x[0]),
            ("bicubic", x[0]),
            ("trilinear", x),
        )
        for aligns in (False, True)
    ],
    VOLUME,
    only=2,
)
