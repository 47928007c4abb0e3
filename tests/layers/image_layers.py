import numpy as np

from tests.layers.layer_table import Layer, Use
from tests.ops.table import Args, X

LAST = {1: "NLC", 2: "NHWC", 3: "NDHWC"}
IMAGE = X(2, 4, 4, 6)


def first(rank, size=5):
    return X(2, 4, *[size] * rank)


def last(rank):
    return X(2, *[5] * rank, 4)


def formatted(rank):
    """The 1D pooling layers have no `data_format`."""
    return {"data_format": LAST[rank]} if rank > 1 else {}


def of_rank(rank):
    places = np.arange(8 * 2**rank, dtype="int32").reshape(2, 4, *[2] * rank) % 2**rank
    spots = first(rank, 2), places
    return [
        Layer(
            f"Conv{rank}D",
            [
                Use(Args(4, 6, 3, groups=2), first(rank)),
                Use(Args(4, 2, 2, 2, "SAME", bias=False, data_format=LAST[rank]), last(rank)),
                Use(Args(4, 2, 2, padding=1, dilation=2, padding_mode="reflect"), first(rank)),
                Use(
                    Args(4, 2, 3, padding=2, padding_mode="circular", data_format=LAST[rank]),
                    last(rank),
                ),
                Use(Args(4, 2, 3, padding=1, padding_mode="replicate", device="cpu"), first(rank)),
            ],
            slack=4,
        ),
        Layer(
            f"Conv{rank}D:dtype", [Use(Args(4, 2, 2, dtype="float64"), first(rank))], ("float64",)
        ),
        Layer(
            f"Conv{rank}DTranspose",
            [
                Use(Args(4, 6, 3, 2, 1, 1, groups=2, dilation=2), first(rank, 3)),
                Use(Args(4, 2, 2, 2, data_format=LAST[rank]), (last(rank), [11] * rank)),
            ],
            slack=4,
        ),
        Layer(
            f"MaxPool{rank}D",
            [
                Use(Args(3, 2, 1, return_mask=True), first(rank)),
                Use(Args(2, ceil_mode=True, **formatted(rank)), last(rank)),
            ],
        ),
        Layer(
            f"AvgPool{rank}D",
            [
                Use(Args(3, 2, 1, exclusive=False), first(rank)),
                Use(Args(2, ceil_mode=True, **formatted(rank)), last(rank)),
                *[Use(Args(2, divisor_override=3), first(rank))] * (rank > 1),
            ],
        ),
        Layer(
            f"AdaptiveAvgPool{rank}D",
            [Use(Args(1), first(rank)), Use(Args(3, **formatted(rank)), last(rank))],
        ),
        Layer(
            f"AdaptiveMaxPool{rank}D", [Use(Args(1), first(rank)), Use(Args(3, True), first(rank))]
        ),
        Layer(
            f"MaxUnPool{rank}D",
            [
                Use(Args(3, 2, 1, output_size=[2, 4, *[4] * rank]), spots),
                Use(Args(2), (*spots, [2, 4, *[5] * rank])),
                Use(
                    Args(2, data_format=LAST[rank]),
                    (X(2, *[2] * rank, 4), np.moveaxis(places, 1, -1).copy()),
                ),
            ],
        ),
    ]


LAYERS = [
    *of_rank(1),
    *of_rank(2),
    *of_rank(3),
    Layer(
        "Upsample",
        [
            Use(Args([5, 7], mode="bicubic", align_corners=True, data_format="NHWC"), IMAGE),
            Use(Args(None, 1.7, "BILINEAR", align_mode=1, recompute_scale_factor=True), IMAGE),
        ],
    ),
    Layer("UpsamplingNearest2D", [Use(Args([5, 7]), IMAGE), Use(Args(None, 2, "NHWC"), IMAGE)]),
    Layer("UpsamplingBilinear2D", [Use(Args([5, 7]), IMAGE), Use(Args(None, 2, "NHWC"), IMAGE)]),
    Layer("PixelShuffle", [Use(Args(2), IMAGE), Use(Args(2, "NHWC"), last(2))]),
    Layer("PixelUnshuffle", [Use(Args(2), IMAGE), Use(Args(2, "NHWC"), IMAGE)]),
    Layer("ChannelShuffle", [Use(Args(2), IMAGE), Use(Args(2, "NHWC"), IMAGE)]),
    Layer("Unfold", [Use(Args(2, [1, 2], 1, 3), IMAGE)]),
    Layer("Fold", [Use(Args([4, 6], 2, [1, 2], 1, 3), X(2, 8, 4))]),
    Layer(
        "vision.ops.DeformConv2D",
        [
            Use(Args(4, 6, 2, 2, 1, 2, 2, 2), (IMAGE, X(2, 16, 2, 3), X(2, 8, 2, 3))),
            # Training starts from offsets of zero, where every sample lies on a pixel.
            Use(Args(4, 2, 3, padding=1), (IMAGE, X(2, 18, 4, 6, low=0, high=0))),
        ],
        slack=4,
    ),
]
