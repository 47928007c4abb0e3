#include "umiak/schema/row.h"

namespace umiak::schema {
namespace {

constexpr std::string_view kResizing =
    "(Tensor x, Tensor? out_size, Tensor[]? size_tensor, Tensor? scale_tensor, str "
    "data_format, int out_d, int out_h, int out_w, double[] scale=[], str interp_method, bool "
    "align_corners, int align_mode) -> output";

}  // namespace

Rows image_rows() {
  return {
      {"conv2d",
       "(Tensor input, Tensor filter, int[] strides, int[] paddings, str padding_algorithm, "
       "int[] dilations, int groups, str data_format) -> out",
       {},
       {Precision::Low, "conv1d conv2d"}},
      {"depthwise_conv2d",
       "(Tensor input, Tensor filter, int[] strides, int[] paddings, str padding_algorithm, int "
       "groups, int[] dilations, str data_format) -> out",
       {},
       {Precision::Widest, "conv1d conv2d"}},
      {"conv3d",
       "(Tensor input, Tensor filter, int[] strides, int[] paddings, str padding_algorithm, int "
       "groups, int[] dilations, str data_format) -> out"},
      {"conv2d_transpose depthwise_conv2d_transpose",
       "(Tensor x, Tensor filter, int[] strides, int[] paddings, int[] output_padding, IntArray "
       "output_size, str padding_algorithm, int groups, int[] dilations, str data_format) -> out",
       {},
       {Precision::Widest, "conv1d_transpose conv2d_transpose"}},
      {"conv3d_transpose",
       "(Tensor x, Tensor filter, int[] strides, int[] paddings, int[] output_padding, int[] "
       "output_size, str padding_algorithm, int groups, int[] dilations, str data_format) -> out"},
      {"deformable_conv",
       "(Tensor x, Tensor offset, Tensor filter, Tensor? mask, int[] strides, int[] paddings, "
       "int[] dilations, int deformable_groups, int groups, int im2col_step) -> out",
       {.renames = {{"im2col_step", ""}}},
       {Precision::Widest, "deform_conv2d"}},
      {"fold",
       "(Tensor x, int[] output_sizes, int[] kernel_sizes, int[] strides, int[] paddings, int[] "
       "dilations) -> out"},
      {"unfold",
       "(Tensor x, int[] kernel_sizes, int[] strides, int[] paddings, int[] dilations) -> out"},
      {"pool2d",
       "(Tensor x, IntArray kernel_size, int64[] strides, int64[] paddings, bool ceil_mode, "
       "bool exclusive, str data_format, str pooling_type, bool global_pooling, bool adaptive, "
       "str padding_algorithm) -> out",
       {.renames = {{"kernel_size", "ksize"}}},
       {Precision::Widest,
        "max_pool1d max_pool2d max_pool3d avg_pool1d avg_pool2d avg_pool3d adaptive_avg_pool1d "
        "adaptive_avg_pool2d adaptive_avg_pool3d"}},
      {"pool3d",
       "(Tensor x, int64[] kernel_size, int64[] strides, int64[] paddings, bool ceil_mode, bool "
       "exclusive, str data_format, str pooling_type, bool global_pooling, bool adaptive, str "
       "padding_algorithm) -> out",
       {.renames = {{"kernel_size", "ksize"}}}},
      {"max_pool2d_with_index max_pool3d_with_index",
       "(Tensor x, int[] kernel_size, int[] strides, int[] paddings, bool global_pooling, bool "
       "adaptive, bool ceil_mode=false) -> out, mask",
       {.renames = {{"kernel_size", "ksize"}}}},
      {"unpool",
       "(Tensor x, Tensor indices, int[] ksize, int[] strides, int[] padding, IntArray "
       "output_size, str data_format) -> out",
       {.renames = {{"padding", "paddings"}}}},
      {"unpool3d",
       "(Tensor x, Tensor indices, int[] ksize, int[] strides, int[] paddings, int[] output_size, "
       "str data_format) -> out"},
      {"nearest_interp",
       kResizing,
       {.type = "nearest_interp_v2",
        .renames = {{"data_format", "data_layout"}, {"scale_tensor", "Scale"}}},
       {Precision::Widest, "interpolate upsample"}},
      {"linear_interp",
       kResizing,
       {.type = "linear_interp_v2",
        .renames = {{"data_format", "data_layout"}, {"scale_tensor", "Scale"}}},
       {Precision::Widest, "interpolate upsample"}},
      {"bilinear_interp",
       kResizing,
       {.type = "bilinear_interp_v2",
        .renames = {{"data_format", "data_layout"}, {"scale_tensor", "Scale"}}},
       {Precision::AlwaysFull, "interpolate upsample"}},
      {"trilinear_interp",
       kResizing,
       {.type = "trilinear_interp_v2",
        .renames = {{"data_format", "data_layout"}, {"scale_tensor", "Scale"}}},
       {Precision::Widest, "interpolate upsample"}},
      {"bicubic_interp",
       kResizing,
       {.type = "bicubic_interp_v2",
        .renames = {{"data_format", "data_layout"}, {"scale_tensor", "Scale"}}},
       {Precision::Widest, "interpolate upsample"}},
      {"interp_antialias",
       kResizing,
       {.renames = {{"data_format", "data_layout"}, {"scale_tensor", "Scale"}}},
       {Precision::Widest, "interpolate upsample"}},
      {"affine_grid",
       "(Tensor input, IntArray output_shape, bool align_corners) -> output",
       {.computed = {{"output_shape", "OutputShape"}}}},
      {"grid_sample",
       "(Tensor x, Tensor grid, str mode, str padding_mode, bool align_corners) -> out",
       {.type = "grid_sampler"}},
      {"pad3d",
       "(Tensor x, IntArray paddings, str mode, double pad_value, str data_format) -> out",
       {.renames = {{"pad_value", "value"}}, .computed = {{"paddings", "Paddings"}}}},
      {"channel_shuffle", "(Tensor x, int groups, str data_format) -> out"},
      {"shuffle_channel", "(Tensor x, int group) -> out"},
      {"pixel_shuffle", "(Tensor x, int upscale_factor, str data_format) -> out"},
      {"pixel_unshuffle", "(Tensor x, int downscale_factor, str data_format) -> out"},
      {"temporal_shift", "(Tensor x, int seg_num, float shift_ratio, str data_format) -> out"},
  };
}

}  // namespace umiak::schema
