#include "umiak/ops/computed/sizes.h"
#include "umiak/ops/creation/random.h"
#include "umiak/ops/creation/variates.h"
#include "umiak/ops/shape/diagonal.h"
#include "umiak/schema/operands.h"

namespace umiak::schema {
namespace {

template <bool kLower>
Tensor triangle(Op op) {
  return triangle_indices(kLower, op.integer(kLower ? "rows" : "row"),
                          op.integer(kLower ? "cols" : "col"), op.integer("offset"),
                          op.dtype("dtype", DType::Int64));
}

}  // namespace

Rows creation_rows() {
  return {
      {"arange",
       "(Tensor start, Tensor end, Tensor step, DataType dtype, Place place) -> out",
       {.type = "range"}},
      {"assign_value", "(int[] shape, DataType dtype, Scalar[] values, Place place) -> out"},
      {"assign_value_",
       "(Tensor output, int[] shape, DataType dtype, Scalar[] values, Place place) -> out",
       {.type = "assign_value", .renames = {{"output", ""}}, .in_place = {{"out", "output"}}}},
      {"diag", "(Tensor x, int offset, float padding_value) -> out", {.type = "diag_v2"}},
      {"empty",
       "(IntArray shape, DataType dtype, Place place) -> out",
       {.type = "fill_constant", .computed = {{"shape", "ShapeTensor", "ShapeTensorList"}}}},
      {"empty_like",
       "(Tensor x, DataType dtype, Place place) -> out",
       {.type = "fill_any_like"},
       {Precision::Untouched}},
      {"eye", "(Scalar num_rows, Scalar num_columns, DataType dtype, Place place) -> out"},
      {"full",
       "(const IntArray shape, const Scalar value, DataType dtype, Place place) -> out",
       {.type = "fill_constant"}},
      {"full_batch_size_like",
       "(Tensor input, int[] shape, DataType dtype, const Scalar value, int input_dim_idx, int "
       "output_dim_idx, Place place) -> out",
       {.type = "fill_constant_batch_size_like"}},
      {"full_int_array",
       "(int64[] value, DataType dtype, Place place) -> out",
       {.type = "assign_value", .renames = {{"value", "values"}}}},
      {"full_like",
       "(Tensor x, Scalar value, DataType dtype, Place place) -> out",
       {.type = "fill_any_like"},
       {Precision::Untouched}},
      {"fill", "(Tensor x, Scalar value) -> out", {.type = "fill_any_like"}},
      {"full_with_tensor",
       "(Scalar value=0, IntArray shape, DataType dtype) -> out",
       {.type = "fill_constant",
        .computed = {{"value", "ValueTensor"}, {"shape", "ShapeTensor", "ShapeTensorList"}}}},
      {"gaussian",
       "(IntArray shape, float mean, float std, int seed, DataType dtype, Place place) -> out",
       {.type = "gaussian_random", .computed = {{"shape", "ShapeTensor", "ShapeTensorList"}}}},
      {"linspace",
       "(Tensor start, Tensor stop, Tensor number, DataType dtype, Place place) -> out",
       {.renames = {{"number", "Num"}}}},
      {"ones",
       "(const IntArray shape, DataType dtype, Place place) -> out",
       {.type = "fill_constant", .fixed = {{"value", Scalar(1)}}}},
      {"zeros",
       "(const IntArray shape, DataType dtype, Place place) -> out",
       {.type = "fill_constant", .fixed = {{"value", Scalar(0)}}}},
      {"ones_like",
       "(Tensor x, DataType dtype, Place place) -> out",
       {.type = "fill_any_like", .fixed = {{"value", Scalar(1)}}},
       {Precision::Untouched}},
      {"zeros_like",
       "(Tensor x, DataType dtype, Place place) -> out",
       {.type = "fill_any_like", .fixed = {{"value", Scalar(0)}}},
       {Precision::Untouched}},
      {"truncated_gaussian_random",
       "(int[] shape, float mean, float std, int seed, float a, float b, DataType dtype, Place "
       "place) -> out"},
      {"randint",
       "(int low, int high, IntArray shape, DataType dtype, Place place) -> out",
       {.computed = {{"shape", "ShapeTensor", "ShapeTensorList"}}}},
      {"randperm",
       "(int n, DataType dtype, Place place) -> out",
       {.body = [](Op op) { return randperm(op.integer("n"), op.dtype("dtype", DType::Int64)); }}},
      {"bernoulli", "(Tensor x) -> out", {.body = [](Op op) { return bernoulli(op.dense("X")); }}},
      {"binomial",
       "(Tensor count, Tensor prob) -> out",
       {.body = [](Op op) { return binomial(op.dense("Count"), op.dense("Prob")); }}},
      {"poisson", "(Tensor x) -> out", {.body = [](Op op) { return poisson(op.dense("X")); }}},
      {"standard_gamma",
       "(Tensor x) -> out",
       {.body = [](Op op) { return standard_gamma(op.dense("X")); }}},
      {"multinomial",
       "(Tensor x, Scalar num_samples, bool replacement) -> out",
       {.body =
            [](Op op) {
              return computed::multinomial(op.dense("X"), integer_or_variable(op, "num_samples"),
                                           op.flag("replacement"));
            }}},
      {"tril",
       "(Tensor x, int diagonal) -> out",
       {.type = "tril_triu", .fixed = {{"lower", Scalar(true)}}}},
      {"triu",
       "(Tensor x, int diagonal) -> out",
       {.type = "tril_triu", .fixed = {{"lower", Scalar(false)}}}},
      {"tril_indices",
       "(int rows, int cols, int offset, DataType dtype, Place place) -> out",
       {.body = triangle<true>}},
      {"triu_indices",
       "(int row, int col, int offset, DataType dtype, Place place) -> out",
       {.body = triangle<false>}},
      {"uniform",
       "(IntArray shape, DataType dtype, Scalar min, Scalar max, int seed, Place place) -> out",
       {.type = "uniform_random", .computed = {{"shape", "ShapeTensor", "ShapeTensorList"}}}},
  };
}

}  // namespace umiak::schema
