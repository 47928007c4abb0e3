#include "umiak/formats/pir_translations.h"

namespace umiak::pir {
namespace {

/// The ops that share a translation, and that.
using Row = std::pair<Names, Translation>;

std::vector<Row> rows() {
  constexpr const char* kNormalized = "X Mean Variance Scale Bias";
  constexpr const char* kResized = "X OutSize SizeTensor Scale";
  constexpr const char* kLayout = "data_format>data_layout";
  constexpr const char* kReduced = "axis>dim keepdim>keep_dim";
  return {
      // Elements
      {"abs acos acosh angle asin asinh assign atan atanh bitwise_not ceil celu conj cos cosh elu "
       "erf exp expm1 floor gelu imag is_empty log log10 log1p log2 log_softmax logical_not logit "
       "logsigmoid maxout real reciprocal relu relu6 round rsqrt selu sigmoid sign silu sin sinh "
       "softmax softplus softsign sqrt square stanh swish tan tanh tanh_shrink thresholded_relu "
       "trunc",
       {"", "X"}},
      {"share_data share_data_", {"assign", "X", "Out=0"}},
      {"assign_out_", {"assign", "X -", "Out=1"}},
      {"cast", {"", "X", "Out", "dtype>out_dtype"}},
      {"clip", {"", "X #min:Min #max:Max"}},
      {"dropout",
       {"", "X Seed #dropout_prob", "Out -", "mode>dropout_implementation p>dropout_prob"}},
      {"hardshrink", {"hard_shrink", "X"}},
      {"hardsigmoid", {"hard_sigmoid", "X"}},
      {"hardswish", {"hard_swish", "X"}},
      {"hardtanh", {"brelu", "X"}},
      {"increment", {"", "X", "Out", "value>step"}},
      {"isfinite", {"isfinite_v2", "X"}},
      {"isinf", {"isinf_v2", "X"}},
      {"isnan", {"isnan_v2", "X"}},
      {"leaky_relu", {"", "X", "Out", "negative_slope>alpha"}},
      {"mish", {"", "X", "Out", "lambda>threshold"}},
      {"pow", {"", "X", "Out", "y>factor"}},
      {"prelu", {"", "X Alpha"}},
      {"rint", {"round", "X", "Out", "ties_to_even=1"}},
      {"scale", {"", "X #scale:ScaleTensor"}},
      {"softshrink", {"", "X", "Out", "threshold>lambda"}},

      // Pairs of elements
      {"bitwise_and bitwise_or bitwise_xor elementwise_pow equal equal_all greater_equal "
       "greater_than less_equal less_than logical_and logical_or logical_xor not_equal",
       {"", "X Y"}},
      {"add", {"elementwise_add", "X Y"}},
      {"add_n", {"sum", "X"}},
      {"allclose isclose", {"", "Input Other Rtol Atol"}},
      {"atan2", {"", "X1 X2"}},
      {"bitwise_left_shift bitwise_right_shift", {"", "X Y"}},
      {"divide", {"elementwise_div", "X Y", "Out", "@out_dtype"}},
      {"floor_divide", {"elementwise_floordiv", "X Y"}},
      {"fmax", {"elementwise_fmax", "X Y"}},
      {"fmin", {"elementwise_fmin", "X Y"}},
      {"lerp", {"", "X Y Weight"}},
      {"masked_fill", {"", "X Mask Value"}},
      {"maximum", {"elementwise_max", "X Y"}},
      {"minimum", {"elementwise_min", "X Y"}},
      {"multiply", {"elementwise_mul", "X Y"}},
      {"remainder", {"elementwise_mod", "X Y"}},
      {"subtract", {"elementwise_sub", "X Y"}},
      {"where", {"", "Condition X Y"}},

      // Products
      {"bmm dot solve", {"", "X Y"}},
      {"addmm", {"", "Input X Y", "Out", "alpha>Alpha beta>Beta"}},
      {"einsum", {"", "Operands", "Out - -"}},
      {"inverse", {"", "Input", "Output"}},
      {"linear_v2", {"", "Input W Bias"}},
      {"matmul", {"matmul_v2", "X Y", "Out", "transpose_x>trans_x transpose_y>trans_y"}},
      {"mv", {"", "X Vec"}},

      // Reductions and orders
      {"all", {"reduce_all", "X", "Out", kReduced}},
      {"amax", {"reduce_amax", "X", "Out", kReduced}},
      {"amin", {"reduce_amin", "X", "Out", kReduced}},
      {"any", {"reduce_any", "X", "Out", kReduced}},
      {"argmax", {"arg_max", "X #axis"}},
      {"argmin", {"arg_min", "X #axis"}},
      {"argsort", {"", "X", "Out Indices", "-stable"}},
      {"bincount", {"", "X Weights #minlength", "Out", "@dtype"}},
      {"cumprod logsumexp p_norm", {"", "X"}},
      {"cumsum", {"", "X #axis"}},
      {"dist", {"", "X Y"}},
      {"frobenius_norm", {"", "X [dim"}},
      {"kthvalue", {"", "X", "Out Indices"}},
      {"max", {"reduce_max", "X [dim", "Out", kReduced}},
      {"mean", {"reduce_mean", "X [dim", "Out", kReduced}},
      {"mean_all", {"mean", "X"}},
      {"min", {"reduce_min", "X [dim", "Out", kReduced}},
      {"prod", {"reduce_prod", "X [dim", "Out", kReduced}},
      {"std var", {"", "X"}},
      {"sum", {"reduce_sum", "X [dim", "Out", "keepdim>keep_dim -dtype @out_dtype"}},
      {"topk", {"top_k_v2", "X #k:K", "Out Indices"}},
      {"unique", {"", "X", "Out Indices Index Counts"}},

      // New tensors
      {"arange", {"range", "Start End Step"}},
      {"assign_value", {"", ""}},
      {"assign_value_", {"assign_value", "-", "Out=0"}},
      {"diag", {"diag_v2", "X"}},
      {"empty", {"fill_constant", "[shape"}},
      {"empty_like", {"fill_any_like", "X"}},
      {"eye", {"", "#num_rows #num_columns"}},
      {"full", {"fill_constant", ""}},
      {"full_batch_size_like", {"fill_constant_batch_size_like", "Input"}},
      {"full_int_array", {"assign_value", "", "Out", "value>values @shape"}},
      {"full_like fill", {"fill_any_like", "X #value"}},
      {"full_with_tensor", {"fill_constant", "#value:ValueTensor [shape"}},
      {"gaussian", {"gaussian_random", "[shape"}},
      {"linspace", {"", "Start Stop Num"}},
      {"randint", {"", "[shape"}},
      {"tril", {"tril_triu", "X", "Out", "lower=1"}},
      {"triu", {"tril_triu", "X", "Out", "lower=0"}},
      {"uniform", {"uniform_random", "[shape #min #max"}},

      // Shapes
      {"broadcast_tensors flip meshgrid unbind", {"", "X"}},
      {"concat", {"", "X #axis"}},
      {"expand", {"expand_v2", "X [shape"}},
      {"expand_as", {"expand_as_v2", "X Y"}},
      {"flatten", {"flatten_contiguous_range", "X", "Out -"}},
      {"numel", {"size", "Input"}},
      {"pad", {"", "X #pad_value"}},
      {"reshape", {"reshape2", "X [shape", "Out -"}},
      {"roll", {"", "X [shifts"}},
      {"shape shape64", {"shape", "Input", "Out", "@dtype"}},
      {"split", {"", "X [sections #axis"}},
      {"split_with_num", {"split", "X #axis"}},
      {"squeeze", {"squeeze2", "X [axes", "Out -"}},
      {"stack unstack", {"", "X", "Y"}},
      {"tile", {"", "X [repeat_times"}},
      {"transpose", {"transpose2", "X", "Out", "perm>axis"}},
      {"unsqueeze", {"unsqueeze2", "X [axes", "Out -"}},

      // Slices and indices
      {"crop", {"crop_tensor", "X [shape [offsets"}},
      {"diagonal trace", {"", "Input"}},
      {"embedding", {"lookup_table_v2", "Ids W", "Out", "sparse>is_sparse"}},
      {"gather", {"", "X Index #axis"}},
      {"gather_nd index_sample", {"", "X Index"}},
      {"gather_tree", {"", "Ids Parents"}},
      {"index_add", {"", "X Index AddValue"}},
      {"index_put", {"", "x indices value", "out"}},
      {"index_select", {"", "X Index", "Out", "axis>dim"}},
      {"masked_select", {"", "X Mask", "Y"}},
      {"nonzero", {"where_index", "Condition"}},
      {"one_hot", {"one_hot_v2", "X #depth"}},
      {"put_along_axis",
       {"", "Input Index Value", "Result", "axis>Axis reduce>Reduce include_self>Include_self"}},
      {"repeat_interleave", {"", "X", "Out", "repeats>Repeats axis>dim -output_size"}},
      {"repeat_interleave_with_tensor_index",
       {"repeat_interleave", "X RepeatsTensor", "Out", "axis>dim -output_size"}},
      {"scatter", {"", "X Ids Updates"}},
      {"scatter_nd_add", {"", "X Index Updates"}},
      {"sequence_mask", {"", "X #maxlen", "Y"}},
      {"set_value", {"", "Input [starts [ends [steps"}},
      {"set_value_with_tensor", {"set_value", "Input ValueTensor [starts [ends [steps"}},
      {"slice", {"", "Input [starts [ends"}},
      {"strided_slice", {"", "Input [starts [ends [strides"}},
      {"take_along_axis", {"", "Input Index", "Result", "axis>Axis"}},

      // Layers
      {"affine_channel", {"", "X Scale Bias"}},
      {"swiglu", {"", "X Y"}},
      {"batch_norm batch_norm_ sync_batch_norm_",
       {"batch_norm", kNormalized, "Y - - - - -", kLayout}},
      {"group_norm", {"", "X Scale Bias", "Y - -", kLayout}},
      {"instance_norm layer_norm", {"", "X Scale Bias", "Y - -"}},
      {"norm", {"", "X", "Out Norm"}},
      {"rnn rnn_", {"rnn", "Input PreState WeightList SequenceLength -", "Out - State -"}},
      {"cross_entropy_with_softmax",
       {"softmax_with_cross_entropy", "Logits Label", "Softmax Loss"}},

      // Images
      {"affine_grid", {"", "Theta [output_shape", "Output"}},
      {"bicubic_interp", {"bicubic_interp_v2", kResized, "Out", kLayout}},
      {"bilinear_interp", {"bilinear_interp_v2", kResized, "Out", kLayout}},
      {"channel_shuffle pixel_shuffle pixel_unshuffle temporal_shift", {"", "X"}},
      {"conv2d conv3d conv3d_transpose depthwise_conv2d", {"", "Input Filter", "Output"}},
      {"conv2d_transpose depthwise_conv2d_transpose", {"", "Input Filter [output_size", "Output"}},
      {"deformable_conv", {"", "Input Offset Filter Mask", "Output"}},
      {"fold unfold", {"", "X", "Y"}},
      {"grid_sample", {"grid_sampler", "X Grid", "Output"}},
      {"linear_interp", {"linear_interp_v2", kResized, "Out", kLayout}},
      {"max_pool2d_with_index max_pool3d_with_index", {"", "X", "Out Mask", "kernel_size>ksize"}},
      {"nearest_interp", {"nearest_interp_v2", kResized, "Out", kLayout}},
      {"pad3d", {"", "X [paddings", "Out", "pad_value>value"}},
      {"pool2d", {"", "X [ksize"}},
      {"pool3d", {"", "X", "Out", "kernel_size>ksize"}},
      {"trilinear_interp", {"trilinear_interp_v2", kResized, "Out", kLayout}},
      {"unpool", {"", "X Indices [output_size", "Out", "padding>paddings"}},

      // Detection
      {"box_coder", {"", "PriorBox PriorBoxVar TargetBox", "OutputBox"}},
      {"distribute_fpn_proposals",
       {"", "FpnRois RoisNum", "MultiFpnRois MultiLevelRoIsNum RestoreIndex"}},
      {"generate_proposals",
       {"generate_proposals_v2", "Scores BboxDeltas ImShape Anchors Variances",
        "RpnRois RpnRoiProbs RpnRoisNum",
        "pre_nms_top_n>pre_nms_topN post_nms_top_n>post_nms_topN"}},
      {"matrix_nms", {"", "BBoxes Scores", "Out Index RoisNum"}},
      {"multiclass_nms3", {"", "BBoxes Scores RoisNum", "Out Index NmsRoisNum"}},
      {"nms", {"", "Boxes", "KeepBoxesIdxs", "threshold>iou_threshold"}},
      {"prior_box", {"", "Input Image", "Boxes Variances"}},
      {"roi_align", {"", "X ROIs RoisNum"}},
      {"roi_pool", {"", "X ROIs RoisNum", "Out -"}},
      {"yolo_box", {"", "X ImgSize", "Boxes Scores"}},

      // Lists of tensors, and checks
      {"array_length", {"lod_array_length", "X"}},
      {"array_pop", {"", "X", "Rest=0 Out"}},
      {"array_read slice_array_dense", {"read_from_array", "X I"}},
      {"array_to_tensor", {"tensor_array_to_tensor", "X", "Out OutIndex"}},
      {"array_write_", {"write_to_array", "- X I", "Out=0"}},
      {"assert", {"", "Cond -", ""}},
      {"assign_array", {"", "X"}},
      {"slice_array", {"", "Input [starts [ends"}},
      {"create_array", {"assign_array", "", "Out", "-dtype"}},
  };
}

}  // namespace

const Translation* find_translation(std::string_view name) {
  static const auto translations = [] {
    std::map<std::string_view, Translation> by_name;
    for (const auto& [names, translation] : rows()) {
      for (const std::string_view own : names.list()) {
        Translation& entry = by_name.emplace(own, translation).first->second;
        if (entry.type.empty()) entry.type = own;
      }
    }
    return by_name;
  }();
  const auto found = translations.find(name);
  return found == translations.end() ? nullptr : &found->second;
}

}  // namespace umiak::pir
