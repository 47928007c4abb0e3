// Losses, in parts that give what ops/nn/ gives: Paddle's whole ones differ in weights and means.

#include "umiak/ops/nn/loss.h"

#include "umiak/formats/pir_writer/sizes.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/nn/auc.h"
#include "umiak/ops/nn/softmax.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::pir_writer {
namespace {

/// A call of a loss over classes, with a row for each sample.
class Samples {
 public:
  Samples(const Call& call, int axis, int64_t ignored)
      : call_(call), axis_(axis), ignored_(ignored), dtype_(compute_dtype(call.x().dtype())) {}

  Tensor rows_of(const Tensor& x) const {
    const Tensor moved = moveaxis(cast(x, dtype_), {axis_}, {-1});
    return x.rank() == 1 ? unsqueeze(moved, {0}) : flatten(moved, 0, -2);
  }

  /// `share` of each label is spread over all classes.
  Tensor against_classes(const Tensor& logs, double share) const {
    const Tensor labels = cast(flatten(call_.inputs[1]), DType::Int64);
    const Tensor counts = not_equal(labels, ignored_);
    // Unlike a gather, this op refuses a negative label.
    Tensor losses = emit_several("nll_loss", {logs, labels, Tensor()},
                                 {{"ignore_index", ignored_}, {"reduction", "none"}},
                                 {Spec{{logs.shape(0)}, dtype_}, Spec{{}, dtype_}})[0];
    if (share > 0) losses = where(counts, losses * (1 - share) - mean(logs, {-1}) * share, 0);
    if (!has_weight()) return reduce(losses, cast(counts, dtype_));
    const Tensor own = gather(weight(), where(counts, labels, 0));
    return reduce(losses,
                  where(counts, share > 0 ? own * (1 - share) + mean(weight()) * share : own, 0));
  }

  Tensor against_distributions(const Tensor& logs, double share) const {
    Tensor target = rows_of(call_.inputs[1].detach());
    if (share > 0) target = target * (1 - share) + share / scalar(size_of(logs, 1), dtype_);
    const Tensor losses = -sum(target * logs, {-1});
    return reduce(losses, has_weight() ? sum(target * weight(), {-1}) : ones_like(losses));
  }

 private:
  bool has_weight() const { return call_.inputs.size() > 2; }
  Tensor weight() const { return cast(call_.inputs[2], dtype_); }

  Tensor reduce(const Tensor& losses, const Tensor& weights) const {
    const Spec& out = call_.out();
    const Tensor weighted = has_weight() ? losses * weights : losses;
    if (call_.text("reduction") == "none") {
      Numbers sizes = sizes_of(call_.x());
      sizes[static_cast<size_t>(axis_)] = 1;
      if (out.shape.rank() < call_.x().rank()) sizes.erase(sizes.begin() + axis_);
      return cast(reshape_to(weighted, sizes), out.dtype);
    }
    if (call_.text("reduction") == "sum") return cast(sum(weighted), out.dtype);
    const Tensor total = sum(weights);
    return cast(sum(weighted) / where(equal(total, 0), 1, total), out.dtype);
  }

  const Call& call_;
  int axis_;
  int64_t ignored_;
  DType dtype_;
};

int64_t wide_integer(const Call& call, std::string_view name) {
  return call.number(name).scalar().integer();
}

Tensor write_cross_entropy(const Call& call) {
  constexpr double kLogOfZero = -1e20;
  const int axis = call.integer("axis");
  const Samples samples(call, axis, wide_integer(call, "ignore_index"));
  const Tensor x = samples.rows_of(call.x());
  const Tensor logs = call.flag("use_softmax")
                          ? log_softmax(x)
                          : where(equal(x, 0), kLogOfZero, log(where(equal(x, 0), 1, x)));
  const double share = call.real("label_smoothing");
  const Tensor& label = call.inputs[1];
  const bool is_soft = share == 0 ? call.flag("soft_label")
                                  : label.rank() == call.x().rank() &&
                                        (label.shape(axis) != 1 || is_floating(label.dtype()));
  return is_soft ? samples.against_distributions(logs, share)
                 : samples.against_classes(logs, share);
}

Tensor write_nll_loss(const Call& call) {
  const Samples samples(call, 1, wide_integer(call, "ignored"));
  return samples.against_classes(samples.rows_of(call.x()), 0);
}

Tensor write_batch_mean(const Call& call) {
  const Tensor total = sum(cast(call.x(), compute_dtype(call.x().dtype())));
  return cast(call.x().rank() == 0 ? total : total / scalar(size_of(call.x(), 0), total.dtype()),
              call.out().dtype);
}

/// A run must refuse a label that would broadcast, as the eager op does.
Tensor write_matched_label(const Call& call) {
  const Tensor& label = call.inputs[1];
  for (int axis = 0; axis < label.rank(); ++axis) {
    if (label.shape(axis) != kUnknown && call.x().shape(axis) != kUnknown) continue;
    emit_assert(equal(size_of(label, axis), size_of(call.x(), axis)),
                "a loss's label must have the shape of its input");
  }
  return cast(label, call.out().dtype);
}

/// Paddle's takes one dtype for each operand.
Tensor write_warpctc(const Call& call) {
  const Tensor logits = cast(call.x(), compute_dtype(call.x().dtype()));
  const auto lengths = [&](size_t i) { return cast(flatten(call.inputs[i]), DType::Int64); };
  const Tensors results = emit_several(
      call.type, {logits, cast(call.inputs[1], DType::Int32), lengths(2), lengths(3)},
      {{"blank", call.integer("blank")}, {"norm_by_times", call.flag("norm_by_times")}},
      {Spec{call.out().shape, logits.dtype()}, logits.spec()});
  return cast(results[0], call.out().dtype);
}

Tensors write_auc(const Call& call) {
  return auc_by_parts(call.inputs, call.integer("buckets"), call.integer("window"));
}

}  // namespace

Rules loss_rules() {
  return {
      {"cross_entropy", write_cross_entropy},
      {"nll_loss", write_nll_loss},
      {"warpctc", write_warpctc},
      {"auc", write_auc},
      {"batch_mean", write_batch_mean},
      {"matched_label", write_matched_label},
      {"sigmoid_cross_entropy_with_logits",
       +[](const Call& c) {
         return emit(c.type, {c.x(), c.inputs[1], Tensor()},
                     {{"normalize", false}, {"ignore_index", std::numeric_limits<int32_t>::min()}},
                     c.out());
       }},
  };
}

}  // namespace umiak::pir_writer
