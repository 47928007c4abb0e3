// Operators that read or write by indices, or find them.

#include "umiak/named_ops/adapter.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/creation/random.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/addressing.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/nonzero.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/reduction/bincount.h"
#include "umiak/ops/reduction/sorting.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::operators {
namespace {

Tensor one_hot_of(Op op, const Tensor& ids) {
  const int64_t depth = integer_in(op, "depth_tensor", "depth", -1);
  const DType dtype = op.dtype("dtype", DType::Float32);
  if (op.is_rehearsal() && depth == kUnknown)
    return stand_in({ids.shape().insert(ids.rank(), depth), dtype});
  op.check.value(depth > 0, "the depth must be positive, got ", depth);
  if (!op.flag("allow_out_of_range", false)) return cast(one_hot(ids, depth), dtype);
  return cast(equal(unsqueeze(ids, {-1}), arange(0, depth, 1, ids.dtype())), dtype);
}

Tensor one_hot_of_column(Op op) {
  const Tensor ids = op.dense("X");
  op.check.value(ids.rank() >= 2 && agree(ids.shape().back(), 1),
                 "the last dimension of X must be 1, got shape ", ids.shape());
  return one_hot_of(op, reshaped(ids, ids.shape().erase(ids.rank() - 1)));
}

/// In the order in which they first occur.
Tensors distinct_values(Op op) {
  const Tensor x = op.dense("X");
  op.check.value(x.rank() == 1, "needs a vector, got shape ", x.shape());
  const DType dtype = op.dtype("dtype", DType::Int32);
  const Unique found = unique(x);
  const Tensor order = sort(found.index).indices;
  return {gather(found.values, order), cast(gather(sort(order).indices, found.inverse), dtype),
          cast(gather(found.counts, order), dtype)};
}

Tensors unique_of_either_order(Op op) {
  if (!op.flag("is_sorted", false)) return distinct_values(op);
  const std::vector<int64_t> axis = op.integers("axis", {});
  const Unique found = unique(op.dense("X"), axis.empty() ? std::nullopt : std::optional(axis[0]),
                              op.dtype("dtype", DType::Int64));
  return {found.values, flatten(found.inverse), found.counts, found.index};
}

/// An index of rank 0 takes the axis away.
Tensor take_slices(Op op) {
  return one_or_more(op,
                     gather(op.dense("X"), op.dense("Index"), integer_in(op, "Axis", "axis", 0)));
}

Tensor put_along(Op op) {
  using enum Combine;
  constexpr std::array kCombines{Assign, Add, Add, Multiply, Multiply, Max, Min};
  const size_t way = choice(op, "Reduce", "assign add mean mul multiply amax amin");
  return put_along_axis(
      op.dense("Input"), op.dense("Index"), op.dense("Value"), op.integer("Axis"),
      {kCombines[way], op.text("Reduce", "") == "mean", op.flag("Include_self", true), false});
}

Tensor repeat_slices(Op op) {
  const Tensor x = op.dense("X");
  const int64_t axis = op.integer("dim", 0);
  return op.has_input("RepeatsTensor") ? repeat_interleave(x, op.dense("RepeatsTensor"), axis)
                                       : repeat_interleave(x, op.integer("Repeats"), axis);
}

Tensor count_each(Op op) {
  const Tensor counts = bincount(op.dense("X"), op.optional("Weights"), op.integer("minlength", 0));
  return cast(counts, op.dtype("dtype", counts.dtype()));
}

/// Follows each last beam back through its parents. Both inputs are [steps, batch, beam].
Tensor trace_back(Op op) {
  const Tensor ids = op.dense("Ids");
  const Tensor parents = op.dense("Parents");
  op.check.value(ids.rank() == 3 && agree(ids.shape(), parents.shape()),
                 "needs ids and parents of one shape and rank 3, got ", ids.shape(), " and ",
                 parents.shape());
  if (op.is_rehearsal()) return stand_in(ids.spec());
  if (ids.size() == 0) return clone(ids);
  Tensors beams(static_cast<size_t>(ids.shape(0)));
  beams.back() =
      broadcast_view(arange(0, ids.shape(2), 1, parents.dtype()), ids.shape().replace(0, 1));
  for (int64_t step = ids.shape(0) - 1; step > 0; --step) {
    beams.data()[step - 1] = take_along_axis(narrow(parents, 0, step, 1), beams.data()[step], 2);
  }
  return take_along_axis(ids, concat(beams, 0), 2);
}

/// The seed moves on with each run.
Tensors shuffle(Op op) {
  const Tensor seed = op.dense("Seed");
  return {shuffle_rows(op.dense("X"), seed), {}, where(equal(seed, 0), seed, seed + 1)};
}

}  // namespace

