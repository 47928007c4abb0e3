// Reductions, running totals and orders.

#include "umiak/ops/reduction/reduction.h"

#include "umiak/formats/pir_writer/sizes.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/linalg/p_norm.h"
#include "umiak/ops/reduction/rescaling.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::pir_writer {
namespace {

Tensor write_reduction(const Call& call) {
  const DType dtype = std::max(call.out().dtype, DType::Int32);
  Settings settings{{"keepdim", call.flag("keepdim")}};
  if (call.type == "sum") settings.emplace_back("dtype", dtype);
  if (call.type == "prod") settings.emplace_back("reduce_all", false);
  return cast(emit(call.type, {cast(call.x(), dtype), vector_of(call.dims("axes"))}, settings,
                   {call.out().shape, dtype}),
              call.out().dtype);
}

Tensor write_logical(const Call& call) {
  return emit(call.type, {call.x()},
              {{"axis", int64s(call.dims("axes"))}, {"keepdim", call.flag("keepdim")}}, call.out());
}

Tensor write_logsumexp(const Call& call) {
  const Dims& axes = call.dims("axes");
  return emit("logsumexp", {cast(call.x(), call.out().dtype)},
              {{"axis", int32s(axes)},
               {"keepdim", call.flag("keepdim")},
               {"reduce_all", axes.rank() == call.x().rank()}},
              call.out());
}

/// For a PIR op that takes away one axis: `reduce(x, axis, spec)`, with the call's axes made one.
template <class Reduce>
Tensor over_one_axis(const Call& call, Tensor x, const Reduce& reduce) {
  const Dims& axes = call.dims("axes");
  const int kept = x.rank() - axes.rank();
  const int axis = axes.rank() == 1 ? static_cast<int>(axes[0]) : kept;
  if (axes.rank() != 1) x = flatten(moveaxis(x, axes, axes_from(kept, x.rank())), kept);
  const Tensor out = reduce(x, axis, Spec{x.shape().erase(axis), call.out().dtype});
  return call.flag("keepdim") ? unsqueeze(out, axes) : out;
}

Tensor write_position(const Call& call) {
  const Tensor values = cast(call.x(), std::max(call.x().dtype(), DType::Int32));
  return over_one_axis(call, values, [&](const Tensor& x, int axis, const Spec& spec) {
    return emit(call.type, {x, argument(axis, DType::Int64)},
                {{"keepdims", false}, {"flatten", false}, {"dtype", spec.dtype}}, spec);
  });
}

Tensor write_norm(const Call& call) {
  return over_one_axis(call, call.x(), [&](const Tensor& x, int axis, const Spec& spec) {
    return emit("p_norm", {x},
                {{"porder", static_cast<float>(call.real("p"))},
                 {"axis", axis},
                 {"epsilon", 1e-12F},
                 {"keepdim", false},
                 {"asvector", false}},
                spec);
  });
}

Tensor count_along(const Tensor& x, const Dims& axes) {
  Tensor count = scalar(1, x.dtype());
  for (const int64_t axis : axes) count = count * size_of(x, static_cast<int>(axis));
  return count;
}

Tensor write_spread(const Call& call) {
  const Dims& axes = call.dims("axes");
  const Tensor x = cast(call.x(), compute_dtype(call.out().dtype));
  const Tensor freedom = maximum(count_along(x, axes) - call.number("correction"), 0);
  return cast(rescaled_spread(x, axes, call.flag("keepdim"), freedom, call.type == "std"),
              call.out().dtype);
}

Tensor write_mean_square(const Call& call) {
  const Dims axes = axes_from(0, call.x().rank());
  return rescaled_mean_square(call.x(), axes, false, count_along(call.x(), axes));
}

Tensor write_normalize(const Call& call) {
  return rescaled_normalize(call.x(), call.real("p"), call.integer("axis"), call.real("epsilon"));
}

Tensor write_cosine(const Call& call) {
  return rescaled_cosine(call.x(), call.inputs[1], call.integer("axis"), call.real("epsilon"));
}

Tensor write_scan(const Call& call) {
  const Tensor x = cast(call.x(), call.out().dtype);
  const int axis = call.integer("axis");
  const bool reverse = call.flag("reverse");
  if (call.type == "cumprod") {
    return emit("cumprod", {x}, {{"dim", axis}, {"exclusive", false}, {"reverse", reverse}},
                call.out());
  }
  return emit("cumsum", {x, argument(axis)},
              {{"flatten", false}, {"exclusive", false}, {"reverse", reverse}}, call.out());
}

Tensors write_sort(const Call& call) {
  return emit_several(
      "argsort", {call.x()},
      {{"axis", call.integer("axis")}, {"descending", call.flag("descending")}, {"stable", true}},
      {call.outputs[0], call.outputs[1]});
}

Tensors write_topk(const Call& call) {
  return emit_several(
      "topk", {call.x(), argument(call.number("k"))},
      {{"axis", call.integer("axis")}, {"largest", call.flag("descending")}, {"sorted", true}},
      {call.outputs[0], call.outputs[1]});
}

/// Paddle's kernel takes an infinite value, of either sign, to lie after all others.
Tensor write_search(const Call& call) {
  const auto finite = [](const Tensor& x) {
    if (!is_floating(x.dtype())) return cast(x, DType::Int64);
    const Tensor wide = cast(x, DType::Float64);
    return where(isinf(wide), sign(wide) * std::numeric_limits<double>::max(), wide);
  };
  return emit("searchsorted", {finite(call.x()), finite(call.inputs[1])},
              {{"out_int32", false}, {"right", call.flag("right")}}, call.out());
}

Tensors write_unique(const Call& call) {
  const Tensor& x = call.x();
  const int axis = call.integer("axis");
  const Tensors found =
      emit_several("unique", {x},
                   {{"return_index", true},
                    {"return_inverse", true},
                    {"return_counts", true},
                    {"axis", x.rank() == 1 ? std::vector<int32_t>() : std::vector{axis}},
                    {"dtype", DType::Int64},
                    {"is_sorted", true}},
                   {Spec{x.shape().replace(axis, kUnknown), x.dtype()}, call.outputs[0],
                    call.outputs[1], call.outputs[2]});
  return {found.begin() + 1, found.end()};
}

}  // namespace

Rules reduction_rules() {
  return {
      {"sum mean max min prod", write_reduction},
      {"all any", write_logical},
      {"logsumexp", write_logsumexp},
      {"argmax argmin", write_position},
      {"p_norm", write_norm},
      {"dist",
       +[](const Call& c) { return vector_norm(c.x() - c.inputs[1], c.real("p"), {}, false); }},
      {"var std", write_spread},
      {"mean_square", write_mean_square},
      {"normalize", write_normalize},
      {"cosine_similarity", write_cosine},
      {"cumsum cumprod", write_scan},
      {"argsort", write_sort},
      {"topk", write_topk},
      {"searchsorted", write_search},
      {"unique", write_unique},
  };
}

}  // namespace umiak::pir_writer
