// Operators that fold or rank the elements along axes.

#include "umiak/ops/reduction.h"

#include "umiak/operators/adapter.h"
#include "umiak/ops/creation.h"
#include "umiak/ops/elementwise.h"
#include "umiak/ops/optimizer.h"
#include "umiak/ops/shape.h"
#include "umiak/ops/sorting.h"

namespace umiak::operators {
namespace {

using Reduce = Tensor (*)(const Tensor&, const Dims&, bool);

template <Reduce Function>
Tensor reduce(Op op) {
  const Tensor x = op.dense("X");
  const Dims axes = op.flag("reduce_all", false) ? Dims() : Dims(op.integers("dim", {0}));
  const Tensor out = one_or_more(
      Function(cast(x, op.dtype("out_dtype", x.dtype())), axes, op.flag("keep_dim", false)));
  const bool keeps_rows = !axes.empty() && !axes.contains(0) && !axes.contains(-x.rank());
  out.set_lod(keeps_rows ? x.lod() : nullptr);
  return out;
}

template <Reduce Function>
void register_reduce(std::string_view type) {
  register_operator({type, "X", "Out", "dim keep_dim reduce_all in_dtype out_dtype",
                     reduce<Function>, LodRule::Own});
}

Tensor sum_alike(const Tensor& x, const Dims& axes, bool keep) {
  return sum(x, axes, keep, x.dtype());
}

template <Tensor (*Find)(const Tensor&, std::optional<int64_t>, bool, DType)>
Tensor position_of(Op op) {
  return one_or_more(Find(op.dense("X"), op.integer("axis"), op.flag("keepdims", false),
                          op.dtype("dtype", DType::Int64)));
}

Tensor running_sums(Op op) {
  const int64_t axis = op.integer("axis", -1);
  const auto in_order = [&](const Tensor& x) {
    return op.flag("reverse", false) ? flip(x, {axis}) : x;
  };
  Tensor x = in_order(op.dense("X"));
  const int64_t size = x.shape(op.check.axis(axis, x.rank()));
  if (op.flag("exclusive", false) && size > 0) {
    x = concat(Tensors{zeros_like(narrow(x, axis, 0, 1)), narrow(x, axis, 0, size - 1)}, axis);
  }
  return in_order(cumsum(x, axis, x.dtype()));
}

Tensors top_k(Op op) {
  const Tensor x = op.dense("X");
  const int64_t k = integer_in(op, "K", "k", 1);
  if (op.is_rehearsal() && op.has_input("K")) {
    const Shape shape = x.shape().replace(op.check.axis(-1, x.rank()), kUnknown);
    return {stand_in({shape, x.dtype()}), stand_in({shape, DType::Int64})};
  }
  const auto [values, indices] = topk(x, k);
  return {values, indices};
}

Tensors sort_along(Op op) {
  const auto [values, indices] =
      sort(op.dense("X"), op.integer("axis", -1), op.flag("descending", false));
  return {values, indices};
}

void register_summary(std::string_view type, OperatorBody::Function body) {
  register_operator({type, "X", "Out", "", body, LodRule::None});
}

}  // namespace

void register_reduction() {
  register_reduce<sum_alike>("reduce_sum");
  register_reduce<mean>("reduce_mean");
  register_reduce<prod>("reduce_prod");
  register_reduce<max>("reduce_max");
  register_reduce<min>("reduce_min");
  register_reduce<all>("reduce_all");
  register_reduce<any>("reduce_any");
  register_summary("mean", [](Op op) { return one_or_more(mean(op.dense("X"))); });
  register_summary("isfinite", [](Op op) { return one_or_more(all(isfinite(op.dense("X")))); });
  register_summary("isinf", [](Op op) { return one_or_more(any(isinf(op.dense("X")))); });
  register_summary("isnan", [](Op op) { return one_or_more(any(isnan(op.dense("X")))); });
  register_summary("is_empty",
                   [](Op op) { return full({{1}, DType::Bool}, op.dense("X").size() == 0); });
  register_operator(
      {"arg_max", "X", "Out", "axis keepdims dtype", position_of<argmax>, LodRule::None});
  register_operator(
      {"arg_min", "X", "Out", "axis keepdims dtype", position_of<argmin>, LodRule::None});
  register_operator({"cumsum", "X", "Out", "axis exclusive reverse", running_sums});
  register_operator({"top_k", "X K", "Out Indices", "k", top_k});
  register_operator({"argsort", "X", "Out Indices", "axis descending", sort_along});
  register_operator({"clip_by_norm", "X", "Out", "max_norm",
                     [](Op op) { return clip_by_norm(op.dense("X"), op.real("max_norm")); }});
}

}  // namespace umiak::operators