void register_indexing() {
  constexpr LodRule kNone = LodRule::None;
  register_operator(
      {"gather", "X Index Axis", "Out", "overwrite axis allows_rank_0", take_slices, kNone});
  register_operator(
      {"gather_nd", "X Index", "Out", "allows_rank_0",
       [](Op op) { return one_or_more(op, gather_nd(op.dense("X"), op.dense("Index"))); }, kNone});
  register_operator({"index_select", "X Index", "Out", "dim",
                     [](Op op) {
                       return index_select(op.dense("X"), id_vector(op.check, op.dense("Index")),
                                           op.integer("dim", 0));
                     },
                     kNone});
  register_operator({"masked_select", "X Mask", "Y", "",
                     [](Op op) { return masked_select(op.dense("X"), op.dense("Mask")); }, kNone});
  register_operator({"take_along_axis", "Input Index", "Result", "Axis",
                     [](Op op) {
                       return take_along_axis(op.dense("Input"), op.dense("Index"),
                                              op.integer("Axis"), false);
                     },
                     kNone});
  register_operator({"put_along_axis", "Input Index Value", "Result", "Axis Reduce Include_self",
                     put_along, kNone});
  register_operator({"index_add", "X Index AddValue", "Out", "axis",
                     [](Op op) {
                       return index_add(op.dense("X"), op.dense("Index"), op.integer("axis", 0),
                                        op.dense("AddValue"));
                     },
                     kNone});
  register_operator({"index_put", "x indices value", "out", "accumulate",
                     [](Op op) {
                       return index_put(op.dense("x"), op.inputs("indices"), op.dense("value"),
                                        op.flag("accumulate", false));
                     },
                     kNone});
  register_operator(
      {"repeat_interleave", "X RepeatsTensor", "Out", "Repeats dim", repeat_slices, kNone});
  register_operator({"bincount", "X Weights", "Out", "minlength dtype", count_each, kNone});
  register_operator({"index_sample", "X Index", "Out", "",
                     [](Op op) { return take_along_axis(op.dense("X"), op.dense("Index"), 1); }});
  register_operator({"scatter", "X Ids Updates", "Out", "overwrite",
                     [](Op op) {
                       return scatter(op.dense("X"), op.dense("Ids"), op.dense("Updates"),
                                      op.flag("overwrite", true));
                     },
                     kNone});
  register_operator(
      {"scatter_nd_add", "X Index Updates", "Out", "",
       [](Op op) { return scatter_nd_add(op.dense("X"), op.dense("Index"), op.dense("Updates")); },
       kNone});
  register_operator(
      {"one_hot", "X depth_tensor", "Out", "depth dtype allow_out_of_range", one_hot_of_column});
  register_operator({"one_hot_v2", "X depth_tensor", "Out", "depth dtype allow_out_of_range",
                     [](Op op) { return one_hot_of(op, op.dense("X")); }});
  register_operator({"where_index", "Condition", "Out", "",
                     [](Op op) { return nonzero(op.dense("Condition")); }, kNone});
  register_operator(
      {"unique_with_counts", "X", "Out Index Count", "dtype", distinct_values, kNone});
  register_operator({"unique", "X", "Out Index Counts Indices",
                     "dtype axis is_sorted return_index return_inverse return_counts",
                     unique_of_either_order, kNone});
  register_operator({"gather_tree", "Ids Parents", "Out", "", trace_back, kNone});
  register_operator({"shuffle_batch", "X Seed", "Out ShuffleIdx SeedOut", "", shuffle, kNone});
}

}  // namespace umiak::operators
