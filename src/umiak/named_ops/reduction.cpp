// Operators that fold or rank the elements along axes.

#include "umiak/ops/reduction/reduction.h"

#include "umiak/named_ops/adapter.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/linalg/p_norm.h"
#include "umiak/ops/reduction/ranks.h"
#include "umiak/ops/reduction/scan.h"
#include "umiak/ops/reduction/sorting.h"
#include "umiak/ops/shape/measure.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/sparse/optimizer.h"

namespace umiak::operators {
namespace {

using Reduce = Tensor (*)(const Tensor&, const Dims&, bool);

template <Reduce Function>
Tensor reduce(Op op) {
  const Tensor x = op.dense("X");
  const Dims axes = op.flag("reduce_all", false) ? Dims() : Dims(op.integers("dim", {0}));
  const bool widens =
      op.flag("widens", false) && (x.dtype() == DType::Bool || x.dtype() == DType::Int32);
  const Tensor out =
      one_or_more(op, Function(cast(x, op.dtype("out_dtype", widens ? DType::Int64 : x.dtype())),
                               axes, op.flag("keep_dim", false)));
  const bool keeps_rows = !axes.empty() && !axes.contains(0) && !axes.contains(-x.rank());
  out.set_lod(keeps_rows ? x.lod() : nullptr);
  return out;
}

template <Reduce Function>
void register_reduce(std::string_view type) {
  register_operator({type, "X", "Out",
                     "dim keep_dim reduce_all in_dtype out_dtype widens allows_rank_0",
                     reduce<Function>, LodRule::Own});
}

Tensor sum_alike(const Tensor& x, const Dims& axes, bool keep) {
  return sum(x, axes, keep, x.dtype());
}

template <Tensor (*Find)(const Tensor&, std::optional<int64_t>, bool, DType)>
Tensor position_of(Op op) {
  const std::optional<int64_t> axis =
      op.flag("flatten", false) ? std::nullopt : std::optional(op.integer("axis"));
  return one_or_more(
      op, Find(op.dense("X"), axis, op.flag("keepdims", false), op.dtype("dtype", DType::Int64)));
}

Tensor euclidean_norm(const Tensor& x, const Dims& axes, bool keep) {
  return vector_norm(x, 2, axes, keep);
}

Tensor p_norm(Op op) {
  const Dims axes = op.flag("asvector", false) ? Dims() : Dims{op.integer("axis", -1)};
  return one_or_more(
      op, vector_norm(op.dense("X"), op.real("porder", 2), axes, op.flag("keepdim", false)));
}

Tensor log_of_total(Op op) {
  const Dims axes = op.flag("reduce_all", false) ? Dims() : Dims(op.integers("axis", {0}));
  return one_or_more(op, logsumexp(op.dense("X"), axes, op.flag("keepdim", false)));
}

template <Tensor (*Measure)(const Tensor&, const Dims&, bool, double)>
Tensor spread(Op op) {
  return Measure(op.dense("X"), Dims(op.integers("axis", {})), op.flag("keepdim", false),
                 op.flag("unbiased", true) ? op.real("correction", 1) : 0);
}

/// Runs `fold` from either end. An exclusive run starts from `neutral` and stops one short.
Tensor accumulate_along(Op op, Tensor (*fold)(const Tensor&, int64_t), const Scalar& neutral) {
  const int64_t axis = op.integer(op.has_attribute("dim") ? "dim" : "axis", -1);
  const auto in_order = [&](const Tensor& x) {
    return op.flag("reverse", false) ? flip(x, {axis}) : x;
  };
  Tensor x = in_order(op.flag("flatten", false) ? flatten(op.dense("X")) : op.dense("X"));
  if (op.flag("exclusive", false)) {
    const int64_t size = x.shape(op.check.axis(axis, x.rank()));
    if (size == kUnknown) return stand_in(x.spec());
    if (size > 0)
      x = concat(Tensors{full_like(narrow(x, axis, 0, 1), neutral), narrow(x, axis, 0, size - 1)},
                 axis);
  }
  return in_order(fold(x, axis));
}

Tensor running_sums(const Tensor& x, int64_t axis) { return cumsum(x, axis, x.dtype()); }
Tensor running_products(const Tensor& x, int64_t axis) { return cast(cumprod(x, axis), x.dtype()); }
Tensor running_log_sums(const Tensor& x, int64_t axis) { return logcumsumexp(x, axis); }

Tensors top_k(Op op) {
  const Tensor x = op.dense("X");
  const int64_t k = integer_in(op, "K", "k", 1);
  if (op.is_rehearsal() && op.has_input("K")) {
    const Shape shape =
        x.shape().replace(op.check.axis(op.integer("axis", -1), x.rank()), kUnknown);
    return {stand_in({shape, x.dtype()}), stand_in({shape, DType::Int64})};
  }
  const auto [values, indices] = topk(x, k, op.integer("axis", -1), op.flag("largest", true));
  return {values, indices};
}

Tensors kth_smallest(Op op) {
  const auto [values, indices] =
      kthvalue(op.dense("X"), op.integer("k"), op.integer("axis", -1), op.flag("keepdim", false));
  return {one_or_more(op, values), one_or_more(op, indices)};
}

Tensors sort_along(Op op) {
  const auto [values, indices] =
      sort(op.dense("X"), op.integer("axis", -1), op.flag("descending", false));
  return {values, indices};
}

void register_summary(std::string_view type, OperatorBody::Function body) {
  register_operator({type, "X", "Out", "allows_rank_0", body, LodRule::None});
}

}  // namespace

void register_reduction() {
  register_reduce<sum_alike>("reduce_sum");
  register_reduce<mean_in_own_dtype>("reduce_mean");
  register_reduce<prod>("reduce_prod");
  register_reduce<max>("reduce_max");
  register_reduce<min>("reduce_min");
  register_reduce<max>("reduce_amax");
  register_reduce<min>("reduce_amin");
  register_reduce<euclidean_norm>("frobenius_norm");
  register_reduce<all>("reduce_all");
  register_reduce<any>("reduce_any");
  register_summary("mean", [](Op op) { return one_or_more(op, mean_in_own_dtype(op.dense("X"))); });
  register_summary("isfinite", [](Op op) { return one_or_more(op, all(isfinite(op.dense("X")))); });
  register_summary("isinf", [](Op op) { return one_or_more(op, any(isinf(op.dense("X")))); });
  register_summary("isnan", [](Op op) { return one_or_more(op, any(isnan(op.dense("X")))); });
  register_summary("is_empty",
                   [](Op op) { return one_or_more(op, equal(numel(op.dense("X")), 0)); });
  register_operator({"arg_max", "X", "Out", "axis keepdims flatten dtype allows_rank_0",
                     position_of<argmax>, LodRule::None});
  register_operator({"arg_min", "X", "Out", "axis keepdims flatten dtype allows_rank_0",
                     position_of<argmin>, LodRule::None});
  register_operator({"cumsum", "X", "Out", "axis flatten exclusive reverse",
                     [](Op op) { return accumulate_along(op, running_sums, 0); }});
  register_operator({"cumprod", "X", "Out", "dim exclusive reverse",
                     [](Op op) { return accumulate_along(op, running_products, 1); }});
  register_operator({"logcumsumexp", "X", "Out", "axis flatten exclusive reverse", [](Op op) {
                       return accumulate_along(op, running_log_sums,
                                               -std::numeric_limits<double>::infinity());
                     }});
  // Norms take their epsilon only for the gradient, and an order that need not be sorted may be.
  register_operator({"p_norm", "X", "Out", "porder axis epsilon keepdim asvector allows_rank_0",
                     p_norm, LodRule::None});
  register_operator(
      {"top_k_v2", "X K", "Out Indices", "k axis largest sorted", top_k, LodRule::None});
  register_operator({"kthvalue", "X", "Out Indices", "k axis keepdim allows_rank_0", kth_smallest,
                     LodRule::None});
  register_operator({"logsumexp", "X", "Out", "axis keepdim reduce_all allows_rank_0", log_of_total,
                     LodRule::None});
  register_operator(
      {"dist", "X Y", "Out", "p allows_rank_0",
       [](Op op) { return one_or_more(op, dist(op.dense("X"), op.dense("Y"), op.real("p", 2))); },
       LodRule::None});
  register_operator(
      {"var", "X", "Out", "axis keepdim unbiased correction", spread<variance>, LodRule::None});
  register_operator({"std", "X", "Out", "axis keepdim unbiased correction",
                     spread<standard_deviation>, LodRule::None});
  register_operator({"top_k", "X K", "Out Indices", "k", top_k});
  register_operator({"argsort", "X", "Out Indices", "axis descending", sort_along});
  register_operator({"clip_by_norm", "X", "Out", "max_norm",
                     [](Op op) { return clip_by_norm(op.dense("X"), op.real("max_norm")); }});
}

}  // namespace umiak::operators
