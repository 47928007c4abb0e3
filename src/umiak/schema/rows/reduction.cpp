#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/reduction/ranks.h"
#include "umiak/ops/reduction/scan.h"
#include "umiak/schema/row.h"

namespace umiak::schema {
namespace {

template <Ranked (*Scan)(const Tensor&, std::optional<int64_t>, DType)>
Tensors running_extremes(Op op) {
  const auto [values, indices] =
      Scan(op.dense("X"), op.integer("axis"), op.dtype("dtype", DType::Int64));
  return {values, indices};
}

Tensor insertion_points(Op op) {
  return cast(searchsorted(op.dense("SortedSequence"), op.dense("Values"), op.flag("right")),
              op.flag("out_int32") ? DType::Int32 : DType::Int64);
}

}  // namespace

Rows reduction_rows() {
  return {
      {"all",
       "(Tensor x, int64[] axis, bool keepdim) -> out",
       {.type = "reduce_all", .renames = {{"axis", "dim"}, {"keepdim", "keep_dim"}}}},
      {"any",
       "(Tensor x, int64[] axis, bool keepdim) -> out",
       {.type = "reduce_any", .renames = {{"axis", "dim"}, {"keepdim", "keep_dim"}}}},
      {"amax",
       "(Tensor x, int64[] axis, bool keepdim) -> out",
       {.type = "reduce_amax", .renames = {{"axis", "dim"}, {"keepdim", "keep_dim"}}}},
      {"amin",
       "(Tensor x, int64[] axis, bool keepdim) -> out",
       {.type = "reduce_amin", .renames = {{"axis", "dim"}, {"keepdim", "keep_dim"}}}},
      {"max",
       "(Tensor x, IntArray axis, bool keepdim) -> out",
       {.type = "reduce_max", .renames = {{"axis", "dim"}, {"keepdim", "keep_dim"}}}},
      {"min",
       "(Tensor x, IntArray axis, bool keepdim) -> out",
       {.type = "reduce_min", .renames = {{"axis", "dim"}, {"keepdim", "keep_dim"}}}},
      {"mean",
       "(Tensor x, IntArray axis, bool keepdim) -> out",
       {.type = "reduce_mean", .renames = {{"axis", "dim"}, {"keepdim", "keep_dim"}}},
       {Precision::Full}},
      {"prod",
       "(Tensor x, IntArray axis, bool keepdim, bool reduce_all) -> out",
       {.type = "reduce_prod", .renames = {{"axis", "dim"}, {"keepdim", "keep_dim"}}},
       {Precision::Full}},
      {"sum",
       "(Tensor x, IntArray axis, DataType dtype, bool keepdim) -> out",
       {.type = "reduce_sum",
        .renames = {{"axis", "dim"}, {"keepdim", "keep_dim"}, {"dtype", "out_dtype"}},
        .result_dtype = "out_dtype"},
       {Precision::Full}},
      {"mean_all", "(Tensor x) -> out", {.type = "mean"}, {Precision::Widest, "mean"}},
      {"argmax",
       "(Tensor x, Scalar axis, bool keepdims, bool flatten, DataType dtype) -> out",
       {.type = "arg_max"}},
      {"argmin",
       "(Tensor x, Scalar axis, bool keepdims, bool flatten, DataType dtype) -> out",
       {.type = "arg_min"}},
      {"argsort",
       "(Tensor x, int axis, bool descending, bool stable=false) -> out, indices",
       {.renames = {{"stable", ""}}}},
      {"bincount",
       "(Tensor x, Tensor? weights, Scalar minlength) -> out",
       {.result_dtype = "dtype"}},
      {"cumprod",
       "(Tensor x, int dim, bool exclusive=false, bool reverse=false) -> out",
       {},
       {Precision::Full}},
      {"cumsum",
       "(Tensor x, Scalar axis, bool flatten, bool exclusive, bool reverse) -> out",
       {},
       {Precision::Full}},
      {"cummax",
       "(Tensor x, int axis, DataType dtype) -> out, indices",
       {.body = running_extremes<cummax>}},
      {"cummin",
       "(Tensor x, int axis, DataType dtype) -> out, indices",
       {.body = running_extremes<cummin>}},
      {"logcumsumexp",
       "(Tensor x, int axis, bool flatten=false, bool exclusive=false, bool reverse=false) -> out"},
      {"searchsorted",
       "(Tensor sorted_sequence, Tensor values, bool out_int32, bool right) -> out",
       {.body = insertion_points}},
      {"logsumexp",
       "(Tensor x, int[] axis, bool keepdim, bool reduce_all) -> out",
       {},
       {Precision::Full}},
      {"std var",
       "(Tensor x, int64[] axis, bool keepdim, bool unbiased, double correction) -> out",
       {},
       {Precision::Full}},
      {"kthvalue", "(Tensor x, int64 k, int axis, bool keepdim) -> out, indices"},
      {"topk",
       "(Tensor x, Scalar k, int axis, bool largest, bool sorted) -> out, indices",
       {.type = "top_k_v2", .computed = {{"k", "K"}}}},
      {"unique",
       "(Tensor x, bool return_index, bool return_inverse, bool return_counts, int[] axis, "
       "DataType dtype, bool is_sorted=true) -> out, indices, inverse, counts",
       {.renames = {{"inverse", "Index"}}}},
  };
}

}  // namespace umiak::schema
