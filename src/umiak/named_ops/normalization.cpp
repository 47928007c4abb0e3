#include "umiak/ops/nn/normalization.h"

#include <cmath>

#include "umiak/kernels/float_range.h"
#include "umiak/named_ops/adapter.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/reduction/rescaling.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/pad.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/widen.h"

namespace umiak::operators {
namespace {

Channels channels_of(Op op) {
  return has_channels_last(op, "data_layout") ? Channels::Last : Channels::First;
}

Affine affine_of(Op op) { return {op.optional("Scale"), op.optional("Bias")}; }

void over_batch(OperatorContext& op) {
  const bool trains = op.flag("trainable_statistics", false) || !op.flag("is_test", true);
  const bool measures = trains && !op.flag("use_global_stats", false);
  const std::string layout = op.text("data_layout", "NCHW");
  op.check.value(layout == "NCHW" || layout == "NHWC", "data_layout must be NCHW or NHWC, got ",
                 layout);
  const Tensor x = op.dense("X");
  op.check.value(x.rank() >= 2, "X must have a batch and a channel axis, got shape ", x.shape());
  Tensors running;
  for (const std::string slot : {"Mean", "Variance"}) {
    const bool stays = op.has_output(slot + "Out") ? op.is_in_place(slot, slot + "Out") : !measures;
    running.push_back(stays ? op.dense(slot) : clone(op.dense(slot)));
    if (op.has_output(slot + "Out")) op.set_output(slot + "Out", running.back());
    if (op.has_output("Saved" + slot) && !measures)
      op.set_output("Saved" + slot, clone(op.dense(slot)));
  }
  const Tensor y = batch_norm(x, running[0], running[1], affine_of(op),
                              {measures ? Statistics::Batch : Statistics::Running,
                               real_in(op, "MomentumTensor", "momentum", 0.9, 0.9),
                               op.real("epsilon", 1e-5), channels_of(op)});
  y.set_lod(x.lod());
  op.set_output("Y", y);
}

Tensor over_last_axes(Op op) {
  const Tensor x = op.dense("X");
  const int first = op.check.axis(op.integer("begin_norm_axis", 1), x.rank());
  return layer_norm(x, x.shape().slice(first, x.rank()), affine_of(op), op.real("epsilon", 1e-5));
}

Tensor over_groups(Op op) {
  return group_norm(op.dense("X"), op.integer("groups"), affine_of(op), op.real("epsilon", 1e-5),
                    channels_of(op));
}

Tensor over_instances(Op op) {
  return instance_norm(op.dense("X"), affine_of(op), op.real("epsilon", 1e-5), Channels::First);
}

/// Over the squares of the `n` channels around each.
Tensor local_response_norm(Op op) {
  const Tensor x = op.dense("X");
  const int axis = channel_axis(
      op.check, x, has_channels_last(op, "data_format") ? Channels::Last : Channels::First);
  const int64_t count = per_axis(op.check, "n", {op.integer("n", 5)}, 1, 1)[0];
  const Dims none = Dims::filled(x.rank(), 0);
  const auto total_of = [&](const Tensor& values) {
    const Tensor squares =
        pad(square(values), none.replace(axis, (count - 1) / 2), none.replace(axis, count / 2));
    Tensors terms;
    for (int64_t i = 0; i < count; ++i) terms.push_back(narrow(squares, axis, i, x.shape(axis)));
    return add_n(terms);
  };
  Tensor wide = widen(op.check, x);
  Tensor total = total_of(wide);
  if (has_overflowed(total)) {
    wide = cast(x, DType::Float64);
    total = total_of(wide);
  }
  return cast(wide * pow(total * op.real("alpha", 1e-4) + op.real("k", 2), -op.real("beta", 0.75)),
              x.dtype());
}

Tensor scale_channels(Op op) {
  const Tensor x = op.dense("X");
  const Shape shape = shape_along(x, channel_axis(op.check, x, channels_of(op)));
  return x * reshape(op.dense("Scale"), shape) + reshape(op.dense("Bias"), shape);
}

Tensors to_unit_length(Op op) {
  const Tensor x = op.dense("X");
  const Dims axes{op.integer("axis")};
  const double epsilon = op.real("epsilon", 1e-10);
  const Tensor wide = widen(op.check, x);
  if (is_at_hand(x)) {
    const Tensor norm = sqrt(sum(square(wide), axes, true) + epsilon);
    if (is_within_range(norm, std::sqrt(FloatRange<float>::kLeastSum))) {
      return {cast(wide / norm, x.dtype()), cast(norm, x.dtype())};
    }
  }
  const Tensor unit = maximum(magnitude_unit(wide, axes), std::sqrt(epsilon));
  const Tensor scaled = wide / unit;
  const Tensor norm = sqrt(sum(square(scaled), axes, true) + epsilon / unit / unit);
  return {cast(scaled / norm, x.dtype()), cast(norm * unit, x.dtype())};
}

}  // namespace

void register_normalization() {
  for (const std::string_view type : {"batch_norm", "sync_batch_norm"}) {
    register_operator({type, "X Scale Bias Mean Variance MomentumTensor",
                       "Y MeanOut VarianceOut SavedMean SavedVariance ReserveSpace",
                       "is_test data_layout epsilon momentum use_global_stats trainable_statistics",
                       over_batch});
  }
  register_operator(
      {"layer_norm", "X Scale Bias", "Y Mean Variance", "epsilon begin_norm_axis", over_last_axes});
  register_operator(
      {"group_norm", "X Scale Bias", "Y Mean Variance", "epsilon groups data_layout", over_groups});
  register_operator(
      {"instance_norm", "X Scale Bias", "Y SavedMean SavedVariance", "epsilon", over_instances});
  register_operator({"lrn", "X", "Out", "n k alpha beta data_format", local_response_norm});
  register_operator({"affine_channel", "X Scale Bias", "Out", "data_layout", scale_channels});
  register_operator({"norm", "X", "Out Norm", "axis epsilon", to_unit_length, LodRule::None});
}

}  // namespace umiak::operators
