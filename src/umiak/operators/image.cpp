// Operators on batches of images.

#include <cmath>

#include "umiak/operators/adapter.h"
#include "umiak/ops/convolution.h"
#include "umiak/ops/creation.h"
#include "umiak/ops/gather.h"
#include "umiak/ops/pad.h"
#include "umiak/ops/pixel_shuffle.h"
#include "umiak/ops/pooling.h"
#include "umiak/ops/ragged.h"
#include "umiak/ops/resample.h"
#include "umiak/ops/shape.h"

namespace umiak::operators {
namespace {

/// Its paddings are one for each axis, or two.
Windows windows_of(Op op, int rank) {
  enum Padding : uint8_t { kExplicit, kSame, kValid };
  const size_t padding = choice(op, "padding_algorithm", "EXPLICIT SAME VALID");
  const Dims amounts(padding == kExplicit ? op.integers("paddings", {0}) : Positions{0});
  Windows windows{
      {{}, Dims(op.integers("strides", {1})), Dims(op.integers("dilations", {1})), amounts},
      amounts,
      padding == kSame,
      op.flag("ceil_mode", false)};
  if (amounts.rank() == 2 * rank) {
    windows.before = windows.after = {};
    for (int i = 0; i < 2 * rank; ++i)
      (i % 2 == 0 ? windows.before : windows.after).push_back(amounts[i]);
  }
  return windows;
}

ConvOptions conv_options(Op op, int rank) {
  return {op.check.op,
          {rank, has_channels_last(op, "data_format")},
          windows_of(op, rank),
          op.integer("groups", 1)};
}

template <int Rank>
Tensor convolve(Op op) {
  return conv(op.dense("Input"), op.dense("Filter"), op.optional("Bias"), conv_options(op, Rank));
}

Tensor convolve_back(Op op) {
  return conv_transpose(op.dense("Input"), op.dense("Filter"), op.optional("Bias"),
                        conv_options(op, 2), {0}, Dims(op.integers("output_size", {})));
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

template <int Rank>
Tensor pool(Op op) {
  const PoolOptions options = pool_options(op, Rank);
  if (choice(op, "pooling_type", "max avg") == 0) return max_pool(op.dense("X"), options)[0];
  return avg_pool(op.dense("X"), options, op.flag("exclusive", true));
}

/// The pixels nearest to `count` places that run from the first pixel's centre to the last one's.
Tensor nearest_pixels(const Tensor& x, int axis, int64_t count) {
  const float step =
      count > 1 ? static_cast<float>(x.shape(axis) - 1) / static_cast<float>(count - 1) : 0;
  Positions pixels;
  for (int64_t i = 0; i < count; ++i) pixels.push_back(std::lround(step * static_cast<float>(i)));
  return gather(x, integer_vector(pixels), axis);
}

template <Interpolation Mode>
Tensor resize(Op op) {
  const Tensor x = op.dense("X");
  const ImageFormat format{2, has_channels_last(op, "data_layout")};
  const Shape before = format.sizes(op.check, x);
  const Sizes given{"size", op.has_input("SizeTensor") ? "" : "OutSize", "SizeTensor"};
  Dims sizes{op.integer("out_h", 0), op.integer("out_w", 0)};
  if (given.is_computed(op)) {
    sizes = Dims(given.of(op));
  } else if (const auto factor = static_cast<float>(real_in(op, "Scale", "scale", 0, 1));
             factor > 0) {
    for (const int axis : {0, 1}) {
      const bool is_known =
          before[axis] != kUnknown && !(op.is_rehearsal() && op.has_input("Scale"));
      sizes[axis] =
          is_known ? static_cast<int64_t>(static_cast<float>(before[axis]) * factor) : kUnknown;
    }
  }
  op.check.value(sizes.rank() == 2, "needs a height and a width, got ", sizes);
  if (op.is_rehearsal()) return reshaped(x, format.shape(x.shape(0), format.channels(x), sizes));
  const bool aligns = op.flag("align_corners", true);
  if (Mode == Interpolation::Nearest && aligns) {
    sizes = per_axis(op.check, "size", sizes, 2, 1);
    const int axis = format.first_axis();
    return nearest_pixels(nearest_pixels(x, axis, sizes[0]), axis + 1, sizes[1]);
  }
  return interpolate(x, {.format = format,
                         .mode = Mode,
                         .sizes = sizes,
                         .align_corners = aligns,
                         .half_pixel = op.integer("align_mode", 1) == 0});
}

Tensor pad_image(Op op) {
  const Tensor x = op.dense("X");
  const ImageFormat format{2, has_channels_last(op, "data_format")};
  format.sizes(op.check, x);
  const Dims amounts(Sizes{"paddings", "Paddings"}.of(op));
  op.check.value(amounts.rank() == 4, "needs four paddings, got ", amounts);
  if (op.is_rehearsal() && op.has_input("Paddings")) {
    return reshaped(x, format.shape(x.shape(0), format.channels(x), {kUnknown, kUnknown}));
  }
  return pad(x, format.shape(0, 0, {amounts[0], amounts[2]}),
             format.shape(0, 0, {amounts[1], amounts[3]}),
             choice<PadMode>(op, "mode", "constant reflect edge"), op.real("pad_value", 0));
}

/// In each run of frames, one share of the channels comes from the frame before and another from
/// the frame after.
Tensor shift_in_time(Op op) {
  const Tensor x = op.dense("X");
  const int64_t frames = op.integer("seg_num");
  const auto share = static_cast<float>(op.real("shift_ratio", 0.25));
  op.check.value(x.rank() == 4 && frames > 0 && share > 0 && share < 0.5,
                 "needs images, a positive seg_num and a shift_ratio in (0, 0.5)");
  if (op.is_rehearsal()) return x;
  op.check.value(x.shape(0) % frames == 0, "cannot make runs of ", frames, " from ", x.shape(0),
                 " frames");
  const auto first = static_cast<int64_t>(static_cast<float>(x.shape(1)) * share);
  const auto both = static_cast<int64_t>(static_cast<float>(x.shape(1)) * 2 * share);
  const Tensor runs = reshape(x, x.shape().splice(0, 1, {x.shape(0) / frames, frames}));
  Tensors parts = split(runs, {first, both - first, x.shape(1) - both}, 2);
  parts[0] = pad(parts[0], {0, 1, 0, 0, 0}, {0, -1, 0, 0, 0});
  parts[1] = pad(parts[1], {0, -1, 0, 0, 0}, {0, 1, 0, 0, 0});
  return reshape(concat(parts, 2), x.shape());
}

/// Each image as a sequence of its windows. The paddings are top, left, bottom and right.
Tensor to_sequences(Op op) {
  const Dims amounts(op.integers("paddings", {0, 0, 0, 0}));
  op.check.value(amounts.rank() == 4, "needs four paddings, got ", amounts);
  const Windows windows{
      {Dims(op.integers("kernels")), Dims(op.integers("strides", {1})), {1}, amounts.slice(0, 2)},
      amounts.slice(2, 4)};
  const Tensor rows = swapaxes(unfold(op.dense("X"), windows), 1, 2);
  if (op.is_rehearsal()) return stand_in({{kUnknown, rows.shape(2)}, rows.dtype()}, 1);
  const Positions lengths(static_cast<size_t>(rows.shape(0)), rows.shape(1));
  return with_lod(flatten(rows, 0, 1), {offsets_from(lengths)});
}

}  // namespace

void register_image() {
  constexpr LodRule kNone = LodRule::None;
  const Names convolution = "strides paddings padding_algorithm groups dilations data_format";
  register_operator({"conv2d", "Input Filter Bias", "Output", convolution, convolve<2>});
  register_operator({"depthwise_conv2d", "Input Filter Bias", "Output", convolution, convolve<2>});
  register_operator({"conv3d", "Input Filter", "Output", convolution, convolve<3>});
  const Names transposed =
      "strides paddings padding_algorithm groups dilations data_format output_size";
  register_operator(
      {"conv2d_transpose", "Input Filter Bias", "Output", transposed, convolve_back, kNone});
  register_operator({"depthwise_conv2d_transpose", "Input Filter Bias", "Output", transposed,
                     convolve_back, kNone});
  const Names pooling =
      "pooling_type ksize global_pooling strides paddings exclusive adaptive ceil_mode data_format "
      "padding_algorithm";
  register_operator({"pool2d", "X", "Out", pooling, pool<2>});
  register_operator({"pool3d", "X", "Out", pooling, pool<3>});
  register_operator({"max_pool2d_with_index", "X", "Out Mask",
                     "ksize global_pooling adaptive strides paddings",
                     [](Op op) { return max_pool(op.dense("X"), pool_options(op, 2)); }, kNone});
  const Names resizing = "data_layout out_h out_w scale interp_method align_corners align_mode";
  register_operator({"nearest_interp", "X OutSize SizeTensor Scale", "Out", resizing,
                     resize<Interpolation::Nearest>, kNone});
  register_operator({"bilinear_interp", "X OutSize SizeTensor Scale", "Out", resizing,
                     resize<Interpolation::Linear>, kNone});
  register_operator(
      {"pad2d", "X Paddings", "Out", "paddings pad_value mode data_format", pad_image});
  register_operator({"temporal_shift", "X", "Out", "seg_num shift_ratio", shift_in_time});
  register_operator(
      {"im2sequence", "X", "Out", "kernels strides paddings", to_sequences, LodRule::Own});
  register_operator(
      {"pixel_shuffle", "X", "Out", "upscale_factor",
       [](Op op) { return pixel_shuffle(op.dense("X"), op.integer("upscale_factor", 1), {}); },
       kNone});
  register_operator(
      {"shuffle_channel", "X", "Out", "group",
       [](Op op) { return channel_shuffle(op.dense("X"), op.integer("group", 1), {}); }, kNone});
}

}  // namespace umiak::operators
