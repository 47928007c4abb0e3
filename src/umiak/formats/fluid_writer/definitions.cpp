#include "umiak/formats/fluid_writer/definitions.h"

namespace umiak::fluid_writer {

bool is_paddles(std::string_view type) {
  static const Names kTypes =
      "abs acos acosh addmm affine_channel affine_grid angle arg_max arg_min argsort as_complex "
      "as_real asin asinh assert assign atan atan2 atanh batch_norm bce_loss bernoulli "
      "bicubic_interp_v2 bilinear_interp_v2 bincount bitwise_and bitwise_not bitwise_or "
      "bitwise_xor bmm box_coder brelu broadcast_tensors cast ceil celu channel_shuffle clip "
      "clip_by_norm complex concat conj conv2d conv2d_transpose conv3d conv3d_transpose cos cosh "
      "crop_tensor cumprod cumsum deformable_conv depthwise_conv2d depthwise_conv2d_transpose "
      "diag_v2 diagonal digamma dist distribute_fpn_proposals dot dropout einsum elementwise_add "
      "elementwise_div elementwise_floordiv elementwise_fmax elementwise_fmin "
      "elementwise_heaviside elementwise_max elementwise_min elementwise_mod elementwise_mul "
      "elementwise_pow elementwise_sub elu equal equal_all erf erfinv exp expand_as_v2 expand_v2 "
      "expm1 eye fft_c2c fft_c2r fft_r2c fill_any_like fill_constant fill_constant_batch_size_like "
      "flatten_contiguous_range flip floor fold frame frobenius_norm gather gather_nd gather_tree "
      "gaussian_random gelu generate_proposals_v2 greater_equal greater_than grid_sampler "
      "group_norm gumbel_softmax hard_shrink hard_sigmoid hard_swish huber_loss imag increment "
      "index_add index_sample index_select instance_norm inverse is_empty isfinite_v2 isinf_v2 "
      "isnan_v2 kthvalue label_smooth layer_norm leaky_relu lerp less_equal less_than lgamma "
      "linear_interp_v2 linspace lod_array_length log log10 log1p log2 log_loss log_softmax "
      "logical_and logical_not logical_or logical_xor logit logsigmoid logsumexp lookup_table_v2 "
      "masked_select matmul_v2 matrix_nms max_pool2d_with_index max_pool3d_with_index maxout mean "
      "meshgrid mish multiclass_nms3 multinomial mv nearest_interp_v2 nll_loss nms norm not_equal "
      "one_hot_v2 p_norm pad pad3d pixel_shuffle pixel_unshuffle pool2d pool3d pow prelu prior_box "
      "put_along_axis randint range read_from_array real reciprocal reduce_all reduce_amax "
      "reduce_amin reduce_any reduce_max reduce_mean reduce_min reduce_prod reduce_sum relu relu6 "
      "repeat_interleave reshape2 rnn roi_align roi_pool roll rsqrt scale scatter scatter_nd_add "
      "segment_pool selu send_u_recv send_ue_recv send_uv sequence_mask sigmoid "
      "sigmoid_cross_entropy_with_logits sign silu sin sinh size slice softmax "
      "softmax_with_cross_entropy softplus softshrink softsign solve split sqrt square squeeze2 "
      "stack stanh stft strided_slice sum swish take_along_axis tan tanh tanh_shrink "
      "temporal_shift tensor_array_to_tensor tile top_k_v2 trace transpose2 tril_triu "
      "trilinear_interp_v2 trunc unbind unfold uniform_random unique unpool unpool3d unsqueeze2 "
      "unstack where where_index write_to_array yolo_box "
      // Diagonals, searches and scans.
      "diag_embed fill_diagonal_tensor logcumsumexp poisson searchsorted "
      // Linear algebra and signals.
      "cholesky cholesky_solve determinant eig eigh eigvals kron matrix_power multi_dot "
      "overlap_add qr slogdeterminant svd triangular_solve";
  return kTypes.contains(type);
}

std::vector<std::string_view> side_outputs(std::string_view type) {
  static const std::map<std::string_view, Names> kRequired{
      {"batch_norm", "SavedMean SavedVariance"},
      {"dropout", "Mask"},
      {"flatten_contiguous_range", "XShape"},
      {"group_norm", "Mean Variance"},
      {"huber_loss", "Residual"},
      {"instance_norm", "SavedMean SavedVariance"},
      {"layer_norm", "Mean Variance"},
      {"reshape2", "XShape"},
      {"rnn", "DropoutState Reserve"},
      {"roi_pool", "Argmax"},
      {"segment_pool", "SummedIds"},
      {"send_u_recv", "DstCount"},
      {"send_ue_recv", "DstCount"},
      {"squeeze2", "XShape"},
      {"transpose2", "XShape"},
      {"unsqueeze2", "XShape"}};
  const auto found = kRequired.find(type);
  return found == kRequired.end() ? std::vector<std::string_view>() : found->second.list();
}

void add_defaults(OperatorDescription& op) {
  static const Attribute kEmpty = Dims{};
  static const Attribute kOff = Scalar(false);
  static const Attribute kUnset = Scalar(-1);
  static const Attribute kZero = Scalar(0);
  static const std::vector<std::pair<Names, NamedAttributes>> kDefaults{
      {"affine_grid", {{"output_shape", kEmpty}}},
      {"argsort", {{"stable", Scalar(true)}}},
      {"assert", {{"summarize", kUnset}}},
      {"bicubic_interp_v2 bilinear_interp_v2 linear_interp_v2 nearest_interp_v2 "
       "trilinear_interp_v2",
       {{"scale", kEmpty}}},
      {"clip", {{"min", Scalar(0.0)}, {"max", Scalar(0.0)}}},
      {"concat gather", {{"axis", kZero}}},
      {"cumprod", {{"exclusive", kOff}, {"reverse", kOff}}},
      {"deformable_conv deformable_conv_v1", {{"im2col_step", Scalar(1)}}},
      {"elementwise_add elementwise_div elementwise_floordiv elementwise_max elementwise_min "
       "elementwise_mod elementwise_mul elementwise_pow elementwise_sub equal greater_equal "
       "greater_than less_equal less_than not_equal",
       {{"axis", kUnset}}},
      {"expand_v2 fill_constant gaussian_random randint reshape2 uniform_random",
       {{"shape", kEmpty}}},
      {"fill_any_like", {{"dtype", kUnset}}},
      {"fill_constant fill_constant_batch_size_like",
       {{"force_cpu", kOff}, {"str_value", std::string()}}},
      {"fill_constant", {{"place_type", kUnset}}},
      {"frobenius_norm reduce_all reduce_amax reduce_amin reduce_any reduce_max reduce_mean "
       "reduce_min reduce_prod reduce_sum",
       {{"reduce_all", kOff}, {"in_dtype", kUnset}, {"out_dtype", kUnset}}},
      {"max_pool2d_with_index max_pool3d_with_index", {{"ceil_mode", kOff}}},
      {"norm", {{"is_test", kOff}}},
      {"one_hot_v2", {{"depth", kUnset}}},
      {"pad3d", {{"paddings", kEmpty}}},
      {"pool2d pool3d", {{"use_cudnn", Scalar(true)}}},
      {"randint", {{"seed", kZero}}},
      {"repeat_interleave", {{"Repeats", kZero}, {"output_size", kUnset}}},
      {"roll", {{"shifts", kEmpty}}},
      {"round", {{"decimals", kZero}}},
      {"send_u_recv send_ue_recv", {{"out_size", Dims{0}}}},
      {"slice strided_slice",
       {{"starts", kEmpty}, {"ends", kEmpty}, {"infer_flags", kEmpty}, {"decrease_axis", kEmpty}}},
      {"split", {{"num", kZero}, {"sections", kEmpty}, {"axis", kZero}}},
      {"tile", {{"repeat_times", kEmpty}}},
      {"top_k_v2", {{"k", Scalar(1)}}},
      {"unpool", {{"unpooling_type", std::string("max")}}}};
  for (const auto& [types, defaults] : kDefaults) {
    if (types.contains(op.type)) op.attributes.insert(defaults.begin(), defaults.end());
  }
}

}  // namespace umiak::fluid_writer
