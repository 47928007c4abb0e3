"""The loss of one head of YOLOv3 (Redmon and Farhadi, 2018)."""

from collections.abc import Sequence

from umiak._core import Tensor, functional, ops

# A true box with a shorter side is padding.
_LEAST_SIDE = 1e-6


def yolo_loss(
    x: Tensor,
    gt_box: Tensor,
    gt_label: Tensor,
    anchors: Sequence[int],
    anchor_mask: Sequence[int],
    class_num: int,
    ignore_thresh: float,
    downsample_ratio: int,
    gt_score: Tensor | None = None,
    use_label_smooth: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
) -> Tensor:
    """Returns each image's loss of positions, sizes, classes and objectness.

    A true box is its centre and its size, as shares of the image. It is charged to the cell of its
    centre, if the anchor that fits it best is among this head's. Any other prediction is
    background, unless it overlaps a true box by more than `ignore_thresh`.
    """
    count = len(anchor_mask)
    if x.ndim != 4 or x.shape[1] != count * (5 + class_num) or x.shape[2] != x.shape[3]:
        raise ValueError(
            f"yolo_loss: x must be square, with {count * (5 + class_num)} channels, got {x.shape}"
        )
    if gt_box.ndim != 3 or gt_box.shape[2] != 4 or gt_label.shape != gt_box.shape[:2]:
        raise ValueError(f"yolo_loss: boxes {gt_box.shape} do not fit labels {gt_label.shape}")
    if len(anchors) % 2 or not all(0 <= each < len(anchors) // 2 for each in anchor_mask):
        raise ValueError(f"yolo_loss: anchor_mask {anchor_mask} must choose among pairs of anchors")
    side = x.shape[2]
    cells = x.reshape([0, count, 5 + class_num, side * side]).transpose([0, 1, 3, 2])
    sizes = ops.to_tensor(anchors, x.dtype).reshape([-1, 2]) / (downsample_ratio * side)
    own = ops.to_tensor(anchor_mask, "int64")

    is_box = (gt_box[..., 2:] >= _LEAST_SIDE).all(-1)
    boxes = ops.where(
        is_box[..., None], gt_box.detach().astype(x.dtype), ops.full([], 0.5, x.dtype)
    )
    centre, size = boxes[..., :2], boxes[..., 2:]
    common = ops.minimum(size[..., None, :], sizes).prod(-1)
    best = (common / (size.prod(-1, keepdim=True) + sizes.prod(-1) - common)).argmax(-1)
    matches = best[..., None] == own
    is_charged = is_box & matches.any(-1)
    score = is_charged.astype(x.dtype) * (1 if gt_score is None else gt_score.detach())
    cell = (centre * side).astype("int64").clip(0, side - 1)
    slot = (matches.astype("int64").argmax(-1) * side + cell[..., 1]) * side + cell[..., 0]

    chosen = ops.take_along_axis(cells.flatten(1, 2), slot[..., None], 1)
    place = _entropy(chosen[..., :2], centre * side - cell.astype(x.dtype))
    extent = (chosen[..., 2:4] - (size / sizes[best]).log()).abs()
    doubt = min(1 / class_num, 1 / 40) if use_label_smooth else 0
    labels = functional.one_hot(gt_label * is_charged.astype(gt_label.dtype), class_num)
    classes = _entropy(chosen[..., 5:], labels.astype(x.dtype) * (1 - 2 * doubt) + doubt)
    each = (place + extent).sum(-1) * (2 - size.prod(-1)) + classes.sum(-1)

    overlap = _overlap(_decoded(cells.detach(), sizes[own], side, scale_x_y), boxes)
    is_ignored = ((overlap > ignore_thresh) & is_box[:, None]).any(-1)
    objectness = _objectness(cells[..., 4].flatten(1), is_ignored, slot, is_charged, score)
    return ops.sum(each * score, 1) + objectness


def _entropy(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")


def _decoded(cells: Tensor, sizes: Tensor, side: int, scale: float) -> Tensor:
    """Returns the predicted boxes, as [images, anchors * cells, 4]."""
    positions = ops.arange(side * side)
    corner = ops.stack([positions % side, positions // side], -1).astype(cells.dtype)
    centre = (corner + cells[..., :2].sigmoid() * scale - (scale - 1) / 2) / side
    return ops.concat([centre, cells[..., 2:4].exp() * sizes[:, None]], -1).flatten(1, 2)


def _overlap(first: Tensor, second: Tensor) -> Tensor:
    """Returns the intersection over the union of each pair of an image's boxes."""
    a, b = first[:, :, None], second[:, None]
    upper = ops.minimum(a[..., :2] + a[..., 2:] / 2, b[..., :2] + b[..., 2:] / 2)
    lower = ops.maximum(a[..., :2] - a[..., 2:] / 2, b[..., :2] - b[..., 2:] / 2)
    common = (upper - lower).clip(min=0).prod(-1)
    return common / (a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - common)


def _objectness(
    logits: Tensor, is_ignored: Tensor, slot: Tensor, is_charged: Tensor, score: Tensor
) -> Tensor:
    """Of several boxes in one slot, the last gives the weight. One of no weight is background."""
    order = ops.arange(1, slot.shape[1] + 1) * is_charged.astype("int64")
    last = ops.put_along_axis(ops.zeros_like(logits, "int64"), slot, order, 1, "amax")
    weight = ops.take_along_axis(ops.concat([ops.zeros_like(score[:, :1]), score], 1), last, 1)
    is_object = weight > 1e-5
    background = (~is_ignored | (last > 0)).astype(logits.dtype)
    losses = _entropy(logits, is_object.astype(logits.dtype))
    return ops.sum(losses * ops.where(is_object, weight, background), 1)
