"""Cases for the operators of detectors."""

import numpy as np
import paddle as p
import paddle.nn.functional as F
from paddle import nn
from paddle.vision import ops

from tests.importing.model_table import IS_PIR, case, converted, ints, operator, reals

RANDOM = np.random.RandomState(0)
PAIR = {"Boxes": "float32", "Variances": "float32"}
VARIANCES = [0.1, 0.1, 0.2, 0.2]


def boxes(*shape, size=12):
    corner = RANDOM.uniform(-1, size, (*shape, 2))
    return np.concatenate([corner, corner + RANDOM.uniform(0.3, size, (*shape, 2))], -1).astype(
        "float32"
    )


def chances(*shape):
    return RANDOM.uniform(0, 1, shape).astype("float32")


def counts(*values):
    return ints(*values, dtype="int32")


def nms3(
    boxes,
    scores,
    numbers=None,
    least=0.2,
    top=8,
    keep=-1,
    overlap=0.3,
    normalized=True,
    eta=1.0,
    background=-1,
):
    if IS_PIR:
        return p._C_ops.multiclass_nms3(
            boxes, scores, numbers, least, top, keep, overlap, normalized, eta, background
        )
    return operator(
        "multiclass_nms3",
        {"BBoxes": boxes, "Scores": scores} | ({} if numbers is None else {"RoisNum": numbers}),
        {"Out": "float32", "Index": "int32", "NmsRoisNum": "int32"},
        score_threshold=least,
        nms_top_k=top,
        keep_top_k=keep,
        nms_threshold=overlap,
        normalized=normalized,
        nms_eta=eta,
        background_label=background,
    )


