// Operators on batches of images.

#include "umiak/named_ops/image.h"

#include "umiak/named_ops/adapter.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/image/convolution.h"
#include "umiak/ops/image/deform_conv.h"
#include "umiak/ops/image/grid_sample.h"
#include "umiak/ops/image/pixel_shuffle.h"
#include "umiak/ops/image/pooling.h"
#include "umiak/ops/sequence/ragged.h"
#include "umiak/ops/shape/pad.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::operators {
namespace {

ImageFormat format_of(Op op) { return {2, has_channels_last(op, "data_format")}; }

template <int Rank>
Tensor convolve(Op op) {
  return conv(op.dense("Input"), op.dense("Filter"), op.optional("Bias"), conv_options(op, Rank));
}

template <int Rank>
Tensor convolve_back(Op op) {
  const Dims extra(op.integers("output_padding", {}));
  return conv_transpose(op.dense("Input"), op.dense("Filter"), op.optional("Bias"),
                        conv_options(op, Rank), extra.empty() ? Dims{0} : extra,
                        Dims(op.integers("output_size", {})));
}

Tensor convolve_deformed(Op op) {
  return deform_conv2d(op.dense("Input"), op.dense("Offset"), op.optional("Mask"),
                       op.dense("Filter"), {}, windows_of(op, 2),
                       op.integer("deformable_groups", 1), op.integer("groups", 1));
}

template <int Rank>
Tensor pool(Op op) {
  PoolOptions options = pool_options(op, Rank);
  const bool is_max = choice(op, "pooling_type", "max avg") == 0;
  // An export finds its rule by the op's name.
  static const Names kOps =
      "avg_pool2d avg_pool3d max_pool2d max_pool3d adaptive_avg_pool2d adaptive_avg_pool3d "
      "adaptive_max_pool2d adaptive_max_pool3d";
  if (op.is_rehearsal())
    options.op = kOps.list()[(options.adaptive.empty() ? 0 : 4) + (is_max ? 2 : 0) + Rank - 2];
  if (is_max) return max_pool(op.dense("X"), options)[0];
  return avg_pool(op.dense("X"), options, op.flag("exclusive", true));
}

template <int Rank>
Tensors pool_with_positions(Op op) {
  return max_pool(op.dense("X"), pool_options(op, Rank));
}

template <int Rank>
Tensor unpool(Op op) {
  choice(op, "unpooling_type", "max");
  Dims sizes(op.integers("output_size", {}));
  sizes = sizes.contains(0) ? Dims() : sizes.slice(std::max(sizes.rank() - Rank, 0), sizes.rank());
  return max_unpool(op.dense("X"), op.dense("Indices"), pool_options(op, Rank), sizes);
}

/// The paddings are two for each axis, from the last one back.
Tensor pad_volume(Op op) {
  const ImageFormat format{3, has_channels_last(op, "data_format")};
  const Dims amounts(Sizes{"paddings", "Paddings"}.of(op));
  op.check.value(amounts.rank() == 6, "needs six paddings, got ", amounts);
  return pad(op.dense("X"), format.shape(0, 0, {amounts[4], amounts[2], amounts[0]}),
             format.shape(0, 0, {amounts[5], amounts[3], amounts[1]}),
             choice<PadMode>(op, "mode", "constant reflect replicate circular"),
             op.scalar("value", 0));
}

Tensor pad_image(Op op) {
  const Tensor x = op.dense("X");
  const ImageFormat format = format_of(op);
  format.sizes(op.check, x);
  const Dims amounts(Sizes{"paddings", "Paddings"}.of(op));
  op.check.value(amounts.rank() == 4, "needs four paddings, got ", amounts);
  if (op.is_rehearsal() && op.has_input("Paddings")) {
    return stand_in(
        {format.shape(x.shape(0), format.channels(x), {kUnknown, kUnknown}), x.dtype()});
  }
  return pad(x, format.shape(0, 0, {amounts[0], amounts[2]}),
             format.shape(0, 0, {amounts[1], amounts[3]}),
             choice<PadMode>(op, "mode", "constant reflect edge"), op.scalar("pad_value", 0));
}

/// In each run of frames, one share of the channels comes from the frame before and another from
/// the frame after.
Tensor shift_in_time(Op op) {
  const ImageFormat format = format_of(op);
  const Tensor x = format.channels_first(op.dense("X"));
  const int64_t frames = op.integer("seg_num");
  const auto share = static_cast<float>(op.real("shift_ratio", 0.25));
  op.check.value(x.rank() == 4 && frames > 0 && share > 0 && share < 0.5,
                 "needs images, a positive seg_num and a shift_ratio in (0, 0.5)");
  if (op.is_rehearsal()) return stand_in(op.dense("X").spec());
  op.check.value(x.shape(0) % frames == 0, "cannot make runs of ", frames, " from ", x.shape(0),
                 " frames");
  const auto first = static_cast<int64_t>(static_cast<float>(x.shape(1)) * share);
  const auto both = static_cast<int64_t>(static_cast<float>(x.shape(1)) * 2 * share);
  const Tensor runs = reshape(x, x.shape().splice(0, 1, {x.shape(0) / frames, frames}));
  Tensors parts = split(runs, {first, both - first, x.shape(1) - both}, 2);
  parts[0] = pad(parts[0], {0, 1, 0, 0, 0}, {0, -1, 0, 0, 0});
  parts[1] = pad(parts[1], {0, -1, 0, 0, 0}, {0, 1, 0, 0, 0});
  return format.restore(reshape(concat(parts, 2), x.shape()));
}

/// The paddings are top, left, bottom and right.
Windows patches_of(Op op, std::string_view size) {
  const Dims amounts(op.integers("paddings", {0, 0, 0, 0}));
  op.check.value(amounts.rank() == 4, "needs four paddings, got ", amounts);
  return {{Dims(op.integers(size)), Dims(op.integers("strides", {1})),
           Dims(op.integers("dilations", {1})), amounts.slice(0, 2)},
          amounts.slice(2, 4)};
}

/// Each image as a sequence of its windows.
Tensor to_sequences(Op op) {
  const Windows windows = patches_of(op, "kernels");
  const Tensor rows = swapaxes(unfold(op.dense("X"), windows), 1, 2);
  if (op.is_rehearsal()) return stand_in({{kUnknown, rows.shape(2)}, rows.dtype()}, 1);
  const Positions lengths(static_cast<size_t>(rows.shape(0)), rows.shape(1));
  return with_lod(flatten(rows, 0, 1), {offsets_from(lengths)});
}

Tensor sample_grid(Op op) {
  return grid_sample(op.dense("X"), op.dense("Grid"),
                     {choice(op, "mode", "bilinear nearest") == 1,
                      choice<Outside>(op, "padding_mode", "zeros border reflection"),
                      op.flag("align_corners", true), !op.flag("ties_to_even", false)});
}

Tensor make_grid(Op op) {
  return affine_grid(op.dense("Theta"), Shape(Sizes{"output_shape", "OutputShape"}.of(op)),
                     op.flag("align_corners", true));
}

}  // namespace

