"""Paddle's box and region ops in the older convention, in which toolkits still call them.

The tensors come first, then the length of each result that is a list, and then each attribute's
name and value in turn.
"""

from collections.abc import Callable
from typing import Any

from umiak import _C_ops
from umiak._core import Tensor


def _legacy(name: str, tensors: int, required: str = "", **defaults: Any) -> Callable[..., Any]:
    """Returns an op whose attributes are, in the schema's order, `required` and the others."""
    op = getattr(_C_ops, name.removesuffix("_v2"))
    names = [*required.split(), *defaults]

    def call(*arguments: Any) -> Any:
        pairs = arguments[tensors:]
        if len(arguments) < tensors or len(pairs) % 2:
            raise TypeError(f"{name}: takes {tensors} tensors, and then names and values in turn")
        given = defaults | dict(zip(pairs[::2], pairs[1::2], strict=True))
        if unknown := [key for key in given if key not in names]:
            raise TypeError(f"{name}: has no attribute {unknown[0]!r}, only {', '.join(names)}")
        if missing := [key for key in names if key not in given]:
            raise TypeError(f"{name}: attribute {missing[0]!r} is missing")
        return op(*arguments[:tensors], *(given[key] for key in names))

    call.__name__ = call.__qualname__ = name
    listed = ", ".join(f"`{key}`" for key in names)
    call.__doc__ = f"Returns `_C_ops.{op.__name__}` of {tensors} tensors. Attributes: {listed}."
    return call


_LIMITS = "score_threshold nms_top_k keep_top_k"

argsort = _legacy("argsort", 1, axis=-1, descending=False, stable=False)
box_coder = _legacy(
    "box_coder", 3, code_type="encode_center_size", box_normalized=True, axis=0, variance=[]
)
generate_proposals_v2 = _legacy(
    "generate_proposals_v2",
    5,
    "pre_nms_topN post_nms_topN nms_thresh min_size eta",
    pixel_offset=True,
)
matrix_nms = _legacy(
    "matrix_nms",
    2,
    _LIMITS,
    post_threshold=0.0,
    use_gaussian=False,
    gaussian_sigma=2.0,
    background_label=0,
    normalized=True,
)
multiclass_nms3 = _legacy(
    "multiclass_nms3",
    3,
    _LIMITS,
    nms_threshold=0.3,
    normalized=True,
    nms_eta=1.0,
    background_label=0,
)
nms = _legacy("nms", 1, iou_threshold=1.0)
prior_box = _legacy(
    "prior_box",
    2,
    "min_sizes",
    max_sizes=[],
    aspect_ratios=[],
    variances=[],
    flip=True,
    clip=True,
    step_w=0.0,
    step_h=0.0,
    offset=0.5,
    min_max_aspect_ratios_order=False,
)
roi_align = _legacy(
    "roi_align",
    3,
    pooled_height=1,
    pooled_width=1,
    spatial_scale=1.0,
    sampling_ratio=-1,
    aligned=False,
)
yolo_box = _legacy(
    "yolo_box",
    2,
    anchors=[],
    class_num=1,
    conf_thresh=0.01,
    downsample_ratio=32,
    clip_bbox=True,
    scale_x_y=1.0,
    iou_aware=False,
    iou_aware_factor=0.5,
)
_distribute = _legacy(
    "distribute_fpn_proposals", 2, "min_level max_level refer_level refer_scale", pixel_offset=True
)
_roi_pool = _legacy("roi_pool", 3, pooled_height=1, pooled_width=1, spatial_scale=1.0)


def distribute_fpn_proposals(
    boxes: Tensor, counts: Tensor | None, levels: int, counted_levels: int, *attributes: Any
) -> tuple[list[Tensor], Tensor, list[Tensor]]:
    """Returns each level's boxes, each box's row among all those, and each level's counts."""
    parts, numbers, rows = _distribute(boxes, counts, *attributes)
    if levels != len(parts) or counted_levels not in (0, levels):
        raise ValueError(
            f"distribute_fpn_proposals: has {len(parts)} levels, not {levels} and {counted_levels}"
        )
    return parts, rows, numbers[:counted_levels]


def roi_pool(*arguments: Any) -> tuple[Tensor, None]:
    """Returns the maxima, and None for their positions, which only Paddle's gradient reads."""
    return _roi_pool(*arguments), None