case(
    "yolo_box",
    lambda x, sizes: [
        ops.yolo_box(x[:, 2:], sizes, [10, 13, 16, 30], 2, 0.4, 8),
        ops.yolo_box(x, sizes, [10, 13, 16, 30], 2, 0.4, 8, False, None, 1.1, True, 0.3),
    ],
    [2, 16, 2, 3],
    counts([20, 30], [17, 9]),
)
case(
    "prior_box",
    lambda x, image: [
        ops.prior_box(x, image, [2.0, 4.0], [5.0, 6.0], [2.0, 1.0, 0.5], flip=True, clip=True),
        ops.prior_box(
            x,
            image,
            [3.0],
            [5.0],
            [3.0],
            steps=[4.0, 5.0],
            offset=0.2,
            min_max_aspect_ratios_order=True,
        ),
        ops.prior_box(x, image, [3.0]),
    ],
    [1, 1, 2, 3],
    [1, 1, 7, 9],
)
case(
    "density_prior_box",
    lambda x, image: operator(
        "density_prior_box",
        {"Input": x, "Image": image},
        PAIR,
        fixed_sizes=[4.0, 6.0],
        fixed_ratios=[1.0, 2.0],
        densities=[2, 1],
        variances=VARIANCES,
        clip=False,
        flatten_to_2d=True,
    ),
    [1, 1, 2, 2],
    [1, 1, 9, 14],
    only=2,
)
case(
    "anchor_generator",
    lambda x: operator(
        "anchor_generator",
        {"Input": x},
        {"Anchors": "float32", "Variances": "float32"},
        anchor_sizes=[32.0, 64.0],
        aspect_ratios=[0.5, 2.0],
        variances=VARIANCES,
        stride=[16.0, 8.0],
        offset=0.5,
    ),
    [1, 1, 2, 3],
    only=2,
)
case(
    "box_coder",
    lambda priors, variances, deltas: [
        ops.box_coder(priors, variances, priors[:2] + 1),
        ops.box_coder(priors, VARIANCES, priors[:2] + 1, box_normalized=False),
        ops.box_coder(priors, variances, deltas, "decode_center_size", False),
        ops.box_coder(priors, variances, deltas, "decode_center_size", axis=1),
        ops.box_coder(priors, VARIANCES, deltas, "decode_center_size"),
    ],
    boxes(3),
    chances(3, 4) + 0.1,
    [3, 3, 4],
)
case(
    "multiclass_nms3",
    lambda b, s: [
        nms3(b, s),
        nms3(b, s, top=-1, keep=5, overlap=0.7, normalized=False, eta=0.8, background=1),
        nms3(b, s, least=2.0),
    ],
    boxes(2, 12),
    chances(2, 3, 12),
)
case(
    "multiclass_nms3_with_boxes_for_each_class",
    lambda b, s, n: [nms3(b, s, n), nms3(b, s, n, keep=4, background=2)],
    boxes(14, 3),
    chances(14, 3),
    counts(9, 0, 5),
)
case(
    "older_multiclass_nms",
    lambda b, s: [
        operator(
            kind,
            {"BBoxes": b, "Scores": s},
            outputs,
            score_threshold=least,
            nms_top_k=6,
            keep_top_k=7,
        )
        for kind, outputs in (
            ("multiclass_nms", {"Out": "float32"}),
            ("multiclass_nms2", {"Out": "float32", "Index": "int32"}),
        )
        for least in (0.2, 2.0)
    ],
    boxes(2, 12),
    chances(2, 3, 12),
    only=2,
)
case(
    "matrix_nms",
    lambda b, s: [
        ops.matrix_nms(b, s, 0.2, 0.3, 8, 9, return_index=True),
        ops.matrix_nms(b, s, 0.1, 0.1, -1, -1, True, 1.5, -1, False, True),
        ops.matrix_nms(b, s, 2.0, 0.3, 8, 9)[:2],
    ],
    boxes(2, 12),
    chances(2, 3, 12),
)
case("nms", lambda b, s: [ops.nms(b, 0.2), ops.nms(b, 0.2, s)], boxes(14), chances(14))
case(
    "proposals",
    lambda scores, deltas, sizes, anchors, variances: [
        ops.generate_proposals(
            scores, deltas, sizes, anchors, variances, *limits, return_rois_num=True
        )
        for limits in (
            (10, 4, 0.5, 2.0, 1.0, False),
            (99, 99, 0.7, 0.1, 0.8, True),
            (9, 9, 0.5, 99.0, 1.0, False),
        )
    ],
    chances(2, 2, 2, 3),
    [2, 8, 2, 3],
    reals([16, 20], [12, 10]),
    boxes(2, 3, 2),
    chances(2, 3, 2, 4),
)
case(
    "distribution",
    lambda b, n: [ops.distribute_fpn_proposals(b, 1, 5, 3, 8, edge, n) for edge in (False, True)],
    boxes(9),
    counts(5, 4),
)
case(
    "regions",
    lambda x, b, n: [
        ops.roi_align(x, b, n, (2, 3), 0.5),
        ops.roi_align(x, b, n, 2, 0.7, 2, False),
        ops.roi_align(x, b[:0], n * 0, 2),
        ops.roi_pool(x, b, n, (3, 2), 0.6),
    ],
    [2, 2, 6, 7],
    np.concatenate([boxes(5), reals([40, 40, 50, 50], [3, 3, 3.1, 3.1])]),
    counts(3, 4),
)


@converted([1, 4, 4, 4], [1, 36, 4, 4])
class Deformed(nn.Layer):
    def __init__(self):
        super().__init__()
        self.layer = ops.DeformConv2D(4, 2, 3, padding=1, deformable_groups=2, groups=2)

    def forward(self, x, offsets):
        return self.layer(x, offsets), self.layer(x, offsets, F.sigmoid(offsets[:, :18]))


@converted([(1, 2), 3, 16, 16])
class Detector(nn.Layer):
    def __init__(self):
        super().__init__()
        self.head = nn.Conv2D(3, 14, 4, 4)

    def forward(self, x):
        sizes = p.full([p.shape(x)[0], 2], 16, "int32")
        found, scores = ops.yolo_box(self.head(x), sizes, [4, 6, 8, 5], 2, 0.3, 4)
        return nms3(found, scores.transpose([0, 2, 1]), top=20, keep=10)
