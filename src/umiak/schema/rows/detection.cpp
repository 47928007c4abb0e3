#include "umiak/schema/row.h"

namespace umiak::schema {

Rows detection_rows() {
  return {
      {"box_coder",
       "(Tensor prior_box, Tensor? prior_box_var, Tensor target_box, str code_type, bool "
       "box_normalized, int axis, float[] variance) -> output_box"},
      {"distribute_fpn_proposals",
       "(Tensor fpn_rois, Tensor? rois_num, int min_level, int max_level, int refer_level, int "
       "refer_scale, bool pixel_offset) -> multi_fpn_rois[], multi_level_rois_num[], "
       "restore_index",
       {.renames = {{"multi_level_rois_num", "MultiLevelRoIsNum"}},
        .list_size =
            [](const Arguments& given) {
              return integer_in(given, "max_level") - integer_in(given, "min_level") + 1;
            }}},
      {"generate_proposals",
       "(Tensor scores, Tensor bbox_deltas, Tensor im_shape, Tensor anchors, Tensor variances, "
       "int pre_nms_top_n, int post_nms_top_n, float nms_thresh, float min_size, float eta, "
       "bool pixel_offset) -> rpn_rois, rpn_roi_probs, rpn_rois_num",
       {.type = "generate_proposals_v2",
        .renames = {{"pre_nms_top_n", "pre_nms_topN"}, {"post_nms_top_n", "post_nms_topN"}}}},
      {"matrix_nms",
       "(Tensor bboxes, Tensor scores, float score_threshold, int nms_top_k, int keep_top_k, "
       "float post_threshold, bool use_gaussian, float gaussian_sigma, int background_label, "
       "bool normalized) -> out, index, roisnum",
       {.renames = {{"roisnum", "RoisNum"}}}},
      {"multiclass_nms3",
       "(Tensor bboxes, Tensor scores, Tensor? rois_num, float score_threshold, int nms_top_k, "
       "int keep_top_k, float nms_threshold, bool normalized, float nms_eta, int "
       "background_label) -> out, index, nms_rois_num"},
      {"nms", "(Tensor x, float threshold) -> out", {.renames = {{"threshold", "iou_threshold"}}}},
      {"prior_box",
       "(Tensor input, Tensor image, float[] min_sizes, float[] max_sizes, float[] "
       "aspect_ratios, float[] variances, bool flip, bool clip, float step_w, float step_h, "
       "float offset, bool min_max_aspect_ratios_order) -> out, var",
       {.renames = {{"var", "Variances"}}}},
      {"roi_align",
       "(Tensor x, Tensor boxes, Tensor? boxes_num, int pooled_height, int pooled_width, float "
       "spatial_scale, int sampling_ratio, bool aligned) -> out",
       {.renames = {{"boxes", "ROIs"}, {"boxes_num", "RoisNum"}}}},
      {"roi_pool",
       "(Tensor x, Tensor boxes, Tensor? boxes_num, int pooled_height, int pooled_width, float "
       "spatial_scale) -> out, arg_max",
       {.renames = {{"boxes", "ROIs"}, {"boxes_num", "RoisNum"}}, .intermediate = "arg_max"}},
      {"yolo_box",
       "(Tensor x, Tensor img_size, int[] anchors, int class_num, float conf_thresh, int "
       "downsample_ratio, bool clip_bbox, float scale_x_y, bool iou_aware, float "
       "iou_aware_factor) -> boxes, scores"},
  };
}

}  // namespace umiak::schema
