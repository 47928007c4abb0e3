"""Operations that vision models need beside the ordinary layers."""

from umiak._core import deform_conv2d
from umiak.vision.ops._boxes import (
    box_coder,
    distribute_fpn_proposals,
    generate_proposals,
    matrix_nms,
    nms,
    prior_box,
    yolo_box,
)
from umiak.vision.ops._convolutions import ConvNormActivation, DeformConv2D
from umiak.vision.ops._files import decode_jpeg, read_file
from umiak.vision.ops._regions import PSRoIPool, RoIAlign, RoIPool, psroi_pool, roi_align, roi_pool
from umiak.vision.ops._yolo_loss import yolo_loss

__all__ = [
    "ConvNormActivation",
    "DeformConv2D",
    "PSRoIPool",
    "RoIAlign",
    "RoIPool",
    "box_coder",
    "decode_jpeg",
    "deform_conv2d",
    "distribute_fpn_proposals",
    "generate_proposals",
    "matrix_nms",
    "nms",
    "prior_box",
    "psroi_pool",
    "read_file",
    "roi_align",
    "roi_pool",
    "yolo_box",
    "yolo_loss",
]