ConvOptions conv_options(Op op, int rank) {
  return {op.check.op,
          {rank, has_channels_last(op, "data_format")},
          windows_of(op, rank),
          op.integer("groups", 1)};
}

PoolOptions pool_options(Op op, int rank) {
  PoolOptions options{op.check.op, {rank, has_channels_last(op, "data_format")}};
  if (op.flag("global_pooling", false)) {
    options.adaptive = Dims::filled(rank, 1);
  } else if (op.flag("adaptive", false)) {
    options.adaptive = Dims(op.integers("ksize"));
  } else {
    options.windows = windows_of(op, rank);
    options.windows.size = Dims(op.integers("ksize"));
  }
  return options;
}

void register_image() {
  constexpr LodRule kNone = LodRule::None;
  const Names convolution = "strides paddings padding_algorithm groups dilations data_format";
  register_operator({"conv2d", "Input Filter Bias", "Output", convolution, convolve<2>});
  register_operator({"depthwise_conv2d", "Input Filter Bias", "Output", convolution, convolve<2>});
  register_operator({"conv3d", "Input Filter", "Output", convolution, convolve<3>});
  const Names transposed =
      "strides paddings padding_algorithm groups dilations data_format output_size output_padding";
  register_operator(
      {"conv2d_transpose", "Input Filter Bias", "Output", transposed, convolve_back<2>, kNone});
  register_operator({"depthwise_conv2d_transpose", "Input Filter Bias", "Output", transposed,
                     convolve_back<2>, kNone});
  register_operator(
      {"conv3d_transpose", "Input Filter", "Output", transposed, convolve_back<3>, kNone});
  const Names deformed = "strides paddings dilations groups deformable_groups";
  register_operator({"deformable_conv", "Input Offset Filter Mask", "Output", deformed,
                     convolve_deformed, kNone});
  register_operator(
      {"deformable_conv_v1", "Input Offset Filter", "Output", deformed, convolve_deformed, kNone});
  const Names pooling =
      "pooling_type ksize global_pooling strides paddings exclusive adaptive ceil_mode data_format "
      "padding_algorithm";
  register_operator({"pool2d", "X", "Out", pooling, pool<2>});
  register_operator({"pool3d", "X", "Out", pooling, pool<3>});
  const Names with_positions = "ksize global_pooling adaptive strides paddings ceil_mode";
  register_operator(
      {"max_pool2d_with_index", "X", "Out Mask", with_positions, pool_with_positions<2>, kNone});
  register_operator(
      {"max_pool3d_with_index", "X", "Out Mask", with_positions, pool_with_positions<3>, kNone});
  const Names unpooling = "ksize unpooling_type strides paddings output_size data_format";
  register_operator({"unpool", "X Indices", "Out", unpooling, unpool<2>, kNone});
  register_operator({"unpool3d", "X Indices", "Out", unpooling, unpool<3>, kNone});
  register_operator({"pad3d", "X Paddings", "Out", "paddings value mode data_format", pad_volume});
  register_operator(
      {"pad2d", "X Paddings", "Out", "paddings pad_value mode data_format", pad_image});
  register_operator(
      {"temporal_shift", "X", "Out", "seg_num shift_ratio data_format", shift_in_time});
  register_operator(
      {"im2sequence", "X", "Out", "kernels strides paddings", to_sequences, LodRule::Own});
  register_operator({"unfold", "X", "Y", "kernel_sizes strides paddings dilations",
                     [](Op op) { return unfold(op.dense("X"), patches_of(op, "kernel_sizes")); },
                     kNone});
  register_operator({"fold", "X", "Y", "output_sizes kernel_sizes strides paddings dilations",
                     [](Op op) {
                       return fold(op.dense("X"), Dims(op.integers("output_sizes")),
                                   patches_of(op, "kernel_sizes"));
                     },
                     kNone});
  register_operator({"grid_sampler", "X Grid", "Output",
                     "mode padding_mode align_corners ties_to_even", sample_grid, kNone});
  register_operator({"affine_grid", "Theta OutputShape", "Output", "output_shape align_corners",
                     make_grid, kNone});
  register_operator({"pixel_shuffle", "X", "Out", "upscale_factor data_format",
                     [](Op op) {
                       return pixel_shuffle(op.dense("X"), op.integer("upscale_factor", 1),
                                            format_of(op));
                     },
                     kNone});
  register_operator({"pixel_unshuffle", "X", "Out", "downscale_factor data_format",
                     [](Op op) {
                       return pixel_unshuffle(op.dense("X"), op.integer("downscale_factor", 1),
                                              format_of(op));
                     },
                     kNone});
  register_operator(
      {"channel_shuffle", "X", "Out", "groups data_format",
       [](Op op) { return channel_shuffle(op.dense("X"), op.integer("groups"), format_of(op)); },
       kNone});
  register_operator(
      {"shuffle_channel", "X", "Out", "group",
       [](Op op) { return channel_shuffle(op.dense("X"), op.integer("group", 1), {}); }, kNone});
}

}  // namespace umiak::operators
