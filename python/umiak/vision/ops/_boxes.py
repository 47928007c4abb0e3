"""Making, decoding and choosing boxes."""

from collections.abc import Sequence

from umiak import _C_ops
from umiak._core import Tensor, ops

Reals = Sequence[float] | float


def _listed(numbers: Reals) -> list[float]:
    return list(numbers) if isinstance(numbers, Sequence) else [numbers]


def nms(
    boxes: Tensor,
    iou_threshold: float = 0.3,
    scores: Tensor | None = None,
    category_idxs: Tensor | None = None,
    categories: Sequence[int] | None = None,
    top_k: int | None = None,
) -> Tensor:
    """Returns the rows of the boxes that no better one of their category overlaps, the best first.

    Without scores, an earlier box is better. Boxes outside `categories` are left out.
    """
    if top_k is not None and top_k < 0:
        raise ValueError(f"nms: top_k must not be negative, got {top_k}")
    order = None if scores is None else ops.argsort(scores, descending=True, stable=True)

    def ranked(x: Tensor) -> Tensor:
        return x if order is None else ops.gather(x, order)

    boxes = ranked(boxes)
    if category_idxs is None:
        kept: Tensor = _C_ops.nms(boxes, iou_threshold)
    elif categories is None or len(categories) == 0:
        raise ValueError("nms: category_idxs needs the list of categories")
    else:
        labels = ranked(category_idxs)
        groups = [
            ops.nonzero(labels == int(c)).flatten() for c in dict.fromkeys(map(int, categories))
        ]
        parts = [
            ops.gather(rows, _C_ops.nms(ops.gather(boxes, rows), iou_threshold)) for rows in groups
        ]
        kept = ops.sort(ops.concat(parts))
    kept = kept if top_k is None else kept[:top_k]
    return kept if order is None else ops.gather(order, kept)


def matrix_nms(
    bboxes: Tensor,
    scores: Tensor,
    score_threshold: float,
    post_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2.0,
    background_label: int = 0,
    normalized: bool = True,
    return_index: bool = False,
    return_rois_num: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """Returns rows of a class, a score lowered by overlap and a box; their counts; their rows."""
    limits = score_threshold, nms_top_k, keep_top_k, post_threshold
    out, index, counts = _C_ops.matrix_nms(
        bboxes, scores, *limits, use_gaussian, gaussian_sigma, background_label, normalized
    )
    return out, counts if return_rois_num else None, index if return_index else None


def box_coder(
    prior_box: Tensor,
    prior_box_var: Tensor | Sequence[float] | None,
    target_box: Tensor,
    code_type: str = "encode_center_size",
    box_normalized: bool = True,
    axis: int = 0,
    name: str | None = None,
) -> Tensor:
    """Returns each target as offsets from each prior, or the boxes that such offsets stand for."""
    each, shared = (
        (None, prior_box_var) if isinstance(prior_box_var, Sequence) else (prior_box_var, [])
    )
    out: Tensor = _C_ops.box_coder(
        prior_box, each, target_box, code_type, box_normalized, axis, shared
    )
    return out


def prior_box(
    input: Tensor,
    image: Tensor,
    min_sizes: Reals,
    max_sizes: Reals | None = None,
    aspect_ratios: Reals = (1.0,),
    variance: Reals = (0.1, 0.1, 0.2, 0.2),
    flip: bool = False,
    clip: bool = False,
    steps: Reals = (0.0, 0.0),
    offset: float = 0.5,
    min_max_aspect_ratios_order: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Returns SSD's boxes for each cell of a feature map, as [h, w, n, 4], and their variances."""
    if len(_listed(steps)) != 2:
        raise ValueError(f"prior_box: steps must be a width and a height, got {steps}")
    larger = [] if max_sizes is None else _listed(max_sizes)
    if larger and larger[0] <= 0:
        larger = []
    shapes = _listed(min_sizes), larger, _listed(aspect_ratios), _listed(variance)
    boxes, variances = _C_ops.prior_box(
        input, image, *shapes, flip, clip, *_listed(steps), offset, min_max_aspect_ratios_order
    )
    return boxes, variances


def yolo_box(
    x: Tensor,
    img_size: Tensor,
    anchors: Sequence[int],
    class_num: int,
    conf_thresh: float,
    downsample_ratio: int,
    clip_bbox: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
    iou_aware: bool = False,
    iou_aware_factor: float = 0.5,
) -> tuple[Tensor, Tensor]:
    """Returns the boxes and the classes' scores in a YOLO head's output, or zeros where faint."""
    head = anchors, class_num, conf_thresh, downsample_ratio
    boxes, scores = _C_ops.yolo_box(
        x, img_size, *head, clip_bbox, scale_x_y, iou_aware, iou_aware_factor
    )
    return boxes, scores


def generate_proposals(
    scores: Tensor,
    bbox_deltas: Tensor,
    img_size: Tensor,
    anchors: Tensor,
    variances: Tensor,
    pre_nms_top_n: int = 6000,
    post_nms_top_n: int = 1000,
    nms_thresh: float = 0.5,
    min_size: float = 0.1,
    eta: float = 1.0,
    pixel_offset: bool = False,
    return_rois_num: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor | None]:
    """Returns the best anchors, moved and suppressed; their scores; and each image's count."""
    limits = pre_nms_top_n, post_nms_top_n, nms_thresh, min_size, eta
    boxes, chances, counts = _C_ops.generate_proposals(
        scores, bbox_deltas, img_size, anchors, variances, *limits, pixel_offset
    )
    return boxes, chances, counts if return_rois_num else None


def distribute_fpn_proposals(
    fpn_rois: Tensor,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool = False,
    rois_num: Tensor | None = None,
    name: str | None = None,
) -> tuple[list[Tensor], Tensor, list[Tensor] | None]:
    """Returns each level's boxes, each box's row among all those, and each level's counts."""
    parts, counts, rows = _C_ops.distribute_fpn_proposals(
        fpn_rois, rois_num, min_level, max_level, refer_level, refer_scale, pixel_offset
    )
    return parts, rows, None if rois_num is None else counts
